"""The classifiers of the nuclei assay, and what a lab's classes mean to the paper's models."""

import re
from collections.abc import Sequence

from core.assays.network import kernel_method, network_method
from core.assays.recipe import Method
from core.classify.gap_rule import GapRule
from core.classify.logistic import MeasuresLogistic
from core.classify.subset_logistic import ABSENT, PRESENT, UNKNOWN, SubsetLogistic
from core.measure.cooccurrence import APPENDIX_B, COOCCURRENCE_FEATURES
from core.measure.curvature import CURVATURE_MEASURES
from core.measure.shape_indexes import GAP_MEASURES, SHAPE_INDEXES
from core.measure.texture import TEXTURE_FEATURES
from core.records import ObjectClass

#: Words by which a class's name reports a finding.
SHAPE_WORDS = re.compile("shape|puff|bleb|lobe|lobul|herni|dysmorph|deform", re.IGNORECASE)
TEXTURE_WORDS = re.compile("textur|(in|non.?)homogen|heterogen|honeycomb|speckl", re.IGNORECASE)


def findings(classes: Sequence[ObjectClass]) -> tuple[list[int], list[int]]:
    """Whether each class has the shape finding, and whether it has the texture finding.

    The two are told apart only if the abnormal classes' names speak of both. Otherwise each
    finding is simply "abnormal".
    """
    abnormal = [kind.name for kind in classes if kind.role == "abnormal"]
    named = [set(filter(words.search, abnormal)) for words in (SHAPE_WORDS, TEXTURE_WORDS)]

    def state(kind: ObjectClass, names: set[str]) -> int:
        if kind.role != "abnormal":
            return ABSENT if kind.role == "normal" else UNKNOWN
        if not all(named) or kind.name in names:
            return PRESENT
        return ABSENT if any(kind.name in other for other in named) else UNKNOWN

    shape, texture = ([state(kind, names) for kind in classes] for names in named)
    return shape, texture


def _gap_rule(classes: Sequence[ObjectClass]) -> GapRule:
    """The rule answers with the first normal class and the first misshapen one."""
    roles, shape = [kind.role for kind in classes], findings(classes)[0]
    normal = roles.index("normal") if "normal" in roles else -1
    return GapRule(normal, shape.index(PRESENT) if PRESENT in shape else -1)


def _paper_model(
    name: str, title: str, shape: tuple[str, ...], texture: tuple[str, ...], search: bool = True
) -> Method:
    def build(classes: Sequence[ObjectClass]) -> SubsetLogistic:
        return SubsetLogistic(len(shape), *findings(classes), search)

    return Method(name, title, shape + texture, build, in_auto=search)


#: Few enough to learn from some dozens of labels, and blind to the stain.
OUTLINE_MEASURES = (*CURVATURE_MEASURES, "gap_index", "convexity_by_perimeter")
ALL_MEASURES = (
    *("area_px", "length_px", "width_px"),
    *SHAPE_INDEXES,
    *GAP_MEASURES,
    *CURVATURE_MEASURES,
    *TEXTURE_FEATURES,
)
METHODS = (
    Method("gap-rule", "Gap rule", ("largest_gap", "second_gap"), _gap_rule),
    _paper_model("shape", "Best shape indexes", SHAPE_INDEXES, ()),
    _paper_model("texture", "Best texture features", (), COOCCURRENCE_FEATURES),
    _paper_model("texture-8", "The paper's eight texture features", (), APPENDIX_B, search=False),
    _paper_model("combined", "Best of shape and texture", SHAPE_INDEXES, COOCCURRENCE_FEATURES),
    Method("outline", "Notches and blebs", OUTLINE_MEASURES, lambda classes: MeasuresLogistic()),
    Method("logistic", "All measures", ALL_MEASURES, lambda classes: MeasuresLogistic()),
    kernel_method(ALL_MEASURES),
    network_method(),
)
