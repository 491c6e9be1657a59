"""What the nuclei screen and report show: gaps, probabilities and the deciding measures."""

import numpy as np
import pandas as pd
from PIL import Image as Canvas
from PIL import ImageDraw

from core.assays.exhibits import (
    HISTOGRAM_BINS,
    Chart,
    Exhibit,
    Picture,
    Pictures,
    Series,
    Table,
    histogram,
)
from core.assays.nuclei.methods import METHODS
from core.assays.recipe import Findings, Method, Specimen
from core.classify.logistic import MeasuresLogistic
from core.measure.gaps import LARGE_GAP_PX, REFERENCE_AREA_PX, SMALL_GAP_PX, find_gaps
from core.records import Array

PICTURES = 8
PICTURE_PX = 192
#: Pictures are drawn this many times too large and then reduced, which smooths their lines.
OVERSAMPLING = 2
FRAME_OVER_LENGTH = 1.3
HULL_COLOUR, GAP_COLOUR = (86, 180, 233, 255), (230, 159, 0, 210)
MEASURES_LISTED = 8

PLAIN_WORDS = {
    "area_px": "Area",
    "length_px": "Length",
    "width_px": "Width",
    "extension_by_diameter": "Width over length",
    "extension_by_radius": "Inner circle over outer circle",
    "circularity": "Shortest over longest radius",
    "deficit": "Closeness of inner and outer circle",
    "convexity_by_perimeter": "Smoothness of the outline",
    "convexity_by_area": "Share of the hull filled",
    "ellipse_by_radii": "Likeness to an oval, by radii",
    "ellipse_by_axes": "Likeness to an oval, by axes",
    "gap_index": "Freedom from gaps",
    "parallelogram": "Share of the box filled",
    "form_factor": "Compactness",
    "inscribed_share": "Share within the inner circle",
    "circular_deviation": "Departure from a circle",
    "elliptic_deviation": "Departure from an oval",
    "least_curvature": "Bluntness of the sharpest notch",
    "greatest_curvature": "Sharpest corner",
    "curvature_deviation": "Waviness of the outline",
    "energy": "Uniformity of the stain",
    "contrast": "Fine contrast of the stain",
    "correlation": "Smoothness of the stain",
    "level_deviation": "Spread of the stain's levels",
    "homogeneity": "Evenness of the stain",
    "sum_average": "Mean level relative to the brightest",
    "sum_deviation": "Spread of the stain's local levels",
    "sum_entropy": "Variety of the stain's local levels",
    "difference_deviation": "Spread of the stain's fine contrast",
    "difference_entropy": "Variety of the stain's fine contrast",
    "information_1": "Independence of neighbouring pixels",
    "information_2": "Dependence of neighbouring pixels",
    "maximal_correlation": "Likeness of neighbouring pixels",
    "entropy": "Disorder of the stain",
    "dissimilarity": "Difference between neighbouring pixels",
}
#: Families of measures that make sense to a reader only as a whole, by a part of their names.
FAMILIES = {
    "shell_": "Stain from rim to core",
    "grain_": "Graininess of the stain",
    "zone_": "Patchiness of the stain",
}


def panel(findings: Findings) -> list[Exhibit]:
    """The exhibits that these nuclei and this model allow."""
    unit = "µm²" if findings.unit == "um" else "pixels"
    area = "area_um2" if findings.unit == "um" else "area_px"
    sizes = histogram(findings.objects, area, "Size of the nuclei", f"Area ({unit})")
    exhibits = (_gap_pictures(findings), _probabilities(findings), _deciders(findings), sizes)
    return [exhibit for exhibit in exhibits if exhibit]


def _gap_pictures(findings: Findings) -> Pictures | None:
    ranked = findings.objects.dropna(subset="largest_gap").sort_values("largest_gap", kind="stable")
    if ranked.empty:
        return None
    # Most nuclei have no gap, so the picks crowd towards the misshapen end.
    places = np.sqrt(np.linspace(0.01, 0.98, PICTURES)) * len(ranked)
    picked = ranked.iloc[np.unique(places.astype(int))]
    pictures = tuple(
        Picture(
            draw_gaps(findings.specimen(index)),
            f"{row['class']}: largest gap {row['largest_gap'] / REFERENCE_AREA_PX:.1%}",
        )
        for index, row in picked.iterrows()
    )
    caption = (
        "Blue is the hull, a band stretched round the nucleus; orange marks the gaps beneath it. "
        "The gap rule calls a nucleus abnormal for one gap of "
        f"{LARGE_GAP_PX / REFERENCE_AREA_PX:.1%} of its area, or two of "
        f"{SMALL_GAP_PX / REFERENCE_AREA_PX:.1%}."
    )
    return Pictures("Hull and gaps, from smooth to misshapen", pictures, caption)


