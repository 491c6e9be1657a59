"""Blurring, shrinking and sampling of (height, width) float32 images in C order."""

import numpy as np
from numba import njit

from core.records import Array


@njit(nogil=True, cache=True, fastmath=True)
def gaussian(image: Array, sigma: float) -> Array:
    """A Gaussian blur, cut off at three deviations. The edge pixels repeat outwards."""
    height, width = image.shape
    radius = int(3 * sigma + 0.5)
    weights = np.empty(radius + 1, np.float32)
    for tap in range(radius + 1):
        weights[tap] = np.exp(-0.5 * (tap / sigma) ** 2)
    total = 2 * weights.sum() - weights[0]
    blurred = np.empty((height, width), np.float32)
    padded = np.empty(width + 2 * radius, np.float32)
    line = padded[radius:]
    for y in range(height):
        row, out, weight = image[y], blurred[y], np.float32(1 / total)
        for x in range(width):
            line[x] = weight * row[x]
        for tap in range(1, radius + 1):
            above, below = image[max(y - tap, 0)], image[min(y + tap, height - 1)]
            weight = np.float32(weights[tap] / total)
            for x in range(width):
                line[x] += weight * (above[x] + below[x])
        for tap in range(radius):
            padded[tap], line[width + tap] = line[0], line[width - 1]
        weight = np.float32(1 / total)
        for x in range(width):
            out[x] = weight * line[x]
        for tap in range(1, radius + 1):
            left, right = padded[radius - tap :], padded[radius + tap :]
            weight = np.float32(weights[tap] / total)
            for x in range(width):
                out[x] += weight * (left[x] + right[x])
    return blurred


@njit(nogil=True, cache=True, fastmath=True)
def shrink(image: Array, factor: int) -> Array:
    """Means of `factor` × `factor` blocks. Rows and columns left over are dropped."""
    height, width = image.shape[0] // factor, image.shape[1] // factor
    small = np.zeros((height, width), np.float32)
    line = np.empty(width * factor, np.float32)
    share = np.float32(1 / factor**2)
    for y in range(height):
        line[:] = 0
        for offset in range(factor):
            row = image[y * factor + offset]
            for x in range(width * factor):
                line[x] += row[x]
        out = small[y]
        if factor == 2:  # A constant stride lets the common case vectorise.
            for x in range(width):
                out[x] = share * (line[2 * x] + line[2 * x + 1])
        else:
            for x in range(width):
                for offset in range(factor):
                    out[x] += share * line[factor * x + offset]
    return small


@njit(nogil=True, cache=True, fastmath=True)
def bilinear(image: Array, x: float, y: float) -> float:
    """The level at a point between pixel centres. The edge pixels repeat outwards."""
    height, width = image.shape
    x, y = min(max(x, 0.0), width - 1.0), min(max(y, 0.0), height - 1.0)
    left, top = int(x), int(y)
    right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
    upper = image[top, left] + (x - left) * (image[top, right] - image[top, left])
    lower = image[bottom, left] + (x - left) * (image[bottom, right] - image[bottom, left])
    return upper + (y - top) * (lower - upper)
