"""A scale bar or caption that was burnt into a picture of beads.

`core.segment.lettering` knows ink by its abrupt edges, which small or saturated beads have too.
Here it takes a ruled bar, or letters side by side, to show where the ink is.
"""

import numpy as np
from scipy import ndimage

from core.measure.depth import object_depth
from core.records import Array
from core.segment.pieces import label_mask, tally

#: Ink is brighter than this share of the picture's peak, even in thin, smoothed letters.
INK_SHARE = 0.35
#: A bar fills its box, and is so many times longer than thick.
BAR_FILL, BAR_ASPECT, LEAST_BAR_PX = 0.95, 2.5, 12
#: A letter's strokes are at most this share of its height wide. A disc's figure is 0.39.
LETTER_STROKE, LEAST_LETTER_PX = 0.25, 6
#: A stroke is nowhere wider than this multiple of its mean width. A chain of beads reaches 2.
STROKE_SWELLING = 1.6
#: Ink falls by this share of its level within a pixel.
LEAST_DROP = 0.6
#: Letters of one caption lie within so many heights of each other.
LETTER_GAP = 1.5
SMALL_PRINT_GAP_PX, SMALL_PRINT_STROKE_PX = 20, 1.5
FRINGE_PX = 2


def caption_boxes(light: Array) -> list[tuple[slice, slice]]:
    """The rows and columns of each piece of ink in a float32 picture with its background at 0."""
    pieces = label_mask(light > INK_SHARE * light.max())
    sums = tally(pieces, light)
    area, sides = sums.area[1:], sums.sides[1:]
    abrupt = sums.drop[1:] * area >= LEAST_DROP * sums.total[1:]
    if not abrupt.any():
        return []
    boxes = ndimage.find_objects(pieces)
    edges = np.array([(y.start, x.start, y.stop, x.stop) for y, x in boxes])
    top, left, bottom, right = edges.T
    height, width = bottom - top, right - left
    long, short = np.maximum(height, width), np.minimum(height, width)
    bars = abrupt & (area >= BAR_FILL * long * short)
    bars &= long >= np.maximum(BAR_ASPECT * short, LEAST_BAR_PX)
    stroke = 2 * area / np.maximum(sides, 1)
    letters = abrupt & (height >= LEAST_LETTER_PX) & (stroke <= LETTER_STROKE * height)
    for i in np.flatnonzero(letters):
        widest = 2 * object_depth((pieces[boxes[i]] == i + 1).astype(np.int32)).max() - 1
        letters[i] = widest <= STROKE_SWELLING * stroke[i]

    def gaps(i: np.integer) -> Array:
        across = np.maximum(left - right[i], left[i] - right)
        return np.maximum(across, np.maximum(top - bottom[i], top[i] - bottom))

    ink = bars.copy()
    for i in np.flatnonzero(bars):
        # Small print breaks up into specks that look like no letter.
        ink |= (gaps(i) <= SMALL_PRINT_GAP_PX) & (stroke <= SMALL_PRINT_STROKE_PX)
    for i in np.flatnonzero(letters):
        near = gaps(i) <= LETTER_GAP * height[i]
        on_baseline = near & letters & (np.abs(bottom - bottom[i]) <= height[i] // 10)
        if on_baseline.sum() > 1 or (near & bars).any():
            in_line = np.abs(bottom + top - bottom[i] - top[i]) <= height[i] + 1
            ink |= near & in_line & (height <= 2 * height[i])
    edges = np.maximum(edges[ink] + FRINGE_PX * np.array([-1, -1, 1, 1]), 0)
    return [np.s_[top:bottom, left:right] for top, left, bottom, right in edges]
