"""A taught segmenter, and the one path by which it turns pixels into objects."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from core.errors import ImageError
from core.imaging.filters import gaussian
from core.measure.runs import Runs
from core.nn.threads import one_blas_thread
from core.records import Array, Image, Progress, no_progress
from core.segment.taught import jensen, perceptron, unet
from core.segment.taught.basins import Basins, find_basins, join
from core.segment.taught.grid import Grid, Window, for_kernels, within
from core.segment.taught.ink import without_ink
from core.segment.taught.levels import Levels, survey
from core.segment.taught.network import ALIGNMENT_CELLS, REACH_CELLS, Network
from core.segment.taught.refine import trace_runs
from core.segment.taught.runs import tidy, weave

NETWORKS: Mapping[str, Network] = {
    "jensen": jensen.NETWORK,
    "perceptron": perceptron.NETWORK,
    "unet": unet.NETWORK,
}
#: On one thread, a tile's side is the lesser of these.
TILE_CELLS, TILE_PX = 1536, 5792
#: The range of cell sizes, in pixels. Beyond it a tile's margin would not fit in memory.
FINEST_STEP, COARSEST_STEP = 0.25, 24.0
MOST_SMOOTHING_CELLS = 4.0
#: Log odds are cut off here, so that they run evenly across an outline.
SUREST_ODDS = 6.0
#: Heights are cut off here, which makes the sure middle of an object one flat basin.
SUREST_CORE = 0.97


@dataclass(frozen=True)
class Outlining:
    """How class probabilities become objects. Heights are the probability of an object's core."""

    smoothing: float = 0.7  #: deviation of the blur on the heights, in cells
    depth: float = 0.15  #: the dip that parts two objects; at 1 nothing is parted
    least_peak: float = 0.3
    least_area: float = 0.1  #: as a share of a typical object's
    largest_hole: float = 1.0  #: that is filled; a share too
    #: A mask's rim lies inside its object. A boundary stroke lies across the outline, and says
    #: nothing of which side a cell is on.
    rim_inside: bool = True


@dataclass(frozen=True, eq=False)
class Maps:
    """What a network made of one tile, and what is needed to draw the outlines in it."""

    grid: Grid
    tile: Window
    cells: Window  #: the tile and its margin, which the three maps cover
    odds: Array  #: log odds of foreground
    core: Array
    means: Array  #: (channels, height, width), in the file's units
    pixels: Array  #: those that cover the tile
    levels: Levels


