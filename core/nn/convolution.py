"""Convolution as matrix products: patches are gathered a block at a time and given to BLAS.

Maps are (batch, height, width, channels) and kernels (size, size, inputs, outputs), all float32
in C order. The size is odd, and zeros pad the maps so that they keep their shape. A 3 × 3 kernel
whose channels come in sixteens takes the quicker way of `core.nn.winograd`.
"""

import numpy as np
from numba import njit

from core.nn import winograd
from core.nn.lanes import LANES, load, store
from core.nn.winograd import BLOCK_VALUES
from core.records import Array


def convolve(maps: Array, kernel: Array) -> Array:
    """Cross-correlate, as every deep-learning library does under this name."""
    if maps.ndim != 4 or maps.shape[3] != kernel.shape[2] or kernel.shape[0] % 2 == 0:
        raise ValueError(f"maps of shape {maps.shape} do not fit a kernel of {kernel.shape}")
    if winograd.suits(kernel):
        return winograd.convolve(maps, kernel)
    return _convolve(_padded(maps, len(kernel)), kernel)


def convolve_backward(maps: Array, kernel: Array, slope: Array) -> tuple[Array, Array]:
    """Gradients for the maps and for the kernel, given the `slope` of the loss at the result."""
    if winograd.suits(kernel):
        for_maps, for_turned = winograd.convolve_backward(maps, _turned(kernel), slope)
        return for_maps, _turned(for_turned)
    return convolve(slope, _turned(kernel)), kernel_gradient(maps, kernel, slope)


def kernel_gradient(maps: Array, kernel: Array, slope: Array) -> Array:
    """The second half of `convolve_backward`, which is all that a first layer needs."""
    return _kernel_gradient(_padded(maps, len(kernel)), len(kernel), slope).reshape(kernel.shape)


def _turned(kernel: Array) -> Array:
    return np.ascontiguousarray(kernel[::-1, ::-1].transpose(0, 1, 3, 2))


def _padded(maps: Array, size: int) -> Array:
    """The maps in their frame of zeros, with room after them for `_gather` to read past."""
    batch, height, width, channels = maps.shape
    shape, reach = (batch, height + size - 1, width + size - 1, channels), size // 2
    padded = np.zeros(np.prod(shape) + LANES, np.float32)[:-LANES].reshape(shape)
    padded[:, reach : reach + height, reach : reach + width] = maps
    return padded


@njit(nogil=True, cache=True)
def _convolve(padded: Array, kernel: Array) -> Array:
    size, _, inputs, outputs = kernel.shape
    batch, height, width = len(padded), padded.shape[1] - size + 1, padded.shape[2] - size + 1
    matrix, pixels = kernel.reshape(size * size * inputs, outputs), batch * height * width
    rows = min(BLOCK_VALUES // (len(matrix) + outputs) + 1, pixels)
    result = np.empty((pixels, outputs), np.float32)
    patches = np.empty((rows + LANES, len(matrix)), np.float32)
    for first in range(0, pixels, rows):
        count = min(rows, pixels - first)
        _gather(padded, size, first, count, patches)
        np.dot(patches[:count], matrix, result[first : first + count])
    return result.reshape(batch, height, width, outputs)


@njit(nogil=True, cache=True)
def _kernel_gradient(padded: Array, size: int, slope: Array) -> Array:
    taps, outputs = size * size * padded.shape[3], slope.shape[3]
    slopes = slope.reshape(slope.size // outputs, outputs)
    total, part = np.zeros(taps * outputs, np.float32), np.empty(taps * outputs, np.float32)
    rows = min(BLOCK_VALUES // (taps + outputs) + 1, len(slopes))
    patches = np.empty((rows + LANES, taps), np.float32)
    for first in range(0, len(slopes), rows):
        count = min(rows, len(slopes) - first)
        _gather(padded, size, first, count, patches)
        np.dot(patches[:count].T, slopes[first : first + count], part.reshape(taps, outputs))
        for i in range(len(part)):
            total[i] += part[i]
    return total


@njit(nogil=True, cache=True)
def _gather(padded: Array, size: int, first: int, count: int, patches: Array) -> None:
    """The patches of `count` pixels, counted through the batch.

    A row of a patch is copied in whole lanes; what spills over is covered by the next one.
    """
    _, tall, wide, channels = padded.shape
    height, width, length = tall - size + 1, wide - size + 1, size * channels
    x, y, image = first % width, first // width % height, first // width // height
    for pixel in range(count):
        for dy in range(size):
            at, to = ((image * tall + y + dy) * wide + x) * channels, (pixel * size + dy) * length
            i = 0
            while i < length:
                store(patches, to + i, load(padded, at + i))
                i += LANES
        x += 1
        if x == width:
            x, y = 0, y + 1
            if y == height:
                y, image = 0, image + 1
