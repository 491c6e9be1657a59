"""Filling nuclei that are stained at the rim only, or have dark nucleoli."""

import numpy as np
from scipy import ndimage
from skimage.morphology import convex_hull_image

from core.imaging.morphology import dilate
from core.measure.depth import object_depth
from core.records import Array
from core.segment.pieces import label_holes, label_mask, tally

#: Breaks in a rim up to twice this many radii wide are bridged.
BRIDGE_RADII = 0.15
#: A hole with a greater `ellipse_misfit` may be the space between touching nuclei.
OVAL_MISFIT = 0.06
#: An open rim has at least this `ellipse_misfit`, and curves round a hollow this many times as
#: deep as its wall, and between these many radii deep.
ARC_MISFIT, HOLLOW_OVER_WALL, HOLLOW_RADII = 0.5, 2.0, (0.3, 2.5)
#: A piece of background that borders on less of a rim than this lies on one side of it only.
ONE_SIDE = 0.65


def fill_rims(mask: Array, radius: float) -> Array:
    """Fill the holes of a bool mask that are oval, or wider than the wall around them.

    What a broken or open rim nearly encloses is filled only if it is wider than the wall.
    """
    filled = mask | _interiors(mask, mask, OVAL_MISFIT)
    reach = max(round(BRIDGE_RADII * radius), 1)
    bridged = _interiors(filled, _grow(filled, reach), -np.inf)
    if bridged.any():
        filled |= _grow(bridged, reach + 1) & ~_grow(~(_grow(filled, reach) | bridged), reach)
    pieces = label_mask(filled)
    sums, boxes = tally(pieces, filled.astype(np.float32)), ndimage.find_objects(pieces)
    for label in np.flatnonzero((sums.misfit > ARC_MISFIT) & (sums.sides > 2 * np.pi * radius)):
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in boxes[label - 1])
        filled[box] |= _hollow(pieces[box] == label, radius)
    return filled


def _hollow(arc: Array, radius: float) -> Array:
    """What a rim curves round, if it is wide open or cut by the image's edge; else nothing."""
    gaps = label_mask(convex_hull_image(arc) & ~arc)
    depth = object_depth(gaps)
    least = max(
        HOLLOW_OVER_WALL * object_depth(arc.astype(np.int32)).max(), HOLLOW_RADII[0] * radius
    )
    if not least < depth.max() < HOLLOW_RADII[1] * radius:
        return np.zeros_like(arc)
    sides = label_mask(~arc)
    inner = sides == sides.flat[depth.argmax()]
    is_closed = inner[_grow(arc, 1) & ~arc].mean() < ONE_SIDE
    return inner if is_closed else gaps == gaps.flat[depth.argmax()]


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
