"""How well found objects agree with a lesson."""

from dataclasses import astuple, dataclass

import numpy as np
from numba import njit

from core.measure.runs import Runs
from core.records import Array
from core.segment.taught.lessons import Lesson
from core.segment.taught.runs import LABEL, ROW, START, STOP, ids_at, object_areas


@dataclass(frozen=True)
class Agreement:
    """Counts that add up over images. Two objects match if their IoU is above a half."""

    matched: int = 0
    objects: int = 0  #: true and found together
    shared_px: int = 0
    total_px: int = 0  #: true and found together

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def f1(self) -> float:
        return 2 * self.matched / self.objects if self.objects else 1.0

    @property
    def dice(self) -> float:
        return 2 * self.shared_px / self.total_px if self.total_px else 1.0


def compare(lesson: Lesson, found: Runs) -> Agreement:
    """Score against a mask. Against strokes, only the painted pixels are counted."""
    if lesson.mask is None:
        wrong, shared = (int(np.count_nonzero(ids_at(found, at))) for at in lesson.painted[:2])
        return Agreement(0, 0, shared, shared + wrong + len(lesson.painted[1]))
    areas = object_areas(found)
    partners, overlaps, shared = _overlaps(found.table, lesson.objects, len(areas))
    true_areas = np.append(0, lesson.areas)
    matched = (partners > 0) & (3 * overlaps > areas + true_areas[partners])
    total = areas.sum() + true_areas.sum()
    return Agreement(int(matched.sum()), len(areas) + len(lesson.areas), shared, int(total))


@njit(nogil=True, cache=True)
def _overlaps(table: Array, truth: Array, count: int) -> tuple[Array, Array, int]:
    """Each found object's partner by majority vote (Boyer and Moore), and their overlap."""
    partners, leads = np.zeros(count, np.int64), np.zeros(count, np.int64)
    overlaps, shared = np.zeros(count, np.int64), 0
    for run in range(len(table)):
        found = table[run, LABEL] - 1
        for true in truth[table[run, ROW], table[run, START] : table[run, STOP]]:
            if leads[found] == 0:
                partners[found] = true
            leads[found] += 1 if true == partners[found] else -1
    for run in range(len(table)):
        found = table[run, LABEL] - 1
        for true in truth[table[run, ROW], table[run, START] : table[run, STOP]]:
            overlaps[found] += true == partners[found]
            shared += true > 0
    return partners, overlaps, shared
