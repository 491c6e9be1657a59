"""What a file holds, before its pixels are decoded; and the rules that all formats share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.records import GREY, RGB, Array, Image

#: Coarser resolution tags are for screens and printers (2,400 dpi is 10.6 µm), not calibrations.
COARSEST_TAGGED_UM_PER_PX = 10.0
UM_PER_INCH = 25_400.0
#: Neighbouring entries of a display table differ by less than this, out of 255.
DISPLAY_TABLE_STEP = 16


@dataclass(frozen=True)
class Scene:
    """One stage position, as stored. Each of its `frames` (time points) is one image."""

    width: int
    height: int
    channels: int
    planes: int
    dtype: str
    um_per_px: float | None
    frames: int
    load: Callable[[int], Image]


def tagged_pixel_size(pixels_per_unit: float, um_per_unit: float) -> float | None:
    """The pixel size in µm that a resolution tag states, unless it is only a print size."""
    if not pixels_per_unit > um_per_unit / COARSEST_TAGGED_UM_PER_PX:
        return None
    return um_per_unit / pixels_per_unit


def picture(pixels: Array, um_per_px: float | None, notes: tuple[str, ...] = ()) -> Image:
    """A grey or RGB picture, either with or without alpha, as its plainest equal."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1]
    # Nearly every colour picture shows its colour in a few rows, which spares the full test.
    if _is_grey(pixels[::64]) and _is_grey(pixels):
        pixels = pixels[..., :1]
    names = RGB if pixels.shape[2] == 3 else GREY
    return Image(np.ascontiguousarray(pixels), names, um_per_px, notes)


def through_palette(indices: Array, palette: Array) -> Array:
    """A colour picture's colours, or the indices of a grey image shown with a display table.

    `palette` is (entries, 3) uint8. A display table is full and runs smoothly; a picture's
    palette jumps from colour to colour.
    """
    if len(palette) >= 256 and not _is_grey(palette):
        steps = np.abs(np.diff(palette.astype(int), axis=0)).max(axis=1)
        if np.quantile(steps, 0.98) < DISPLAY_TABLE_STEP and np.mean(steps > 0) > 0.9:
            return indices
    return palette.take(indices, axis=0, mode="clip")


def _is_grey(pixels: Array) -> bool:
    return bool((pixels == pixels[..., :1]).all())
