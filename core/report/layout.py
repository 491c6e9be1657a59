"""Exhibits as blocks on the PDF's page. Lengths are in points."""

import io
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from reportlab import platypus
from reportlab.lib.enums import TA_CENTER, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import CondPageBreak, Flowable, KeepTogether, Paragraph

from core.assays.exhibits import Chart, Exhibit, Pictures, Shares, Table
from core.imaging.display import jpeg
from core.records import Array
from core.report.charts import GRID, INK, Legend, Plot, SharesPlot
from core.report.lettering import BOLD, PLAIN, markup, text_width

MARGIN, GUTTER, PADDING = 48, 14, 3
#: A frame keeps 6 points free on each side.
WIDTH = A4[0] - 2 * MARGIN - 12
SAMPLES_PER_CHART = 44
#: Room that a heading needs below it, or it moves to the next page.
LEAST_ROOM = 90
SMALL_PICTURE, LARGE_PICTURE = WIDTH / 8, WIDTH / 5

BODY = ParagraphStyle("body", fontName=PLAIN, fontSize=8.5, leading=12, textColor=INK, spaceAfter=4)
TITLE = ParagraphStyle("title", BODY, fontName=BOLD, fontSize=17, leading=22)
SECTION = ParagraphStyle("section", TITLE, fontSize=12.5, leading=16, spaceBefore=16, spaceAfter=0)
HEADING = ParagraphStyle("heading", BODY, fontName=BOLD, fontSize=9, spaceBefore=9, spaceAfter=3)
CAPTION = ParagraphStyle(
    "caption", BODY, fontSize=7, leading=9.5, textColor="#666666", spaceBefore=3
)
UNDER_PICTURE = ParagraphStyle(
    "under", CAPTION, alignment=TA_CENTER, fontSize=6.5, leading=8, spaceBefore=1
)
CELL = ParagraphStyle("cell", BODY, fontSize=7.5, leading=9.5, spaceAfter=0)
TIGHT = [("VALIGN", (0, 0), (-1, -1), "TOP")] + [
    (f"{side}PADDING", (0, 0), (-1, -1), 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")
]


def text(words: str, style: ParagraphStyle = BODY) -> Paragraph:
    return Paragraph(markup(words, style.fontName), style)


def section(title: str, room: float = 2 * LEAST_ROOM) -> list[Flowable]:
    return [CondPageBreak(room), text(title, SECTION)]


def picture(pixels: Array, width: float) -> Flowable:
    file = io.BytesIO(jpeg(pixels, int(2 * width)))
    return platypus.Image(file, width, width * pixels.shape[0] / pixels.shape[1], hAlign="LEFT")


def blocks(exhibits: Sequence[Exhibit | None], colours: Mapping[str, str]) -> list[Flowable]:
    """Charts that follow each other stand two abreast; those without points are left out."""
    shown = [e for e in exhibits if e and (not isinstance(e, Chart) or e.drawn())]
    flow: list[Flowable] = []
    for _, run in groupby(shown, key=type):
        cells = []
        for exhibit in run:
            if isinstance(exhibit, Chart):
                cells.append(_chart(exhibit, colours))
            elif isinstance(exhibit, Table):
                flow += _table(exhibit)
            else:
                flow += _shares(exhibit) if isinstance(exhibit, Shares) else _pictures(exhibit)
        flow += [platypus.Spacer(0, HEADING.spaceBefore), _grid(cells, 2, 8)] if cells else []
    return flow


def _caption(exhibit: Exhibit) -> list[Flowable]:
    return [text(exhibit.caption, CAPTION)] if exhibit.caption else []


def _grid(cells: list[list[Flowable]], columns: int, gap: float) -> Flowable:
    cells = cells + [[]] * (-len(cells) % columns)
    rows = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    style = [*TIGHT, ("BOTTOMPADDING", (0, 0), (-1, -1), gap)]
    return platypus.Table(rows, [WIDTH / columns] * columns, style=style)


def _chart(chart: Chart, colours: Mapping[str, str]) -> list[Flowable]:
    plot = Plot(chart, colours, WIDTH / 2 - GUTTER)
    return [text(chart.title, HEADING), Legend(plot.colours, plot.width), plot, *_caption(chart)]


def _shares(shares: Shares) -> list[Flowable]:
    rows = range(len(shares.samples))
    head = [text(shares.title, HEADING), Legend(SharesPlot.KEY, WIDTH)]
    return [
        KeepTogether([*head, SharesPlot(shares, rows[start : start + SAMPLES_PER_CHART], WIDTH)])
        for start in rows[::SAMPLES_PER_CHART]
    ]


def _pictures(group: Pictures) -> list[Flowable]:
    if not group.pictures:
        return []
    columns = round(WIDTH / (LARGE_PICTURE if group.large else SMALL_PICTURE))
    cells = [
        [picture(one.pixels, WIDTH / columns - PADDING), text(one.caption, UNDER_PICTURE)]
        for one in group.pictures
    ]
    return [
        KeepTogether([text(group.title, HEADING), _grid(cells, columns, PADDING), *_caption(group)])
    ]


def _table(table: Table) -> list[Flowable]:
    """A table with more columns than fit is continued below, with its first column again."""
    rows, numeric = [table.header, *table.rows], table.numeric
    columns = list(zip(*rows, strict=True))
    natural, least = np.array(list(map(_widths, columns, numeric))).T + 2 * PADDING + 1
    parts = [[0]]
    for column in range(1, len(columns)):
        if least[parts[-1]].sum() + least[column] > WIDTH:
            parts.append([0])
        parts[-1].append(column)

    flow = [CondPageBreak(LEAST_ROOM), text(table.title, HEADING)]
    for part in parts:
        wish = np.maximum(natural[part] - least[part], 1)
        spare = WIDTH - least[part].sum()
        widths = least[part] + (wish + max(spare - wish.sum(), 0) / len(part)) * min(
            1, spare / wish.sum()
        )
        flow.append(
            _ruled([[row[c] for c in part] for row in rows], widths, [numeric[c] for c in part])
        )
    return flow + _caption(table)


def _widths(column: Sequence[str], numeric: bool) -> tuple[float, float]:
    """What a column would like, and the least it needs: words may wrap, and numbers may not."""
    header, size = column[0], CELL.fontSize
    body = max((text_width(cell, size) for cell in set(column[1:])), default=0)
    word = max((text_width(part, size, BOLD) for part in header.split()), default=0)
    least = max(word, body if numeric else min(body, WIDTH / 8))
    return max(body, text_width(header, size, BOLD)), min(least, WIDTH / 3)


def _ruled(rows: list[list[str]], widths: Array, numeric: list[bool]) -> Flowable:
    left = ParagraphStyle("left", CELL, fontName=BOLD)
    right = ParagraphStyle("right", left, alignment=TA_RIGHT)
    header = [
        text(cell, right if number else left) for cell, number in zip(rows[0], numeric, strict=True)
    ]
    # A bare string takes no markup, and is laid out many times faster than a paragraph.
    body = [
        [cell if number else text(cell, CELL) for cell, number in zip(row, numeric, strict=True)]
        for row in rows[1:]
    ]
    everywhere = (0, 0), (-1, -1)
    style = [
        ("FONT", *everywhere, PLAIN, CELL.fontSize, CELL.leading),
        ("TEXTCOLOR", *everywhere, INK),
        ("VALIGN", *everywhere, "TOP"),
        ("ALIGN", *everywhere, "RIGHT"),
        ("LEFTPADDING", *everywhere, PADDING),
        ("RIGHTPADDING", *everywhere, PADDING),
        ("LINEBELOW", *everywhere, 0.4, GRID),
        ("BACKGROUND", (0, 0), (-1, 0), "#eef2f5"),
    ]
    return platypus.LongTable(
        [header, *body], widths.tolist(), style=style, repeatRows=1, splitInRow=1, spaceAfter=2
    )
