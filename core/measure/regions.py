"""Position and size of every object in a label image: what all the assays measure alike."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.measure.outline import calipers, polygon_length, trace_outline
from core.measure.runs import ID, Runs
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
        return touch_edge(self.boxes, self.labels.shape)


def touch_edge(boxes: Array, shape: tuple[int, ...]) -> Array:
    return (boxes[:, :2] == 0).any(1) | (boxes[:, 2:] == shape).any(1)


def measure_regions(labels: Array) -> Regions:
    """Measure a (height, width) label image, in which 0 is background and ids may have gaps."""
    return regions_of(Runs.from_labels(labels))


def regions_of(runs: Runs) -> Regions:
    """Measure the objects of an image that fits in memory."""
    found, table = runs.extents, runs.table.copy()
    table[:, ID] = np.searchsorted(found.ids, table[:, ID]) + 1
    labels = Runs(runs.shape, table).labels()
    traced = [_trace(labels, index + 1, box) for index, box in enumerate(found.boxes)]
    length, width, perimeter = np.array([sizes for _, _, sizes in traced]).reshape(-1, 3).T.copy()
    return Regions(
        *(labels, found.ids, found.boxes, found.area, found.centroids, found.covariances),
        *(length, width, perimeter),
        outlines=[outline for outline, _, _ in traced],
        hulls=[hull for _, hull, _ in traced],
    )


@njit(nogil=True, cache=True)
def _trace(labels: Array, label: int, box: Array) -> tuple[Array, Array, tuple[float, ...]]:
    top, left, bottom, right = box
    outline, hull = trace_outline(labels[top:bottom, left:right] == label)
    length, width = calipers(hull)
    corner = np.array([left, top], np.float64)
    return outline + corner, hull + corner, (length, width, polygon_length(outline))
