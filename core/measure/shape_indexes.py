"""The seventeen shape indexes of Thibault et al. (2008), measured on a sub-pixel outline.

The first eleven are those of the paper's appendix A. It does not list the other six, so these
are standard ones. None changes with position, rotation or scale.
"""

import numpy as np
from numba import njit

from core.measure.gaps import SMALL_GAP_PX, find_gaps
from core.measure.outline import polygon_area, polygon_length
from core.measure.regions import Regions
from core.records import Array

SHAPE_INDEXES = (
    "extension_by_diameter",  # least over greatest caliper diameter
    "extension_by_radius",  # radius of the inscribed circle over that of the circumscribed one
    "circularity",  # least over greatest distance from the centroid to the outline
    "deficit",  # 1 - π (circumscribed radius - inscribed radius)² / perimeter²
    "convexity_by_perimeter",
    "convexity_by_area",
    "symmetry",  # Besicovitch's: the largest share that a half turn maps onto the object
    "ellipse_by_radii",  # π × least × greatest distance from the centroid / area
    "ellipse_by_axes",  # π/4 × the extents along the two principal axes / area
    "gap_index",  # 1 / (1 + number of gaps)
    "parallelogram",  # area / (least × greatest caliper diameter)
    "form_factor",  # 4π area / perimeter²
    "roundness",  # area over that of the disc on the greatest caliper diameter
    "axis_ratio",  # of the ellipse with the same second moments
    "inscribed_share",  # of the area, in the inscribed circle
    "circular_deviation",  # of the distance from the centroid, over its mean
    "elliptic_deviation",  # the same in the metric of that ellipse
)
#: The two largest gaps, in reference pixels, and the number of gaps.
GAP_MEASURES = ("largest_gap", "second_gap", "gap_count")

#: Lines along which the symmetry is integrated; it is then within about 0.005.
CHORDS = 64
#: Stretches of one chord that lie inside the object; further ones are left out.
MOST_RUNS = 6
#: Searches for a centre stop at this share of the object's width.
SEARCH_PRECISION = 0.002


def shape_indexes(regions: Regions) -> dict[str, Array]:
    """`SHAPE_INDEXES` and `GAP_MEASURES` of every object, by name."""
    names = SHAPE_INDEXES + GAP_MEASURES
    objects = zip(regions.outlines, regions.hulls, regions.length, regions.width, strict=True)
    rows = np.reshape([outline_indexes(*shape) for shape in objects], (-1, len(names)))
    return dict(zip(names, rows.T, strict=True))


@njit(nogil=True, cache=True)
def outline_indexes(outline: Array, hull: Array, length: float, width: float) -> tuple[float, ...]:
    """The values of `shape_indexes` for one outline, given its hull and caliper diameters."""
    area, perimeter = polygon_area(outline), polygon_length(outline)
    x, y, major, minor = _principal_frame(outline, area)
    nearest, farthest, circular = _radii(x, y, 1.0)
    elliptic = _radii(x, y, major / minor)[2]
    runs, counts, left, spacing = _chords(x, y)
    inner, outer = _inscribed_radius(x, y, runs, counts, left, spacing), _enclosing_radius(hull)
    largest = second = gaps = 0.0
    for gap in find_gaps(outline)[0]:
        largest, second = max(largest, gap), max(second, min(largest, gap))
        gaps += gap >= SMALL_GAP_PX
    return (
        width / length,
        inner / outer,
        nearest / farthest,
        1 - np.pi * ((outer - inner) / perimeter) ** 2,
        polygon_length(hull) / perimeter,
        area / polygon_area(hull),
        _symmetry(runs, counts, int(-2 * left / spacing + 0.5), width),
        np.pi * nearest * farthest / area,
        np.pi / 4 * CHORDS * spacing * (y.max() - y.min()) / area,
        1 / (1 + gaps),
        area / (length * width),
        4 * np.pi * area / perimeter**2,
        4 * area / (np.pi * length**2),
        minor / major,
        np.pi * inner**2 / area,
        circular,
        elliptic,
        largest,
        second,
        gaps,
    )


