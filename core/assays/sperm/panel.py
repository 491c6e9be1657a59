"""What the classifier has learnt, as pictures of heads; and the heads' sizes."""

import numpy as np

from core.assays.exhibits import (
    Chart,
    Exhibit,
    Picture,
    Pictures,
    Series,
    Table,
    histogram,
    scatter,
)
from core.assays.recipe import Findings
from core.classify.lvq import LVQ
from core.imaging.luminance import luminance
from core.measure.alignment import HEIGHT, PICTURE_DEVIATION, PICTURE_MEAN, WIDTH, align_heads
from core.measure.morphometry import STATIONS, WIDTH_PROFILE
from core.records import Array

#: Pictures run from black to white over this many deviations to either side of their mean.
SHOWN_DEVIATIONS = 2.5
MOST_PAIRS = 6
#: The relevance map is tinted from the median relevance up to this quantile.
FULL_TINT_QUANTILE, TINT = 0.98, np.array([230, 120, 0])


def panel(findings: Findings) -> list[Exhibit]:
    exhibits = _sizes(findings)
    learnt = {name: one for name, one in findings.classifiers.items() if isinstance(one, LVQ)}
    if learnt:
        name, lvq = next(iter(learnt.items()))
        # A method named for its bare rule reads portraits; the presets read the paper's pictures.
        exhibits += [_prototypes(findings, lvq), _pairs(findings, lvq, portraits=name == lvq.rule)]
    exhibits += [_relevances(lvq) for lvq in learnt.values() if lvq.rule == "grlvq"]
    return exhibits


def _sizes(findings: Findings) -> list[Exhibit]:
    """Sizes of the heads, without the debris unless there is nothing else."""
    unit, objects = findings.unit, findings.objects
    shown = {"um": "µm", "px": "px"}[unit]
    debris = objects["class"].isin(
        [kind.name for kind in findings.classes if kind.role == "ignore"]
    )
    heads = objects if debris.all() else objects[~debris]
    length, width, area = (f"{name}_{unit}" for name in ("length", "width", "area"))
    area += "2" * (unit == "um")
    columns = {
        f"Length ({shown})": length,
        f"Width ({shown})": width,
        f"Area ({shown}²)": area,
        f"Perimeter ({shown})": f"perimeter_{unit}",
        "Length ÷ width": "ellipticity",
        "Acrosome share": "acrosome_share",
    }
    by_class = [(str(name), rows) for name, rows in heads.groupby("class")]
    table = Table(
        "Head sizes",
        ("Class", "Heads", *columns),
        tuple(
            (
                name,
                f"{len(rows):,}",
                *(_summary(rows[c].dropna().to_numpy()) for c in columns.values()),
            )
            for name, rows in by_class
        ),
        "Mean ± standard deviation. The acrosome share is the pale front part of a stained head.",
    )
    widths = [name.removesuffix("px") + unit for name in WIDTH_PROFILE]
    profile = Chart(
        "Width along the head",
        "lines",
        "From the tip to the tail end (%)",
        f"Mean width ({shown})",
        tuple(
            Series(name, 100 * STATIONS, rows[widths].mean().to_numpy()) for name, rows in by_class
        ),
        "A pear-shaped head narrows early towards its tail end.",
    )
    return [
        table,
        scatter(heads, length, width, "Length and width", f"Length ({shown})", f"Width ({shown})"),
        histogram(heads, area, "Head area", f"Area ({shown}²)"),
        profile,
    ]


def _summary(values: Array) -> str:
    if len(values) < 2:
        return f"{values[0]:.2f}" if len(values) else "–"
    digits = 0 if values.mean() >= 100 else 1 if values.mean() >= 10 else 2
    return f"{values.mean():.{digits}f} ± {values.std(ddof=1):.{digits}f}"


def _prototypes(findings: Findings, lvq: LVQ) -> Pictures:
    pictures = (
        Picture(_grey(prototype), _prototype_name(findings, lvq, number))
        for number, prototype in enumerate(lvq.prototypes_)
    )
    return Pictures(
        "What each class looks like",
        tuple(pictures),
        "Prototypes: typical heads learnt from the labels, tail end down, with dark outlines.",
    )


def _pairs(findings: Findings, lvq: LVQ, portraits: bool) -> Pictures:
    """The first heads of each class, in turn."""
    turns = findings.objects.groupby("class").cumcount().sort_values(kind="stable")
    pictures = []
    for index in turns.index[:MOST_PAIRS]:
        specimen = findings.specimen(index)
        aligned = align_heads(luminance(specimen.image), specimen.regions)
        head = (aligned.portraits if portraits else aligned.ellipse_pictures).reshape(1, -1)
        nearest = int(lvq.distances(head).argmin())
        gap = np.full((HEIGHT, 2), 255, np.uint8)
        pictures.append(
            Picture(
                np.hstack([_grey(head), gap, _grey(lvq.prototypes_[nearest])]),
                f"{findings.objects.at[index, 'class']}; nearest: "
                + _prototype_name(findings, lvq, nearest),
            )
        )
    return Pictures(
        "Heads beside their nearest prototype",
        tuple(pictures),
        "Left, a head from these images; right, the prototype most like it. The two can differ in "
        "class where a person's label or another method decided.",
    )


def _relevances(lvq: LVQ) -> Pictures:
    excess = (lvq.relevances_ - np.median(lvq.relevances_)).clip(0).reshape(HEIGHT, WIDTH, 1)
    weights = np.minimum(excess / (np.quantile(excess, FULL_TINT_QUANTILE) or excess.max() or 1), 1)
    head = _grey(lvq.prototypes_.mean(axis=0))[..., None]
    tinted = (1 - weights) * head + weights * TINT
    return Pictures(
        "Where the classes differ",
        (Picture(tinted.astype(np.uint8), "Relevance map"),),
        "Orange marks the parts of a head that told the classes apart in training.",
    )


def _prototype_name(findings: Findings, lvq: LVQ, number: int) -> str:
    owner = lvq.owners_[number]
    return (
        f"{findings.classes[lvq.classes_[owner]].name} {(lvq.owners_[: number + 1] == owner).sum()}"
    )


def _grey(picture: Array) -> Array:
    shade = (picture.reshape(HEIGHT, WIDTH) - PICTURE_MEAN) / (SHOWN_DEVIATIONS * PICTURE_DEVIATION)
    return (127.5 * (1 + shade.clip(-1, 1))).astype(np.uint8)
