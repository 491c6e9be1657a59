"""Results without images, for tests of what is made of them."""

from dataclasses import replace

import numpy as np

from core.analysis.pipeline import ImageResult, Setup
from core.analysis.results import Results
from core.analysis.sample_result import AnalysedImage
from core.assays import get_assay
from core.assays.colours import class_colours
from core.measure.runs import Runs
from core.records import Image, ObjectClass

ASSAY = replace(get_assay("sperm"), panel=lambda findings: [])
CLASSES = ObjectClass("normal", "normal"), ObjectClass("abnormal", "abnormal")


def made_up_image(sample, abnormal, count, labelled=True):
    """A row of objects, of which the first are abnormal. `labelled` is all, none, or their ids."""
    ids = np.arange(1, count + 1)
    labels = np.pad(np.repeat(ids, 3)[None] * np.ones((3, 1), int), 1)
    result = ImageResult(
        mask=Runs.from_labels(labels),
        ids=ids,
        boxes=ids[:, None] * [0, 3, 0, 3] + [1, -2, 4, 1],
        exclusions=np.zeros(count, np.uint8),
        columns=("x", "y", "area_px", "length_px", "width_px"),
        measures=np.column_stack([3 * ids - 1, 0 * ids + 2, ids, ids, ids]).astype(float),
        probabilities=np.empty((count, 0)),
        conditions=np.zeros((count, 6)),
        um_per_px=0.5,
        notes=(),
        generated=False,
        field_px=labels.size,
        covered_px=9 * count,
    )
    chosen = ids[: count * labelled] if isinstance(labelled, bool) else labelled
    names = {int(number): CLASSES[int(number <= abnormal)].name for number in chosen}
    pixels = (200 * (labels > 0)).astype(np.uint8)
    return AnalysedImage(sample, f"{sample}/1.png", result, lambda: Image.from_array(pixels), names)


def made_up_results(images, title="Study", **more):
    return Results(title, Setup(ASSAY), CLASSES, class_colours(CLASSES), images, **more)
