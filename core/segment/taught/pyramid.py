"""Features at five scales, each worked out on its own level of an image pyramid."""

import numpy as np
from numba import njit

from core.imaging.filters import gaussian, shrink
from core.records import Array
from core.segment.taught.levels import log_planes
from core.segment.taught.network import pad_to_alignment

LEVELS = 5
SIGMA_CELLS = 0.8
#: Per level, after each channel's value: slope, two curvatures, the rise to the highest and
#: the fall to the lowest neighbour, and roughness.
SHAPE_FEATURES = 6


def feature_count(channels: int) -> int:
    return LEVELS * (channels + SHAPE_FEATURES)


class Pyramid:
    """The features of levelled planes. All scale with the contrast of the log image."""

    def __init__(self, planes: Array) -> None:
        channels, _, self.width = planes.shape
        current = list(pad_to_alignment(log_planes(planes), "edge"))
        self.levels = []
        for level in range(LEVELS):
            features = np.empty((channels + SHAPE_FEATURES, *current[0].shape), np.float32)
            for index in range(channels):
                features[index] = gaussian(current[index], SIGMA_CELLS)
            _shape(features[0], features[channels:-1])
            roughness = current[-1] if level else np.abs(current[0] - features[0])
            features[-1] = gaussian(roughness, SIGMA_CELLS)
            current = [shrink(plane, 2) for plane in (*features[:channels], features[-1])]
            self.levels.append(features)

    def at(self, cells: Array) -> Array:
        """(cells, features) at flat indices."""
        rows, columns = np.divmod(cells, self.width)
        return np.hstack([_at(part, 2**k, rows, columns) for k, part in enumerate(self.levels)])

    def rows(self, top: int, bottom: int) -> Array:
        """(features, cells) for all the cells of some rows."""
        result = np.empty((LEVELS, len(self.levels[0]), bottom - top, self.width), np.float32)
        result[0] = self.levels[0][:, top:bottom, : self.width]
        for level in range(1, LEVELS):
            _enlarge(self.levels[level], 2**level, top, result[level])
        return result.reshape(-1, (bottom - top) * self.width)


@njit(nogil=True, cache=True, error_model="numpy")
def _shape(plane: Array, out: Array) -> None:
    height, width = plane.shape
    lines = np.empty((3, width + 2), np.float32)
    half, quarter = np.float32(0.5), np.float32(0.25)
    for y in range(height):
        for k in range(3):
            source, line = plane[min(max(y + k - 1, 0), height - 1)], lines[k]
            for x in range(width):
                line[x + 1] = source[x]
            line[0], line[width + 1] = source[0], source[width - 1]
        up, row, down = lines[0], lines[1], lines[2]
        # Few arrays to a loop: with more, the compiler cannot rule out overlap and stays scalar.
        slope, most, least, rise, fall = out[0, y], out[1, y], out[2, y], out[3, y], out[4, y]
        for x in range(width):
            dx, dy = row[x + 2] - row[x], down[x + 1] - up[x + 1]
            slope[x] = half * np.sqrt(dx * dx + dy * dy)
        for x in range(width):
            xx = row[x] + row[x + 2] - row[x + 1] - row[x + 1]
            yy = up[x + 1] + down[x + 1] - row[x + 1] - row[x + 1]
            xy = quarter * (up[x] + down[x + 2] - up[x + 2] - down[x])
            spread = np.sqrt(quarter * (xx - yy) * (xx - yy) + xy * xy)
            most[x], least[x] = half * (xx + yy) + spread, half * (xx + yy) - spread
        for x in range(width):
            cross = (row[x], row[x + 2], up[x + 1], down[x + 1])
            corners = (up[x], up[x + 2], down[x], down[x + 2])
            rise[x] = max(max(cross), max(corners)) - row[x + 1]
            fall[x] = min(min(cross), min(corners)) - row[x + 1]


@njit(nogil=True, cache=True)
def _neighbours(cell: int, factor: int, size: int) -> tuple[int, int, float]:
    """The two coarse cells around a fine one, and its share of the way between them."""
    place = max((cell + 0.5) / factor - 0.5, 0.0)
    return int(place), min(int(place) + 1, size - 1), np.float32(place - int(place))


@njit(nogil=True, cache=True)
def _at(features: Array, factor: int, rows: Array, columns: Array) -> Array:
    count, height, width = features.shape
    result = np.empty((len(rows), count), np.float32)
    for i in range(len(rows)):
        y0, y1, v = _neighbours(rows[i], factor, height)
        x0, x1, u = _neighbours(columns[i], factor, width)
        for k in range(count):
            upper = features[k, y0, x0] + u * (features[k, y0, x1] - features[k, y0, x0])
            lower = features[k, y1, x0] + u * (features[k, y1, x1] - features[k, y1, x0])
            result[i, k] = upper + v * (lower - upper)
    return result


@njit(nogil=True, cache=True)
def _enlarge(features: Array, factor: int, top: int, out: Array) -> None:
    """Bilinear, from row `top` on. A coarse row is stretched once for all the rows it feeds."""
    count, rows, width = out.shape
    lefts, rights = np.empty(width, np.uint32), np.empty(width, np.uint32)
    shares = np.empty(width, np.float32)
    for x in range(width):
        lefts[x], rights[x], shares[x] = _neighbours(x, factor, features.shape[2])
    first = _neighbours(top, factor, features.shape[1])[0]
    last = _neighbours(top + rows - 1, factor, features.shape[1])[1]
    stretched = np.empty((last + 1 - first, width), np.float32)
    for k in range(count):
        for y in range(first, last + 1):
            source, line = features[k, y], stretched[y - first]
            for x in range(width):
                line[x] = source[lefts[x]] + shares[x] * (source[rights[x]] - source[lefts[x]])
        for y in range(rows):
            y0, y1, v = _neighbours(top + y, factor, features.shape[1])
            upper, lower, line = stretched[y0 - first], stretched[y1 - first], out[k, y]
            for x in range(width):
                line[x] = upper[x] + v * (lower[x] - upper[x])
