"""Pixels that stay on disk until a window of them is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, cast

import numpy as np

from core.imaging.limits import check_in_memory
from core.records import Array

#: An overview's longer side is at most this. Coarser views are taken from it.
OVERVIEW_PX = 2048
#: Pixels in one band of a pass over the whole image.
BAND_PX = 8_000_000


@dataclass(frozen=True, eq=False)
class LazyPixels:
    """A (height, width, channels) array-like. Any thread may slice it, which gives an array.

    A slice with a step may come from a smaller copy of the image: it is for looking at.
    """

    shape: tuple[int, int, int]
    dtype: np.dtype
    read: Callable[[slice, slice], Array]  #: rows and columns, never empty

    ndim = 3
    #: What caches are to reckon with. Decoded tiles are kept elsewhere, within their own limit.
    nbytes = 1_000_000

    def __getitem__(self, key: Any) -> Array:
        rows, columns, channels = (*(key if isinstance(key, tuple) else (key,)), *np.s_[:, :])[:3]
        if not (isinstance(rows, slice) and isinstance(columns, slice)):
            raise TypeError(f"the rows and columns of a large image take slices; got {key!r}")
        down, across = range(self.shape[0])[rows], range(self.shape[1])[columns]
        if not (down and across):
            return np.empty((len(down), len(across), self.shape[2]), self.dtype)[..., channels]
        check_in_memory(len(across), len(down), self.shape[2])
        window = (slice(side.start, side.stop, side.step) for side in (down, across))
        return self.read(*window)[..., channels]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def max(self) -> float:
        return max(self[rows].max() for rows in bands(self.shape))


def bands(shape: tuple[int, ...]) -> list[slice]:
    """The rows of an image, in pieces that fit in memory."""
    rows = max(1, BAND_PX // shape[1])
    return [slice(top, top + rows) for top in range(0, shape[0], rows)]


def overview_step(shape: tuple[int, ...]) -> int:
    return -(-max(shape[:2]) // OVERVIEW_PX)


def glance(pixels: Array) -> Array:
    """All the pixels if they are in memory, and otherwise an overview."""
    step = overview_step(pixels.shape) if isinstance(pixels, LazyPixels) else 1
    return pixels[::step, ::step]


def pointwise(function: Callable[..., Array], *sources: Array) -> Array:
    """Apply a function that treats each pixel alone: now, or whenever lazy pixels are read."""
    if not any(isinstance(source, LazyPixels) for source in sources):
        return function(*sources)
    trial = function(*(np.zeros((1, 1, source.shape[2]), source.dtype) for source in sources))
    return _like(sources[0], trial, lambda *window: function(*(one[window] for one in sources)))


def project(planes: Iterable[Array]) -> Array:
    """The maximum of planes, of which only two are ever in memory."""
    planes = iter(planes)
    first = next(planes)
    if not isinstance(first, LazyPixels):
        return reduce(np.fmax, planes, first)
    stack = [first, *planes]
    return _like(first, first, lambda *window: project(plane[window] for plane in stack))


def side_by_side(channels: Iterable[Array]) -> Array:
    """The channels of several arrays as those of one."""
    first, *others = channels
    return pointwise(lambda *parts: np.dstack(parts), first, *others) if others else first


def _like(size: Array, kind: Array, read: Callable[..., Array]) -> Array:
    return cast(Array, LazyPixels((size.shape[0], size.shape[1], kind.shape[2]), kind.dtype, read))
