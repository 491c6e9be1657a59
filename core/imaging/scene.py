"""What a file holds, before its pixels are decoded; and the rules that all formats share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from core.imaging.lazy import glance, pointwise
from core.records import GREY, LARGE_PX, RGB, Array, Image

#: Coarser resolution tags are for screens and printers (2,400 dpi is 10.6 µm), not calibrations.
COARSEST_TAGGED_UM_PER_PX = 10.0
UM_PER_INCH = 25_400.0
#: A stated pixel size outside this range is a placeholder, such as one metre.
PLAUSIBLE_UM_PER_PX = (1e-6, 1e4)
#: Neighbouring entries of a display table differ by less than this, out of 255.
DISPLAY_TABLE_STEP = 16
#: The least shares of an alpha channel that are opaque, and that are either opaque or clear.
LEAST_OPAQUE, MOSTLY_FLAT = 0.2, 0.8


@dataclass(frozen=True)
class Scene:
    """One stage position, as stored. Each of its `frames` (time points) is one image.

    `load` gives a frame's pixels and channels; `core.imaging.files` adds the pixel size.
    """

    width: int
    height: int
    channels: int
    planes: int  #: depths × time points × wavelengths
    dtype: str
    um_per_px: float | None
    frames: int
    load: Callable[[int], Image]
    pixel_size_source: str = ""
    slide: bool = False  #: a scan of a whole slide
    on_disk: bool = False  #: `load` gives lazy pixels

    @property
    def large(self) -> bool:
        return self.width * self.height > LARGE_PX


def plausible(um_per_px: float) -> float | None:
    return float(um_per_px) if PLAUSIBLE_UM_PER_PX[0] < um_per_px < PLAUSIBLE_UM_PER_PX[1] else None


def tagged_pixel_size(pixels_per_unit: float, um_per_unit: float) -> float | None:
    """The pixel size in µm that a resolution tag states, unless it is only a print size."""
    if not pixels_per_unit > um_per_unit / COARSEST_TAGGED_UM_PER_PX:
        return None
    return plausible(um_per_unit / pixels_per_unit)


def projection_notes(planes: int) -> tuple[str, ...]:
    return (f"the maximum projection of {planes} planes",) if planes > 1 else ()


def picture(pixels: Array, notes: tuple[str, ...] = ()) -> Image:
    """A grey or RGB picture, either with or without alpha, as its plainest equal."""
    seen = glance(pixels)[..., :3]
    # Nearly every colour picture shows its colour in a few pixels, which spares the full test.
    grey = seen.shape[2] < 3 or (_is_grey(seen[::64, ::8]) and _is_grey(seen))
    names = GREY if grey else RGB
    return Image(
        pointwise(lambda part: _plain(part[..., : len(names)]), pixels), names, notes=notes
    )


def is_alpha(sample: Array) -> bool:
    """Whether a picture's extra sample is its opacity, and not a dye's channel.

    Writers tag any fourth sample as alpha, so only its values can tell: nearly all of real
    alpha is at its highest or at 0.
    """
    sample = sample[:: 1 + len(sample) // 256]
    opaque = np.mean(sample == sample.max()) if sample.max() > 0 else 0.0
    return bool(opaque > LEAST_OPAQUE and opaque + np.mean(sample == 0) > MOSTLY_FLAT)


def dye_channels(pixels: Array, names: Sequence[str | None], notes: tuple[str, ...] = ()) -> Image:
    """Separately recorded channels. Those that lack a name of their own are numbered."""
    count = pixels.shape[2]
    given = [str(name or "").strip() for name in names] if len(names) == count else [""] * count
    folded = [name.casefold() for name in given]
    unique = tuple(
        name if name and folded.count(name.casefold()) == 1 else f"{name or 'channel'} {number}"
        for number, name in enumerate(given, 1)
    )
    return Image(
        pointwise(_plain, pixels), unique if any(given) or count > 1 else GREY, notes=notes
    )


def through_palette(indices: Array, palette: Array) -> Array:
    """A colour picture's colours, or the indices of a grey image shown with a display table.

    `indices` is (height, width, 1) and `palette` (entries, 3) uint8. A display table is full and
    runs smoothly; a picture's palette jumps from colour to colour.
    """
    if len(palette) >= 256 and not _is_grey(palette):
        steps = np.abs(np.diff(palette.astype(int), axis=0)).max(axis=1)
        if np.quantile(steps, 0.98) < DISPLAY_TABLE_STEP and np.mean(steps > 0) > 0.9:
            return indices
    return pointwise(lambda part: palette.take(part[..., 0], axis=0, mode="clip"), indices)


def _plain(pixels: Array) -> Array:
    """Finite, writable, in C order and of a native type: what compiled kernels take."""
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    dtype = np.dtype(np.uint8) if pixels.dtype == bool else pixels.dtype.newbyteorder("=")
    return np.require(pixels, dtype, ["C", "W"])


def _is_grey(pixels: Array) -> bool:
    return bool((pixels == pixels[..., :1]).all())
