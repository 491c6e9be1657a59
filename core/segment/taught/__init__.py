"""Segmenters that learn from brush strokes or from masks.

The brush's instant model, from strokes on one image or on several:

    strokes = [Stroke(OBJECT, 3, ((40, 52), (61, 50))), Stroke(BACKGROUND, 5, ((9, 9), (90, 14)))]
    lesson = Lesson(image, paint=paint_strokes(image.shape, strokes))
    segmenter = fit_segmenter([lesson])  # `TrainingError` says which kind of stroke is missing
    labels = segmenter.segment(image)  # an int32 label image; `find` gives it as `Runs`

`Lesson(image, mask=labels)` teaches from complete outlines; the two kinds may be mixed. For a
held-out card and a model file, see `core.analysis.segmenters`.
"""

from core.segment.taught.choice import AUTO, INSTANT, METHOD_NAMES, fit_segmenter
from core.segment.taught.lessons import BACKGROUND, BOUNDARY, OBJECT, UNKNOWN, Lesson
from core.segment.taught.segmenter import Segmenter
from core.segment.taught.strokes import Stroke, paint_strokes

__all__ = [
    "AUTO",
    "BACKGROUND",
    "BOUNDARY",
    "INSTANT",
    "METHOD_NAMES",
    "OBJECT",
    "UNKNOWN",
    "Lesson",
    "Segmenter",
    "Stroke",
    "fit_segmenter",
    "paint_strokes",
]
