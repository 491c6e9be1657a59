"""Curvature along an outline, and the notches and blebs that it reveals.

Curvature is given relative to that of the disc of the same area: 1 on a disc, 0 where the
outline is straight, and negative where it is concave.
"""

import numpy as np
from numba import njit

from core.measure.outline import blur_closed, polygon_area, polygon_length
from core.measure.regions import Regions
from core.records import Array

CURVATURE_MEASURES = (
    "least_curvature",
    "greatest_curvature",
    "curvature_deviation",
    "concave_share",  # of the outline's length
    "concave_turning",  # summed over the concave stretches, in whole turns
    "notch_count",
    "bleb_count",
    "bleb_share",  # of the area
)
#: Outlines are redrawn with this many evenly spaced points, then smoothed over a few of them.
POINTS = 128
SMOOTHING_POINTS = 1.5
#: A notch curves inwards at least this sharply.
NOTCH_CURVATURE = -0.75
#: A bleb lies between two notches, holds this share of the area, and is longer than its neck.
#: The neck is narrower than the object's radius, unlike the end of a body between two blebs.
BLEB_SHARES = (0.005, 1 / 3)
BLEB_ARC_OVER_NECK = 1.15


def curvature_measures(regions: Regions) -> dict[str, Array]:
    """`CURVATURE_MEASURES` of every object, by name."""
    rows = [outline_curvature(outline) for outline in regions.outlines]
    columns = np.reshape(rows, (-1, len(CURVATURE_MEASURES))).T
    return dict(zip(CURVATURE_MEASURES, columns, strict=True))


@njit(nogil=True, cache=True)
def outline_curvature(outline: Array) -> tuple[float, ...]:
    """The values of `CURVATURE_MEASURES` for one outline."""
    area, step = polygon_area(outline), polygon_length(outline) / POINTS
    points = _respace(outline, step)
    smooth = blur_closed(points, SMOOTHING_POINTS)
    curvature = np.empty(POINTS)
    concave = turning = 0.0
    for i in range(POINTS):
        after = (i + 1) % POINTS
        x0, y0 = smooth[i, 0] - smooth[i - 1, 0], smooth[i, 1] - smooth[i - 1, 1]
        x1, y1 = smooth[after, 0] - smooth[i, 0], smooth[after, 1] - smooth[i, 1]
        turn = np.arctan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1)
        curvature[i] = turn / step * np.sqrt(area / np.pi)
        concave += turn < 0
        turning += max(-turn, 0.0)
    notches = _notches(curvature)
    blebs, bleb_share = _blebs(points, notches, area, step)
    return (
        curvature.min(),
        curvature.max(),
        curvature.std(),
        concave / POINTS,
        turning / (2 * np.pi),
        float(len(notches)),
        blebs,
        bleb_share,
    )


@njit(nogil=True, cache=True)
def _respace(outline: Array, step: float) -> Array:
    points = np.empty((POINTS, 2))
    placed, walked = 0, 0.0
    for i in range(len(outline)):
        dx, dy = outline[i, 0] - outline[i - 1, 0], outline[i, 1] - outline[i - 1, 1]
        edge = np.sqrt(dx * dx + dy * dy)
        while placed < POINTS and placed * step < walked + edge:
            along = (placed * step - walked) / edge
            points[placed, 0] = outline[i - 1, 0] + along * dx
            points[placed, 1] = outline[i - 1, 1] + along * dy
            placed += 1
        walked += edge
    return points


@njit(nogil=True, cache=True)
def _notches(curvature: Array) -> Array:
    """The sharpest point of each concave stretch that is sharp enough, in order."""
    notches = np.empty(POINTS, np.int64)
    found, sharpest, least = 0, -1, NOTCH_CURVATURE
    convex = curvature.argmax()
    for place in range(convex, convex + POINTS + 1):
        here = curvature[place % POINTS]
        if here < least:
            sharpest, least = place, here
        elif here >= 0 and sharpest >= 0:
            notches[found] = sharpest
            found, sharpest, least = found + 1, -1, NOTCH_CURVATURE
    return notches[:found]


@njit(nogil=True, cache=True)
def _blebs(points: Array, notches: Array, area: float, step: float) -> tuple[float, float]:
    """The number of blebs, and their share of the area."""
    count = total = 0.0
    for i in range(len(notches)):
        start, steps = notches[i - 1], (notches[i] - notches[i - 1]) % POINTS
        arc = np.empty((steps + 1, 2))
        for j in range(steps + 1):
            arc[j, 0], arc[j, 1] = points[(start + j) % POINTS, 0], points[(start + j) % POINTS, 1]
        share = polygon_area(arc) / area
        neck = np.hypot(arc[-1, 0] - arc[0, 0], arc[-1, 1] - arc[0, 1])
        narrow = neck <= min(steps * step / BLEB_ARC_OVER_NECK, np.sqrt(area / np.pi))
        if narrow and BLEB_SHARES[0] <= share <= BLEB_SHARES[1]:
            count, total = count + 1, total + share
    return count, total
