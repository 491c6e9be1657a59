"""Grey-level dilation and opening of float32 images by a square, at little cost for any size."""

import numpy as np
from numba import njit

from core.records import Array


@njit(nogil=True, cache=True, fastmath=True)
def dilate(image: Array, reach: int) -> Array:
    """The highest level within `reach` rows and columns of each pixel."""
    height, width = image.shape
    result, padded = image.copy(), np.empty((height, width + 2 * reach), np.float32)
    reached = 0
    while reached < reach:  # Three copies of a window, side by side, make one three times as wide.
        step = min(2 * reached + 1, reach - reached)
        for y in range(height):
            above, below = result[max(y - step, 0)], result[min(y + step, height - 1)]
            row, line = result[y], padded[y, step:]
            for x in range(width):
                line[x] = max(above[x], row[x], below[x])
            for x in range(step):
                padded[y, x], line[width + x] = line[0], line[width - 1]
        for y in range(height):
            left, middle, right, row = padded[y], padded[y, step:], padded[y, 2 * step :], result[y]
            for x in range(width):
                row[x] = max(left[x], middle[x], right[x])
        reached += step
    return result


def opening(image: Array, reach: int) -> Array:
    """The image without the bright things that a square of side 2 × `reach` + 1 does not fit."""
    return dilate(-dilate(-image, reach), reach)
