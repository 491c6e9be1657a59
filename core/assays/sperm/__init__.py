"""Sperm heads: found without their tails, turned upright, measured and graded."""

from collections.abc import Sequence

import numpy as np

from core.assays.network import CROP, kernel_method, network_method
from core.assays.recipe import Assay, Description, Method
from core.assays.sperm.example import EXAMPLE
from core.assays.sperm.panel import panel
from core.classify.logistic import MeasuresLogistic
from core.classify.lvq import LVQ, Rule
from core.classify.threshold import PrototypeThreshold
from core.imaging.luminance import luminance
from core.measure.alignment import align_heads
from core.measure.crops import aligned_crops
from core.measure.curvature import curvature_measures
from core.measure.morphometry import WIDTH_PROFILE, acrosome_share, head_shape, staining_features
from core.measure.regions import Regions
from core.records import Image, ObjectClass
from core.segment.heads import outline_head, segment_heads

RULE_TITLES: dict[Rule, str] = {
    "lvq1": "LVQ1",
    "lvq1-l1": "LVQ1 with the L1 distance",
    "glvq": "Generalised LVQ",
    "grlvq": "Generalised relevance LVQ",
}
#: The paper's numbers of prototypes for the normal class and for each other one.
PRESETS = ((3, 3), (1, 7))
CURVATURES = ("least_curvature", "greatest_curvature", "curvature_deviation", "concave_turning")
SIZES = ("area_px", "length_px", "width_px")
#: What is the same at any magnification.
SHAPE = (
    *("ellipticity", "elongation", "regularity", "rugosity", "taper", "asymmetry"),
    *("ellipse_misfit", "acrosome_share", "relative_widths", "curvatures"),
)
SHAPE_AND_STAINING = (*SHAPE, "staining")
PENALTY_C = 0.1


def describe(image: Image, regions: Regions) -> Description:
    heads = align_heads(luminance(image), regions)
    measures = head_shape(heads, regions) | {"acrosome_share": acrosome_share(heads)}
    widths = np.column_stack([measures[name] for name in WIDTH_PROFILE])
    curvatures = curvature_measures(regions)
    features = {
        CROP: aligned_crops(image, regions, heads.angles),
        "portrait": heads.portraits,
        "ellipse_picture": heads.ellipse_pictures,
        "staining": staining_features(heads),
        "relative_widths": widths / regions.width[:, None],
        "curvatures": np.column_stack([curvatures[name] for name in CURVATURES]),
    }
    return Description(measures, features)


def _lvq(rule: Rule) -> Method:
    in_auto = rule in ("lvq1", "grlvq")
    return Method(rule, RULE_TITLES[rule], ("portrait",), lambda _: LVQ(rule), in_auto)


def _preset(rule: Rule, normal: int, other: int) -> Method:
    def build(classes: Sequence[ObjectClass]) -> LVQ:
        return LVQ(rule, [normal if kind.role == "normal" else other for kind in classes])

    title = f"{RULE_TITLES[rule]}, as published, {normal}/{other} prototypes"
    return Method(f"{rule}-{normal}-{other}", title, ("ellipse_picture",), build, in_auto=False)


def _threshold(classes: Sequence[ObjectClass]) -> PrototypeThreshold:
    return PrototypeThreshold(int(np.argmax([kind.role == "normal" for kind in classes])))


def _logistic(classes: Sequence[ObjectClass]) -> MeasuresLogistic:
    return MeasuresLogistic(PENALTY_C)


ASSAY = Assay(
    name="sperm",
    title="Sperm heads",
    noun="head",
    plural="heads",
    caveat="abnormal heads; tails and droplets not assessed",
    procedure=(
        "Heads were found as compact blobs of the field's typical size and contrast, and each was "
        "outlined along its steepest edge, without its tail. Length and width are the greatest "
        "and least caliper diameters. For grading, each head was turned with its tail end down "
        "and its grey levels were taken relative to the background beside it. The figure grades "
        "heads only: it is not the WHO figure for normal forms, whose 4% limit does not apply."
    ),
    segment=segment_heads,
    outline_crop=outline_head,
    describe=describe,
    methods=(
        *map(_lvq, RULE_TITLES),
        Method(
            "logistic", "Logistic regression on shape and staining", SHAPE_AND_STAINING, _logistic
        ),
        Method(
            "logistic-sizes",
            "Logistic regression on shape, staining and size",
            SHAPE_AND_STAINING + SIZES,
            _logistic,
        ),
        kernel_method(SHAPE_AND_STAINING + SIZES),
        kernel_method(SHAPE + SIZES, "kernel-shape", "shape and size"),
        network_method(upright=True),
        Method(
            "threshold",
            "Distance from the mean normal head",
            ("ellipse_picture",),
            _threshold,
            in_auto=False,
        ),
        *(_preset(rule, *counts) for rule in RULE_TITLES for counts in PRESETS),
    ),
    panel=panel,
    example=EXAMPLE,
)
