"""Any objects or regions: counts, sizes, shapes and covered area."""

import numpy as np

from core.assays.general.example import EXAMPLE
from core.assays.general.panel import panel
from core.assays.network import CROP, kernel_method, network_method
from core.assays.recipe import Assay, Description, Method
from core.classify.logistic import MeasuresLogistic
from core.measure.basics import SHADING, SHAPES, basic_shading, basic_shapes
from core.measure.crops import aligned_crops
from core.measure.regions import Regions
from core.records import Array, Image
from core.segment.foreground import ForegroundSegmenter

SEGMENTER = ForegroundSegmenter()
PENALTY_C = 1.0
ALL_MEASURES = ("diameter_px", "length_px", "width_px", *SHAPES, *SHADING)


def describe(image: Image, regions: Regions) -> Description:
    measures = {
        "diameter_px": 2 * np.sqrt(regions.area / np.pi),
        "perimeter_px": regions.perimeter,
        **basic_shapes(regions),
    }
    features = basic_shading(image, regions) | {CROP: aligned_crops(image, regions)}
    return Description(measures, features)


def outline_crop(image: Image) -> Array:
    """The object with a pixel nearest to the centre."""
    labels = SEGMENTER(image)
    rows, columns = np.nonzero(labels)
    if not len(rows):
        return labels > 0
    nearest = np.hypot(rows - image.shape[0] / 2, columns - image.shape[1] / 2).argmin()
    return labels == labels[rows[nearest], columns[nearest]]


def _logistic(name: str, what: str, reads: tuple[str, ...]) -> Method:
    title = f"Logistic regression on {what}"
    return Method(name, title, reads, lambda _: MeasuresLogistic(PENALTY_C))


ASSAY = Assay(
    name="general",
    title="General",
    noun="object",
    plural="objects",
    caveat="objects in the classes that the lab calls abnormal",
    procedure=(
        "The foreground was found as whatever is brighter, darker or rougher than a smooth "
        "background fitted to the calmest parts of each image, and clumps were parted at their "
        "necks. Length and width are the greatest and least caliper diameters. Covered area "
        "includes the objects that the image's edge cuts; counts and sizes do not."
    ),
    segment=SEGMENTER,
    outline_crop=outline_crop,
    describe=describe,
    methods=(
        _logistic("logistic", "size, shape, shading and colour", ALL_MEASURES),
        _logistic("logistic-shape", "shape alone", SHAPES),
        kernel_method(ALL_MEASURES),
        network_method(),
    ),
    panel=panel,
    example=EXAMPLE,
)
