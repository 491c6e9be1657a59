"""Connected pieces of a mask or label image, their holes, and quick sums over them."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.records import Array

HALF_OVAL_MISFIT = 0.03


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums by label; entry 0, for the background, is empty."""

    moments: Array  #: (labels + 1, 6): sums of 1, x, y, x², y² and xy
    total: Array  #: of the image
    sides: Array  #: pixel sides that face the background
    drop: Array  #: mean fall of the image across those sides
    cut: Array  #: pixel sides on the image's edge

    @property
    def area(self) -> Array:
        return self.moments[:, 0]

    @property
    def misfit(self) -> Array:
        return ellipse_misfit(self.moments.T)

    @property
    def ovalness(self) -> Array:
        """1 for an ellipse, falling towards 0 for ragged shapes and clumps."""
        return 1 / (1 + (self.misfit / HALF_OVAL_MISFIT) ** 2)


def tally(labels: Array, image: Array) -> Tally:
    """Sum over the labels of an int32 image and over a float32 `image` of the same shape."""
    sums = _tally(labels, image, int(labels.max(initial=0)))
    total, sides, drops, cut = sums[:, 6:].T
    return Tally(sums[:, :6], total, sides, drops / np.maximum(sides, 1), cut)


def ellipse_misfit(moments: Array) -> Array:
    """How far a shape is from filling the ellipse of its second moments: 0 for an ellipse.

    Two touching discs give 0.11. `moments` has the six sums of a `Tally` along its first axis.
    """
    x, y, xx, yy, xy = moments[1:] / np.maximum(moments[0], 1)
    spread = (xx - x * x + 1 / 12) * (yy - y * y + 1 / 12) - (xy - x * y) ** 2
    return 1 - moments[0] / (4 * np.pi * np.sqrt(spread))


def frame(image: Array) -> Array:
    """The pixels along an image's four edges."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def label_mask(mask: Array) -> Array:
    """The pieces of a bool mask as an int32 label image. Diagonal neighbours are not joined."""
    return label_pieces(mask.astype(np.int32))[0]


def label_holes(mask: Array) -> Array:
    """The pieces of the background that do not reach the image's edge, numbered with gaps."""
    holes = label_mask(~mask)
    numbers = np.arange(holes.max() + 1, dtype=np.int32)
    numbers[frame(holes)] = 0
    return numbers.take(holes)


def make_solid(mask: Array) -> Array:
    """A bool mask's largest piece, with its holes filled."""
    pieces = label_mask(mask | (label_holes(mask) > 0))
    return pieces == np.bincount(pieces.ravel(), minlength=2)[1:].argmax() + 1


@njit(nogil=True, cache=True)
def label_pieces(labels: Array) -> tuple[Array, int]:
    """Number the 4-connected pieces of equal value above 0, by joining runs; and count them."""
    height, width = labels.shape
    pieces = np.zeros((height, width), np.int32)
    runs, roots = np.empty((labels.size + 1, 3), np.int32), np.empty(labels.size + 1, np.int32)
    count = above = 0
    for y in range(height):
        row, first, x = labels[y], count, 0
        while x < width:
            start, value = x, row[x]
            while x < width and row[x] == value:
                x += 1
            if value > 0:
                runs[count, 0], runs[count, 1], runs[count, 2], roots[count] = y, start, x, count
                while above < first and runs[above, 2] <= start:
                    above += 1
                other, own = above, count
                while other < first and runs[other, 1] < x:
                    if labels[y - 1, runs[other, 1]] == value:
                        root = other
                        while roots[root] != root:
                            root = roots[root]
                        roots[other] = roots[max(root, own)] = own = min(root, own)
                    other += 1
                count += 1
        above = first
    found = 0
    for run in range(count):  # A root comes before its runs, so it already holds their number.
        found += roots[run] == run
        roots[run] = found if roots[run] == run else roots[roots[run]]
        pieces[runs[run, 0], runs[run, 1] : runs[run, 2]] = roots[run]
    return pieces, found


@njit(nogil=True, cache=True)
def _tally(labels: Array, image: Array, highest: int) -> Array:
    height, width = labels.shape
    sums = np.zeros((highest + 1, 10))
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label:
                for column, term in enumerate((1, x, y, x * x, y * y, x * y)):
                    sums[label, column] += term
                sums[label, 6] += image[y, x]
                for row, column in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                    if not (0 <= row < height and 0 <= column < width):
                        sums[label, 9] += 1
                    elif labels[row, column] == 0:
                        sums[label, 7] += 1
                        sums[label, 8] += image[y, x] - image[row, column]
    return sums
