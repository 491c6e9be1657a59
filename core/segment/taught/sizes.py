"""How large objects are. Each `zoom` is its lesson's pixels per reference pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.measure.runs import Runs
from core.records import Array
from core.segment.taught.lessons import Lesson
from core.segment.taught.runs import LABEL, ROW, START, STOP, ids_at, object_areas

#: What covers this share of its image and runs off two edges is a region, such as a cell sheet.
REGION_SHARE = 0.15


@dataclass(frozen=True)
class Size:
    """A typical object's area, in reference pixels, and whether it is rather a region."""

    area: float
    regions: bool = False

    @property
    def diameter(self) -> float:
        return math.sqrt(4 * self.area / math.pi)


def typical_object(areas: Array) -> int:
    """The index of the object that holds the median object pixel. Specks do not sway it."""
    order = np.argsort(areas)
    covered = np.cumsum(areas[order])
    return int(order[np.searchsorted(covered, covered[-1] / 2)])


def typical_size(lessons: Sequence[Lesson], zooms: Sequence[float]) -> Size:
    """From masks: the median over images of the typical object."""
    sizes = []
    for lesson, zoom in zip(lessons, zooms, strict=True):
        if len(lesson.areas):
            sizes += _sizes(lesson.runs, [typical_object(lesson.areas)], zoom)
    return _median(sizes)


def stroke_size(lessons: Sequence[Lesson], zooms: Sequence[float]) -> Size:
    """A first guess from strokes: an object is at least as long as the stroke in it."""
    lengths = []
    for lesson, zoom in zip(lessons, zooms, strict=True):
        table = lesson.runs.table[np.argsort(lesson.runs.table[:, LABEL])]
        firsts = np.flatnonzero(np.diff(table[:, LABEL], prepend=0))
        low, high = np.minimum.reduceat(table, firsts), np.maximum.reduceat(table, firsts)
        diagonals = np.hypot(high[:, ROW] - low[:, ROW] + 1, high[:, STOP] - low[:, START])
        lengths += list(diagonals / zoom)
    return Size(float(np.median(lengths)) ** 2)


def painted_size(lessons: Sequence[Lesson], found: Sequence[Runs], zooms: Sequence[float]) -> Size:
    """The median of the found objects that lie under the object strokes."""
    sizes = []
    for lesson, runs, zoom in zip(lessons, found, zooms, strict=True):
        under = np.bincount(ids_at(runs, lesson.painted[1]), minlength=1)[1:]
        # Specks that a long stroke happens to cross do not count.
        sizes += _sizes(runs, list(np.flatnonzero(under > 0.1 * under.max(initial=0))), zoom)
    return _median(sizes) if sizes else stroke_size(lessons, zooms)


def _sizes(runs: Runs, indices: Sequence[int], zoom: float) -> list[Size]:
    (height, width), areas = runs.shape, object_areas(runs)
    sizes = []
    for index in indices:
        region = False
        if areas[index] > REGION_SHARE * height * width:
            rows, starts, stops, _ = runs.table[runs.table[:, LABEL] == index + 1].T
            edges = (rows[0] == 0, rows[-1] == height - 1, starts.min() == 0, stops.max() == width)
            region = bool(np.count_nonzero(edges) > 1)
        sizes.append(Size(areas[index] / zoom**2, region))
    return sizes


def _median(sizes: Sequence[Size]) -> Size:
    regions = np.mean([size.regions for size in sizes]) > 0.5
    return Size(float(np.median([size.area for size in sizes])), bool(regions))
