"""3 × 3 convolution by minimal filtering, F(2 × 2, 3 × 3) of Lavin and Gray (2016).

A tile of 2 × 2 results takes 16 products for each pair of channels, in place of 36: one in each
of 16 matrix products. Larger tiles would save more, but need factors such as 1/6, and so could
not be exact (`core.nn.exact`).
"""

from typing import Any

import numpy as np
from numba import njit

from core.nn.lanes import LANES, load, spread, store
from core.records import Array

TERMS = 16
#: Values in one block of tiles, which should stay in the processor's second-level cache.
BLOCK_VALUES = 96_000
_G = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
#: From a kernel's 9 taps to its 16 terms: G g Gᵀ.
_TO_TERMS = np.kron(_G, _G)


def suits(kernel: Array) -> bool:
    size, _, inputs, outputs = kernel.shape
    return size == 3 and inputs % LANES == 0 and outputs % LANES == 0


def convolve(maps: Array, kernel: Array) -> Array:
    return _convolve(maps, _terms(kernel))


def convolve_backward(maps: Array, turned: Array, slope: Array) -> tuple[Array, Array]:
    """Gradients for the maps and for the `turned` kernel, which leads from slope to maps."""
    for_maps, for_terms = _backward(maps, _terms(turned), slope)
    return for_maps, (_TO_TERMS.T @ for_terms).reshape(turned.shape)


def _terms(kernel: Array) -> Array:
    return (_TO_TERMS @ kernel.reshape(9, -1)).reshape(TERMS, *kernel.shape[2:])


