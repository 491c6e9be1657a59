"""Optical density in bright field, on a scale that depends on neither exposure nor staining."""

import numpy as np
from PIL import Image as Picture

from core.records import Array

#: Bare glass is the level that this share of the pixels stays under.
GLASS_QUANTILE = 0.995
#: Light is never taken to be dimmer than this share of the glass's.
DARKEST = 0.03
#: A field with less stain than this is not stretched to look like tissue.
FAINTEST_TISSUE = 0.08
SURVEY_PIXELS = 40_000


def optical_density(light: Array, glass: float | Array) -> Array:
    """Beer and Lambert's law, in natural logarithms."""
    return -np.log(np.fmax(light / glass, DARKEST), dtype=np.float32)


def glass_level(light: Array) -> float:
    return max(float(np.quantile(np.nan_to_num(_survey(light)), GLASS_QUANTILE)), 1e-30)


def tissue_density(density: Array) -> float:
    """The mean density weighted by itself, so that bare glass hardly counts."""
    stain = np.maximum(_survey(density), 0, dtype=float)
    return max(float((stain**2).sum() / (stain.sum() + 1e-30)), FAINTEST_TISSUE)


def relative_density(light: Array) -> Array:
    """A (height, width) picture as 0 on bare glass and about 1 in tissue."""
    density = optical_density(light, glass_level(light))
    return density / np.float32(tissue_density(density))


def resized(plane: Array, shape: tuple[int, int], box: tuple[float, ...] | None = None) -> Array:
    """A float32 plane, or its `box` of left, top, right and bottom, smoothly at another size."""
    picture = Picture.fromarray(np.ascontiguousarray(plane, np.float32))
    part = None if box is None else (box[0], box[1], box[2], box[3])
    return np.array(picture.resize(shape[::-1], Picture.Resampling.BILINEAR, part))


def _survey(plane: Array) -> Array:
    stride = max(int(np.sqrt(plane.size / SURVEY_PIXELS)), 1)
    return plane[::stride, ::stride]
