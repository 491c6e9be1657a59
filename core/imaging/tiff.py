"""TIFF, with the axes that ImageJ, OME, LSM and slide scanners add to it."""

import io
import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile

from core.errors import ImageError
from core.imaging import tiff_metadata
from core.imaging.lazy import glance, pointwise, project, side_by_side
from core.imaging.limits import check_images
from core.imaging.scene import (
    Scene,
    dye_channels,
    is_alpha,
    picture,
    projection_notes,
    through_palette,
)
from core.imaging.tiff_windows import can_window, lazy_page
from core.records import LARGE_PX, RGB, Array, Image

#: tifffile's codes for axes along which each step is another image: time and stage position.
TIME_AXES, POSITION_AXES = "T", "RPM"
SIDE_PICTURES = ("thumbnail", "label", "macro", "map", "overview")
SLIDE_KINDS = ("svs", "ndpi", "scn", "bif", "qpi", "philips")
#: A later page this many times narrower than the first is its preview.
THUMBNAIL_FACTOR = 4
#: At most so many missing planes are named one by one.
NAMED_PLANES = 6
MISSING_NOTE = "one part of a set, without"


@dataclass(frozen=True, eq=False)
class _Series:
    """tifffile's series, and what is needed to read it."""

    stored: Any
    page_axes: str
    page_shape: tuple[int, ...]
    names: Sequence[str | None]
    path: Path | None  #: set if the pixels are to stay on disk


@contextmanager
def open_scenes(stream: BinaryIO, path: Path | None) -> Iterator[list[Scene]]:
    """Every scene of a file; thumbnails and slide labels are not data."""
    with _open(stream) as file:
        if not file.series:
            raise ImageError("the TIFF file holds no image; it may be cut short")
        _check_complete(file)
        ome = tiff_metadata.ome_pixels(file)
        found: list[Scene] = []
        for index, series in enumerate(file.series):
            if not (index and _is_side_picture(file, series)):
                found += _scenes(file, series, ome[min(index, len(ome) - 1)] if ome else None, path)
        yield found


def _open(stream: BinaryIO) -> TiffFile:
    """A stored file is renamed: it must not look for the rest of its set, nor go by its ending."""

    def opened(**options: Any) -> TiffFile:
        stream.seek(0)
        return TiffFile(stream, name="stored.tif", _multifile=False, **options)

    # NDPI has the signature of a TIFF with 4-byte offsets, but has 8-byte ones.
    signature, first_page = struct.unpack("<4sQ", stream.read(12))
    if signature == b"II*\0" and 2**32 <= first_page < stream.seek(0, io.SEEK_END):
        return opened(is_ndpi=True)
    file = opened()
    if file.is_ndpi:
        return opened(is_ndpi=True)
    own_planes = tiff_metadata.own_ome_planes(file)
    return opened(omexml=own_planes) if own_planes else file


def _check_complete(file: TiffFile) -> None:
    """tifffile stops quietly at the first page that is missing."""
    handle, layout, first = file.filehandle, file.tiff, file.pages.first
    if file.is_imagej and not file.is_ome and first.is_final:
        # ImageJ puts all its planes first, and may describe only one of them.
        planes = (file.imagej_metadata or {}).get("images", 1)
        end = first.dataoffsets[0] + planes * first.nbytes
    else:
        handle.seek(file.pages.next_page_offset or 0)
        following = handle.read(layout.offsetsize).ljust(layout.offsetsize, b"\0")
        end = struct.unpack(layout.offsetformat, following)[0] + 1
    if end > handle.size and not file.is_ndpi:
        raise ImageError("the file is truncated: its last planes are missing; copy it again")


def _is_side_picture(file: TiffFile, series: Any) -> bool:
    first, page = file.series[0].keyframe, series.keyframe
    if series.kind in ("svs", "ndpi"):  # These hold one scan.
        return True
    narrow = not file.is_ome and page.imagewidth * THUMBNAIL_FACTOR <= first.imagewidth
    return narrow or page.is_reduced or series.name.lower().removesuffix(" image") in SIDE_PICTURES


def _scenes(file: TiffFile, stored: Any, ome: Any, path: Path | None) -> list[Scene]:
    page, axes, shape = stored.keyframe, stored.axes, stored.shape
    split = max(i for i in range(axes.index("Y") + 1) if math.prod(shape[i:]) >= page.size)
    depth_axes = "".join(set(axes) - set(POSITION_AXES + TIME_AXES + "YXCS"))
    pages = np.arange(math.prod(shape[:split])).reshape(shape[:split])
    pages = _arranged(pages, axes[:split], (POSITION_AXES, TIME_AXES, depth_axes, "CS"))
    check_images(pages.shape[0] * pages.shape[1])
    width, height = page.imagewidth, page.imagelength
    channels = math.prod(size for axis, size in zip(axes, shape, strict=True) if axis in "CS")
    planes = stored.size // (width * height * channels * len(pages))
    on_disk = path is not None and width * height > LARGE_PX and can_window(page)
    names = tiff_metadata.channel_names(file, ome)
    series = _Series(stored, axes[split:], shape[split:], names, path if on_disk else None)
    um_per_px, source = tiff_metadata.pixel_size(file, page, ome)
    slide = stored.kind in SLIDE_KINDS or (stored.is_pyramidal and page.is_tiled)
    if stored.kind in ("ome", "mmstack") and not stored.is_truncated:
        absent = [number for number, one in enumerate(stored.pages) if one is None]
        pages = np.where(np.isin(pages, absent), -1, pages)
    return [
        Scene(
            *(width, height, channels, planes, stored.dtype.name, um_per_px, len(frames)),
            *(partial(_load, file, series, frames), source, slide, on_disk),
        )
        for position in pages
        if (frames := [frame for frame in position if frame.max() >= 0])
    ]


