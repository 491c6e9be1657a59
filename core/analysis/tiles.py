"""Running an untrained segmenter over a large image, in tiles that overlap.

Where two tiles saw the same object, it is taken whole from the one that saw the most around it.
One that no tile saw whole is pieced together along the seams.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from core.analysis.windows import in_threads
from core.imaging.display import within
from core.measure.runs import ID, ROW, START, STOP, Runs
from core.records import Array, Box, Image, Progress, no_progress

Segment = Callable[[Image], Array]

#: A tile's side without its margins, and their width.
TILE_PX, MARGIN_PX = 2560, 256
#: A segmenter that chooses its own rule is shown so many patches a side, of this size.
PATCHES, PATCH_PX = 6, 320


@runtime_checkable
class Settling(Protocol):
    """A segmenter that can choose its rule once, so that all the tiles of an image share it."""

    def settled_on(self, sample: Image) -> Segment: ...


@dataclass(frozen=True, eq=False)
class _Tile:
    core: Box
    window: Box
    runs: Runs  #: in the whole image's coordinates, with ids from 1


def segment_in_tiles(
    segment: Segment,
    image: Image,
    threads: int = 1,
    progress: Progress = no_progress,
    tile_px: int = TILE_PX,
    margin_px: int = MARGIN_PX,
) -> Runs:
    """The image's objects, numbered in reading order."""
    if isinstance(segment, Settling):
        segment = segment.settled_on(_patchwork(image))
    # Tiles of equal size leave no sliver that is too thin to be judged.
    rows, columns = (np.linspace(0, n, -(-n // tile_px) + 1).astype(int) for n in image.shape)
    places = list(product(range(len(rows) - 1), range(len(columns) - 1)))

    def work(place: tuple[int, int]) -> _Tile:
        (top, bottom), (left, right) = rows[place[0] :][:2], columns[place[1] :][:2]
        widened = (top - margin_px, left - margin_px, bottom + margin_px, right + margin_px)
        window = within(widened, image.shape)
        table = Runs.from_labels(segment(image.part(window))).table
        table[:, :ID] += np.array([window[0], window[1], window[1]], np.int32)
        table[:, ID] = np.unique(table[:, ID], return_inverse=True)[1] + 1
        return _Tile((top, left, bottom, right), window, Runs(image.shape, table))

    tiles = []
    for tile in in_threads(work, places, threads):
        tiles.append(tile)
        progress(len(tiles) / len(places), "Finding objects")
    return _without_overlaps(image.shape, _chosen(tiles, len(columns) - 1))


def _patchwork(image: Image) -> Image:
    """Patches from all over an image, side by side."""
    tops, lefts = (
        np.linspace(0, max(n - PATCH_PX, 0), np.clip(n // PATCH_PX, 1, PATCHES)).astype(int)
        for n in image.shape
    )
    lines = [
        np.hstack([image.pixels[top : top + PATCH_PX, left : left + PATCH_PX] for left in lefts])
        for top in tops
    ]
    return replace(image, pixels=np.vstack(lines), original=None, whole=image)


def _chosen(tiles: Sequence[_Tile], across: int) -> Array:
    """The runs to keep. A sighting is an object in one tile; a group, its sightings in all."""
    counts = [len(tile.runs.extents.ids) for tile in tiles]
    firsts, homes = np.cumsum([0, *counts]), np.repeat(np.arange(len(tiles)), counts)
    if not len(homes):
        return tiles[0].runs.table
    groups = _groups(tiles, across, firsts)
    boxes = np.concatenate([tile.runs.extents.boxes for tile in tiles])
    areas = np.concatenate([tile.runs.extents.area for tile in tiles])
    windows, cores = np.array([(tile.window, tile.core) for tile in tiles])[homes].swapaxes(0, 1)
    centres = (boxes[:, :2] + boxes[:, 2:]) // 2
    central = ((centres >= cores[:, :2]) & (centres < cores[:, 2:])).all(axis=1)
    inner = windows != (0, 0, *tiles[0].runs.shape)
    clearances = np.where(inner, abs(boxes - windows), np.iinfo(np.int32).max).min(axis=1)

    # A view is a group as one tile sees it, which may be as several objects.
    keys, views = np.unique(groups * len(tiles) + homes, return_inverse=True)
    view_groups, clearance = keys // len(tiles), np.full(len(keys), np.inf)
    np.minimum.at(clearance, views, clearances)
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, areas)
    clearance[np.bincount(views, areas) < largest[view_groups] / 2] = 0
    order = np.lexsort((-clearance, view_groups))
    best = order[np.unique(view_groups[order], return_index=True)[1]]
    pieced = (clearance[best] == 0)[groups]
    agreed = (np.bincount(view_groups) > 1)[groups]
    whole = ~pieced & (views == best[groups]) & (agreed | central)

    tables = []
    for tile, first in zip(tiles, firsts, strict=False):
        sightings = tile.runs.table[:, ID] - 1 + first
        table = tile.runs.table.copy()
        table[:, ID] = np.where(pieced[sightings], len(homes) + groups[sightings], sightings)
        top, left, bottom, right = tile.core
        pieces = table[pieced[sightings] & (table[:, ROW] >= top) & (table[:, ROW] < bottom)]
        pieces[:, START:ID] = pieces[:, START:ID].clip(left, right)
        tables += [table[whole[sightings]], pieces]
    return np.concatenate(tables)


def _groups(tiles: Sequence[_Tile], across: int, firsts: Array) -> Array:
    """Two sightings are one object if, where both tiles look, they share most of the smaller."""
    links = [np.empty((0, 2), int)]
    for one, offset in product(range(len(tiles)), {1, across - 1, across, across + 1} - {0}):
        if (other := one + offset) >= len(tiles):
            continue
        windows = np.array([tiles[one].window, tiles[other].window])
        top, left = windows[:, :2].max(axis=0)
        bottom, right = windows[:, 2:].min(axis=0)
        if top < bottom and left < right:
            a, b = (tiles[i].runs.labels((top, left, bottom, right)).ravel() for i in (one, other))
            both = (a > 0) & (b > 0)
            keys, shared = np.unique(a[both].astype(np.int64) << 32 | b[both], return_counts=True)
            pairs = np.column_stack(np.divmod(keys, 2**32))
            smaller = np.minimum(np.bincount(a)[pairs[:, 0]], np.bincount(b)[pairs[:, 1]])
            links.append(pairs[2 * shared > smaller] - 1 + firsts[[one, other]])
    ends = np.concatenate(links).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (firsts[-1], firsts[-1]))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _without_overlaps(shape: tuple[int, int], table: Array) -> Runs:
    """Sort the runs, give each pixel to one object, join runs across seams, and renumber."""
    table = table[np.lexsort((table[:, START], table[:, ROW]))]
    line = table[:, ROW].astype(np.int64) * (shape[1] + 1)
    taken = np.maximum.accumulate(line + table[:, STOP])[:-1] - line[1:]
    table[1:, START] = np.maximum(table[1:, START], taken)
    table = table[table[:, START] < table[:, STOP]]
    onward = np.zeros(len(table), bool)
    onward[1:] = (table[1:, [ROW, START, ID]] == table[:-1, [ROW, STOP, ID]]).all(axis=1)
    stops = table[~np.roll(onward, -1), STOP]
    table = table[~onward]
    table[:, STOP] = stops
    _, first_runs, objects = np.unique(table[:, ID], return_index=True, return_inverse=True)
    table[:, ID] = np.argsort(np.argsort(first_runs))[objects] + 1
    return Runs(shape, table)
