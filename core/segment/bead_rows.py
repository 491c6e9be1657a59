"""Overlapping beads, told by an outline that is much longer than wide."""

import numpy as np

from core.records import Array

#: Two discs whose centres are one radius apart exceed this length over width, and this area over
#: a single one's.
PAIR_ELONGATION, PAIR_AREA = 1.35, 1.35
#: Blur from neighbours draws out one bead too, but never so far; this is a row at any size.
ROW_ELONGATION = 1.6
#: Pixels are too coarse to show a pair that is longer than wide by less.
LEAST_OVERHANG_PX = 3.0


def long_axes(moments: Array) -> tuple[Array, Array]:
    """Each piece's long axis over its short one, and that axis's angle, from `Tally.moments`."""
    x, y, xx, yy, xy = moments.T[1:] / moments.T[0]
    xx, yy, xy = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y
    excess = np.hypot(xx - yy, 2 * xy)
    return np.sqrt((xx + yy + excess) / (xx + yy - excess)), np.arctan2(2 * xy, xx - yy) / 2


def beads_in_row(areas: Array, elongations: Array) -> Array:
    """How many beads each piece holds: overlapping ones show neither a dip nor a neck."""
    if not len(areas):
        return areas
    # Drift or astigmatism draws out all of a field's beads alike.
    stretch = elongations / np.quantile(elongations, 0.25)
    overhang = 2 * np.sqrt(areas / (np.pi * stretch)) * (stretch - 1)
    large = areas >= PAIR_AREA * np.median(areas)
    in_row = stretch >= np.where(large, PAIR_ELONGATION, ROW_ELONGATION)
    in_row &= overhang >= LEAST_OVERHANG_PX
    return np.where(in_row, np.maximum(np.rint(stretch), 2), 1)


def divide_rows(labels: Array, counts: Array, headings: Array) -> None:
    """Cut each piece, in place, into `counts` equal parts along its heading; 0 drops it."""
    firsts = np.cumsum(counts) - counts + 1
    places = np.flatnonzero(labels.ravel() > 0)
    pieces = labels.ravel()[places] - 1
    labels.ravel()[places] = (firsts * (counts > 0))[pieces]
    places, pieces = (column[counts[pieces] > 1] for column in (places, pieces))
    y, x = np.divmod(places, labels.shape[1])
    order = np.lexsort((x * np.cos(headings[pieces]) + y * np.sin(headings[pieces]), pieces))
    places, pieces = places[order], pieces[order]
    ranks = np.arange(len(pieces)) - pieces.searchsorted(pieces)
    labels.ravel()[places] += ranks * counts[pieces] // np.bincount(pieces)[pieces]
