"""The PDF report."""

import io
from datetime import datetime
from typing import Any

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, KeepTogether, SimpleDocTemplate

from core import __version__
from core.analysis.pictures import outline_legend
from core.analysis.results import Results
from core.assays.exhibits import Exhibit
from core.report import cards, judgements, sections
from core.report.charts import Legend
from core.report.layout import (
    BODY,
    CAPTION,
    HEADING,
    MARGIN,
    TITLE,
    WIDTH,
    blocks,
    picture,
    section,
    text,
)
from core.report.lettering import draw_text, shortened

FIELD_HEIGHT = 340
FOOTER_Y = 26

# ASCII85 only serves channels that cannot carry bytes, and would take a third of the time.
rl_config.useA85 = False


class _NumberedCanvas(Canvas):
    """Each page shows the form "pages", which is filled in once their number is known."""

    def save(self) -> None:
        self.beginForm("pages")
        self.setFillColor(CAPTION.textColor)
        draw_text(
            self, A4[0] - MARGIN - 18, FOOTER_Y, str(self.getPageNumber() - 1), CAPTION.fontSize
        )
        self.endForm()
        super().save()


def report_pdf(results: Results) -> bytes:
    assay, made = results.setup.assay, f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"

    def footer(canvas: Canvas, document: Any) -> None:
        size = CAPTION.fontSize
        canvas.setFillColor(CAPTION.textColor)
        title = shortened(results.title, size, WIDTH / 2)
        draw_text(
            canvas, MARGIN + 6, FOOTER_Y, f"{title} · {made} · Microtally {__version__}", size
        )
        draw_text(canvas, A4[0] - MARGIN - 18, FOOTER_Y, f"Page {document.page} of ", size, 1)
        canvas.doForm("pages")

    heading, counted = results.heading, sum(sample.counted for sample in results.samples)
    facts = f"Samples: {len(results.samples):,} · Images: {len(results.images):,}"
    flow = [
        *([text(heading.lab, HEADING)] if heading.lab else []),
        text(results.title, TITLE),
        text(f"{assay.title} · {facts} · Counted: {counted:,} · {made}"),
        *([text(f"Operator: {heading.operator}")] if heading.operator else []),
        *([text(heading.status, HEADING)] if heading.status else []),
        *_results(results),
        *_objects(results),
        *_classifier(results),
        *section("Methods", 110),
        text(sections.methods_paragraph(results, __version__)),
    ]
    file = io.BytesIO()
    margins = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    document = SimpleDocTemplate(
        file, pagesize=A4, title=results.title, author="", creator="Microtally", **margins
    )
    document.build(flow, footer, footer, canvasmaker=_NumberedCanvas)
    return file.getvalue()


def _results(results: Results) -> list[Flowable]:
    def shown(*exhibits: Exhibit | None) -> list[Flowable]:
        return blocks(exhibits, results.colours)

    generated = any(image.result.generated for image in results.images)
    remarks = judgements.protocol_text(results), judgements.spot_check_text(results)
    return [
        *[text("Generated images: this report describes no real specimen.", HEADING)] * generated,
        *shown(sections.main_table(results)),
        *(text(remark) for remark in remarks if remark),
        *shown(sections.notes_table(results), sections.files_table(results)),
        *shown(sections.left_out_table(results), sections.shares_chart(results)),
        *shown(*judgements.exhibits(results), *judgements.drift_charts(results, results.samples)),
        *shown(sections.counts_table(results), sections.sizes_table(results)),
    ]


def _objects(results: Results) -> list[Flowable]:
    if results.findings is None:
        return []
    assay = results.setup.assay
    flow = [
        *section(f"Some {assay.plural} of each class, picked by chance", 130),
        *blocks(sections.example_objects(results), results.colours),
    ]
    if field := sections.outlined_field(results):
        height, width = field.pixels.shape[:2]
        shown = picture(field.pixels, min(WIDTH, FIELD_HEIGHT * width / height))
        heading = text(f"An outlined field: {field.caption}", HEADING)
        flow.append(KeepTogether([heading, Legend(outline_legend(results), WIDTH), shown]))
    return [*flow, *section("Measures"), *blocks(results.panel, results.colours)]


def _classifier(results: Results) -> list[Flowable]:
    if (model := results.setup.classifier) is None:
        return []
    card = model.card
    flow = section(f"Classifier: {results.classifier_name} ({model.fingerprint})")
    flow += [text(line, BODY) for line in cards.card_text(card)]
    if card.confusion:
        methods = cards.methods_table(card, results.setup.assay)
        flow += blocks([cards.confusion_table(card), cards.rates_table(card), methods], {})
    return flow
