"""A watershed that needs no markers: every peak that is prominent enough keeps its own hill."""

import numpy as np
from numba import njit

from core.records import Array

#: An unsigned index spares numba's test for a negative one.
uint = np.uint64


def split_hills(height: Array, zones: Array, least_dip: float, share: float) -> tuple[Array, Array]:
    """Divide the zones of an image into hills; give their int32 labels and their summits.

    `height` is float32. `zones` is int32: 0 is left out, and no hill spans two zones. A peak
    joins a higher one unless the way there dips by `least_dip` plus `share` of its own height.
    Hill i + 1 has its summit at the flat index `summits[i]`.
    """
    labels, summits = _climb(height, zones)
    pairs, passes = _passes(height, zones, labels)
    peaks = height.ravel()[summits]
    order = np.argsort(-passes, kind="stable")
    roots = _join(pairs[order], passes[order], peaks, peaks * (1 - share) - least_dip)
    kept, numbers = np.unique(roots, return_inverse=True)
    renumber(labels, np.append(0, numbers + 1))
    return labels, summits[kept]


@njit(nogil=True, cache=True)
def renumber(labels: Array, numbers: Array) -> None:
    """Replace, in place, each label above 0 by its entry in `numbers`."""
    flat = labels.ravel()
    for i in range(len(flat)):
        if flat[i]:
            flat[i] = numbers[flat[i]]


@njit(nogil=True, cache=True)
def _climb(height: Array, zones: Array) -> tuple[Array, Array]:
    """Label each pixel by the summit that its steepest way up reaches."""
    rows, columns = height.shape
    labels = np.zeros(rows * columns, np.int32)
    slopes = np.empty(rows * columns, np.int32)
    summits = np.empty(rows * columns, np.int64)
    count = found = 0
    for y in range(rows):
        up, down = max(y - 1, 0), min(y + 1, rows - 1)
        for x in range(columns):
            zone = zones[uint(y), uint(x)]
            if zone:
                left, right = max(x - 1, 0), min(x + 1, columns - 1)
                # Of equal neighbours the first counts as higher, so a plateau has no loop.
                best, highest = 0, np.float32(-np.inf)
                for row in (up, y, down):
                    for column in (left, x, right):
                        level = height[uint(row), uint(column)]
                        higher = (level > highest) & (zones[uint(row), uint(column)] == zone)
                        best = row * columns + column if higher else best
                        highest = level if higher else highest
                here = y * columns + x
                if best == here:
                    summits[found], labels[here] = here, found + 1
                    found += 1
                elif best < here:
                    labels[uint(here)] = labels[uint(best)]
                else:
                    labels[uint(here)] = -1 - best
                slopes[uint(count)] = here
                count += labels[uint(here)] < 0
    # A negative label points to a place further up the slope.
    for i in range(count - 1, -1, -1):
        label = labels[uint(slopes[i])]
        while label < 0:
            label = labels[uint(-1 - label)]
        labels[uint(slopes[i])] = label
    return labels.reshape(rows, columns), summits[:found].copy()


@njit(nogil=True, cache=True)
def _passes(height: Array, zones: Array, labels: Array) -> tuple[Array, Array]:
    """Pairs of hills, counted from 0, that are side by side, and the height between them."""
    columns = height.shape[1]
    level, zone, label = height.ravel(), zones.ravel(), labels.ravel()
    places = np.empty((2 * len(label), 2), np.int32)
    count = 0
    for i in range(len(label)):
        if label[i]:
            for j in (i + 1, i + columns):
                differs = j < len(label) and label[uint(j)] != label[i] and zone[uint(j)] == zone[i]
                if differs and (j == i + columns or j % columns):
                    places[count, 0], places[count, 1] = i, j
                    count += 1
    pairs, passes = np.empty((count, 2), np.int64), np.empty(count)
    for k in range(count):
        i, j = places[k, 0], places[k, 1]
        pairs[k, 0], pairs[k, 1], passes[k] = label[i] - 1, label[j] - 1, min(level[i], level[j])
    return pairs, passes


@njit(nogil=True, cache=True)
def _join(pairs: Array, passes: Array, peaks: Array, needed: Array) -> Array:
    """Each hill's root, after crossing the passes from the highest down."""
    roots = np.arange(len(peaks))
    for i in range(len(pairs)):
        low, high = _root(roots, pairs[i, 0]), _root(roots, pairs[i, 1])
        if peaks[low] > peaks[high]:
            low, high = high, low
        if passes[i] >= needed[low]:
            roots[low] = high
    for hill in range(len(roots)):
        roots[hill] = _root(roots, hill)
    return roots


@njit(nogil=True, cache=True, inline="always")
def _root(roots: Array, hill: int) -> int:
    while roots[hill] != hill:
        roots[hill] = roots[roots[hill]]
        hill = roots[hill]
    return hill
