"""A label image as runs along its rows: a few kilobytes, whatever the image's size."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from core.records import Array, Box

#: The columns of `Runs.table`.
ROW, START, STOP, ID = range(4)


@dataclass(frozen=True, eq=False)
class Extents:
    """Where n objects lie, in the order of their ids."""

    ids: Array
    boxes: Array  #: (n, 4): top, left, bottom, right; the last two exclusive
    area: Array  #: number of pixels
    centroids: Array  #: (n, 2): x, y
    covariances: Array  #: (n, 3): variances of x and y over the object's area, and covariance

    def select(self, rows: Array) -> "Extents":
        return Extents(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Runs:
    """`table` is (runs, 4) int32, sorted: row, first column, column after the last, id."""

    shape: tuple[int, int]
    table: Array

    @classmethod
    def from_labels(cls, labels: Array) -> "Runs":
        return cls((labels.shape[0], labels.shape[1]), _encode(np.asarray(labels, np.int32, "C")))

    def labels(self, box: Box | None = None, step: int = 1) -> Array:
        """The label image, or every `step`-th pixel of its part (top, left, bottom, right)."""
        top, left, bottom, right = box or (0, 0, *self.shape)
        # NumPy's own search would first copy the whole column.
        first, last = (bisect_left(self.table[:, ROW], row) for row in (top, bottom))
        labels = np.zeros((len(range(top, bottom, step)), len(range(left, right, step))), np.int32)
        _paint(labels, self.table[first:last], int(top), int(left), int(step))
        return labels

    @cached_property
    def extents(self) -> Extents:
        ids = np.unique(self.table[:, ID]).astype(np.int64)
        boxes, sums = _accumulate(self.table, np.searchsorted(ids, self.table[:, ID]), len(ids))
        area = sums[:, 0].copy()
        x, y, xx, yy, xy = sums[:, 1:].T / area
        # A pixel is a unit square, whose own variance is 1/12.
        covariances = np.column_stack([xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y])
        return Extents(ids, boxes, area, np.column_stack([x, y]) + boxes[:, 1::-1], covariances)

    def at(self, x: int, y: int) -> int:
        """The id of the object at a pixel, or 0."""
        return int(self.labels((y, x, y + 1, x + 1))[0, 0])

    def inner_point(self, object_id: int) -> tuple[int, int]:
        """The (x, y) of a pixel well inside an object; its centroid need not be inside at all."""
        rows, starts, stops, _ = self.table[self.table[:, ID] == object_id].T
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
            if row[start] > 0:
                runs.append((y, start, x, np.int64(row[start])))
    table = np.empty((len(runs), 4), np.int32)
    for i, run in enumerate(runs):
        for column in range(4):
            table[i, column] = run[column]
    return table


@njit(nogil=True, cache=True)
def _accumulate(table: Array, objects: Array, count: int) -> tuple[Array, Array]:
    """Per object: its box, and the sums of 1, x, y, x², y² and xy from that box's corner.

    Measured from there, they are the same wherever in a slide the object lies.
    """
    boxes, sums = np.zeros((count, 4), np.int64), np.zeros((count, 6))
    for run in range(len(table)):
        box, row = boxes[objects[run]], table[run, ROW]
        if box[2] == 0:
            box[0], box[1] = row, table[run, START]
        box[1], box[3] = min(box[1], table[run, START]), max(box[3], table[run, STOP])
        box[2] = row + 1
    for run in range(len(table)):
        i = objects[run]
        n, y = float(table[run, STOP] - table[run, START]), float(table[run, ROW] - boxes[i, 0])
        x = table[run, START] - boxes[i, 1] + (n - 1) / 2
        for column, term in enumerate((1.0, x, y, x * x + (n * n - 1) / 12, y * y, x * y)):
            sums[i, column] += n * term
    return boxes, sums


@njit(nogil=True, cache=True)
def _paint(labels: Array, table: Array, top: int, left: int, step: int) -> None:
    for i in range(len(table)):
        y, start, stop = table[i, 0] - top, table[i, 1] - left, table[i, 2] - left
        if y % step == 0:
            for x in range(max(-(-start // step), 0), min(-(-stop // step), labels.shape[1])):
                labels[y // step, x] = table[i, 3]