@njit(nogil=True, cache=True)
def _principal_frame(outline: Array, area: float) -> tuple[Array, Array, float, float]:
    """The points about the centroid, x along the major axis; and the deviation along each axis."""
    count = len(outline)
    mean_x = mean_y = xx = yy = xy = 0.0
    for i in range(count):  # Moments of a polygon, by Green's theorem.
        x0, y0 = outline[i - 1, 0] - outline[0, 0], outline[i - 1, 1] - outline[0, 1]
        x1, y1 = outline[i, 0] - outline[0, 0], outline[i, 1] - outline[0, 1]
        weight = (x0 * y1 - x1 * y0) / (12 * area)
        mean_x += 2 * weight * (x0 + x1)
        mean_y += 2 * weight * (y0 + y1)
        xx += weight * (x0 * x0 + x0 * x1 + x1 * x1)
        yy += weight * (y0 * y0 + y0 * y1 + y1 * y1)
        xy += weight * (x0 * y0 + x1 * y1 + (x0 * y1 + x1 * y0) / 2)
    xx, yy, xy = xx - mean_x**2, yy - mean_y**2, xy - mean_x * mean_y
    angle, spread = np.arctan2(2 * xy, xx - yy) / 2, np.hypot((xx - yy) / 2, xy)
    cos, sin = np.cos(angle), np.sin(angle)
    x, y = np.empty(count), np.empty(count)
    for i in range(count):
        dx, dy = outline[i, 0] - outline[0, 0] - mean_x, outline[i, 1] - outline[0, 1] - mean_y
        x[i], y[i] = cos * dx + sin * dy, cos * dy - sin * dx
    return x, y, np.sqrt((xx + yy) / 2 + spread), np.sqrt(max((xx + yy) / 2 - spread, 1e-6))


@njit(nogil=True, cache=True)
def _radii(x: Array, y: Array, stretch: float) -> tuple[float, float, float]:
    """Least and greatest distance from the origin, with y stretched, and its relative deviation."""
    least, greatest, total, first, second = np.inf, 0.0, 0.0, 0.0, 0.0
    for i in range(len(x)):
        radius = np.sqrt(x[i] ** 2 + (stretch * y[i]) ** 2)
        step = np.sqrt((x[i] - x[i - 1]) ** 2 + (y[i] - y[i - 1]) ** 2)
        least, greatest = min(least, radius), max(greatest, radius)
        total, first, second = total + step, first + step * radius, second + step * radius**2
    return least, greatest, np.sqrt(max(second * total / first**2 - 1, 0.0))


@njit(nogil=True, cache=True)
def _chords(x: Array, y: Array) -> tuple[Array, Array, float, float]:
    """The sorted y at which the outline crosses each of the lines x = left + i × spacing."""
    spacing = (x.max() - x.min()) / CHORDS
    left = x.min() + spacing / 2
    runs, counts = np.zeros((CHORDS, 2 * MOST_RUNS)), np.zeros(CHORDS, np.int64)
    for i in range(len(x)):
        start, end = (x[i - 1] - left) / spacing, (x[i] - left) / spacing
        for chord in range(int(min(start, end) + 1), int(max(start, end) + 1)):
            place = counts[chord]
            if place < 2 * MOST_RUNS:
                crossing = y[i - 1] + (y[i] - y[i - 1]) * (chord - start) / (end - start)
                while place > 0 and runs[chord, place - 1] > crossing:
                    runs[chord, place] = runs[chord, place - 1]
                    place -= 1
                runs[chord, place] = crossing
                counts[chord] += 1
    return runs, counts, left, spacing


