"""Label images in files: those that other programs saved, and ours for Fiji and napari."""

import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
import tifffile
from PIL import Image as Picture
from PIL import ImageOps
from scipy import ndimage

from core.errors import ImageError
from core.imaging.files import MAX_VALUES, TIFF_SIGNATURES, open_scenes
from core.records import Array

#: Objects are measured in tables with a row for every id up to the highest.
HIGHEST_ID = 2**24
#: What programs write for "true".
BINARY_VALUES = (1, 255, 65_535)
#: Pixels in one strip of a written mask, which is all of it that is ever in memory.
STRIP_PIXELS = 1_000_000
#: In the description of our files. It says that a lone id is one object, even in pieces.
LABELS_MARK = "content=Microtally labels"


class LabelSource(Protocol):
    """A label image that gives any part of itself, as `core.measure.runs.Runs` does."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def labels(self, box: tuple[int, int, int, int]) -> Array: ...


def write_mask(
    target: Path | BinaryIO, mask: Array | LabelSource, um_per_px: float | None = None
) -> None:
    """Save a label image, or `Runs` of any size, as a compressed TIFF that keeps every id.

    It has 16 bits, or 32 if an id needs them. It is in strips, as ImageJ reads no tiles.
    """
    height, width = mask.shape
    rows = max(1, STRIP_PIXELS // width)

    def strips() -> Iterator[Array]:
        for top in range(0, height, rows):
            box = (top, 0, min(top + rows, height), width)
            yield mask[top : top + rows] if isinstance(mask, np.ndarray) else mask.labels(box)

    highest = max(int(strip.max()) for strip in strips())
    dtype = np.dtype("<u2" if highest < 2**16 else "<u4")
    # ImageJ's own form of description gives it the unit and the range to display.
    description = f"ImageJ=1.11a\n{LABELS_MARK}\nmin=0\nmax={max(highest, 1)}\n"
    tifffile.imwrite(
        target,
        (zlib.compress(strip.astype(dtype).tobytes(), 3) for strip in strips()),
        shape=(height, width),
        dtype=dtype,
        byteorder="<",
        bigtiff=False,
        photometric="minisblack",
        compression="zlib",
        rowsperstrip=rows,
        description=description + ("unit=micron\n" if um_per_px else ""),
        resolution=(1 / um_per_px, 1 / um_per_px) if um_per_px else None,
        resolutionunit="NONE",
        metadata=None,
    )


def read_mask(source: Path | bytes) -> Array:
    """A (height, width) int32 label image; 0 is background.

    Ids are kept as stored, whatever palette displays them. In a colour picture, each colour
    but black is an object. A mask with a single value is binary, and each of its connected
    pieces is an object, unless `write_mask` saved it. Raises `ImageError`.
    """
    with open_scenes(source) as scenes:
        scene = scenes[0]
        if len(scenes) > 1 or scene.planes > 1:
            raise ImageError("a mask must be a single plane, but this file holds several")
        if scene.width * scene.height * scene.channels > MAX_VALUES:
            raise ImageError(f"the mask is over the limit of {MAX_VALUES:,} values")
        values, ours = _stored_values(source if isinstance(source, bytes) else source.read_bytes())
    if values.ndim == 3:
        values = _number_colours(values)
    if values.dtype.kind == "f" and not (values == np.round(values)).all():
        raise ImageError("a mask holds whole numbers, but this one has fractions; threshold it")
    lowest, highest = float(values.min()), float(values.max())
    if lowest < 0 or highest > HIGHEST_ID:
        raise ImageError(
            f"a mask's ids run from 0 to {HIGHEST_ID:,}, but these run from {lowest:,.0f} to "
            f"{highest:,.0f}; number its objects from 1"
        )
    labels = np.ascontiguousarray(values, np.int32)
    if not ours and np.count_nonzero(labels) == np.count_nonzero(labels == highest):
        pieces, count = ndimage.label(labels, np.ones((3, 3)), np.int32)
        if count > 1 or highest in BINARY_VALUES:
            return pieces
    return labels


def _stored_values(content: bytes) -> tuple[Array, bool]:
    """(height, width[, samples]) before any palette or inversion, and whether we wrote them."""
    if content.startswith(TIFF_SIGNATURES):
        with tifffile.TiffFile(io.BytesIO(content), _multifile=False) as file:
            series = file.series[0]
            values = np.moveaxis(series.asarray(), [series.axes.index(a) for a in "YX"], [0, 1])
            ours = LABELS_MARK in series.keyframe.description
        return values.reshape(*values.shape[:2], -1), ours
    picture = Picture.open(io.BytesIO(content))
    lossy = picture.format == "JPEG"
    ImageOps.exif_transpose(picture, in_place=True)
    if lossy:  # Compression scrambles ids, so a JPEG can only be a binary mask.
        grey = np.array(picture.convert("L"))
        return grey > max(grey.max() / 2, 16), False
    return np.array(picture), False


def _number_colours(samples: Array) -> Array:
    colours = samples[..., :3] if samples.shape[2] >= 3 else samples[..., :1]
    if (colours == colours[..., :1]).all():
        return colours[..., 0]
    packed = colours.astype(np.int64) @ np.array([2**32, 2**16, 1])
    return np.searchsorted(np.union1d(packed, [0]), packed)
