"""Drawing outlines found in a shrunken image again at full resolution."""

import numpy as np
from numba import njit
from scipy import ndimage

from core.imaging.filters import bilinear, gaussian, shrink
from core.records import Array
from core.segment.pieces import make_solid

#: Shares of a nucleus's edge level at which its coarse mask is to be cut, and from which its
#: outline starts. Both are low, since blebs are often dim.
MASK_LEVEL, OUTLINE_LEVEL = 0.8, 0.7
#: Each of the two blurs against noise, in radii: small enough to keep a bleb's neck.
OUTLINE_BLUR = 0.015
LEAST_BLUR_PX = 0.5
#: The limit follows the mean stain within this many radii by this share. That draws the outline
#: to where the edge is steepest: out round a dim bleb, and into a notch that glow has filled.
LOCAL_BLUR, LOCAL_SHARE = 0.15, 0.6
LEAST_LOCAL_BLUR_PX = 1.8
#: It follows no further than this many levels up, or a bright neighbour would dent the outline.
GREATEST_SHIFT = 2
#: A coarse mask is blurred by this many of its pixels. Above the first share of that, a point is
#: inside whatever its level; below the second, outside.
MASK_BLUR_PX, SURELY_INSIDE, SURELY_OUTSIDE = 1.2, 0.95, 0.08


def trace_nuclei(
    stain: Array, coarse: Array, background: Array, levels: Array, factor: int, radius: float
) -> Array:
    """Each nucleus of `coarse` as one solid piece where `stain` rises above `background`.

    `levels` are the edge levels, by label. `coarse`, `background` and `radius` are `factor` times
    smaller than `stain`. An outline moves by about two coarse pixels, so it cannot leak into haze
    or open up a rim.
    """
    labels = np.zeros(stain.shape, np.int32)
    blur = max(OUTLINE_BLUR * radius * factor, LEAST_BLUR_PX)
    local_blur = max(LOCAL_BLUR * radius, LEAST_LOCAL_BLUR_PX)
    local = gaussian(shrink(stain, factor), local_blur) - background
    for label, box in enumerate(ndimage.find_objects(coarse), 1):
        near = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
        window = tuple(slice(side.start * factor, side.stop * factor) for side in near)
        smooth, level = gaussian(stain[window].copy(), blur), OUTLINE_LEVEL * float(levels[label])
        shift = LOCAL_SHARE * np.clip(local[near] - level, -level, GREATEST_SHIFT * level)
        excess = _excess(smooth, background[near] + level + shift, level, factor)
        solid = make_solid(_inside(gaussian(excess, blur), coarse[near].copy(), label, factor))
        labels[window][solid & (labels[window] == 0)] = label
    return labels


@njit(nogil=True, cache=True)
def _excess(stain: Array, limit: Array, most: float, factor: int) -> Array:
    """The stain less the coarse limit; clipped, so that no blur spreads a bright rim outwards."""
    excess = np.empty_like(stain)
    for y in range(stain.shape[0]):
        for x in range(stain.shape[1]):
            here = bilinear(limit, (x + 0.5) / factor - 0.5, (y + 0.5) / factor - 0.5)
            excess[y, x] = min(max(stain[y, x] - here, -most), most)
    return excess


@njit(nogil=True, cache=True)
def _inside(excess: Array, coarse: Array, label: int, factor: int) -> Array:
    own, rival = np.zeros(coarse.shape, np.float32), np.zeros(coarse.shape, np.float32)
    for y in range(coarse.shape[0]):
        for x in range(coarse.shape[1]):
            own[y, x], rival[y, x] = coarse[y, x] == label, 0 < coarse[y, x] != label
    own, rival = gaussian(own, MASK_BLUR_PX), gaussian(rival, MASK_BLUR_PX)
    inside = np.zeros(excess.shape, np.bool_)
    for y in range(excess.shape[0]):
        row = (y + 0.5) / factor - 0.5
        for x in range(excess.shape[1]):
            column = (x + 0.5) / factor - 0.5
            share = bilinear(own, column, row)
            if share > SURELY_INSIDE:
                inside[y, x] = True
            elif share > SURELY_OUTSIDE and excess[y, x] > 0:
                inside[y, x] = share > bilinear(rival, column, row)
    return inside
