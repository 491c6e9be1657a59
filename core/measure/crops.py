"""Each object as a small picture for a network: centred, turned, and free of its background.

A crop depends on neither magnification, exposure nor hue. Its scale follows the object's size and
grows coarser outwards, so that a few samples show both the object's detail and its neighbours.
"""

import numpy as np
from numba import njit

from core.imaging.luminance import luminance
from core.measure.alignment import quantiles
from core.measure.regions import Regions
from core.records import Array, Image

SIDE = 40
#: The place u of a crop, from -1 to 1, shows what lies REACH u + SQUEEZE u³ radii from the centre.
REACH, SQUEEZE = 1.55, 1.9
#: The background is the median between these distances from the centre, in radii.
NEAREST, FURTHEST = 1.35, 1.9
#: Densities level off towards this, so that no glaring speck rules a picture.
DENSEST = 3.0
#: A sample is the mean of up to so many points each way, where it spans several pixels.
MOST_POINTS = 3


def _offsets() -> Array:
    """Radii down and across from the centre: by points each way, point, direction and sample."""
    offsets = np.zeros((MOST_POINTS, MOST_POINTS**2, 2, SIDE**2), np.float32)
    for points in range(1, MOST_POINTS + 1):
        within = (np.indices((points, points)).reshape(2, -1).T[..., None] + 0.5) / points
        places = (np.indices((SIDE, SIDE)).reshape(2, -1) + within) * 2 / SIDE - 1
        stretch = REACH + SQUEEZE * np.square(places).sum(axis=1, keepdims=True)
        offsets[points - 1, : points**2] = stretch * places
    return offsets


_OFFSETS = _offsets()
_RADII = np.hypot(*_OFFSETS[0, 0])
_SURROUNDINGS = np.flatnonzero((_RADII > NEAREST) & (_RADII < FURTHEST))


def aligned_crops(image: Image, regions: Regions, angles: Array | None = None) -> Array:
    """(objects, SIDE, SIDE) float32 densities. Rows advance along `angles`, or else the long axis.

    A density is the difference in luminance from the background, scaled to a root mean square of
    1 on the object and positive there, be the object dark or bright.
    """
    xx, yy, xy = regions.covariances.T
    angles = np.arctan2(2 * xy, xx - yy) / 2 if angles is None else angles
    poses = np.column_stack([regions.centroids, angles, np.sqrt(2 * (xx + yy))])
    crops = np.empty((len(regions), SIDE * SIDE), np.float32)
    inside = np.empty(crops.shape, bool)
    _sample(luminance(image), regions.labels, poses, _OFFSETS, crops, inside)
    _normalise(crops, inside, quantiles(crops[:, _SURROUNDINGS], [0.5]).ravel())
    return crops.reshape(len(regions), SIDE, SIDE)


@njit(nogil=True, cache=True, fastmath=True)
def _sample(
    grey: Array, labels: Array, poses: Array, offsets: Array, crops: Array, inside: Array
) -> None:
    height, width = grey.shape
    levels, zero = grey.reshape(-1), np.float32(0)
    right, below = np.uint64(width > 1), np.uint64(width * (height > 1))
    places, shares = np.empty(SIDE**2, np.uint64), np.empty((2, SIDE**2), np.float32)
    for i in range(len(poses)):
        x, y, angle, radius = poses[i]
        cosine, sine = np.float32(radius * np.cos(angle)), np.float32(radius * np.sin(angle))
        # Counted from the object's own pixel, single precision is enough in an image of any size.
        x0, y0 = int(x), int(y)
        dx, dy = np.float32(x - x0), np.float32(y - y0)
        least_x, least_y = np.float32(-x0), np.float32(-y0)
        most_x, most_y = np.float32(max(width - 2, 0) - x0), np.float32(max(height - 2, 0) - y0)
        points, crop = min(int(2 * REACH * radius / SIDE) + 1, MOST_POINTS), crops[i]
        crop[:], weight = 0, np.float32(1 / points**2)
        for point in range(points**2):
            down, across = offsets[points - 1, point, 0], offsets[points - 1, point, 1]
            for at in range(SIDE**2):  # Apart from the look-ups, this vectorises.
                u = dx + down[at] * cosine + across[at] * sine
                v = dy + down[at] * sine - across[at] * cosine
                left = min(max(np.floor(u), least_x), most_x)
                top = min(max(np.floor(v), least_y), most_y)
                places[at] = (np.int64(top) + y0) * width + np.int64(left) + x0
                shares[0, at] = min(max(u - left, zero), np.float32(1))
                shares[1, at] = min(max(v - top, zero), np.float32(1))
            for at in range(SIDE**2):
                a, b = levels[places[at]], levels[places[at] + right]
                c, d = levels[places[at] + below], levels[places[at] + below + right]
                upper, lower = a + shares[0, at] * (b - a), c + shares[0, at] * (d - c)
                crop[at] += weight * (upper + shares[1, at] * (lower - upper))
        down, across = offsets[0, 0, 0], offsets[0, 0, 1]
        for at in range(SIDE**2):
            column = x + 0.5 + down[at] * cosine + across[at] * sine
            row = y + 0.5 + down[at] * sine - across[at] * cosine
            within = 0 <= column < width and 0 <= row < height
            inside[i, at] = within and labels[int(row), int(column)] == i + 1


@njit(nogil=True, cache=True, fastmath=True)
def _normalise(crops: Array, inside: Array, backgrounds: Array) -> None:
    for i in range(len(crops)):
        grey, own, background = crops[i], inside[i], backgrounds[i]
        area = total = squares = all_squares = 0.0
        for at in range(len(grey)):
            grey[at] -= background
            square = np.float64(grey[at]) ** 2
            area += own[at]
            total += grey[at] * own[at]
            squares += square * own[at]
            all_squares += square
        # An object with no contrast of its own must not magnify its surroundings without bound.
        contrast = np.sqrt(max(squares / max(area, 1), all_squares / len(grey) / DENSEST**2))
        scale = 1 / (contrast + 1e-5 * abs(background) + 1e-30)
        signed = np.float32(scale if total >= 0 else -scale)
        for at in range(len(grey)):
            density = grey[at] * signed
            grey[at] = density / np.sqrt(np.float32(1) + density**2 * np.float32(DENSEST**-2))
