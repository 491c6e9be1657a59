"""A watershed that can be worked tile by tile and still gives the whole image's answer.

Each foreground cell climbs to its highest neighbour, which is a local matter. Cells that reach
one summit are a basin. Only the small graph of basins and saddles is then needed to join
shallow basins (by topological persistence) and those that a seam has cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from core.records import Array
from core.segment.taught.grid import Window, within


@dataclass(frozen=True, eq=False)
class Basins:
    """One tile's basins, numbered from 0. A site is a cell's index in the whole flat grid.

    A cell in the ring around the tile counts as a basin of its own, until `join` finds it in
    the border of the next tile.
    """

    peaks: Array  #: height of each basin's summit
    pairs: Array  #: (n, 2) neighbouring basins
    saddles: Array  #: the highest pass between each pair
    passes: Array  #: where that is: twice its site, plus 1 if it leads down and not right
    border: Array  #: (n, 2) site and basin of the foreground along the tile's sides
    ring: Array  #: (n, 2) the same just outside


def find_basins(
    height: Array, foreground: Array, tile: Window, ringed: Window, grid_width: int
) -> tuple[Array, Basins]:
    """Each cell's basin (-1 for background) and their graph, from maps of the `ringed` tile."""
    rows, columns = within(tile, ringed)
    numbers, peaks = _climb(height, foreground, rows.start, rows.stop, columns.start, columns.stop)
    pairs, saddles, passes = _saddles(height, numbers, len(peaks))

    def sites(y: Array, x: Array) -> Array:
        return (y + ringed[0].start) * grid_width + x + ringed[1].start

    def listed(where: Array) -> Array:
        y, x = np.divmod(np.flatnonzero(where & foreground), height.shape[1])
        return np.column_stack([sites(y, x), numbers[y, x]])

    ring, border = np.ones_like(foreground), np.zeros_like(foreground)
    ring[rows, columns], border[rows, columns] = False, True
    border[rows.start + 1 : rows.stop - 1, columns.start + 1 : columns.stop - 1] = False
    passes = 2 * sites(*np.divmod(passes // 2, height.shape[1])) + passes % 2
    return numbers, Basins(peaks, pairs, saddles, passes, listed(border), listed(ring))


def join(tiles: Sequence[Basins], depth: float, least_peak: float) -> list[Array]:
    """For each tile, its basins' objects: any number above 0, or 0 for none.

    Two summits are one object unless the saddle lies `depth` below both. An object whose
    summit is under `least_peak` is dropped.
    """
    firsts = np.cumsum([0, *(len(tile.peaks) for tile in tiles)])
    numbered = list(zip(tiles, firsts, strict=False))
    border = np.concatenate([tile.border + np.array([0, first]) for tile, first in numbered])
    ring = np.concatenate([tile.ring + np.array([0, first]) for tile, first in numbered])
    border = border[np.argsort(border[:, 0])]
    # Rounding may leave a cell just inside the foreground for one tile only.
    ring = ring[np.isin(ring[:, 0], border[:, 0])]
    seams = np.column_stack([ring[:, 1], border[np.searchsorted(border[:, 0], ring[:, 0]), 1]])

    pairs = np.concatenate([tile.pairs + first for tile, first in numbered])
    saddles = np.concatenate([tile.saddles for tile in tiles])
    order = np.lexsort((np.concatenate([tile.passes for tile in tiles]), -saddles))
    peaks = np.concatenate([tile.peaks for tile in tiles])
    roots = _merge(
        np.concatenate([seams, pairs[order]]),
        np.concatenate([np.full(len(seams), np.inf, np.float32), saddles[order]]),
        peaks,
        depth,
    )
    objects = np.where(peaks[roots] >= least_peak, roots + 1, 0).astype(np.int32)
    return np.split(objects, firsts[1:-1])


@njit(nogil=True, cache=True)
def _climb(
    height: Array, foreground: Array, top: int, bottom: int, left: int, right: int
) -> tuple[Array, Array]:
    rows, width = height.shape
    heights, inside = height.reshape(-1), foreground.reshape(-1)
    uphill = np.empty(len(heights), np.int32)
    numbers = np.full(len(heights), -1, np.int32)
    peaks = np.empty(len(heights), np.float32)
    count = 0
    for y in range(rows):
        for x in range(width):
            here = best = y * width + x
            if not inside[here]:
                continue
            if top <= y < bottom and left <= x < right:
                # Among equals the later cell is the higher, so a plateau drains too.
                if x > 0 and inside[here - 1] and heights[here - 1] > heights[best]:
                    best = here - 1
                if y > 0 and inside[here - width] and heights[here - width] > heights[best]:
                    best = here - width
                if x + 1 < width and inside[here + 1] and heights[here + 1] >= heights[best]:
                    best = here + 1
                below = here + width
                if y + 1 < rows and inside[below] and heights[below] >= heights[best]:
                    best = below
            uphill[here] = best
            if best == here:
                numbers[here], peaks[count] = count, heights[here]
                count += 1
    for start in range(len(heights)):
        if inside[start] and numbers[start] < 0:
            known = here = np.int64(start)
            while numbers[known] < 0:
                known = uphill[known]
            while here != known:
                numbers[here] = numbers[known]
                here = uphill[here]
    return numbers.reshape(rows, width), peaks[:count].copy()


@njit(nogil=True, cache=True)
def _saddles(height: Array, numbers: Array, basins: int) -> tuple[Array, Array, Array]:
    rows, width = height.shape
    # Basins and their contacts are a planar graph, which has under three edges a node.
    pairs, saddles = np.empty((3 * basins, 2), np.int64), np.empty(3 * basins, np.float32)
    passes, earlier = np.empty(3 * basins, np.int64), np.empty(3 * basins, np.int64)
    latest = np.full(basins, -1, np.int64)
    count = 0
    for y in range(rows):
        for x in range(width):
            if numbers[y, x] < 0:
                continue
            for down in range(2):
                y2, x2 = min(y + down, rows - 1), min(x + 1 - down, width - 1)
                if numbers[y2, x2] < 0 or numbers[y2, x2] == numbers[y, x]:
                    continue
                low, high = min(numbers[y, x], numbers[y2, x2]), max(numbers[y, x], numbers[y2, x2])
                edge = latest[low]
                while edge >= 0 and pairs[edge, 1] != high:
                    edge = earlier[edge]
                if edge < 0:
                    edge, count = count, count + 1
                    pairs[edge, 0], pairs[edge, 1], saddles[edge] = low, high, -np.inf
                    earlier[edge], latest[low] = latest[low], edge
                saddle = min(height[y, x], height[y2, x2])
                if saddle > saddles[edge]:
                    saddles[edge], passes[edge] = saddle, 2 * (y * width + x) + down
    return pairs[:count].copy(), saddles[:count].copy(), passes[:count].copy()


@njit(nogil=True, cache=True)
def _merge(pairs: Array, saddles: Array, peaks: Array, depth: float) -> Array:
    """Kruskal's algorithm from the highest saddle down. A root is its object's highest basin."""
    parents = np.arange(len(peaks))
    for edge in range(len(pairs)):
        a, b = find_root(parents, pairs[edge, 0]), find_root(parents, pairs[edge, 1])
        if peaks[a] < peaks[b]:
            a, b = b, a
        if peaks[b] - saddles[edge] < depth:
            parents[b] = a
    for basin in range(len(parents)):
        parents[basin] = find_root(parents, basin)
    return parents


@njit(nogil=True, cache=True)
def find_root(parents: Array, node: int) -> int:
    """The root of a node in a union-find forest, halving the path on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
