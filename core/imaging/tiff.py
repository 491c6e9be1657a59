"""TIFF, with the calibration and axes that ImageJ, OME, LSM and Aperio add to it."""

import math
import re
from functools import partial

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, TiffPageSeries, xml2dict

from core.errors import ImageError
from core.imaging.scene import UM_PER_INCH, Scene, picture, tagged_pixel_size, through_palette
from core.records import GREY, Array, Image

UM_PER_UNIT = {
    "nm": 1e-3,
    "um": 1.0,
    "µm": 1.0,
    "μm": 1.0,
    "\\u00b5m": 1.0,
    "micron": 1.0,
    "microns": 1.0,
    "mm": 1e3,
}
UM_PER_TAG_UNIT = {RESUNIT.INCH: UM_PER_INCH, RESUNIT.CENTIMETER: 1e4, RESUNIT.MILLIMETER: 1e3}
#: tifffile's codes for axes along which each step is another image: time and stage position.
TIME_AXES, POSITION_AXES = "T", "RPM"
SIDE_PICTURES = ("thumbnail", "label", "macro")
#: A later page this many times narrower than the first is its preview.
THUMBNAIL_FACTOR = 4


def scenes(file: TiffFile) -> list[Scene]:
    """Every scene of an open file; thumbnails and slide labels are not data."""
    if not file.series:
        raise ImageError("the TIFF file holds no image; it may be cut short")
    found = []
    for index, series in enumerate(file.series):
        sizes = dict(zip(series.axes, series.shape, strict=True))
        preview = series.keyframe.is_reduced or (
            not file.is_ome and sizes["X"] * THUMBNAIL_FACTOR <= file.series[0].keyframe.imagewidth
        )
        if index and (preview or series.name.lower() in SIDE_PICTURES):
            continue
        positions, frames = _steps(series, POSITION_AXES), _steps(series, TIME_AXES)
        channels = _steps(series, "CS")
        planes = series.size // (sizes["X"] * sizes["Y"] * channels * positions)
        um_per_px = _pixel_size(file, series, index)
        found += [
            Scene(
                *(sizes["X"], sizes["Y"], channels, planes, series.dtype.name, um_per_px, frames),
                load=partial(_load, file, series, um_per_px, position),
            )
            for position in range(positions)
        ]
    return found


def _steps(series: TiffPageSeries, axes: str) -> int:
    return math.prod(n for axis, n in zip(series.axes, series.shape, strict=True) if axis in axes)


def _pixel_size(file: TiffFile, series: TiffPageSeries, index: int) -> float | None:
    page = series.keyframe
    if file.ome_metadata:
        images = xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = (images[index] if isinstance(images, list) else images)["Pixels"]
        unit = UM_PER_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"), 0.0)
        return float(pixels.get("PhysicalSizeX", 0)) * unit or None
    if file.lsm_metadata:
        return float(file.lsm_metadata["VoxelSizeX"]) * 1e6 or None
    if file.is_svs and (stated := re.search(r"MPP = ([\d.]+)", page.description)):
        return float(stated[1])
    per_unit = page.resolution[0]
    unit_name = str((file.imagej_metadata or {}).get("unit", "")).lower()
    if unit_name in UM_PER_UNIT and per_unit > 0:
        return UM_PER_UNIT[unit_name] / per_unit
    um_per_unit = UM_PER_TAG_UNIT.get(RESUNIT(page.resolutionunit))
    return tagged_pixel_size(per_unit, um_per_unit) if um_per_unit else None


def _load(
    file: TiffFile, series: TiffPageSeries, um_per_px: float | None, position: int, frame: int
) -> Image:
    if missing := [number for number, page in enumerate(series.pages, 1) if page is None]:
        raise ImageError(f"planes {missing} are missing; the file is one part of a set")
    page = series.keyframe
    stack = _arranged(series.asarray(maxworkers=1), series.axes)[position, frame]
    if stack.dtype == bool:
        stack = stack.astype(np.uint8)
    if page.photometric == PHOTOMETRIC.MINISWHITE and stack.dtype.kind == "u":
        stack = (2**page.bitspersample - 1) - stack
    notes = (f"maximum projection of {len(stack)} planes",) if len(stack) > 1 else ()
    pixels = stack.max(axis=0)
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    channels = pixels.shape[2]
    # Microscope software uses the palette only to display intensities.
    if page.colormap is not None and channels == 1 and not (file.is_imagej or file.is_lsm):
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return picture(through_palette(pixels[..., 0], palette.astype(np.uint8)), um_per_px, notes)
    if "C" not in series.axes and _is_picture(pixels, page.photometric, page.extrasamples):
        return picture(pixels, um_per_px, notes)
    names = tuple(f"channel {number + 1}" for number in range(channels)) if channels > 1 else GREY
    return Image(np.ascontiguousarray(pixels), names, um_per_px, notes)


def _is_picture(pixels: Array, photometric: int, extra_samples: tuple[int, ...]) -> bool:
    """Whether the samples are grey or RGB and at most an alpha, not a dye's channel."""
    colours = 3 if photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else 1
    if pixels.shape[2] != colours + 1:
        return pixels.shape[2] == colours
    # Writers tag any fourth sample as alpha, so only its values can tell: real alpha is opaque
    # nearly everywhere.
    last = pixels[..., -1]
    return bool(np.median(last) == last.max() > 0) and extra_samples != (EXTRASAMPLE.UNSPECIFIED,)


def _arranged(data: Array, axes: str) -> Array:
    """As (positions, time points, planes, height, width, channels)."""
    depth = "".join(set(axes) - set(POSITION_AXES + TIME_AXES + "YXCS"))
    groups = [
        [index for index, axis in enumerate(axes) if axis in codes]
        for codes in (POSITION_AXES, TIME_AXES, depth, "Y", "X", "CS")
    ]
    shape = [math.prod(data.shape[index] for index in group) for group in groups]
    return data.transpose([index for group in groups for index in group]).reshape(shape)
