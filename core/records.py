"""The few records that several layers share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Role: TypeAlias = Literal["normal", "abnormal", "ignore"]
ROLES: tuple[Role, ...] = ("normal", "abnormal", "ignore")

#: Told the share done (0 to 1) and what is under way. It may raise `Cancelled`.
Progress: TypeAlias = Callable[[float, str], None]

GREY = ("grey",)
RGB = ("red", "green", "blue")
#: What kernels are compiled for at set-up. A rarer type costs a second or two, once.
PIXEL_TYPES = (np.uint8, np.uint16, np.float32)

Box: TypeAlias = tuple[int, int, int, int]  #: top, left, bottom, right
#: An image of more pixels than this is never worked on in one piece.
LARGE_PX = 30_000_000


def no_progress(done: float, step: str) -> None:
    """The `Progress` of work that nobody watches."""


@dataclass(frozen=True)
class ObjectClass:
    """A kind of object. The role `ignore` keeps it out of every fraction's denominator."""

    name: str
    role: Role


@dataclass(frozen=True, eq=False)
class Image:
    """One field of view.

    `pixels` is (height, width, channels) in the file's own type and units, so algorithms
    must not depend on the intensity scale. `notes` tell the user how the file was read.

    The pixels of a `large` image may still be on disk (`core.imaging.lazy`): slice them, or
    take a `part`.
    """

    pixels: Array
    channel_names: tuple[str, ...] = GREY
    um_per_px: float | None = None
    notes: tuple[str, ...] = ()
    generated: bool = False  #: drawn by an example generator, not taken with a microscope
    pixel_size_source: str = ""  #: where `um_per_px` comes from, in words
    original: "Image | None" = None  #: with all the file's channels, if some were chosen
    whole: "Image | None" = None  #: the image that this is a `part` of

    @classmethod
    def from_array(cls, pixels: Array, um_per_px: float | None = None) -> "Image":
        """Wrap a (height, width) grey or (height, width, 3) RGB array."""
        pixels = np.ascontiguousarray(np.atleast_3d(pixels))
        return cls(pixels, RGB if pixels.shape[2] == 3 else GREY, um_per_px)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def channels(self) -> int:
        return self.pixels.shape[2]

    @property
    def large(self) -> bool:
        return self.shape[0] * self.shape[1] > LARGE_PX

    def part(self, box: Box, step: int = 1) -> "Image":
        """Every `step`-th pixel of a box that lies within the image, in memory."""
        top, left, bottom, right = box
        return replace(
            self,
            pixels=np.ascontiguousarray(self.pixels[top:bottom:step, left:right:step]),
            um_per_px=self.um_per_px and self.um_per_px * step,
            original=None,
            whole=self,
        )

    @cached_property
    def grey(self) -> Array:
        """The mean of the channels: (height, width) float32, in the file's units."""
        return _channel_mean(np.asarray(self.pixels))

    @cached_property
    def white(self) -> float:
        """The level at which the camera saturates: 4,095 for 12-bit data in a 16-bit file."""
        if self.pixels.dtype == np.uint8:
            return 255.0
        if self.whole:
            return self.whole.white
        peak = float(self.pixels.max())
        if self.pixels.dtype.kind == "f":
            return max(peak, 1.0)
        return next(2.0**bits - 1 for bits in (8, 10, 12, 14, 16, 32, 64) if peak < 2**bits)


@njit(nogil=True, cache=True)
def _channel_mean(pixels: Array) -> Array:
    height, width, channels = pixels.shape
    flat = pixels.ravel()
    mean = np.zeros(height * width, np.float32)
    if channels == 3:  # A constant stride lets the common case vectorise.
        for i in range(mean.size):
            red, green, blue = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
            mean[i] = (np.float32(red) + np.float32(green) + np.float32(blue)) / np.float32(3)
    else:
        for channel in range(channels):
            for i in range(mean.size):
                mean[i] += np.float32(flat[channels * i + channel]) / np.float32(channels)
    return mean.reshape(height, width)
