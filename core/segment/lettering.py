"""Painting out a scale bar or caption that was burnt into a picture."""

import numpy as np
from scipy import ndimage

from core.records import Array
from core.segment.pieces import frame, label_mask, tally

#: Shares of the way from the picture's median to its extreme level: that full ink reaches, and
#: that even thin, smoothed strokes do.
FULL_INK, THIN_INK = 0.9, 0.35
#: That way is at least this many times the mean difference between neighbouring pixels.
LEAST_INK_OVER_NOISE = 8
#: And at least this share of the way to the other extreme, or the halos of objects pass for ink.
LEAST_INK_OVER_OBJECTS = 0.3
#: Ink falls by this share of that way within a pixel, which no lens allows.
LEAST_DROP = 0.4
#: A bar fills its box and is this many times longer than thick, and at least this long.
BAR_FILL, BAR_ASPECT, LEAST_BAR_PX = 0.9, 3, 8
#: A letter is at most this share of the picture high, and its strokes of its own height wide.
LETTER_HEIGHT, LETTER_STROKE = 0.12, 0.25
FRINGE_PX = 3

Box = tuple[slice, slice]


def erase_lettering(grey: Array) -> Array:
    """A float32 picture whose white or black bars and letters have the level around them."""
    middle = float(np.median(grey[::8, ::8]))
    steps = np.abs(np.diff(grey[::8], axis=1))
    noise = steps.sum() / max(steps.size, 1)
    reaches = float(grey.max()) - middle, float(grey.min()) - middle
    least = max(LEAST_INK_OVER_NOISE * noise, LEAST_INK_OVER_OBJECTS * max(map(abs, reaches)))
    clean = grey
    for reach in reaches:
        if abs(reach) > least and (boxes := _ink_boxes((grey - middle) / np.float32(reach))):
            clean = _paint_over(clean, boxes)
    return clean


def _ink_boxes(ink: Array) -> list[Box]:
    """The bars and captions in a picture whose median is 0 and whose ink is 1."""
    rows = np.flatnonzero((ink > FULL_INK).any(axis=1))
    reach = int(LETTER_HEIGHT * len(ink))
    top = max(rows[0] - reach, 0)
    band = ink[top : rows[-1] + reach + 1]
    # At full ink, a bar stands out even where it lies across an object.
    bars = [box for box, area, _ in _abrupt_pieces(band, FULL_INK) if _is_bar(box, area)]
    boxes = bars + _captions(band, bars, reach)
    return [np.s_[top + y.start : top + y.stop, x] for y, x in boxes]


def _abrupt_pieces(ink: Array, level: float) -> list[tuple[Box, float, float]]:
    """Box, area and stroke width of the pieces above `level` whose edges are too sharp."""
    pieces = label_mask(ink > level)
    sums = tally(pieces, ink)
    abrupt = np.flatnonzero(sums.drop > LEAST_DROP)
    boxes = ndimage.find_objects(pieces) if len(abrupt) else []
    return [(boxes[i - 1], sums.area[i], 2 * sums.area[i] / sums.sides[i]) for i in abrupt]


def _is_bar(box: Box, area: float) -> bool:
    short, long = sorted(side.stop - side.start for side in box)
    return area >= BAR_FILL * short * long and long >= max(BAR_ASPECT * short, LEAST_BAR_PX)


def _captions(ink: Array, bars: list[Box], tallest: int) -> list[Box]:
    """Two or more letters side by side, or one beside a bar; with their dots and dashes."""
    marks = [m for m in _abrupt_pieces(ink, THIN_INK) if m[0][0].stop - m[0][0].start <= tallest]
    letters = [box for box, _, stroke in marks if stroke <= LETTER_STROKE * len(ink[box])]
    if not letters:
        return []
    lines = np.zeros(ink.shape, bool)
    for box in letters + bars:
        height = len(ink[box])
        lines[_widened(box, height // 3, height // 2 + 1)] = True
    lines = label_mask(lines)
    members = np.bincount([lines[box][0, 0] for box in letters + bars], minlength=lines.max() + 1)
    return [box for box, _, _ in marks if (members[lines[box]] > 1).mean() > 0.5]


def _widened(box: Box, rows: int, columns: int) -> Box:
    y, x = box
    return np.s_[
        max(y.start - rows, 0) : y.stop + rows, max(x.start - columns, 0) : x.stop + columns
    ]


def _paint_over(grey: Array, boxes: list[Box]) -> Array:
    clean, marks = grey.copy(), np.zeros(grey.shape, bool)
    for box in boxes:
        marks[_widened(box, FRINGE_PX, FRINGE_PX)] = True
    for box in ndimage.find_objects(label_mask(marks)):
        clean[box][marks[box]] = np.median(frame(grey[box]))
    return clean
