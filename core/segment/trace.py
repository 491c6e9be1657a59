"""Drawing outlines found in a shrunken image again at full resolution."""

import numpy as np
from numba import njit
from scipy import ndimage

from core.imaging.filters import bilinear, gaussian
from core.records import Array
from core.segment.pieces import make_solid

#: The blur against noise, in radii: small enough to keep a bleb's neck.
OUTLINE_BLUR = 0.025
LEAST_BLUR_PX = 0.7


def trace_nuclei(
    stain: Array, coarse: Array, background: Array, levels: Array, factor: int, radius: float
) -> Array:
    """Each nucleus of `coarse` as one solid piece where `stain` is its level above `background`.

    `coarse`, `background` and `radius` are `factor` times smaller than `stain`. An outline moves
    by about one coarse pixel at most, so it cannot leak into haze or open up a rim.
    """
    labels = np.zeros(stain.shape, np.int32)
    blur = max(OUTLINE_BLUR * radius * factor, LEAST_BLUR_PX)
    for label, box in enumerate(ndimage.find_objects(coarse), 1):
        near = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
        window = tuple(slice(side.start * factor, side.stop * factor) for side in near)
        smooth = gaussian(stain[window].copy(), blur)
        limit = background[near] + np.float32(levels[label])
        solid = make_solid(_inside(smooth, limit, coarse[near].copy(), label, factor))
        labels[window][solid & (labels[window] == 0)] = label
    return labels


@njit(nogil=True, cache=True)
def _inside(smooth: Array, limit: Array, coarse: Array, label: int, factor: int) -> Array:
    own, rival = np.zeros_like(limit), np.zeros_like(limit)
    for y in range(coarse.shape[0]):
        for x in range(coarse.shape[1]):
            own[y, x], rival[y, x] = coarse[y, x] == label, 0 < coarse[y, x] != label
    own, rival = gaussian(own, 1.2), gaussian(rival, 1.2)
    inside = np.zeros(smooth.shape, np.bool_)
    for y in range(smooth.shape[0]):
        row = (y + 0.5) / factor - 0.5
        for x in range(smooth.shape[1]):
            column = (x + 0.5) / factor - 0.5
            rough = own[min(y // factor, len(own) - 1), min(x // factor, own.shape[1] - 1)]
            if rough > 0.98:
                inside[y, x] = True
            elif rough > 0.01:
                share = bilinear(own, column, row)
                free = share > max(0.08, bilinear(rival, column, row))
                inside[y, x] = share > 0.8 or (free and smooth[y, x] > bilinear(limit, column, row))
    return inside
