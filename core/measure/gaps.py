"""Gaps: what is left of an object's convex hull when the object is taken away.

Thibault et al. (2008) give gap sizes in pixels but not the size of their nuclei. Here every
nucleus is measured as if its area were `REFERENCE_AREA_PX`, so magnification does not matter.
"""

import numpy as np
from numba import njit

from core.measure.outline import convex_hull, polygon_area
from core.records import Array

#: The area at which the paper's gap sizes hold: a nucleus about 62 px across.
REFERENCE_AREA_PX = 3000.0
LARGE_GAP_PX = 32.0
SMALL_GAP_PX = 12.0
#: A gap no deeper than this, in the image's own pixels, is an error of resolution.
LEAST_DEPTH_PX = 0.5


@njit(nogil=True, cache=True)
def find_gaps(outline: Array) -> tuple[Array, Array]:
    """The gaps of an outline: their areas in reference pixels, and their spans.

    Gap i is bounded by the points `spans[i, 0]` to `spans[i, 1]`, counted round the outline.
    """
    count = len(outline)
    hull = convex_hull(outline)
    to_reference = REFERENCE_AREA_PX / polygon_area(outline)
    areas, spans = np.empty(len(hull)), np.empty((len(hull), 2), np.int64)
    found = start = 0
    while outline[start, 0] != hull[-1, 0] or outline[start, 1] != hull[-1, 1]:
        start += 1
    for corner in range(len(hull)):
        x, y = hull[corner - 1, 0], hull[corner - 1, 1]
        chord_x, chord_y = hull[corner, 0] - x, hull[corner, 1] - y
        end, area, depth, dx, dy = start, 0.0, 0.0, 0.0, 0.0
        while dx != chord_x or dy != chord_y:
            end += 1
            next_x, next_y = outline[end % count, 0] - x, outline[end % count, 1] - y
            area += (next_x * dy - next_y * dx) / 2
            dx, dy = next_x, next_y
            depth = max(depth, chord_x * dy - chord_y * dx)
        if depth > LEAST_DEPTH_PX * np.sqrt(chord_x**2 + chord_y**2):
            areas[found], spans[found, 0], spans[found, 1] = area * to_reference, start, end
            found += 1
        start = end
    return areas[:found], spans[:found]