def draw_gaps(specimen: Specimen) -> Array:
    """An RGB picture of one nucleus with its hull, and the gaps large enough to count."""
    outline, hull = specimen.regions.outlines[0], specimen.regions.hulls[0]
    side, size = int(FRAME_OVER_LENGTH * specimen.regions.length[0]) + 4, OVERSAMPLING * PICTURE_PX
    corner = np.round((hull.min(axis=0) + hull.max(axis=0) - side) / 2).astype(int)
    columns, rows = corner[:, None] + np.arange(side)
    window = specimen.image.grey.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    low, high = np.quantile(window, [0.005, 0.998])
    grey = (255 * np.clip((window - low) / (high - low or 1), 0, 1)).astype(np.uint8)
    canvas = Canvas.fromarray(grey).resize((size, size), Canvas.Resampling.BICUBIC).convert("RGB")
    pen = ImageDraw.Draw(canvas, "RGBA")

    def on_canvas(points: Array) -> list[float]:
        return ((points - corner + 0.5) * size / side).ravel().tolist()

    for area, (start, end) in zip(*find_gaps(outline), strict=True):
        if area >= SMALL_GAP_PX:
            pen.polygon(on_canvas(outline[np.arange(start, end + 1) % len(outline)]), GAP_COLOUR)
    pen.line(on_canvas(np.vstack([hull, hull[:1]])), HULL_COLOUR, 3, "curve")
    return np.array(canvas.reduce(OVERSAMPLING))


def _abnormal_probability(findings: Findings) -> pd.Series:
    columns = [f"p_{kind.name}" for kind in findings.classes if kind.role == "abnormal"]
    return findings.objects.filter(columns).sum(axis=1, min_count=1).dropna().clip(0, 1)


def _probabilities(findings: Findings) -> Chart | None:
    probability = _abnormal_probability(findings)
    if probability.empty:
        return None
    edges = np.linspace(0, 1, HISTOGRAM_BINS + 1)
    series = tuple(
        Series(str(name), edges, np.histogram(values, edges)[0])
        for name, values in probability.groupby(findings.objects["class"])
    )
    caption = "Clear cases lie at the two ends. Nuclei in the middle are the ones worth labelling."
    title, x_title = "How sure the model is", "Probability of being abnormal"
    return Chart(title, "steps", x_title, "Nuclei", series, caption)


def _deciders(findings: Findings) -> Table | None:
    """The weights of the paper's fullest model at hand, else of the model on all measures."""
    methods = {method.name: method for method in METHODS}
    abnormal = np.array([kind.role == "abnormal" for kind in findings.classes], bool)
    normal = np.array([kind.role == "normal" for kind in findings.classes], bool)
    for name in ("combined", "shape", "texture", "texture-8", "outline", "logistic"):
        model = findings.classifiers.get(name)
        if isinstance(model, MeasuresLogistic):
            sick, healthy = (model.weights_[role[model.classes_]] for role in (abnormal, normal))
            if len(sick) and len(healthy):
                weights = sick.mean(axis=0) - healthy.mean(axis=0)
                return _weight_table(methods[name], weights, len(findings.classifiers) == 1)
    return _rule_table(findings.objects) if "gap-rule" in findings.classifiers else None


def _weight_table(method: Method, weights: Array, alone: bool) -> Table:
    leading = [i for i in np.argsort(-np.abs(weights))[:MEASURES_LISTED] if weights[i]]
    rows = tuple(
        (
            _plain_name(method.reads[i]),
            method.reads[i],
            "higher" if weights[i] > 0 else "lower",
            f"{abs(weights[i]) / np.abs(weights).sum():.0%}",
        )
        for i in leading
    )
    caption = (
        f"From the method “{method.title}”, which uses {np.count_nonzero(weights)} of "
        f"{len(weights)} measures. Related measures can stand in for each other."
    )
    if not alone:
        caption += " It is one of several that were tried: the model's card says which were kept."
    header = ("Measure", "Name in tables", "Points to abnormal when", "Share of the weight")
    return Table("Which measures decided", header, rows, caption)


def _plain_name(measure: str) -> str:
    family = [words for part, words in FAMILIES.items() if part in measure]
    return family[0] if family else PLAIN_WORDS.get(measure, measure.replace("_", " ").capitalize())


def _rule_table(objects: pd.DataFrame) -> Table:
    large, small = objects["largest_gap"] >= LARGE_GAP_PX, objects["second_gap"] >= SMALL_GAP_PX
    cases = {
        "A large gap": large,
        "Two small gaps, and no large one": small & ~large,
        "Neither": objects["largest_gap"].notna() & ~large & ~small,
    }
    rows = tuple((case, f"{met.sum()}", f"{met.mean():.0%}") for case, met in cases.items())
    caption = "The gap rule sees outlines only. A trained model also weighs the staining."
    return Table("What the gap rule found", ("Finding", "Nuclei", "Share"), rows, caption)
