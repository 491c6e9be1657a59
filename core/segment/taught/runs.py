"""Joining and cleaning objects as runs, which fit in memory when their image does not."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from core.measure.runs import Runs
from core.records import Array
from core.segment.taught.basins import find_root

ROW, START, STOP, LABEL = range(4)


def object_areas(runs: Runs) -> Array:
    """The number of pixels in each object, for objects numbered from 1."""
    lengths = runs.table[:, STOP] - runs.table[:, START]
    return np.bincount(runs.table[:, LABEL], lengths, 1)[1:].astype(np.int64)


def ids_at(runs: Runs, sites: Array) -> Array:
    """The id at each of some flat pixel indices, or 0."""
    table = np.vstack([np.zeros((1, 4), np.int64), runs.table])
    offsets = table[:, ROW] * runs.shape[1]
    run = np.searchsorted(offsets + table[:, START], sites, "right") - 1
    return np.where(sites < (offsets + table[:, STOP])[run], table[run, LABEL], 0)


def connected(marked: Array) -> Runs:
    """Each connected piece of a boolean image as an object, numbered in reading order."""
    runs = Runs.from_labels(marked)
    return tidy(runs.table, runs.shape, 0.0, 0.0)


def weave(tables: Sequence[Array], objects: Sequence[Array]) -> Array:
    """One table from those of a row of tiles, with each tile's labels looked up in `objects`."""
    table = np.concatenate(tables)
    table[:, LABEL] = np.concatenate(
        [numbers[part[:, LABEL]] for part, numbers in zip(tables, objects, strict=True)]
    )
    return _coalesce(table, np.argsort(table[:, ROW], kind="stable"))


def tidy(table: Array, shape: tuple[int, int], least_area: float, largest_hole: float) -> Runs:
    """Make each connected piece an object, drop the small ones and fill their holes.

    A hole is background that one object alone surrounds. Areas are in pixels.
    """
    table = _keep_pieces(table, _pieces(table, 1), float(least_area))
    if largest_hole > 0:
        full = _with_gaps(table, *shape)
        _fill_holes(full, _pieces(full, 0), *shape, float(largest_hole))
        table = _coalesce(full, np.arange(len(full)))
    return Runs(shape, table)


@njit(nogil=True, cache=True)
def _coalesce(table: Array, order: Array) -> Array:
    """The runs in that order, without those of label 0, and joined where they abut."""
    joined, last = np.empty_like(table), -1
    for run in order:
        if table[run, LABEL] == 0:
            continue
        if (
            last >= 0
            and joined[last, ROW] == table[run, ROW]
            and joined[last, STOP] == table[run, START]
            and joined[last, LABEL] == table[run, LABEL]
        ):
            joined[last, STOP] = table[run, STOP]
        else:
            last += 1
            for column in range(4):
                joined[last, column] = table[run, column]
    return joined[: last + 1]


@njit(nogil=True, cache=True)
def _pieces(table: Array, reach: int) -> Array:
    """For each run, the first run of its piece. A reach of 1 connects diagonally too."""
    parents = np.arange(len(table))
    first = 0
    for run in range(len(table)):
        above = table[run, ROW] - 1
        while table[first, ROW] < above or (
            table[first, ROW] == above and table[first, STOP] + reach <= table[run, START]
        ):
            first += 1
        other = first
        while table[other, ROW] == above and table[other, START] < table[run, STOP] + reach:
            if table[other, LABEL] == table[run, LABEL]:
                a, b = find_root(parents, run), find_root(parents, other)
                parents[max(a, b)] = min(a, b)
            other += 1
    for run in range(len(table)):
        parents[run] = parents[parents[run]]
    return parents


@njit(nogil=True, cache=True)
def _keep_pieces(table: Array, pieces: Array, least_area: float) -> Array:
    areas, numbers = np.zeros(len(table), np.int64), np.zeros(len(table), np.int32)
    for run in range(len(table)):
        areas[pieces[run]] += table[run, STOP] - table[run, START]
    kept, count, objects = np.empty_like(table), 0, 0
    for run in range(len(table)):
        if areas[pieces[run]] >= least_area:
            if pieces[run] == run:
                objects += 1
                numbers[run] = objects
            for column in range(LABEL):
                kept[count, column] = table[run, column]
            kept[count, LABEL] = numbers[pieces[run]]
            count += 1
    return kept[:count]


@njit(nogil=True, cache=True)
def _with_gaps(table: Array, height: int, width: int) -> Array:
    """The table with the background as runs of label 0."""
    full, count, run = np.zeros((2 * len(table) + height, 4), np.int32), 0, 0
    for row in range(height):
        x = 0
        while x < width:
            ahead = table[run, START] if run < len(table) and table[run, ROW] == row else width
            full[count, ROW], full[count, START], full[count, STOP] = row, x, ahead
            if ahead == x:
                full[count, STOP], full[count, LABEL] = table[run, STOP], table[run, LABEL]
                run += 1
            x, count = full[count, STOP], count + 1
    return full[:count]


@njit(nogil=True, cache=True)
def _fill_holes(full: Array, pieces: Array, height: int, width: int, largest: float) -> None:
    areas = np.zeros(len(full), np.int64)
    owners = np.zeros(len(full), np.int32)  # -1 once a second object, or the edge, is met
    for run in range(len(full)):
        if full[run, LABEL] > 0:
            continue
        piece = pieces[run]
        areas[piece] += full[run, STOP] - full[run, START]
        if not (0 < full[run, ROW] < height - 1 and full[run, START] > 0 < width - full[run, STOP]):
            owners[piece] = -1
            continue
        for beside in (full[run - 1, LABEL], full[run + 1, LABEL]):
            owners[piece] = beside if owners[piece] == 0 or owners[piece] == beside else -1
    for run in range(len(full)):
        if owners[pieces[run]] > 0 and areas[pieces[run]] <= largest:
            full[run, LABEL] = owners[pieces[run]]
