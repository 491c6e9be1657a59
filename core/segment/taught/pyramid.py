"""Features at five scales, each worked out on its own level of an image pyramid."""

from typing import Any

import numpy as np
from numba import njit

from core.imaging.filters import gaussian, shrink
from core.nn.exact import ROUNDER
from core.nn.lanes import LANES, load, spread, store
from core.records import Array
from core.segment.taught.levels import log_planes
from core.segment.taught.network import pad_to_alignment

LEVELS = 5
SIGMA_CELLS = 0.8
#: Per level, after each channel's value: roughness, slope, two curvatures, the rise to the
#: highest neighbour and the fall to the lowest.
SHAPE_FEATURES = 6


def feature_count(channels: int) -> int:
    return LEVELS * (channels + SHAPE_FEATURES)


class Pyramid:
    """The features of levelled planes. All scale with the contrast of the log image.

    They come less `standard[0]`, times `standard[1]`, and rounded for `core.nn.exact`.
    """

    def __init__(self, planes: Array, standard: Array) -> None:
        channels, _, self.width = planes.shape
        current = list(pad_to_alignment(log_planes(planes), repeat_edge=True))
        self.height, self.stride = current[0].shape
        self.depth = channels + SHAPE_FEATURES
        # All the levels in one array, each (height, width, features), with room to read past.
        sizes = [current[0].size * self.depth // 4**level for level in range(LEVELS)]
        self.starts = np.cumsum([0, *sizes])
        self.values = np.empty(self.starts[-1] + LANES, np.float32)
        self.values[-LANES:] = 0
        for level, part in enumerate(standard.reshape(2, LEVELS, -1).swapaxes(0, 1).copy()):
            blurred = [gaussian(plane, SIGMA_CELLS) for plane in current[:channels]]
            roughness = current[-1] if level else np.abs(current[0] - blurred[0])
            blurred.append(gaussian(roughness, SIGMA_CELLS))
            _describe(np.stack(blurred), part, self.values[self.starts[level] :])
            current = [shrink(plane, 2) for plane in blurred]

    def at(self, cells: Array) -> Array:
        """(cells, features) at flat indices."""
        return _at(self.values, self.starts, self.height, self.stride, self.width, cells)


@njit(nogil=True, cache=True, error_model="numpy")
def _describe(planes: Array, standard: Array, out: Array) -> None:
    """One level's features, from its blurred channels and, last, its roughness."""
    count, height, width = planes.shape
    depth = standard.shape[1]
    lines, features = np.empty((3, width + 2), np.float32), np.empty((depth, width), np.float32)
    half, quarter = np.float32(0.5), np.float32(0.25)
    up, row, down = lines[0], lines[1], lines[2]
    slope, most, least = features[count], features[count + 1], features[count + 2]
    rise, fall = features[count + 3], features[count + 4]
    for y in range(height):
        for k in range(3):
            near = min(max(y + k - 1, 0), height - 1)
            for x in range(width):
                lines[k, x + 1] = planes[0, near, x]
            lines[k, 0], lines[k, width + 1] = lines[k, 1], lines[k, width]
        for k in range(count):
            for x in range(width):
                features[k, x] = planes[k, y, x]
        # Few arrays to a loop: with more, the compiler cannot rule out overlap and stays scalar.
        for x in range(width):
            dx, dy = row[x + 2] - row[x], down[x + 1] - up[x + 1]
            slope[x] = half * np.sqrt(dx * dx + dy * dy)
        for x in range(width):
            xx = row[x] + row[x + 2] - row[x + 1] - row[x + 1]
            yy = up[x + 1] + down[x + 1] - row[x + 1] - row[x + 1]
            xy = quarter * (up[x] + down[x + 2] - up[x + 2] - down[x])
            gap = np.sqrt(quarter * (xx - yy) * (xx - yy) + xy * xy)
            most[x], least[x] = half * (xx + yy) + gap, half * (xx + yy) - gap
        for x in range(width):
            cross = (row[x], row[x + 2], up[x + 1], down[x + 1])
            corners = (up[x], up[x + 2], down[x], down[x + 2])
            rise[x] = max(max(cross), max(corners)) - row[x + 1]
            fall[x] = min(min(cross), min(corners)) - row[x + 1]
        for k in range(depth):
            mean, scale = standard[0, k], standard[1, k]
            for x in range(width):
                out[np.uint64((y * width + x) * depth + k)] = (features[k, x] - mean) * scale


@njit(nogil=True, cache=True, error_model="numpy")
def _at(values: Array, starts: Array, height: int, stride: int, width: int, cells: Array) -> Array:
    """Each level, interpolated bilinearly. What spills over a level is covered by the next."""
    depth, rounder = starts[1] // (height * stride), spread(ROUNDER)
    result = np.empty(len(cells) * LEVELS * depth + LANES, np.float32)
    for i in range(len(cells)):
        y, x = divmod(cells[i], width)
        for level in range(LEVELS):
            top, down, v = _neighbours(y, level, height)
            left, right, u = _neighbours(x, level, stride)
            at = starts[level] + (top * (stride >> level) + left) * depth
            down, right, k = down * (stride >> level) * depth, right * depth, 0
            while k < depth:
                a, b = load(values, at + k), load(values, at + right + k)
                c, d = load(values, at + down + k), load(values, at + down + right + k)
                upper, lower = a + u * (b - a), c + u * (d - c)
                value = upper + v * (lower - upper)
                store(result, (i * LEVELS + level) * depth + k, value + rounder - rounder)
                k += LANES
    return result[:-LANES].reshape(len(cells), LEVELS * depth)


@njit(nogil=True, cache=True, forceinline=True)
def _neighbours(cell: int, level: int, size: int) -> Any:
    """A level's cell before a fine one, the step to the next, and the share of that way."""
    halves = max(2 * cell + 1 - (1 << level), 0)  # of a fine cell, from the first coarse centre
    before = halves >> (level + 1)
    share = np.float32(halves - (before << (level + 1))) / np.float32(2 << level)
    return before, int(before + 1 < size >> level), spread(share)
