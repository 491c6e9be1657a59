"""Analysed images and their objects as pictures, for screens and the PDF alike."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.analysis.pipeline import INCLUDED, ImageResult
from core.analysis.results import UNCLASSIFIED, AnalysedImage, Results
from core.imaging.display import Box, draw_outlines, render, square_around, within
from core.measure.runs import Runs
from core.records import Array, Image

EXCLUDED_COLOUR, UNCLASSIFIED_COLOUR = "#f5f5f5", "#f0e442"
#: A crop shows this many times the usual object's length, and at least this many of its own.
USUAL_CONTEXT, LEAST_CONTEXT = 1.7, 1.3


def outline_colours(results: Results, image: AnalysedImage) -> dict[int, str]:
    """Each object's colour, by id: its class's, or white if it is not counted."""
    inks = np.array(
        [*(results.colours[kind.name] for kind in results.classes), UNCLASSIFIED_COLOUR]
    )
    counted = image.result.exclusions == INCLUDED
    colours = np.where(counted, inks[results.class_numbers(image)], EXCLUDED_COLOUR)
    return dict(zip(image.result.ids.tolist(), colours.tolist(), strict=True))


def outline_legend(results: Results) -> dict[str, str]:
    """What the colours of `outline_colours` mean."""
    classes = (
        results.colours
        if results.setup.classifier
        else {UNCLASSIFIED: UNCLASSIFIED_COLOUR, **results.colours}
    )
    return {**classes, "not counted": EXCLUDED_COLOUR}


def outlined(
    image: Image,
    mask: Runs,
    colours: Mapping[int, str],
    box: Box,
    zoom: float,
    line_width: int = 1,
    levels: tuple[float, float] | None = None,
) -> Array:
    """A part of an image at `zoom` screen pixels per pixel, with the objects in `colours`."""
    size = (max(1, round((box[2] - box[0]) * zoom)), max(1, round((box[3] - box[1]) * zoom)))
    picture = render(image, box, size, levels)
    if colours:
        draw_outlines(picture, mask.labels(box, max(1, int(1 / zoom))), colours, line_width)
    return picture


def crop_side(results: Sequence[ImageResult]) -> int:
    """One side in pixels for all the crops of a batch, so that sizes can be compared by eye."""
    lengths = [(r.boxes[:, 2:] - r.boxes[:, :2]).max(axis=1) for r in results if len(r.ids)]
    return int(USUAL_CONTEXT * np.median(np.concatenate(lengths))) + 4 if lengths else 1


def object_crop(
    image: Image,
    result: ImageResult,
    index: int,
    side: int,
    size: int,
    outline: str | None = None,
    levels: tuple[float, float] | None = None,
) -> Array:
    """A `size` × `size` picture, centred on an object, of at least `side` image pixels."""
    top, left, bottom, right = result.boxes[index].tolist()
    side = max(side, int(LEAST_CONTEXT * max(bottom - top, right - left)) + 2)
    square = square_around((top, left, bottom, right), side)
    box, zoom = within(square, image.shape), size / side
    colours = {int(result.ids[index]): outline} if outline else {}
    part = outlined(image, result.mask, colours, box, zoom, 1 + size // 250, levels)
    # Beyond the image's edge, the colour of its border draws the least attention.
    border = np.median(np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]), axis=0)
    picture = np.full((size, size, 3), border, np.uint8)
    y, x = int((box[0] - square[0]) * zoom), int((box[1] - square[1]) * zoom)
    picture[y : y + part.shape[0], x : x + part.shape[1]] = part[: size - y, : size - x]
    return picture
