"""Nuclei: misshapen or unevenly stained, after Thibault et al. (2008)."""

from core.assays.network import CROP
from core.assays.nuclei.example import EXAMPLE
from core.assays.nuclei.methods import METHODS
from core.assays.nuclei.panel import panel
from core.assays.recipe import Assay, Description
from core.measure.crops import aligned_crops
from core.measure.curvature import curvature_measures
from core.measure.regions import Regions
from core.measure.shape_indexes import shape_indexes
from core.measure.texture import texture_features
from core.records import Image
from core.segment.nuclei import segment_nuclei
from core.segment.nucleus_crop import outline_nucleus


def describe(image: Image, regions: Regions) -> Description:
    """Shape, curvature and texture. The stain's shells and grain are for classifiers only."""
    measures = shape_indexes(regions) | curvature_measures(regions)
    measures |= texture_features(image.grey, regions)
    internal = [name for name in measures if name.startswith(("shell_", "grain_"))]
    features = {name: measures.pop(name) for name in internal}
    return Description(measures, features | {CROP: aligned_crops(image, regions)})


ASSAY = Assay(
    name="nuclei",
    title="Nuclei",
    noun="nucleus",
    plural="nuclei",
    caveat="nuclei abnormal in outline or staining, as seen in one plane; not a diagnosis",
    procedure=(
        "Nuclei were outlined at their own edge level above the local background. Touching "
        "nuclei were separated, and blebs and lobes were left attached. Each nucleus was "
        "described by seventeen shape indexes, the gaps in its convex hull and fifteen "
        "co-occurrence features (Thibault et al. 2008), and by its boundary curvature, size-zone "
        "texture and distribution of stain."
    ),
    segment=segment_nuclei,
    outline_crop=outline_nucleus,
    describe=describe,
    methods=METHODS,
    panel=panel,
    example=EXAMPLE,
)
