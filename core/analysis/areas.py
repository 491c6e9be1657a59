"""Drawn areas and label images combined as runs, so that a whole slide needs no mask in memory."""

import numpy as np
from numpy.typing import ArrayLike

from core.imaging.display import Box
from core.measure.runs import Runs
from core.records import Array


def polygon_runs(shape: tuple[int, int], corners: ArrayLike, number: int = 1) -> Runs:
    """The pixels whose centres a loop of (x, y) winds round. Drawing past its start is harmless."""
    x0, y0 = np.asarray(corners, float).T
    x1, y1 = np.roll(x0, -1), np.roll(y0, -1)
    first, last = np.ceil(np.sort([y0, y1], axis=0)).clip(0, shape[0]).astype(int)
    counts = last - first
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edge)) + (last - np.cumsum(counts))[edge]
    crossings = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    places = _places(shape, rows, np.ceil(crossings).clip(0, shape[1]).astype(int))
    order = np.argsort(places)
    winding = np.cumsum(np.sign(y1 - y0)[edge][order])
    return _from_changes(shape, places[order], (winding != 0) * number)


def laid_over(below: Runs, above: Runs) -> Runs:
    """One label image with the objects of another on top."""
    if not len(above.table):
        return below
    first, last = np.searchsorted(below.table[:, 0], [above.table[0, 0], above.table[-1, 0] + 1])
    places, under, over = _both(Runs(below.shape, below.table[first:last]), above)
    band = _from_changes(below.shape, places, np.where(over, over, under))
    return Runs(below.shape, np.concatenate([below.table[:first], band.table, below.table[last:]]))


def inside(mask: Runs, area: Runs) -> Runs:
    """The parts of a label image that lie in an area."""
    places, ids, chosen = _both(mask, area)
    return _from_changes(mask.shape, places, ids * (chosen > 0))


def only(mask: Runs, ids: ArrayLike, invert: bool = False) -> Runs:
    """The objects with these ids or, with `invert`, all the others."""
    return Runs(mask.shape, mask.table[np.isin(mask.table[:, 3], ids, invert=invert)])


def placed(labels: Array, box: Box, shape: tuple[int, int]) -> Runs:
    """The labels of a box as a label image of the whole shape."""
    table = Runs.from_labels(labels).table
    return Runs(shape, table + np.array([box[0], box[1], box[1], 0], np.int32))


def ids_at(mask: Runs, points: ArrayLike) -> Array:
    """The id at each (x, y); 0 for the background and beyond the image."""
    x, y = np.rint(np.reshape(points, (-1, 2))).astype(int).T
    return _values(mask, _places(mask.shape, y, x)) * ((x >= 0) & (x < mask.shape[1]))


def pixel_count(mask: Runs) -> int:
    return int((mask.table[:, 2] - mask.table[:, 1]).sum(dtype=np.int64))


def bounds(mask: Runs) -> Box:
    """The box round all the objects, of which there is at least one."""
    rows, starts, stops, _ = mask.table.T
    return int(rows[0]), int(starts.min()), int(rows[-1]) + 1, int(stops.max())


def _places(shape: tuple[int, int], rows: Array, columns: Array) -> Array:
    """Positions in reading order. A spare column keeps one row's runs apart from the next's."""
    return rows.astype(np.int64) * (shape[1] + 1) + columns


def _ends(mask: Runs) -> Array:
    """The position of each run's start and of its stop, by turns."""
    return _places(mask.shape, mask.table[:, :1], mask.table[:, 1:3]).ravel()


def _values(mask: Runs, places: Array) -> Array:
    passed = np.searchsorted(_ends(mask), places, side="right")
    return np.append(mask.table[:, 3], 0)[passed // 2] * (passed % 2)


def _both(one: Runs, other: Runs) -> tuple[Array, Array, Array]:
    """The positions where either label image changes, and the value of each from there on."""
    places = np.sort(np.concatenate([_ends(one), _ends(other)]), kind="stable")
    return places, _values(one, places), _values(other, places)


def _from_changes(shape: tuple[int, int], places: Array, values: Array) -> Runs:
    """From sorted positions and the value from each on. Of equal positions the last holds."""
    last = np.diff(places, append=-1) != 0
    places, values = places[last], values[last]
    changes = np.diff(values, prepend=0) != 0
    (rows, columns), values = np.divmod(places[changes], shape[1] + 1), values[changes]
    table = np.column_stack([rows[:-1], columns[:-1], columns[1:], values[:-1]])
    return Runs(shape, table[values[:-1] > 0].astype(np.int32))
