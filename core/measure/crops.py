"""Each object as a small picture for a network: centred, turned, and free of its background.

A crop depends on neither magnification, exposure nor hue. Its scale follows the object's size and
grows coarser outwards, so that a few samples show both the object's detail and its neighbours.
"""

import numpy as np
from numba import njit

from core.imaging.filters import bilinear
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

_PLACES = (np.arange(SIDE) + 0.5) * 2 / SIDE - 1
_RADII = np.polyval([SQUEEZE, 0, REACH, 0], np.hypot(_PLACES[:, None], _PLACES)).ravel()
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
    _sample(luminance(image), regions.labels, poses, crops, inside)
    _normalise(crops, inside, quantiles(crops[:, _SURROUNDINGS], [0.5]).ravel())
    return crops.reshape(len(regions), SIDE, SIDE)


@njit(nogil=True, cache=True, fastmath=True, forceinline=True)
def _point(
    row: float, column: float, x: float, y: float, cosine: float, sine: float
) -> tuple[float, float]:
    """Where a place in a crop lies in the image. The cosine and sine are times the radius."""
    down, across = row * (2 / SIDE) - 1, column * (2 / SIDE) - 1
    stretch = REACH + SQUEEZE * (down * down + across * across)
    return (
        x + stretch * (down * cosine + across * sine),
        y + stretch * (down * sine - across * cosine),
    )


@njit(nogil=True, cache=True, fastmath=True)
def _sample(grey: Array, labels: Array, poses: Array, crops: Array, inside: Array) -> None:
    height, width = grey.shape
    for i in range(len(poses)):
        x, y, angle, radius = poses[i]
        cosine, sine = radius * np.cos(angle), radius * np.sin(angle)
        points = min(int(2 * REACH * radius / SIDE) + 1, MOST_POINTS)
        step = 1 / points
        for row in range(SIDE):
            for column in range(SIDE):
                total = 0.0
                for j in range(points):
                    for k in range(points):
                        down, across = row + (j + 0.5) * step, column + (k + 0.5) * step
                        at_x, at_y = _point(down, across, x, y, cosine, sine)
                        total += bilinear(grey, at_x, at_y)
                crops[i, row * SIDE + column] = total * step * step
                at_x, at_y = _point(row + 0.5, column + 0.5, x + 0.5, y + 0.5, cosine, sine)
                within = 0 <= at_x < width and 0 <= at_y < height
                inside[i, row * SIDE + column] = within and labels[int(at_y), int(at_x)] == i + 1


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
