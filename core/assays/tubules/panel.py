"""What the tubules screen and report show: morphometry, lumens and reconstructions."""

import numpy as np
import pandas as pd

from core.assays.colours import ORANGE, SKY
from core.assays.exhibits import Exhibit, Picture, Pictures, Table, histogram, scatter
from core.assays.recipe import OBLIQUE, Findings, Specimen
from core.assays.tubules.description import OBLIQUE_RATIO, close_up, patch
from core.classify.hyperlayer import HyperlayerNetwork
from core.imaging.display import draw_outlines
from core.records import Array

PICTURES, RECONSTRUCTED_CLASSES = 5, 4
STAGES = ("input", "layer 1", "layer 2", "layer 3", "classifier")


def panel(findings: Findings) -> list[Exhibit]:
    """Sizes are of the cross sections only."""
    objects, suffix = findings.objects, findings.unit
    unit = "µm" if suffix == "um" else "pixels"
    across = objects[objects[OBLIQUE] == 0]
    diameter, height = f"diameter_{suffix}", f"epithelium_height_{suffix}"
    titles = {diameter: f"Diameter ({unit})", height: f"Epithelium height ({unit})"}
    exhibits: list[Exhibit | None] = [_sizes(objects, titles)]
    if not across.empty:
        exhibits += [
            histogram(across, diameter, "Diameter of the cross sections", titles[diameter]),
            scatter(across, diameter, height, "Epithelium against diameter", *titles.values()),
            _lumens(findings, across),
        ]
    return [exhibit for exhibit in (*exhibits, _reconstructions(findings)) if exhibit]


def _sizes(objects: pd.DataFrame, titles: dict[str, str]) -> Table:
    def spread(values: pd.Series) -> str:
        if len(values) < 2:
            return f"{values.iloc[0]:.1f}" if len(values) else "–"
        return f"{values.mean():.1f} ± {values.std():.1f}"

    def row(name: str, tubules: pd.DataFrame) -> tuple[str, ...]:
        across = tubules[tubules[OBLIQUE] == 0]
        columns = [*(across[column] for column in titles), 100 * across["lumen_share"]]
        return name, str(len(across)), str(len(tubules) - len(across)), *map(spread, columns)

    groups = [(str(name), rows) for name, rows in objects.groupby("class")]
    rows = [row(*group) for group in (("All", objects), *(groups if len(groups) > 1 else ()))]
    header = ("Class", "Cross sections", "Oblique cuts", *titles.values(), "Lumen (%)")
    caption = (
        f"Mean ± standard deviation. A cut that is bent, or over {OBLIQUE_RATIO} times as long as "
        "wide, is oblique: it counts in the fraction, but not in these sizes."
    )
    return Table("Size of the tubules", header, tuple(rows), caption)


def _lumens(findings: Findings, across: pd.DataFrame) -> Pictures:
    ranked = across.sort_values("lumen_share", kind="stable")
    picked = ranked.iloc[np.unique((np.linspace(0.02, 0.98, PICTURES) * len(ranked)).astype(int))]
    pictures = tuple(
        Picture(draw_lumen(findings.specimen(index)), f"{row['class']}: {row['lumen_share']:.0%}")
        for index, row in picked.iterrows()
    )
    caption = "The epithelium lies between the blue wall and the orange lumen."
    return Pictures("Lumens, from narrow to wide", pictures, caption)


def draw_lumen(specimen: Specimen) -> Array:
    view = close_up(specimen.image, specimen.regions, 0)
    grey = (255 * np.exp(-0.7 * view.density.clip(0))).astype(np.uint8)
    picture = np.dstack([grey] * 3)
    draw_outlines(picture, (view.depth > 0).astype(np.int32), {1: SKY}, 2)
    draw_outlines(picture, view.lumen.astype(np.int32), {1: ORANGE}, 2)
    return picture


def _reconstructions(findings: Findings) -> Pictures | None:
    fitted = findings.classifiers.values()
    network = next((one for one in fitted if isinstance(one, HyperlayerNetwork)), None)
    if network is None:
        return None
    commonest = findings.objects["class"].value_counts().index[:RECONSTRUCTED_CLASSES]
    roundest = findings.objects.groupby("class")["aspect_ratio"].idxmin()[commonest]
    patches = np.array(
        [patch(one.image, one.regions, 0) for one in map(findings.specimen, roundest)]
    )
    pictures = tuple(
        Picture(red_and_green(np.hstack([given, *passed_back])), str(name))
        for name, given, passed_back in zip(
            commonest, patches, network.reconstructions(patches), strict=True
        )
    )
    caption = (
        f"From the left: {', '.join(STAGES)}. Red is below zero (dark) and green above (pale). The "
        "layers are shown before fine-tuning, and the classifier after it."
    )
    return Pictures("What the network keeps of a tubule", pictures, caption)


def red_and_green(levels: Array) -> Array:
    return (255 * np.dstack([-levels, levels, 0 * levels]).clip(0, 1)).astype(np.uint8)
