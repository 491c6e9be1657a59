"""The Euclidean distance transform of a label image, in which touching objects stay apart."""

import numpy as np
from numba import njit

from core.records import Array


@njit(nogil=True, cache=True)
def object_depth(labels: Array) -> Array:
    """Each pixel's distance to the nearest one outside its object or outside the image.

    `labels` is (height, width) int32; the result is float32, and 0 on the background.
    """
    height, width = labels.shape
    depth = np.zeros((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            if labels[y, x]:
                depth[y, x] = 1 + (depth[y - 1, x] if y and labels[y - 1, x] == labels[y, x] else 0)
    below = np.zeros(width, np.float32)
    upright = np.zeros(width, np.float32)
    for y in range(height - 1, -1, -1):
        row = labels[y]
        for x in range(width):
            if row[x]:
                below[x] = 1 + (below[x] if y + 1 < height and labels[y + 1, x] == row[x] else 0)
                upright[x] = min(depth[y, x], below[x]) ** 2
        for x in range(width):
            if row[x]:
                least, step = upright[x], 1
                while step * step < least:
                    left, right = x - step, x + step
                    inside = left >= 0 and right < width and row[left] == row[x] == row[right]
                    further = min(upright[left], upright[right]) if inside else np.float32(0)
                    least = min(least, np.float32(step * step) + further)
                    step += 1
                depth[y, x] = np.sqrt(least)
    return depth
