"""Filling nuclei that are stained at the rim only, or have dark nucleoli."""

import numpy as np

from core.imaging.morphology import dilate
from core.measure.depth import object_depth
from core.records import Array
from core.segment.pieces import label_holes, label_mask, tally

#: Breaks in a rim up to twice this many radii wide are bridged.
BRIDGE_RADII = 0.15
#: A hole with a greater `ellipse_misfit` may be the space between touching nuclei.
OVAL_MISFIT = 0.06


def fill_rims(mask: Array, radius: float) -> Array:
    """Fill the holes of a bool mask that are oval, or wider than the wall around them.

    What a broken rim nearly encloses is filled only if it is wider than the wall.
    """
    filled = mask | _interiors(mask, mask, OVAL_MISFIT)
    reach = max(round(BRIDGE_RADII * radius), 1)
    bridged = _interiors(filled, _grow(filled, reach), -np.inf)
    if bridged.any():
        filled |= _grow(bridged, reach + 1) & ~_grow(~(_grow(filled, reach) | bridged), reach)
    return filled


def _grow(mask: Array, reach: int) -> Array:
    return dilate(mask.astype(np.float32), reach) > 0


def _interiors(mask: Array, closed: Array, oval_misfit: float) -> Array:
    """The holes of `closed` that are oval, or deeper than any of `mask` around them."""
    holes = label_holes(closed)
    if not holes.any():
        return holes > 0
    open_ = holes > 0
    wholes, hole_depth = label_mask(closed | open_), object_depth(holes)
    wall, widest = np.zeros(wholes.max() + 1, np.float32), np.zeros(holes.max() + 1, np.float32)
    np.maximum.at(wall, wholes[mask], object_depth(mask.astype(np.int32))[mask])
    np.maximum.at(widest, holes[open_], hole_depth[open_] - wall[wholes[open_]])
    return open_ & ((widest > 0) | (tally(holes, hole_depth).misfit < oval_misfit)).take(holes)
