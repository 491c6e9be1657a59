"""Painting out a scale bar or caption that was burnt into a picture."""

import numpy as np
from scipy import ndimage

from core.segment.pieces import label_mask, tally
from core.records import Array

#: Ink lies within this share of the way from the picture's extreme level to its median.
INK_TOLERANCE = 0.1
#: It falls at least this share of that way within a pixel, which no lens allows.
LEAST_DROP = 0.4
#: A bar fills its box and is this many times longer than thick.
BAR_FILL, BAR_ASPECT = 0.95, 3
#: A letter is at most this share of the picture high, and its strokes of its own size wide.
LETTER_HEIGHT, LETTER_STROKE = 0.12, 0.28
FRINGE_PX = 2


def erase_lettering(grey: Array) -> Array:
    """A float32 picture whose white or black bars and letters have the level around them."""
    middle, clean = float(np.median(grey[::8, ::8])), grey
    for extreme in (float(grey.max()), float(grey.min())):
        limit = extreme + INK_TOLERANCE * (middle - extreme)
        ink = grey > limit if extreme > middle else grey < limit
        rows = np.flatnonzero(ink.any(axis=1))
        if extreme == middle or not len(rows):
            continue
        band = slice(max(rows[0] - 1, 0), rows[-1] + 2)
        pieces = label_mask(ink[band])
        sums = tally(pieces, grey[band])
        abrupt = (sums.drop / (extreme - middle) > LEAST_DROP) & (sums.area > 2)
        if not abrupt.any():
            continue
        marks = np.zeros(grey.shape, bool)
        for label, box in enumerate(ndimage.find_objects(pieces), 1):
            if abrupt[label] and _is_mark(pieces[box].shape, sums.area[label], sums.sides[label], len(grey)):
                marks[band][box] = True
        if marks.any():
            clean = _paint_over(clean, ndimage.maximum_filter(marks, 4 * FRINGE_PX + 1))
    return clean


def _is_mark(box: tuple[int, int], area: float, sides: float, picture_height: int) -> bool:
    is_bar = area >= BAR_FILL * box[0] * box[1] and max(box) >= BAR_ASPECT * min(box)
    is_thin = 2 * area / sides <= LETTER_STROKE * box[0]
    return is_bar or (is_thin and box[0] <= LETTER_HEIGHT * picture_height)


def _paint_over(grey: Array, marks: Array) -> Array:
    clean, patches = grey.copy(), label_mask(marks)
    for box in ndimage.find_objects(patches):
        window = grey[box]
        frame = np.concatenate([window[0], window[-1], window[:, 0], window[:, -1]])
        clean[box][marks[box]] = np.median(frame)
    return clean
