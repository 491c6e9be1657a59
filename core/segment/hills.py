"""A watershed that needs no markers: every peak that is prominent enough keeps its own hill."""

import numpy as np
from numba import njit

from core.records import Array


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
    summits = [0][:0]
    for y in range(rows):
        for x in range(columns):
            zone = zones[y, x]
            if zone:
                # Of equal neighbours the first counts as higher, so a plateau has no loop.
                best, highest = -1, np.float32(-np.inf)
                for row in range(max(y - 1, 0), min(y + 2, rows)):
                    for column in range(max(x - 1, 0), min(x + 2, columns)):
                        higher = (height[row, column] > highest) & (zones[row, column] == zone)
                        best = row * columns + column if higher else best
                        highest = height[row, column] if higher else highest
                if best == y * columns + x:
                    summits.append(best)
                    labels[best] = len(summits)
                else:
                    labels[y * columns + x] = -1 - best
    for start in range(len(labels)):
        if labels[start] < 0:
            top = start
            while labels[top] < 0:
                top = -1 - labels[top]
            at = start
            while labels[at] < 0:
                onward = -1 - labels[at]
                labels[at] = labels[top]
                at = onward
    return labels.reshape(rows, columns), np.array(summits)


@njit(nogil=True, cache=True)
def _passes(height: Array, zones: Array, labels: Array) -> tuple[Array, Array]:
    """Pairs of hills, counted from 0, that are side by side, and the height between them."""
    rows, columns = height.shape
    pairs, passes = [0][:0], [0.0][:0]
    for y in range(rows):
        for x in range(columns):
            label = labels[y, x]
            if label:
                for row, column in ((y, x + 1), (y + 1, x)):
                    if row < rows and column < columns:
                        other = labels[row, column]
                        if other != label and zones[row, column] == zones[y, x]:
                            pairs.append(label - 1)
                            pairs.append(other - 1)
                            passes.append(min(height[y, x], height[row, column]))
    return np.array(pairs).reshape(-1, 2), np.array(passes)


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