def _load(file: TiffFile, series: _Series, frames: Sequence[Array], frame: int) -> Image:
    """Each of the `frames` is (depths, channels) page numbers, with -1 for a missing page."""
    pages, page = frames[frame], series.stored.keyframe
    present = np.flatnonzero(pages.max(axis=0) >= 0).tolist()
    pixels = side_by_side(
        project(_plane(file, series, number) for number in column.tolist() if number >= 0)
        for column in pages.T[present]
    )
    samples = pixels.shape[2] // len(present)
    depth = page.size // (page.imagewidth * page.imagelength * samples)
    notes = projection_notes(depth * int((pages >= 0).sum(axis=0).max())) + _missing_notes(pages)
    # Microscope software uses the palette only to display intensities.
    if page.colormap is not None and pixels.shape[2] == 1 and not (file.is_imagej or file.is_lsm):
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return picture(through_palette(pixels, palette.astype(np.uint8)), notes)
    if page.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2] == 4:
        return picture(pointwise(_from_inks, pixels), notes)
    if "C" not in series.stored.axes and pixels.shape[2] > 1 and _is_picture(pixels, page):
        return picture(pixels, notes)
    names = series.names
    if pages.shape[1] > 1 and samples == 1:
        known = len(names) == pages.shape[1]
        names = [(known and names[number]) or f"channel {number + 1}" for number in present]
    image = dye_channels(pixels, names, notes)
    colours = tuple(name.lower() for name in image.channel_names)
    return replace(image, channel_names=RGB) if colours == RGB else image


def _plane(file: TiffFile, series: _Series, number: int) -> Array:
    """One page as (height, width, channels)."""
    stored, key = series.stored, series.stored.keyframe
    shift = number * key.nbytes * stored.is_truncated
    if series.path:
        pyramid = [level.pages[0 if stored.is_truncated else number] for level in stored.levels]
        pixels = lazy_page(series.path, pyramid, shift)
    else:
        if stored.is_truncated:
            file.filehandle.seek(stored.dataoffset + shift)
            data = file.filehandle.read_array(file.byteorder + stored.dtype.char, key.size)
        else:
            data = stored.pages[number].asarray(maxworkers=1)
        depth_axes = "".join(set(series.page_axes) - set("YXCS"))
        data = data.reshape(series.page_shape)
        pixels = project(_arranged(data, series.page_axes, (depth_axes, "Y", "X", "CS")))
    if key.photometric == PHOTOMETRIC.MINISWHITE and key.dtype.kind in "ub":
        white = np.array(2**key.bitspersample - 1, key.dtype)
        return pointwise(lambda part: part ^ white, pixels)
    return pixels


def _missing_notes(pages: Array) -> tuple[str, ...]:
    missing = [
        " of ".join(
            f"{what} {place + 1}"
            for what, place, count in zip(("plane", "channel"), places, pages.shape, strict=True)
            if count > 1
        )
        for places in np.argwhere(pages < 0)
    ]
    more = f" and {len(missing) - NAMED_PLANES} more" * (len(missing) > NAMED_PLANES)
    return (f"{MISSING_NOTE} {', '.join(missing[:NAMED_PLANES])}{more}",) if missing else ()


def _from_inks(inks: Array) -> Array:
    """RGB from CMYK."""
    white = np.iinfo(inks.dtype).max
    return ((white - inks[..., :3]) * (1 - inks[..., 3:] / white)).round().astype(inks.dtype)


def _is_picture(pixels: Array, page: Any) -> bool:
    """Whether the samples are grey or RGB and at most an alpha, not a dye's channel."""
    colours = 3 if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else 1
    if pixels.shape[2] != colours + 1:
        return pixels.shape[2] == colours
    return is_alpha(glance(pixels)[..., -1])


def _arranged(data: Array, axes: str, groups: Sequence[str]) -> Array:
    """With one dimension for each group of axis codes."""
    members = [[index for index, axis in enumerate(axes) if axis in codes] for codes in groups]
    shape = [math.prod(data.shape[index] for index in group) for group in members]
    return data.transpose([index for group in members for index in group]).reshape(shape)