@njit(nogil=True, cache=True)
def _symmetry(runs: Array, counts: Array, mirror: int, width: float) -> float:
    """Climb from the centroid to the centre of the half turn that keeps the most area.

    The turn takes chord i to chord `mirror` - i, and y to `shift` - y.
    """
    area = 0.0
    for chord in range(CHORDS):
        for i in range(0, counts[chord], 2):
            area += runs[chord, i + 1] - runs[chord, i]
    shift, best = 0.0, _overlap(runs, counts, mirror, 0.0)
    stride, step = CHORDS // 4, width / 4
    while step > 2 * SEARCH_PRECISION * width:
        before, from_mirror, from_shift = best, mirror, shift
        for across in range(-1, 2):
            for up in range(-1, 2):
                trial_mirror, trial_shift = from_mirror + across * stride, from_shift + up * step
                overlap = _overlap(runs, counts, trial_mirror, trial_shift)
                if overlap > best:
                    best, mirror, shift = overlap, trial_mirror, trial_shift
        if best == before:
            stride, step = max(stride // 2, 1), step / 2
    return best / area


@njit(nogil=True, cache=True)
def _overlap(runs: Array, counts: Array, mirror: int, shift: float) -> float:
    overlap = 0.0
    for chord in range(max(0, mirror - CHORDS + 1), min(CHORDS, mirror + 1)):
        twin = mirror - chord
        for i in range(counts[chord] // 2):
            for j in range(counts[twin] // 2):
                top = min(runs[chord, 2 * i + 1], shift - runs[twin, 2 * j])
                overlap += max(top - max(runs[chord, 2 * i], shift - runs[twin, 2 * j + 1]), 0.0)
    return overlap


@njit(nogil=True, cache=True)
def _inscribed_radius(
    x: Array, y: Array, runs: Array, counts: Array, left: float, spacing: float
) -> float:
    """The greatest clearance: the best midpoint of a chord, then a search around it."""
    best = centre_x = centre_y = 0.0
    for chord in range(CHORDS):
        for i in range(0, counts[chord], 2):
            low, high = runs[chord, i], runs[chord, i + 1]
            if high - low > 2 * best:
                clearance = _clearance(x, y, left + chord * spacing, (low + high) / 2)
                if clearance > best:
                    best, centre_x, centre_y = clearance, left + chord * spacing, (low + high) / 2
    step = best / 4
    while step > SEARCH_PRECISION * best:
        before, from_x, from_y = best, centre_x, centre_y
        for across in range(-1, 2):
            for up in range(-1, 2):
                clearance = _clearance(x, y, from_x + across * step, from_y + up * step)
                if clearance > best:
                    best, centre_x, centre_y = clearance, from_x + across * step, from_y + up * step
        # A step no longer than the clearance cannot leave the object, bar a very thin one.
        step *= 0.5 if best == before else 0.9
    return best


@njit(nogil=True, cache=True, fastmath=True)
def _clearance(x: Array, y: Array, from_x: float, from_y: float) -> float:
    least = 1e30
    for i in range(len(x)):
        squared = (x[i] - from_x) ** 2 + (y[i] - from_y) ** 2
        least = squared if squared < least else least
    return np.sqrt(least)


@njit(nogil=True, cache=True)
def _enclosing_radius(hull: Array) -> float:
    """Radius of the least enclosing circle, by Welzl's algorithm without recursion."""
    count = len(hull)
    points = np.empty(count, np.complex128)
    for i in range(count):  # A large prime stride scatters the points, as the algorithm needs.
        points[i] = complex(hull[i * 104_729 % count, 0], hull[i * 104_729 % count, 1])
    centre, limit = points[0], 0.0
    for i in range(count):
        if _squared(points[i] - centre) > limit:
            centre, limit = points[i], 0.0
            for j in range(i):
                if _squared(points[j] - centre) > limit:
                    b = points[j] - points[i]
                    centre, limit = points[i] + b / 2, _squared(b) / 4 + 1e-7
                    for k in range(j):
                        if _squared(points[k] - centre) > limit:
                            c = points[k] - points[i]
                            turn = 2 * (b.real * c.imag - b.imag * c.real)
                            offset = 1j * (_squared(c) * b - _squared(b) * c) / turn
                            centre, limit = points[i] + offset, _squared(offset) + 1e-7
    return np.sqrt(limit)


@njit(nogil=True, cache=True)
def _squared(point: complex) -> float:
    return point.real**2 + point.imag**2
