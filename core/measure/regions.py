"""Position and size of every object in a label image: what all the assays measure alike."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.measure.outline import calipers, polygon_length, trace_outline
from core.records import Array


@dataclass(frozen=True, eq=False)
class Regions:
    """The n objects of one image. Lengths are in pixels; x runs across.

    Object i is where `labels == i + 1`, and `ids[i]` is its number in the label image given.
    """

    labels: Array  #: (height, width) int32
    ids: Array
    boxes: Array  #: (n, 4): top, left, bottom, right; the last two exclusive
    area: Array  #: number of pixels
    centroids: Array  #: (n, 2): x, y
    covariances: Array  #: (n, 3): variances of x and y over the object's area, and covariance
    length: Array  #: greatest caliper diameter
    width: Array  #: least caliper diameter
    perimeter: Array
    outlines: list[Array]  #: each (points, 2): x, y; see `core.measure.outline`
    hulls: list[Array]

    def __len__(self) -> int:
        return len(self.ids)

    def window(self, index: int) -> tuple[slice, slice]:
        """Rows and columns of an object's bounding box."""
        top, left, bottom, right = self.boxes[index]
        return slice(top, bottom), slice(left, right)

    def mask(self, index: int) -> Array:
        """An object's pixels within its `window`."""
        return self.labels[self.window(index)] == index + 1

    @property
    def at_edge(self) -> Array:
        """Whether each object touches the image's edge."""
        return (self.boxes[:, :2] == 0).any(1) | (self.boxes[:, 2:] == self.labels.shape).any(1)


def measure_regions(labels: Array) -> Regions:
    """Measure a (height, width) label image, in which 0 is background and ids may have gaps."""
    labels = np.ascontiguousarray(labels, np.int32)
    boxes, sums = _accumulate(labels, int(labels.max(initial=0)))
    ids = np.flatnonzero(sums[:, 0])
    if len(ids) < len(sums) - 1:
        renumbered = np.zeros(len(sums), np.int32)
        renumbered[ids] = np.arange(1, len(ids) + 1)
        labels = renumbered[labels]
    boxes, area = boxes[ids], sums[ids, 0]
    x, y, xx, yy, xy = sums[ids, 1:].T / area
    # A pixel is a unit square, whose own variance is 1/12.
    covariances = np.column_stack([xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y])
    traced = [_trace(labels, index + 1, box) for index, box in enumerate(boxes)]
    length, width, perimeter = np.array([sizes for _, _, sizes in traced]).reshape(-1, 3).T.copy()
    return Regions(
        *(labels, ids, boxes, area, np.column_stack([x, y]), covariances, length, width, perimeter),
        outlines=[outline for outline, _, _ in traced],
        hulls=[hull for _, hull, _ in traced],
    )


@njit(nogil=True, cache=True)
def _accumulate(labels: Array, highest: int) -> tuple[Array, Array]:
    """Per label: the bounding box, and the sums of 1, x, y, x², y² and xy."""
    height, width = labels.shape
    boxes = np.zeros((highest + 1, 4), np.int64)
    boxes[:, 0], boxes[:, 1] = height, width
    sums = np.zeros((highest + 1, 6))
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label > 0:
                boxes[label, 0], boxes[label, 2] = min(boxes[label, 0], y), y + 1
                boxes[label, 1] = min(boxes[label, 1], x)
                boxes[label, 3] = max(boxes[label, 3], x + 1)
                for column, term in enumerate((1, x, y, x * x, y * y, x * y)):
                    sums[label, column] += term
    return boxes, sums


@njit(nogil=True, cache=True)
def _trace(labels: Array, label: int, box: Array) -> tuple[Array, Array, tuple[float, ...]]:
    top, left, bottom, right = box
    outline, hull = trace_outline(labels[top:bottom, left:right] == label)
    length, width = calipers(hull)
    corner = np.array([left, top], np.float64)
    return outline + corner, hull + corner, (length, width, polygon_length(outline))
