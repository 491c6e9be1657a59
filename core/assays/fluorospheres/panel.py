"""Results per colour, and the plots that show whether the colours are told apart."""

import numpy as np
import pandas as pd

from core.assays.exhibits import Exhibit, Picture, Pictures, Table, histogram, scatter
from core.assays.recipe import Findings
from core.classify.major_colours import MajorColourNetwork

SWATCH_TITLES = {"sofm": "self-organising map", "cluster-mean": "cluster mean"}
SWATCH_PX = 16
UNKNOWN = "–"


def panel(findings: Findings) -> list[Exhibit]:
    objects = findings.objects
    diameter, unit = f"diameter_{findings.unit}", findings.unit.replace("um", "µm")
    exhibits: list[Exhibit] = [_per_colour(findings, diameter, unit)]
    if "chromaticity_r" in objects and objects["chromaticity_r"].notna().any():
        axes = "Red share of the light (r)", "Green share of the light (g)"
        exhibits.append(scatter(objects, "chromaticity_r", "chromaticity_g", "Chromaticity", *axes))
        for name, title in SWATCH_TITLES.items():
            if isinstance(network := findings.classifiers.get(name), MajorColourNetwork):
                exhibits.append(_swatches(network, title))
    return [
        *exhibits,
        histogram(objects, diameter, "Bead size", f"Diameter ({unit})"),
        histogram(objects, "brightness", "Bead brightness", "Level above the background"),
    ]


def _per_colour(findings: Findings, diameter: str, unit: str) -> Table:
    order = {kind.name: place for place, kind in enumerate(findings.classes)}
    ignored = [kind.name for kind in findings.classes if kind.role == "ignore"]
    rows = []
    for sample, objects in findings.objects.groupby("sample", sort=False):
        total = (~objects["class"].isin(ignored)).sum()
        colours = sorted(objects.groupby("class"), key=lambda pair: order.get(pair[0], len(order)))
        rows += [
            (
                *(str(sample), str(colour), str(len(beads))),
                UNKNOWN if colour in ignored else _percent(len(beads) / total),
                _mean_and_cv(beads[diameter]),
                _mean_and_cv(beads["brightness"]),
                *(_percent(beads[flag].mean()) for flag in ("clumped", "saturated")),
            )
            for colour, beads in colours
        ]
    return Table(
        "Beads by colour",
        (
            *("Sample", "Colour", "Beads", "Share", f"Diameter, {unit} (CV)"),
            *("Brightness (CV)", "Clumped", "Saturated"),
        ),
        tuple(rows),
        "Shares are plain counts, uncorrected. CV is the deviation over the mean. "
        "Diameter is the mean width at half of the peak. "
        "Brightness is the mean level above the background in a bead's strongest channel, in the "
        "file's units. Saturated beads read too dim and too large: lower the exposure.",
    )


def _mean_and_cv(values: pd.Series) -> str:
    mean = values.mean()
    if np.isnan(mean):
        return UNKNOWN
    digits = np.format_float_positional(mean, 3, unique=False, fractional=False, trim="-")
    cv = _percent(values.std() / (mean or np.nan))
    return f"{round(mean) if mean >= 100 else digits} ({cv})"


def _percent(share: float) -> str:
    return UNKNOWN if np.isnan(share) else f"{share:.1%}"


def _swatches(network: MajorColourNetwork, title: str) -> Pictures:
    colours = np.clip(network.colours_, 1e-6, None)
    levels = np.rint(255 * colours / colours.max(axis=1, keepdims=True)).astype(np.uint8)
    named = [(colour, ", ".join(map(str, colour))) for colour in levels]
    return Pictures(
        f"Major colours ({title})",
        tuple(
            Picture(np.full((SWATCH_PX, SWATCH_PX, 3), colour, np.uint8), name)
            for colour, name in [*named, (0, "background")]
        ),
        "The colours found in the training beads, as red, green and blue levels. Each pixel of "
        "a bead votes for the nearest one.",
    )
