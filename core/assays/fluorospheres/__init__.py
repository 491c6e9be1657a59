"""Fluorospheres: fluorescent beads, counted and measured by colour."""

from collections.abc import Sequence

from core.assays.fluorospheres.description import describe
from core.assays.fluorospheres.example import EXAMPLE, STARTER_CLASSES, starter_fields
from core.assays.fluorospheres.panel import panel
from core.assays.recipe import Assay, Method
from core.classify.colour_indexing import ColourIndexing
from core.classify.logistic import MeasuresLogistic
from core.classify.major_colours import ClusterMeanNetwork, MapNetwork
from core.records import ObjectClass
from core.segment.beads import outline_beads, segment_beads

__all__ = ["ASSAY", "STARTER_CLASSES", "starter_fields"]

#: Colours form tight clusters, which need less of a penalty than shapes do.
LOGISTIC_C = 3.0


def _cluster_mean(classes: Sequence[ObjectClass]) -> ClusterMeanNetwork:
    pure = [i for i, kind in enumerate(classes) if "+" not in kind.name and kind.role != "ignore"]
    return ClusterMeanNetwork(pure)


ASSAY = Assay(
    name="fluorospheres",
    title="Fluorospheres",
    noun="bead",
    plural="beads",
    caveat="off-colour beads; size and brightness are measured, not graded",
    procedure=(
        "Beads were found as peaks of light above a fitted background, parted at dips in their "
        "light and at necks in their outline, and outlined at half of their own peak; an outline "
        "much longer than wide was divided into overlapping beads. Colour and brightness were "
        "measured above the background around each bead."
    ),
    segment=segment_beads,
    outline_crop=outline_beads,
    describe=describe,
    methods=(
        Method(
            "logistic",
            "Logistic regression on dye shares",
            ("dyes", "dye_roots"),
            lambda classes: MeasuresLogistic(LOGISTIC_C),
        ),
        Method("colour-indexing", "Colour indexing", ("rgb",), lambda classes: ColourIndexing()),
        Method("cluster-mean", "Cluster means and a network", ("rgb",), _cluster_mean),
        Method("sofm", "Self-organising map and a network", ("rgb",), lambda classes: MapNetwork()),
    ),
    panel=panel,
    example=EXAMPLE,
    needs_colour=True,
)
