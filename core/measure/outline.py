"""Sub-pixel outlines of pixel masks, their convex hulls and caliper diameters.

Points are rows of (x, y), with a pixel's centre at whole numbers. Outlines are closed and run
clockwise on screen, so their signed area is positive.
"""

import numpy as np
from numba import njit

from core.records import Array

#: Deviation, in pixel edges, of the filter that takes the staircase out of an outline.
SMOOTHING_EDGES = 3.0
#: Small outlines are smoothed over at most this share of their length, to keep their shape.
SMOOTHING_SHARE = 1 / 24


@njit(nogil=True, cache=True)
def trace_outline(mask: Array) -> tuple[Array, Array]:
    """The smooth outline of a mask's largest piece, and the convex hull of all its pieces.

    `mask` is (height, width) bool and not empty. Diagonal neighbours are joined and holes are
    ignored.
    """
    height, width = mask.shape
    padded = np.zeros((height + 2, width + 2), np.bool_)
    padded[1:-1, 1:-1] = mask
    traced = np.zeros_like(padded)
    largest, largest_area = np.empty((0, 2)), 0.0
    corners = np.empty((0, 2))
    for row in range(1, height + 1):
        for column in range(1, width + 1):
            if padded[row, column] and not padded[row - 1, column] and not traced[row, column]:
                edges = _follow_edges(padded, traced, row, column)
                area = polygon_area(edges)
                if area > 0:
                    piece = _smooth(edges)
                    corners = np.concatenate((corners, convex_hull(piece)))
                    if area > largest_area:
                        largest, largest_area = piece, area
    return largest, convex_hull(corners)


@njit(nogil=True, cache=True)
def _follow_edges(padded: Array, traced: Array, row: int, column: int) -> Array:
    """Midpoints of the pixel edges around a piece, from the top edge of one of its pixels."""
    points = []
    x, y, dx, dy = column, row, 1, 0
    while True:
        # The piece lies to the right of the heading (dx, dy); (dy, -dx) points out of it.
        points.append((x - 1 + dy / 2, y - 1 - dx / 2))
        if dx == 1:
            traced[y, x] = True
        if padded[y + dy - dx, x + dx + dy]:
            x, y, dx, dy = x + dx + dy, y + dy - dx, dy, -dx
        elif padded[y + dy, x + dx]:
            x, y = x + dx, y + dy
        else:
            dx, dy = -dy, dx
        if x == column and y == row and dx == 1:
            return np.array(points)


@njit(nogil=True, cache=True)
def _smooth(points: Array) -> Array:
    """Gaussian smoothing with its shrinkage added back (Tukey's twicing)."""
    sigma = min(SMOOTHING_EDGES, SMOOTHING_SHARE * len(points))
    once = blur_closed(points, sigma)
    return once + blur_closed(points - once, sigma)


@njit(nogil=True, cache=True, fastmath=True)
def blur_closed(points: Array, sigma: float) -> Array:
    """A closed curve filtered by a Gaussian whose deviation is `sigma` points."""
    count = len(points)
    radius = min(int(3 * sigma + 1), count)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    weights /= weights.sum()
    wrapped = np.concatenate((points[count - radius :], points, points[:radius])).ravel()
    blurred = np.zeros(2 * count)
    for tap, weight in enumerate(weights):
        shifted = wrapped[2 * tap :]
        for i in range(2 * count):
            blurred[i] += weight * shifted[i]
    return blurred.reshape(count, 2)


@njit(nogil=True, cache=True)
def polygon_area(points: Array) -> float:
    """Signed area by the shoelace formula."""
    area = 0.0
    for i in range(len(points)):
        area += points[i - 1, 0] * points[i, 1] - points[i, 0] * points[i - 1, 1]
    return area / 2


@njit(nogil=True, cache=True)
def polygon_length(points: Array) -> float:
    length = 0.0
    for i in range(len(points)):
        length += _distance(points, i - 1, i)
    return length


@njit(nogil=True, cache=True)
def convex_hull(points: Array) -> Array:
    """The corners of the convex hull, by Andrew's monotone chain."""
    # The slight tilt orders points of equal x by y.
    order = np.argsort(points[:, 0] + 1e-9 * points[:, 1])
    hull = np.empty(2 * len(points), np.int64)
    size = 0
    for chain in (order, order[::-1].copy()):
        floor = size + 2
        for i in chain:
            while size >= floor and _turn(points, hull[size - 2], hull[size - 1], i) <= 1e-9:
                size -= 1
            hull[size] = i
            size += 1
        size -= 1
    return points[hull[:size]]


@njit(nogil=True, cache=True)
def calipers(hull: Array) -> tuple[float, float]:
    """Greatest and least caliper diameter of a convex polygon, by rotating calipers."""
    count = len(hull)
    greatest, least = 0.0, np.inf
    far = 1
    for end in range(count):
        start = end - 1
        while _turn(hull, start, end, (far + 1) % count) > _turn(hull, start, end, far):
            far = (far + 1) % count
        least = min(least, _turn(hull, start, end, far) / _distance(hull, start, end))
        greatest = max(greatest, _distance(hull, start, far), _distance(hull, end, far))
    return greatest, least


@njit(nogil=True, cache=True, inline="always")
def _turn(points: Array, a: int, b: int, c: int) -> float:
    """Twice the signed area of the triangle of three points."""
    x, y = points[a, 0], points[a, 1]
    return (points[b, 0] - x) * (points[c, 1] - y) - (points[b, 1] - y) * (points[c, 0] - x)


@njit(nogil=True, cache=True, inline="always")
def _distance(points: Array, a: int, b: int) -> float:
    return np.sqrt((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2)
