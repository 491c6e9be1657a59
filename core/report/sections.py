"""What a report says about a batch, as exhibits and text for screens and the PDF alike."""

from functools import cache

import numpy as np

from core.analysis.pictures import crop_side, object_crop, outline_colours, outlined
from core.analysis.results import Results
from core.analysis.sample_result import AnalysedImage, SampleResult
from core.assays.exhibits import Picture, Pictures, Shares, Table
from core.assays.recipe import OBLIQUE
from core.estimate.intervals import Interval
from core.records import Image

UNKNOWN = "–"
BASES = {
    "count": "a person labelled every object",
    "spot check": "objects drawn at random and labelled blind, helped by the classifier's scores",
    "model": "the classifier's answers, corrected for its known errors",
    "none": "no estimate can be trusted; see the notes",
}
EXAMPLES_PER_CLASS, EXAMPLE_PX = 8, 96
FIELD_PX = 1100


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}"


def limits(interval: Interval | None) -> str:
    return f"{interval.low:.1%} to {interval.high:.1%}" if interval else UNKNOWN


def main_table(results: Results) -> Table:
    return coverage_table(results) if results.counts_only else fractions_table(results)


def coverage_table(results: Results) -> Table:
    def row(sample: SampleResult) -> tuple[str, ...]:
        counts = (f"{count:,}" for count in (sample.counted, sample.excluded, sample.images))
        verdict = [results.verdicts[sample.name].outcome or UNKNOWN] * _judging(results)
        return sample.name, *counts, percent(sample.covered), *verdict

    return Table(
        "Counts and covered area",
        (
            "Sample",
            "Counted",
            "Excluded",
            "Images",
            "Covered area",
            *["Verdict"] * _judging(results),
        ),
        tuple(map(row, results.samples)),
        "Excluded objects are cut by the edge, unmeasurable or left out. The covered area "
        "includes those at the edge.",
    )


def _judging(results: Results) -> bool:
    return bool(results.protocol and results.protocol.limits)


def fractions_table(results: Results) -> Table:
    def row(sample: SampleResult) -> tuple[str, ...]:
        fraction, interval = sample.fraction, sample.fraction.interval
        return (
            sample.name,
            percent(interval.estimate if interval else None),
            limits(interval),
            *([percent(results.truth.get(sample.name))] if results.truth else []),
            fraction.basis,
            *[results.verdicts[sample.name].outcome or UNKNOWN] * _judging(results),
            percent(fraction.raw),
            *(f"{count:,}" for count in (sample.counted, sample.excluded, sample.images)),
        )

    header = (
        *("Sample", "Abnormal", "95% interval", *(["Known truth"] if results.truth else [])),
        *(
            "Basis",
            *["Verdict"] * _judging(results),
            "Uncorrected",
            "Counted",
            "Excluded",
            "Images",
        ),
    )
    used = {sample.fraction.basis for sample in results.samples}
    bases = " ".join(f"Basis “{name}”: {words}." for name, words in BASES.items() if name in used)
    return Table(
        f"Abnormal fraction: {results.setup.assay.caveat}",
        header,
        tuple(map(row, results.samples)),
        f"{bases} “Uncorrected” is the plain share by predicted class, which the classifier's "
        "errors bias. Excluded objects are cut by the edge, unmeasurable or left out.",
    )


def shares_chart(results: Results) -> Shares | None:
    samples = results.samples
    if all(sample.fraction.raw is None and not sample.fraction.interval for sample in samples):
        return None
    return Shares(
        "Abnormal fraction by sample",
        tuple(sample.name for sample in samples),
        tuple(sample.fraction.raw for sample in samples),
        tuple(sample.fraction.interval for sample in samples),
    )


def notes_table(results: Results) -> Table | None:
    """Each note once, with the samples that it is about."""
    samples: dict[str, list[str]] = {}
    for sample in results.samples:
        if note := results.note(sample):
            samples.setdefault(note, []).append(sample.name)
    rows = tuple(
        ("All" if 1 < len(names) == len(results.samples) else "; ".join(names), note)
        for note, names in samples.items()
    )
    return Table("Notes", ("Samples", "Note"), rows) if rows else None


def counts_table(results: Results) -> Table | None:
    if not results.classes:
        return None
    return Table(
        "Counts by class",
        ("Sample", *(kind.name for kind in results.classes), "Labelled"),
        tuple(
            (sample.name, *(f"{count:,}" for count in (*sample.class_counts, sample.labelled)))
            for sample in results.samples
        ),
        "By a person's label where there is one, otherwise by the classifier. "
        + " ".join(
            f"{words}: {', '.join(names)}."
            for role, words in (("abnormal", "Abnormal"), ("ignore", "In no fraction"))
            if (names := [kind.name for kind in results.classes if kind.role == role])
        ),
    )


def sizes_table(results: Results) -> Table | None:
    if (findings := results.findings) is None:
        return None
    ignored = [kind.name for kind in results.classes if kind.role == "ignore"]
    measured, but = ~findings.objects["class"].isin(ignored), "ignored classes"
    if OBLIQUE in findings.objects:
        measured, but = measured & (findings.objects[OBLIQUE] == 0), f"{but} or oblique cuts"
    in_um = findings.unit == "um"
    columns = (
        ["length_um", "width_um", "area_um2"] if in_um else ["length_px", "width_px", "area_px"]
    )
    objects = findings.objects.loc[measured, ["sample", *columns]]
    quartiles = objects.groupby("sample")[columns].quantile(np.array([0.5, 0.25, 0.75]))
    cells = {
        name: tuple("{:,.1f} ({:,.1f} to {:,.1f})".format(*values) for values in three.T)
        for name, three in zip(
            quartiles.index.get_level_values(0)[::3],
            quartiles.to_numpy().reshape(-1, 3, 3),
            strict=True,
        )
    }
    unit = "µm" if in_um else "px"
    return Table(
        "Sizes by sample",
        ("Sample", f"Length ({unit})", f"Width ({unit})", f"Area ({unit}²)"),
        tuple((s.name, *cells.get(s.name, (UNKNOWN,) * 3)) for s in results.samples),
        f"Median and middle half, without {but}."
        + ("" if in_um else " Give the pixel size to get micrometres."),
    )