@dataclass(frozen=True, eq=False)
class Segmenter:
    """A network with all that it needs to outline objects. Threads may share one."""

    method: str
    weights: tuple[Array, ...]
    channel_names: tuple[str, ...]
    dark_field: bool  #: the objects it learned are brighter than their background
    regions: bool  #: it learned regions, such as a cell sheet, and not separate objects
    step: float  #: side of a working cell, in pixels of the training images
    um_per_px: float | None  #: of the training images
    object_px: float  #: their objects' typical diameter
    outlining: Outlining
    gains: Array  #: per channel; see `core.segment.taught.refine`

    def segment(self, image: Image, threads: int = 1) -> Array:
        """An int32 label image of the same size, with objects numbered in reading order."""
        return self.find(image, threads).labels()

    def find(
        self,
        image: Image,
        threads: int = 1,
        progress: Progress = no_progress,
        tile_cells: int = TILE_CELLS,
    ) -> Runs:
        """The objects as runs, found tile by tile. The size of the tiles does not change them.

        `image.pixels` may be any (height, width, channels) array-like that threads can slice
        by rows and columns, such as a Zarr array. Memory then goes by the tile, not the image.
        """
        grid = self.grid(image)
        image = without_ink(image)
        levels = self.levels(image)
        # With more threads the tiles shrink, so that memory does not grow with the cores.
        size = min(tile_cells, TILE_PX / grid.step) / math.sqrt(threads) // ALIGNMENT_CELLS
        bands = grid.tiles(max(int(size), 1) * ALIGNMENT_CELLS)
        tiles = [tile for band in bands for tile in band]
        if not levels.signals:
            return Runs(image.shape, np.empty((0, 4), np.int32))

        def work(tile: Window) -> tuple[Basins, Array]:
            return self.trace(self.maps(image, grid, levels, tile))

        traced = []
        with ExitStack() as stack:
            results: Iterator[tuple[Basins, Array]] = map(work, tiles)
            stack.enter_context(one_blas_thread())
            if threads > 1:
                pool = ThreadPoolExecutor(threads)
                stack.callback(pool.shutdown, cancel_futures=True)
                results = pool.map(work, tiles)
            for result in results:
                traced.append(result)
                progress(len(traced) / len(tiles), "Finding objects")
        return self.assemble(grid, traced, across=len(bands[0]))

    def grid(self, image: Image) -> Grid:
        """The working grid for an image, allowing for its magnification if that is known."""
        if len(self.channel_names) not in (1, image.channels):
            raise ImageError(
                f"the segmenter needs the channels {', '.join(self.channel_names)}, but the image "
                f"has {', '.join(image.channel_names)}; use a segmenter trained on such images"
            )
        return Grid(image.shape, min(max(self.step * self.zoom(image), FINEST_STEP), COARSEST_STEP))

    def zoom(self, image: Image) -> float:
        """How many of the image's pixels span one of a training image's; 1 if that is unknown."""
        return self.um_per_px / image.um_per_px if self.um_per_px and image.um_per_px else 1.0

    def read(self, image: Image, window: Window = np.s_[:, :]) -> Array:
        """A window of an image, in the channels that the network reads."""
        pixels = for_kernels(np.asarray(image.pixels[window]))
        return (
            pixels if image.channels == len(self.channel_names) else Image(pixels).grey[..., None]
        )

    def levels(self, image: Image) -> Levels:
        return survey(image.shape, lambda window: self.read(image, window), self.dark_field)

    def maps(self, image: Image, grid: Grid, levels: Levels, tile: Window) -> Maps:
        """Run the network on a tile and on the margin that can sway it."""
        cells = grid.widen(tile, REACH_CELLS)
        pixels = self.read(image, grid.cover(cells))
        means = grid.resample(pixels, cells)
        background, core, rim = NETWORKS[self.method].classify(self.weights, levels.apply(means))
        inside = core + rim if self.outlining.rim_inside else core
        odds = np.log(inside / background).clip(-SUREST_ODDS, SUREST_ODDS)
        pixels = np.ascontiguousarray(pixels[within(grid.cover(tile), grid.cover(cells))])
        return Maps(grid, tile, cells, odds, core, means, pixels, levels)

    def whole_maps(self, image: Image) -> Maps:
        """Run the network on a whole image as one tile."""
        grid = self.grid(image)
        return self.maps(image, grid, self.levels(image), grid.whole)

    def trace(self, maps: Maps) -> tuple[Basins, Array]:
        """A tile's basins, and their pixels as runs."""
        ringed = maps.grid.widen(maps.tile, 1)
        window = within(ringed, maps.cells)
        height = np.minimum(gaussian(maps.core, self.outlining.smoothing)[window], SUREST_CORE)
        odds, means = maps.odds[window], maps.means[:, *window]
        numbers, basins = find_basins(height, odds > 0, maps.tile, ringed, maps.grid.shape[1])
        onwards = tuple(slice(side.start, None) for side in within(maps.tile, ringed))
        return basins, trace_runs(
            *(maps.grid, maps.tile, odds[onwards], numbers[onwards], means[:, *onwards]),
            *(maps.pixels, self.gains / maps.levels.span),
        )

    def assemble(self, grid: Grid, traced: Sequence[tuple[Basins, Array]], across: int = 1) -> Runs:
        """Join the traced tiles, which lie `across` to a row, into objects."""
        rule, area = self.outlining, math.pi / 4 * (self.object_px * grid.step / self.step) ** 2
        basins, tables = zip(*traced, strict=True)
        objects = join(basins, rule.depth, rule.least_peak)
        bands = [slice(first, first + across) for first in range(0, len(traced), across)]
        table = np.concatenate([weave(tables[band], objects[band]) for band in bands])
        return tidy(table, grid.image_shape, rule.least_area * area, rule.largest_hole * area)
