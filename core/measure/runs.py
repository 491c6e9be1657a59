"""A label image as runs along its rows: a few kilobytes, whatever the image's size."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.records import Array


@dataclass(frozen=True, eq=False)
class Runs:
    """`table` is (runs, 4) int32, sorted: row, first column, column after the last, id."""

    shape: tuple[int, int]
    table: Array

    @classmethod
    def from_labels(cls, labels: Array) -> "Runs":
        return cls((labels.shape[0], labels.shape[1]), _encode(np.asarray(labels, np.int32, "C")))

    def labels(self, box: tuple[int, int, int, int] | None = None, step: int = 1) -> Array:
        """The label image, or every `step`-th pixel of its part (top, left, bottom, right)."""
        top, left, bottom, right = box or (0, 0, *self.shape)
        first, last = np.searchsorted(self.table[:, 0], [top, bottom])
        labels = np.zeros((len(range(top, bottom, step)), len(range(left, right, step))), np.int32)
        _paint(labels, self.table[first:last], top, left, step)
        return labels

    def at(self, x: int, y: int) -> int:
        """The id of the object at a pixel, or 0."""
        return int(self.labels((y, x, y + 1, x + 1))[0, 0])

    def inner_point(self, object_id: int) -> tuple[int, int]:
        """The (x, y) of a pixel well inside an object; its centroid need not be inside at all."""
        rows, starts, stops, _ = self.table[self.table[:, 3] == object_id].T
        from_end = np.minimum(rows - rows[0], rows[-1] - rows) + 0.5
        best = np.argmax((stops - starts) * from_end)
        return int(starts[best] + stops[best] - 1) // 2, int(rows[best])


@njit(nogil=True, cache=True)
def _encode(labels: Array) -> Array:
    height, width = labels.shape
    runs = []
    for y in range(height):
        row = labels[y]
        x = 0
        while x < width:
            start = x
            while x < width and row[x] == row[start]:
                x += 1
            if row[start]:
                runs.append((y, start, x, np.int64(row[start])))
    table = np.empty((len(runs), 4), np.int32)
    for i, run in enumerate(runs):
        for column in range(4):
            table[i, column] = run[column]
    return table


@njit(nogil=True, cache=True)
def _paint(labels: Array, table: Array, top: int, left: int, step: int) -> None:
    for i in range(len(table)):
        y, start, stop = table[i, 0] - top, table[i, 1] - left, table[i, 2] - left
        if y % step == 0:
            for x in range(max(-(-start // step), 0), min(-(-stop // step), labels.shape[1])):
                labels[y // step, x] = table[i, 3]
