"""Windows of a large TIFF page, from only those tiles or strips that they touch."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
from cachetools import LRUCache, cached

from core.errors import ImageError
from core.imaging.lazy import LazyPixels, overview_step
from core.records import Array

#: Decoded tiles and strips, and overviews, are kept up to so many bytes for all files together.
SEGMENT_CACHE_BYTES, OVERVIEW_CACHE_BYTES = 192_000_000, 64_000_000
#: Uncompressed rows are read about so many bytes at a time, however the file groups them.
PLAIN_BYTES = 1_000_000


def can_window(page: Any) -> bool:
    """Whether a page comes in pieces that are small enough to be read one by one."""
    small = np.prod(page.chunks, dtype=float) * page.dtype.itemsize < SEGMENT_CACHE_BYTES / 4
    return page.imagedepth == 1 and bool(_is_plain(page) or small)


def lazy_page(path: Path, pyramid: Sequence[Any], shift: int = 0) -> Array:
    """The first of tifffile's pages; the others are its smaller copies, in order.

    ImageJ describes only the first plane of a huge stack: the others lie `shift` bytes on.
    """
    levels = [_Level(path, page, shift) for page in pyramid if can_window(page.keyframe)]
    read = partial(_read, levels)
    return cast(Array, LazyPixels(levels[0].shape, levels[0].dtype, read))


def _is_plain(page: Any) -> bool:
    return page.is_final and not page.is_tiled


class _Level:
    """One page. It opens the file for each read, so threads share nothing but the caches."""

    def __init__(self, path: Path, page: Any, shift: int) -> None:
        key, status = page.keyframe, path.stat()
        self.path, self.dtype = path, key.dtype
        self.identity = (path, status.st_mtime_ns, status.st_size, page.dataoffsets[0] + shift)
        self.layers, _, height, width, self.samples = key.shaped
        self.shape = (height, width, self.layers * self.samples)
        if _is_plain(key):
            row_bytes = width * self.samples * self.dtype.itemsize
            self.piece = (max(1, PLAIN_BYTES // row_bytes), width)
            tops = np.arange(0, height, self.piece[0])
            starts = np.add.outer(np.arange(self.layers) * height, tops).ravel()
            self.offsets = page.dataoffsets[0] + shift + starts * row_bytes
            self.counts = np.diff(starts, append=self.layers * height) * row_bytes
            stored = self.dtype.newbyteorder(key.parent.byteorder)
            self.decode = lambda data, _: np.frombuffer(data, stored).reshape(
                -1, width, self.samples
            )
        else:
            self.piece = (
                (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
            )
            self.offsets, self.counts = np.array(page.dataoffsets), np.array(page.databytecounts)
            decode = partial(key.decode, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
            self.decode = lambda data, index: decode(data, index)[0][0]
        self.grid = (self.layers, -(-height // self.piece[0]), -(-width // self.piece[1]))
        if (
            len(self.offsets) < np.prod(self.grid)
            or np.max(self.offsets + self.counts) > status.st_size
        ):
            raise ImageError("the file is truncated: it ends before its pixels do; copy it again")
        # Scanners leave out the tiles of empty glass.
        self.blank = 255 if self.dtype == np.uint8 and self.shape[2] == 3 else 0

    def take(self, rows: Array, columns: Array) -> Array:
        """The pixels at the crossings of ascending rows and columns."""
        pixels = np.empty((len(rows), len(columns), self.layers, self.samples), self.dtype)
        across = list(_by_piece(columns, self.piece[1]))
        for down, to_rows, from_rows in _by_piece(rows, self.piece[0]):
            for along, to_columns, from_columns in across:
                for layer in range(self.layers):
                    index = (layer * self.grid[1] + down) * self.grid[2] + along
                    pixels[to_rows, to_columns, layer] = (
                        self._segment(index)[from_rows][:, from_columns]
                        if self.counts[index]
                        else self.blank
                    )
        return pixels.reshape(len(rows), len(columns), -1)

    @cached(
        LRUCache(SEGMENT_CACHE_BYTES, getsizeof=lambda segment: segment.nbytes),
        key=lambda self, index: (self.identity, index),
        condition=threading.Condition(),
    )
    def _segment(self, index: int) -> Array:
        try:
            with self.path.open("rb") as stream:
                stream.seek(self.offsets[index])
                data = stream.read(self.counts[index])
            return self.decode(data, index)
        except Exception as error:  # Decoders raise nearly every kind of error on a damaged file.
            raise ImageError(f"the file is damaged ({error}); copy it again") from error


def _by_piece(places: Array, size: int) -> Iterator[tuple[int, slice, Array | slice]]:
    """For each piece that holds some of the places: its number, which they are, and where in it."""
    pieces, offsets = np.divmod(places, size)
    for first, stop in pairwise([0, *(np.flatnonzero(np.diff(pieces)) + 1), len(places)]):
        within = offsets[first:stop]
        unbroken = (np.diff(within) == 1).all()
        chosen = slice(within[0], within[-1] + 1) if unbroken else within
        yield int(pieces[first]), slice(first, stop), chosen


def _read(levels: Sequence[_Level], rows: slice, columns: slice) -> Array:
    down, across = (np.arange(side.start, side.stop, side.step) for side in (rows, columns))
    step, coarse = min(rows.step, columns.step), overview_step(levels[0].shape)
    if step >= coarse > 1:
        return _overview(levels)[down // coarse][:, across // coarse]
    return _from_pyramid(levels, down, across, step)


@cached(
    LRUCache(OVERVIEW_CACHE_BYTES, getsizeof=lambda overview: overview.nbytes),
    key=lambda levels: levels[0].identity,
    condition=threading.Condition(),
)
def _overview(levels: Sequence[_Level]) -> Array:
    """Without a pyramid, every view of the whole would otherwise decode the whole."""
    height, width, _ = levels[0].shape
    step = overview_step((height, width))
    return _from_pyramid(levels, np.arange(0, height, step), np.arange(0, width, step), step)


def _from_pyramid(levels: Sequence[_Level], rows: Array, columns: Array, step: int) -> Array:
    height, width, _ = levels[0].shape
    level = [level for level in levels if round(width / level.shape[1]) <= step][-1]
    return level.take(rows * level.shape[0] // height, columns * level.shape[1] // width)
