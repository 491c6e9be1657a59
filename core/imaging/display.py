"""Any image as a picture for people: full contrast, any part at any zoom, with outlines."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import ImageColor
from PIL.Image import Resampling, fromarray

from core.imaging.channels import usual_colours
from core.records import RGB, Array, Box, Image

#: How red, green, blue and far red channels are shown, and how any other is.
CHANNEL_TINTS, OTHER_TINT = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1)), 0.5
#: The contrast is set from a grid of about this many pixels a side.
GRID_SIDE = 512
#: This share of the pixels may saturate, so that a hot pixel does not darken the picture.
SATURATED = 1e-4


def display_range(image: Image) -> tuple[float, float]:
    """The levels shown as black and white; the same for every part of one image."""
    step = max(1, max(image.shape) // GRID_SIDE)
    grid = np.asarray(image.pixels[::step, ::step])
    if grid.dtype == np.uint8 and image.channel_names == RGB:
        return 0.0, max(float(grid.max()), 1.0)
    low, high = np.quantile(grid, [SATURATED, 1 - SATURATED])
    # Stretching a bright field from its darkest level would turn noise into a pattern.
    low = min(low, high / 2) if low > 0 else low
    return float(low), float(high if high > low else low + 1)


def render(
    image: Image, box: Box, size: tuple[int, int], levels: tuple[float, float] | None = None
) -> Array:
    """The part `box`, which lies within the image, as (height, width) = `size` uint8 RGB."""
    low, high = levels or display_range(image)
    top, left, bottom, right = box
    # Twice the pixels that are shown is enough for the resampler to smooth with.
    step = max(1, (bottom - top) // (2 * size[0]))
    part = np.asarray(image.pixels[top:bottom:step, left:right:step], np.float32)
    part = (part - low) * (255 / (high - low))
    if image.channels > 1 and image.channel_names != RGB:
        tints = np.full((image.channels, 3), OTHER_TINT, np.float32)
        for channel, tint in zip(usual_colours(image.channel_names), CHANNEL_TINTS, strict=True):
            if channel is not None:
                tints[channel] = tint
        part = np.maximum(part, 0) @ tints
    part = np.clip(part + 0.5, 0, 255).astype(np.uint8)
    shown = fromarray(part[..., 0] if image.channels == 1 else part)
    return np.array(shown.resize(size[::-1], Resampling.BICUBIC).convert("RGB"))


def draw_outlines(
    picture: Array, labels: Array, colours: Mapping[int, str], width: int = 1
) -> None:
    """Outline the objects that `colours` names. `labels` shows the picture's part at any size."""
    labels = np.asarray(fromarray(labels).resize(picture.shape[1::-1], Resampling.NEAREST))
    # A thick line is lined with white, so that it also shows on an object of its own colour.
    for reach in (width + 1, width) if width > 1 else (width,):
        rows, columns = np.nonzero(_near_edge(labels, reach) & (labels > 0))
        ids, which = np.unique(labels[rows, columns], return_inverse=True)
        known = np.array([number in colours for number in ids.tolist()], bool)[which]
        names = [
            colours.get(number, "white") if reach == width else "white" for number in ids.tolist()
        ]
        inks = np.array([ImageColor.getrgb(name) for name in names]).reshape(-1, 3)
        picture[rows[known], columns[known]] = inks[which[known]]


def _near_edge(labels: Array, reach: int) -> Array:
    near = np.zeros(labels.shape, bool)
    for one, other in ((np.s_[:-reach], np.s_[reach:]), (np.s_[:, :-reach], np.s_[:, reach:])):
        differs = labels[one] != labels[other]
        near[one] |= differs
        near[other] |= differs
    return near


def jpeg(pixels: Array, width: int = 0) -> bytes:
    """A small picture is enlarged towards `width` first, or whatever shows it would blur it."""
    shown, file = fromarray(pixels), io.BytesIO()
    if (factor := width // shown.width) > 1:
        shown = shown.resize((shown.width * factor, shown.height * factor), Resampling.NEAREST)
    shown.save(file, "JPEG", quality=90, subsampling=0)
    return file.getvalue()


def square_around(box: Box, side: int) -> Box:
    """A square with the box's centre. It may reach beyond the image."""
    top, left = (box[0] + box[2] - side) // 2, (box[1] + box[3] - side) // 2
    return top, left, top + side, left + side


def within(box: Box, shape: tuple[int, int]) -> Box:
    """The part of a box that lies in an image of that shape."""
    return max(box[0], 0), max(box[1], 0), min(box[2], shape[0]), min(box[3], shape[1])
