"""Layers that shrink maps, for networks that give one answer for a whole picture."""

import numpy as np
from numba import njit

from core.nn.layers import Tensor
from core.records import Array


def max_pool(x: Tensor) -> Tensor:
    """The greatest value of each 2 × 2 block. Equal values each get the whole gradient."""
    maps = x.value
    if maps.shape[1] % 2 or maps.shape[2] % 2:
        raise ValueError(f"maps must have an even height and width; got {maps.shape}")
    pooled = _max_pool(maps)
    return Tensor(pooled, x.learning, None, (x,), lambda slope: (_unpool(maps, pooled, slope),))


def mean_pool(x: Tensor) -> Tensor:
    """(batch, channels): each whole map's mean."""
    batch, height, width, channels = x.value.shape
    pixels = height * width

    def pass_back(slope: Array) -> tuple[Array]:
        return ((slope / pixels).repeat(pixels, axis=0).reshape(x.value.shape),)

    means = np.full(pixels, 1 / pixels, np.float32) @ x.value.reshape(batch, pixels, channels)
    return Tensor(means, x.learning, None, (x,), pass_back)


@njit(nogil=True, cache=True, fastmath=True)
def _max_pool(maps: Array) -> Array:
    batch, height, width, channels = maps.shape
    pooled = np.empty((batch, height // 2, width // 2, channels), np.float32)
    for i in range(batch):
        for y in range(height // 2):
            for x in range(width // 2):
                for c in range(channels):
                    upper = max(maps[i, 2 * y, 2 * x, c], maps[i, 2 * y, 2 * x + 1, c])
                    lower = max(maps[i, 2 * y + 1, 2 * x, c], maps[i, 2 * y + 1, 2 * x + 1, c])
                    pooled[i, y, x, c] = max(upper, lower)
    return pooled


@njit(nogil=True, cache=True, fastmath=True)
def _unpool(maps: Array, pooled: Array, slope: Array) -> Array:
    batch, height, width, channels = maps.shape
    passed = np.empty_like(maps)
    for i in range(batch):
        for y in range(height):
            for x in range(width):
                for c in range(channels):
                    won = maps[i, y, x, c] == pooled[i, y >> 1, x >> 1, c]
                    passed[i, y, x, c] = slope[i, y >> 1, x >> 1, c] * np.float32(won)
    return passed
