"""Segmenters that learn from brush strokes or from masks."""

from core.segment.taught.lessons import BACKGROUND, BOUNDARY, OBJECT, UNKNOWN, Lesson
from core.segment.taught.runs import Runs
from core.segment.taught.segmenter import Segmenter
from core.segment.taught.training import METHOD_NAMES, fit_segmenter

__all__ = [
    "BACKGROUND",
    "BOUNDARY",
    "METHOD_NAMES",
    "OBJECT",
    "UNKNOWN",
    "Lesson",
    "Runs",
    "Segmenter",
    "fit_segmenter",
]