def files_table(results: Results) -> Table | None:
    rows = [(refusal.name, refusal.cause) for refusal in results.refusals]
    rows += [(copy.name, f"a copy of {copy.original}, counted once") for copy in results.duplicates]
    return Table("Files not analysed", ("File", "Cause"), tuple(rows)) if rows else None


def left_out_table(results: Results) -> Table | None:
    rows = tuple(
        (image.name, "The field" if one.whole_field else "A region", f"{one.objects:,}", one.reason)
        for image in results.images
        for one in image.result.left_out
    )
    return Table("Left out by hand", ("Image", "What", "Objects", "Reason"), rows) if rows else None


def example_objects(results: Results) -> list[Pictures]:
    """Some objects of each class, drawn by chance and so neither the best nor the worst."""
    if (findings := results.findings) is None:
        return []
    # All classes draw on the same few images, as reading one takes longer than all else here.
    rng = np.random.default_rng(0)
    objects = findings.objects[["image", "class"]].sample(frac=1, random_state=rng)
    objects = objects.iloc[np.argsort(objects["image"].factorize()[0], kind="stable")]
    rows_of = objects.groupby("class").head(EXAMPLES_PER_CLASS).groupby("class").groups

    @cache
    def read(image: AnalysedImage) -> Image:
        return image.read()

    @cache
    def side_in(sample: str) -> int:
        return crop_side([one.result for one in results.images if one.sample == sample])

    def picture(row: int) -> Picture:
        image, index = results.locate(row)
        side = side_in(image.sample)
        return Picture(object_crop(read(image), image.result, index, side, EXAMPLE_PX), "")

    order = dict.fromkeys([*(kind.name for kind in results.classes), *rows_of])
    return [
        Pictures(str(name), tuple(map(picture, rows_of[name]))) for name in order if name in rows_of
    ]


def outlined_field(results: Results) -> Picture | None:
    """The field with the middle number of objects, among those that have any."""
    fields = sorted(
        (i for i in results.images if len(i.result.ids)), key=lambda i: len(i.result.ids)
    )
    if results.setup.crops or not fields:
        return None
    field = fields[len(fields) // 2]
    image, colours = field.read(), outline_colours(results, field)
    zoom = FIELD_PX / max(image.shape)
    return Picture(
        outlined(image, field.result.mask, colours, (0, 0, *image.shape), zoom, 3), field.name
    )


def pixel_size_text(results: Results) -> str:
    known = [image.result for image in results.images if image.result.um_per_px]
    if not known:
        return "The pixel size was not known, so sizes are in pixels."
    sizes = sorted(result.um_per_px or 0 for result in known)
    span = " to ".join(dict.fromkeys(f"{size:.4g}" for size in (sizes[0], sizes[-1])))
    sources = ", ".join(sorted({result.pixel_size_source or "the files" for result in known}))
    lacking = len(results.images) - len(known)
    return (
        f"The pixel size was {span} µm (source: {sources})"
        + f", and unknown for {lacking} of the images" * bool(lacking)
        + "."
    )


def methods_paragraph(results: Results, version: str) -> str:
    setup = results.setup
    sentences = [f"Images were analysed with Microtally {version}.", setup.assay.procedure]
    if setup.crops:
        sentences.append("Each image showed one object.")
    else:
        sentences.append("Objects cut by the edge of the image were not counted.")
    if results.imported_masks:
        sentences.append("In this batch, outlines came instead from imported masks.")
    if taught := setup.segmenter:
        sentences.append(
            f"In this batch, outlines came instead from a trained segmenter "
            f"({results.segmenter_name}; method {taught.segmenter.method}). {taught.card.verdict}"
        )
    if setup.channel:
        sentences.append(f"Objects were outlined in channel “{setup.channel}”.")
    if channel := setup.class_channel or setup.channel:
        sentences.append(f"They were measured and classified in channel “{channel}”.")
    sentences.append(pixel_size_text(results))
    if model := setup.classifier:
        sentences.append(
            f"Objects were classified by the model with fingerprint {model.fingerprint}."
        )
    bases = {sample.fraction.basis for sample in results.samples}
    if "model" in bases:
        sentences.append(
            "On the basis “model”, class shares were estimated by a maximum-likelihood mixture fit "
            "to the classifier's held-out scores, after a check that the sample resembles its "
            "training data; the 95% interval includes counting error, the uncertainty of the "
            "error rates and their spread between samples."
        )
    if "spot check" in bases:
        sentences.append(
            "On the basis “spot check”, objects drawn at random were labelled without sight of the "
            "classifier's answer. The labels were regressed on its scores, and the estimate is the "
            "mean fitted value of all objects plus the labels' mean residual. The interval is "
            "Wilson's at the effective size that the residuals imply."
        )
    if "count" in bases:
        sentences.append(
            "On the basis “count”, a person labelled every object, and the interval is Wilson's, "
            "widened for likeness within fields."
        )
    if results.comparisons:
        sentences.append(
            "Groups were compared with the control on their samples' estimates, by the paired t "
            "test where replicates match and otherwise by Welch's, with Holm's adjustment."
        )
    return " ".join(sentences)