@njit(nogil=True, cache=True)
def _convolve(maps: Array, terms: Array) -> Array:
    batch, height, width, inputs = maps.shape
    outputs, tiles = terms.shape[2], batch * ((height + 1) // 2) * ((width + 1) // 2)
    result = np.empty((batch, height, width, outputs), np.float32)
    rows = min(BLOCK_VALUES // (TERMS * (inputs + outputs)) + 1, tiles)
    # A spare row keeps the 16 matrices from falling on the same lines of the cache.
    patches = np.empty((TERMS, rows + 1, inputs), np.float32)
    products = np.empty((TERMS, rows + 1, outputs), np.float32)
    for first in range(0, tiles, rows):
        count = min(rows, tiles - first)
        _transform_patches(maps, first, count, patches)
        for term in range(TERMS):
            np.dot(patches[term][:count], terms[term], products[term][:count])
        _write_tiles(products, first, count, result)
    return result


@njit(nogil=True, cache=True)
def _backward(maps: Array, terms: Array, slope: Array) -> tuple[Array, Array]:
    batch, height, width, inputs = maps.shape
    outputs, tiles = slope.shape[3], batch * ((height + 1) // 2) * ((width + 1) // 2)
    for_maps = np.empty_like(maps)
    for_terms = np.zeros((TERMS, outputs * inputs), np.float32)
    part = np.empty((outputs, inputs), np.float32)
    rows = min(BLOCK_VALUES // (TERMS * (inputs + outputs)) + 1, tiles)
    patches = np.empty((TERMS, rows + 1, outputs), np.float32)
    products = np.empty((TERMS, rows + 1, inputs), np.float32)
    for first in range(0, tiles, rows):
        count = min(rows, tiles - first)
        _transform_patches(slope, first, count, patches)
        for term in range(TERMS):
            np.dot(patches[term][:count], terms[term], products[term][:count])
        _write_tiles(products, first, count, for_maps)
        _read_tiles(maps, first, count, products)
        for term in range(TERMS):
            np.dot(patches[term][:count].T, products[term][:count], part)
            for i in range(0, part.size, LANES):
                at = term * part.size + i
                store(for_terms, at, load(for_terms, at) + load(part, i))
    return for_maps, for_terms


@njit(nogil=True, cache=True)
def _transform_patches(maps: Array, first: int, count: int, out: Array) -> None:
    """Bᵀ d B, for the 4 × 4 patch d around each tile."""
    _, height, width, channels = maps.shape
    term, line = out.shape[1] * channels, width * channels
    y, x, start = _corner(first, height, width)
    for tile in range(count):
        for channel in range(0, channels, LANES):
            at, to = ((start + y) * width + x) * channels + channel, tile * channels + channel
            a = _patch_row(maps, at - line, channels, y > 0, x, width)
            b = _patch_row(maps, at, channels, y < height, x, width)
            c = _patch_row(maps, at + line, channels, y + 1 < height, x, width)
            d = _patch_row(maps, at + 2 * line, channels, y + 2 < height, x, width)
            for k in range(4):
                store(out, to + k * term, a[k] - c[k])
                store(out, to + (4 + k) * term, b[k] + c[k])
                store(out, to + (8 + k) * term, c[k] - b[k])
                store(out, to + (12 + k) * term, b[k] - d[k])
        y, x, start = _next(y, x, start, height, width)


@njit(nogil=True, cache=True, forceinline=True)
def _patch_row(maps: Array, at: int, step: int, inside: bool, x: int, width: int) -> Any:
    zero = spread(0)
    a = load(maps, at - step) if inside and x > 0 else zero
    b = load(maps, at) if inside else zero
    c = load(maps, at + step) if inside and x + 1 < width else zero
    d = load(maps, at + 2 * step) if inside and x + 2 < width else zero
    return a - c, b + c, c - b, b - d


@njit(nogil=True, cache=True)
def _write_tiles(products: Array, first: int, count: int, maps: Array) -> None:
    """Aᵀ m A, from each tile's 4 × 4 products m."""
    _, height, width, channels = maps.shape
    term = products.shape[1] * channels
    y, x, start = _corner(first, height, width)
    for tile in range(count):
        for channel in range(0, channels, LANES):
            to, at = ((start + y) * width + x) * channels + channel, tile * channels + channel
            a, b = _tile_row(products, at, term), _tile_row(products, at + 4 * term, term)
            c = _tile_row(products, at + 8 * term, term)
            d = _tile_row(products, at + 12 * term, term)
            for k in range(2):
                if x + k < width:
                    store(maps, to + k * channels, a[k] + b[k] + c[k])
                    if y + 1 < height:
                        store(maps, to + (width + k) * channels, b[k] - c[k] - d[k])
        y, x, start = _next(y, x, start, height, width)


@njit(nogil=True, cache=True, forceinline=True)
def _tile_row(products: Array, at: int, term: int) -> Any:
    b, c = load(products, at + term), load(products, at + 2 * term)
    return load(products, at) + b + c, b - c - load(products, at + 3 * term)


@njit(nogil=True, cache=True)
def _read_tiles(maps: Array, first: int, count: int, out: Array) -> None:
    """A t Aᵀ, for each tile t: the transpose of `_write_tiles`."""
    _, height, width, channels = maps.shape
    term, zero = out.shape[1] * channels, spread(0)
    y, x, start = _corner(first, height, width)
    for tile in range(count):
        right, down = x + 1 < width, y + 1 < height
        for channel in range(0, channels, LANES):
            at, to = ((start + y) * width + x) * channels + channel, tile * channels + channel
            a, b = load(maps, at), load(maps, at + channels) if right else zero
            c = load(maps, at + width * channels) if down else zero
            d = load(maps, at + (width + 1) * channels) if right and down else zero
            upper, lower = (a, a + b, a - b, zero - b), (c, c + d, c - d, zero - d)
            for k in range(4):
                store(out, to + k * term, upper[k])
                store(out, to + (4 + k) * term, upper[k] + lower[k])
                store(out, to + (8 + k) * term, upper[k] - lower[k])
                store(out, to + (12 + k) * term, zero - lower[k])
        y, x, start = _next(y, x, start, height, width)


@njit(nogil=True, cache=True, forceinline=True)
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    """A tile's first row and column, and the number of rows in the batch's earlier maps."""
    across, down = (width + 1) // 2, (height + 1) // 2
    return tile // across % down * 2, tile % across * 2, tile // across // down * height


@njit(nogil=True, cache=True, forceinline=True)
def _next(y: int, x: int, start: int, height: int, width: int) -> tuple[int, int, int]:
    if x + 2 < width:
        return y, x + 2, start
    return (y + 2, 0, start) if y + 2 < height else (0, 0, start + height)
