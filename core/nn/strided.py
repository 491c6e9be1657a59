"""A first layer of stride 2 and its 2 × 2 max-pooling in one pass, for grey pictures.

The large maps before the pooling are never stored, and only the winners pass a gradient back.
"""

from typing import Any

import numpy as np
from numba import njit

from core.nn.lanes import LANES, load, spread, store
from core.nn.layers import Tensor
from core.records import Array

#: Maps worked on at once. With a block's four places, that is eight sums held in registers.
GROUP = 2 * LANES


def convolve_and_pool(pictures: Array, kernel: Tensor) -> Tensor:
    """Maps a quarter the size of (batch, side, side) pictures, which wrap round."""
    size, _, _, maps = kernel.value.shape
    if pictures.shape[1] % 4 or pictures.shape[1] != pictures.shape[2] or size > LANES:
        raise ValueError(f"pictures of {pictures.shape} do not fit a kernel of size {size}")
    reach = size // 2
    padded = np.pad(pictures, [(0, 0), (reach, reach), (reach, reach + LANES)], "wrap")
    padded = np.ascontiguousarray(padded, np.float32)
    taps = np.pad(kernel.value[:, :, 0], [(0, 0), (0, 0), (0, -maps % GROUP)])
    pooled, winners = _forward(padded, taps, maps)

    def pass_back(slope: Array) -> tuple[Array]:
        rows = _kernel_gradient(padded, winners, np.ascontiguousarray(slope), size)
        return (rows[:, :, :size].transpose(1, 2, 0)[:, :, None],)

    return Tensor(pooled, kernel.learning, None, (kernel,), pass_back)


@njit(nogil=True, cache=True, fastmath=True)
def _forward(padded: Array, taps: Array, maps: int) -> tuple[Array, Array]:
    """The pooled maps, and where in its block each came from, as an offset in `padded`."""
    size, _, width = taps.shape
    side, line = (padded.shape[1] - size + 1) // 4, padded.shape[2]
    pooled = np.empty((len(padded), side, side, maps), np.float32)
    winners = np.empty(pooled.shape, np.int32)
    flat, block = padded.reshape(-1), np.empty((4, width), np.float32)
    for picture in range(len(padded)):
        for y in range(side):
            for x in range(side):
                corner = (picture * padded.shape[1] + 4 * y) * line + 4 * x
                for first in range(0, width, GROUP):
                    _sum_block(flat, corner, line, taps, first, block)
                for k in range(maps):
                    a, b, c, d = block[0, k], block[1, k], block[2, k], block[3, k]
                    upper, lower = max(a, b), max(c, d)
                    pooled[picture, y, x, k] = max(upper, lower)
                    winners[picture, y, x, k] = (
                        2 * (line + (d > c)) if lower > upper else 2 * (b > a)
                    )
    return pooled, winners


@njit(nogil=True, cache=True, fastmath=True, forceinline=True)
def _sum_block(flat: Array, corner: int, line: int, taps: Array, first: int, block: Array) -> None:
    size, _, width = taps.shape
    a = b = c = d = (spread(0), spread(0))
    for dy in range(size):
        for dx in range(size):
            tap, at = (dy * size + dx) * width + first, corner + dy * line + dx
            pair = load(taps, tap), load(taps, tap + LANES)
            a, b = _added(a, flat, at, pair), _added(b, flat, at + 2, pair)
            c, d = _added(c, flat, at + 2 * line, pair), _added(d, flat, at + 2 * line + 2, pair)
    for place, sums in enumerate((a, b, c, d)):
        store(block, place * width + first, sums[0])
        store(block, place * width + first + LANES, sums[1])


@njit(nogil=True, cache=True, fastmath=True, forceinline=True)
def _added(sums: Any, flat: Array, at: int, pair: Any) -> Any:
    level = spread(flat[np.uint64(at)])
    return sums[0] + level * pair[0], sums[1] + level * pair[1]


@njit(nogil=True, cache=True, fastmath=True)
def _kernel_gradient(padded: Array, winners: Array, slope: Array, size: int) -> Array:
    """(maps, size, LANES): a row of taps is one vector, whose last lanes mean nothing."""
    _, side, _, maps = slope.shape
    total, line = np.zeros((maps, size, LANES), np.float32), padded.shape[2]
    for picture in range(len(padded)):
        for y in range(side):
            for x in range(side):
                corner = (picture * padded.shape[1] + 4 * y) * line + 4 * x
                for k in range(maps):
                    at, weight = corner + winners[picture, y, x, k], spread(slope[picture, y, x, k])
                    for dy in range(size):
                        to = (k * size + dy) * LANES
                        store(total, to, load(total, to) + weight * load(padded, at + dy * line))
    return total
