"""The working grid: an image resampled so that its objects have the size a network expects."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numba import njit

from core.records import Array

Window: TypeAlias = tuple[slice, slice]


@dataclass(frozen=True)
class Grid:
    """Cells of `step` × `step` pixels on an image of `image_shape`. A step need not be whole."""

    image_shape: tuple[int, int]
    step: float

    @property
    def shape(self) -> tuple[int, int]:
        height, width = (max(1, round(size / self.step)) for size in self.image_shape)
        return height, width

    @property
    def whole(self) -> Window:
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    def tiles(self, size: int) -> list[list[Window]]:
        """Rows of tiles, of at most `size` cells a side."""
        rows, columns = (
            [slice(start, min(start + size, cells)) for start in range(0, cells, size)]
            for cells in self.shape
        )
        return [[(row, column) for column in columns] for row in rows]

    def widen(self, cells: Window, margin: int) -> Window:
        """A window with a margin, as far as the grid goes."""
        rows, columns = (
            slice(max(side.start - margin, 0), min(side.stop + margin, size))
            for side, size in zip(cells, self.shape, strict=True)
        )
        return rows, columns

    def cover(self, cells: Window) -> Window:
        """The pixels that a window of cells draws on."""
        rows, columns = (
            slice(
                max(math.floor(side.start * self.step) - 1, 0),
                min(math.ceil((side.stop + 1) * self.step) + 1, size),
            )
            for side, size in zip(cells, self.image_shape, strict=True)
        )
        return rows, columns

    def resample(self, pixels: Array, cells: Window) -> Array:
        """(channels, height, width) float32 means of cells, from the pixels that `cover` them."""
        cover = self.cover(cells)
        return _resample(pixels, *self._taps(cells[0], cover[0]), *self._taps(cells[1], cover[1]))

    def between(self, axis: int, cells: slice) -> tuple[Array, Array]:
        """The pixels from each cell's centre up to the next one's, along one axis.

        Returns the first pixel of each such span, with one more entry for the end, and for all
        the pixels in turn how far along their span they lie, from 0 to 1.
        """
        numbers = np.arange(cells.start, cells.stop + 1)
        firsts = np.ceil((numbers + 0.5) * self.step - 0.5).astype(np.int64)
        firsts[numbers == 0] = 0
        firsts[numbers == self.shape[axis]] = self.image_shape[axis]
        firsts = firsts.clip(max=self.image_shape[axis])
        places = (np.arange(firsts[0], firsts[-1]) + 0.5) / self.step - 0.5
        return firsts, (places - numbers[:-1].repeat(np.diff(firsts))).clip(0, 1).astype(np.float32)

    def _taps(self, cells: slice, cover: slice) -> tuple[Array, Array]:
        """Each cell's pixels and weights. A box one pixel wide interpolates linearly."""
        reach = max(self.step, 1) / 2
        centres = (np.arange(cells.start, cells.stop)[:, None] + 0.5) * self.step
        count = math.ceil(2 * reach) + (self.step % 1 > 0)
        pixels = np.floor(centres - reach) + np.arange(count)
        overlap = np.minimum(pixels + 1, centres + reach) - np.maximum(pixels, centres - reach)
        indices = pixels.clip(cover.start, cover.stop - 1) - cover.start
        return indices.astype(np.uint32), (overlap.clip(0) / (2 * reach)).astype(np.float32)


def within(inner: Window, outer: Window) -> Window:
    """The inner window, counted from the outer one's corner."""
    rows, columns = (
        slice(side.start - frame.start, side.stop - frame.start)
        for side, frame in zip(inner, outer, strict=True)
    )
    return rows, columns


def for_kernels(pixels: Array) -> Array:
    """Pixels in one of the three types that kernels are compiled for. Gaps (NaN) become 0."""
    if pixels.dtype in (np.uint8, np.uint16):
        return np.require(pixels, requirements=("C", "W"))
    return np.nan_to_num(np.ascontiguousarray(pixels, np.float32), posinf=0, neginf=0)


@njit(nogil=True, cache=True)
def _resample(
    pixels: Array, rows: Array, row_weights: Array, columns: Array, column_weights: Array
) -> Array:
    height, width, channels = pixels.shape
    lines = pixels.reshape(height, width * channels)
    planes = np.empty((channels, len(rows), len(columns)), np.float32)
    line = np.empty(width * channels, np.float32)
    for y in range(len(rows)):
        line[:] = 0
        for tap in range(rows.shape[1]):
            source, weight = lines[rows[y, tap]], row_weights[y, tap]
            for i in range(len(line)):
                line[i] += weight * np.float32(source[i])
        for channel in range(channels):
            values, stride = line[channel:], np.uint64(channels)
            for x in range(len(columns)):
                total = np.float32(0)
                for tap in range(columns.shape[1]):
                    total += column_weights[x, tap] * values[columns[x, tap] * stride]
                planes[channel, y, x] = total
    return planes
