"""How bright each object is in every channel, above the background around it."""

import numpy as np
from numba import njit

from core.measure.regions import Regions
from core.records import Array

#: The background lies within this many object widths, and three pixels, of the bounding box.
MARGIN_WIDTHS = 0.5
#: It is sampled on a grid of at most this many points a side.
GRID_SIDE = 12


def mean_intensities(pixels: Array, regions: Regions) -> Array:
    """(objects, channels): the mean less the local background, in the units of `pixels`.

    The background is the mean of the middle half of the levels nearby that are in no object: as
    robust as a median, but not held to whole numbers. With no such pixel, the result is NaN.
    """
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32, copy=False)
    margins = 3 + (MARGIN_WIDTHS * regions.width).astype(np.int64)
    around = np.full((len(regions), pixels.shape[2], GRID_SIDE**2), np.inf, np.float32)
    sums, counts = _gather(
        np.ascontiguousarray(pixels), regions.labels, regions.boxes, margins, around
    )
    around.sort()
    return sums / regions.area[:, None] - _middle_means(around, counts)


@njit(nogil=True, cache=True)
def _gather(
    pixels: Array, labels: Array, boxes: Array, margins: Array, around: Array
) -> tuple[Array, Array]:
    """Each object's sums; and how many samples of its background were put into `around`."""
    height, width, channels = pixels.shape
    sums, counts = np.zeros((len(boxes), channels)), np.zeros(len(boxes), np.int64)
    for i in range(len(boxes)):
        top, left, bottom, right = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        for channel in range(channels):
            total = 0.0
            for y in range(top, bottom):
                row, owners = pixels[y, left:right], labels[y, left:right]
                for x in range(right - left):
                    total += row[x, channel] * (owners[x] == i + 1)
            sums[i, channel] = total
        top, left = max(top - margins[i], 0), max(left - margins[i], 0)
        bottom, right = min(bottom + margins[i], height), min(right + margins[i], width)
        down, across = min(GRID_SIDE, bottom - top), min(GRID_SIDE, right - left)
        for j in range(down * across):
            y = top + j // across * (bottom - top - 1) // max(down - 1, 1)
            x = left + j % across * (right - left - 1) // max(across - 1, 1)
            if labels[y, x] == 0:
                for channel in range(channels):
                    around[i, channel, counts[i]] = pixels[y, x, channel]
                counts[i] += 1
    return sums, counts


def _middle_means(ordered: Array, counts: Array) -> Array:
    first, stop = counts[:, None, None] // 4, (counts - counts // 4)[:, None, None]
    places = np.arange(ordered.shape[2])
    totals = ordered.sum(axis=2, dtype=float, where=(places >= first) & (places < stop))
    return totals / np.where(stop > first, stop - first, np.nan)[..., 0]
