"""Masks that other programs saved, as label images."""

import io
from pathlib import Path

import numpy as np
import tifffile
from PIL import ImageOps
from scipy import ndimage

from core.errors import ImageError
from core.imaging.files import MAX_VALUES, TIFF_SIGNATURES, open_scenes
from core.imaging.pictures import DECODERS
from core.records import Array

#: Objects are measured in tables with a row for every id up to the highest.
HIGHEST_ID = 2**24
#: What programs write for "true".
BINARY_VALUES = (1, 255, 65_535)


def read_mask(source: Path | bytes) -> Array:
    """A (height, width) int32 label image; 0 is background.

    Ids are kept as stored, whatever palette displays them. In a colour picture, each colour
    but black is an object. A mask with a single value is binary, and each of its connected
    pieces is an object.
    """
    with open_scenes(source) as scenes:
        scene = scenes[0]
        if len(scenes) > 1 or scene.planes > 1:
            raise ImageError("a mask must be a single plane, but this file holds several")
        if scene.width * scene.height * scene.channels > MAX_VALUES:
            raise ImageError(f"the mask is over the limit of {MAX_VALUES:,} values")
        values = _stored_values(source if isinstance(source, bytes) else source.read_bytes())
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
    if np.count_nonzero(labels) == np.count_nonzero(labels == highest):
        pieces, count = ndimage.label(labels, np.ones((3, 3)), np.int32)
        if count > 1 or highest in BINARY_VALUES:
            return pieces
    return labels


def _stored_values(content: bytes) -> Array:
    """(height, width) or (height, width, samples), before any palette or inversion."""
    if content.startswith(TIFF_SIGNATURES):
        with tifffile.TiffFile(io.BytesIO(content), _multifile=False) as file:
            series = file.series[0]
            values = np.moveaxis(series.asarray(), [series.axes.index(a) for a in "YX"], [0, 1])
        return values.reshape(*values.shape[:2], -1)
    decoder = next(decoder for start, decoder in DECODERS.items() if content.startswith(start))
    picture = decoder(io.BytesIO(content))
    lossy = picture.format == "JPEG"
    ImageOps.exif_transpose(picture, in_place=True)
    if lossy:  # Compression scrambles ids, so a JPEG can only be a binary mask.
        grey = np.array(picture.convert("L"))
        return grey > max(grey.max() / 2, 16)
    return np.array(picture)


def _number_colours(samples: Array) -> Array:
    colours = samples[..., :3] if samples.shape[2] >= 3 else samples[..., :1]
    if (colours == colours[..., :1]).all():
        return colours[..., 0]
    packed = colours.astype(np.int64) @ np.array([2**32, 2**16, 1])
    return np.searchsorted(np.union1d(packed, [0]), packed)
