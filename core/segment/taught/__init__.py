"""Segmenters that learn from brush strokes or from masks."""

from core.segment.taught.choice import METHOD_NAMES, fit_segmenter
from core.segment.taught.lessons import BACKGROUND, BOUNDARY, OBJECT, UNKNOWN, Lesson
from core.segment.taught.runs import write_labels
from core.segment.taught.segmenter import Segmenter

__all__ = [
    "BACKGROUND",
    "BOUNDARY",
    "METHOD_NAMES",
    "OBJECT",
    "UNKNOWN",
    "Lesson",
    "Segmenter",
    "fit_segmenter",
    "write_labels",
]
