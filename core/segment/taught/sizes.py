"""How large the lessons' objects are. Each `zoom` is its lesson's pixels per reference pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.measure.runs import Runs
from core.records import Array
from core.segment.taught.lessons import OBJECT, Lesson
from core.segment.taught.runs import object_areas

#: What covers this share of its image and runs off the edge is a region, such as a cell sheet.
REGION_SHARE = 0.15


@dataclass(frozen=True)
class Size:
    """A typical object's area, in reference pixels, and whether it is rather a region."""

    area: float
    regions: bool = False

    @property
    def diameter(self) -> float:
        return math.sqrt(4 * self.area / math.pi)


def typical_size(lessons: Sequence[Lesson], zooms: Sequence[float]) -> Size:
    """From masks: the median over images of the object that holds the median object pixel."""
    sizes = []
    for lesson, zoom in zip(lessons, zooms, strict=True):
        if len(lesson.areas):
            order = np.argsort(lesson.areas)
            covered = np.cumsum(lesson.areas[order])
            typical = order[np.searchsorted(covered, covered[-1] / 2)]
            sizes.append(_size(lesson.objects, typical + 1, lesson.areas[typical], zoom))
    return _median(sizes)


def stroke_size(lessons: Sequence[Lesson], zooms: Sequence[float]) -> Size:
    """A first guess from strokes: an object is at least as long as the stroke in it."""
    lengths = [
        math.hypot(rows.stop - rows.start, columns.stop - columns.start) / zoom
        for lesson, zoom in zip(lessons, zooms, strict=True)
        for rows, columns in ndimage.find_objects(lesson.objects)
    ]
    return Size(float(np.median(lengths)) ** 2)


def painted_size(lessons: Sequence[Lesson], found: Sequence[Runs], zooms: Sequence[float]) -> Size:
    """The median of the found objects that lie under the object strokes."""
    sizes = []
    for lesson, runs, zoom in zip(lessons, found, zooms, strict=True):
        labels, areas = runs.labels(), object_areas(runs)
        under = np.bincount(labels[lesson.codes == OBJECT], minlength=1)[1:]
        # Specks that a long stroke happens to cross do not count.
        for index in np.flatnonzero(under > 0.1 * under.max(initial=0)):
            sizes.append(_size(labels, index + 1, areas[index], zoom))
    return _median(sizes) if sizes else stroke_size(lessons, zooms)


def _size(labels: Array, number: int, area: int, zoom: float) -> Size:
    edges = (labels[0], labels[-1], labels[:, 0], labels[:, -1])
    is_region = area > REGION_SHARE * labels.size and sum(number in edge for edge in edges) > 1
    return Size(area / zoom**2, bool(is_region))


def _median(sizes: Sequence[Size]) -> Size:
    regions = np.mean([size.regions for size in sizes]) > 0.5
    return Size(float(np.median([size.area for size in sizes])), bool(regions))
