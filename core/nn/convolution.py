"""Convolution as matrix products: patches are gathered a few rows at a time and given to BLAS.

Maps are (batch, height, width, channels) and kernels (size, size, inputs, outputs), all float32
in C order. The size is odd, and zeros pad the maps so that they keep their shape.
"""

import numpy as np
from numba import njit

from core.records import Array

#: Values in one block of patches, which should stay in the processor's second-level cache.
BLOCK_VALUES = 48_000


@njit(nogil=True, cache=True)
def convolve(maps: Array, kernel: Array) -> Array:
    """Cross-correlate, as every deep-learning library does under this name."""
    batch, height, width, inputs = maps.shape
    size, outputs = kernel.shape[0], kernel.shape[3]
    matrix = kernel.reshape(size * size * inputs, outputs)
    result = np.empty((batch * height * width, outputs), np.float32)
    rows = max(1, BLOCK_VALUES // (width * len(matrix)))
    patches = np.empty((rows * width, len(matrix)), np.float32)
    for first in range(0, batch * height, rows):
        last = min(first + rows, batch * height)
        _gather(maps, size, first, last, patches)
        np.dot(patches[: (last - first) * width], matrix, result[first * width : last * width])
    return result.reshape(batch, height, width, outputs)


def convolve_backward(maps: Array, kernel: Array, slope: Array) -> tuple[Array, Array]:
    """Gradients for the maps and for the kernel, given the `slope` of the loss at the result."""
    turned = np.ascontiguousarray(kernel[::-1, ::-1].transpose(0, 1, 3, 2))
    for_maps, for_turned = _backward(maps, turned, slope)
    return for_maps, np.ascontiguousarray(for_turned[::-1, ::-1].transpose(0, 1, 3, 2))


@njit(nogil=True, cache=True)
def _backward(maps: Array, turned: Array, slope: Array) -> tuple[Array, Array]:
    """Both gradients are products with the slope's patches, so these are gathered once."""
    batch, height, width, inputs = maps.shape
    size, outputs = turned.shape[0], turned.shape[2]
    matrix = turned.reshape(size * size * outputs, inputs)
    pixels = maps.reshape(batch * height * width, inputs)
    for_maps = np.empty_like(pixels)
    for_matrix, part = np.zeros(matrix.size, np.float32), np.empty(matrix.size, np.float32)
    rows = max(1, BLOCK_VALUES // (width * len(matrix)))
    patches = np.empty((rows * width, len(matrix)), np.float32)
    for first in range(0, batch * height, rows):
        last = min(first + rows, batch * height)
        _gather(slope, size, first, last, patches)
        block = patches[: (last - first) * width]
        np.dot(block, matrix, for_maps[first * width : last * width])
        np.dot(block.T, pixels[first * width : last * width], part.reshape(matrix.shape))
        for i in range(part.size):
            for_matrix[i] += part[i]
    return for_maps.reshape(maps.shape), for_matrix.reshape(turned.shape)


@njit(nogil=True, cache=True)
def _gather(maps: Array, size: int, first: int, last: int, patches: Array) -> None:
    """One patch for each pixel of the rows `first` to `last`, counted through the batch."""
    _, height, width, channels = maps.shape
    source, target = maps.reshape(-1), patches.reshape(-1)
    reach, length = size // 2, size * channels
    for row in range(first, last):
        for dy in range(size):
            inside = 0 <= row % height + dy - reach < height
            for x in range(width):
                # Unsigned indices spare numba's test for negative ones, so the copy vectorises.
                to = np.uint64((((row - first) * width + x) * size + dy) * length)
                at = ((row + dy - reach) * width + x - reach) * channels
                start, stop = 0, length
                if not (inside and reach <= x < width - reach):
                    for i in range(length):
                        target[to + np.uint64(i)] = 0
                    start = max(0, reach - x) * channels
                    stop = min(size, width + reach - x) * channels if inside else 0
                to, origin = to + np.uint64(start), np.uint64(at + start)
                for i in range(stop - start):
                    target[to + np.uint64(i)] = source[origin + np.uint64(i)]
