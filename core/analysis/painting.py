"""From brush strokes to lessons, and the part of an image that a preview covers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from core.analysis.areas import placed
from core.analysis.marks import STROKES, Mark
from core.imaging.display import Box, within
from core.measure.runs import Runs
from core.records import PIXEL_TYPES, Array, Image
from core.segment import taught
from core.segment.taught import Lesson, Segmenter, Stroke, fit_segmenter, paint_strokes

CODES = {
    "object": taught.OBJECT,
    "background": taught.BACKGROUND,
    "boundary": taught.BOUNDARY,
    "erase": taught.UNKNOWN,
}
#: An image of more pixels is only ever read in windows.
WHOLE_PX = 6_500_000
#: A large image teaches from this many windows at most, of this side.
MOST_WINDOWS, WINDOW_PX = 12, 768
#: A large image's preview has this side, and moves in such steps that a small pan keeps it.
PREVIEW_PX, PREVIEW_STEP_PX = 2048, 256
#: A preview reads this far beyond its frame, as a cut edge would bring false objects.
MARGIN_PX = 192


def is_large(shape: tuple[int, int]) -> bool:
    return shape[0] * shape[1] > WHOLE_PX


def painted_lesson(image: Image, marks: Sequence[Mark], name: str = "an image") -> Lesson:
    """What the strokes among `marks` teach. There must be one that is not the eraser's.

    A large image's windows are stacked as one image, so that they share their black and white
    levels: a window of plain background would otherwise be stretched until its noise showed.
    """
    strokes = [mark for mark in marks if mark.kind in STROKES]
    large = is_large(image.shape)
    boxes = _windows(image.shape, strokes) if large else [(0, 0, *image.shape)]
    pixels = np.concatenate([_cut(image, box) for box in boxes])
    paint = np.concatenate([_paint(strokes, box) for box in boxes])
    return Lesson(replace(image, pixels=pixels), paint=paint, name=name)


def preview_box(shape: tuple[int, int], x: float, y: float) -> Box:
    """The whole image or, of a large one, a window about a place."""
    if not is_large(shape):
        return (0, 0, *shape)
    x, y = (round(value / PREVIEW_STEP_PX) * PREVIEW_STEP_PX for value in (x, y))
    return _window(shape, x, y, PREVIEW_PX)


def find_within(segmenter: Segmenter, image: Image, box: Box) -> Runs:
    """The objects in a box, in the whole image's coordinates."""
    top, left, bottom, right = box
    wide = top - MARGIN_PX, left - MARGIN_PX, bottom + MARGIN_PX, right + MARGIN_PX
    wide = within(wide, image.shape)
    found = segmenter.find(replace(image, pixels=_cut(image, wide)))
    part = top - wide[0], left - wide[1], bottom - wide[0], right - wide[1]
    return placed(found.labels(part), box, image.shape)


def warm_up_brush() -> None:
    """Run the instant model's kernels once, so that no stroke waits for them."""
    y, x = np.ogrid[-32:32, -32:32]
    disc = np.where(np.hypot(x, y) < 12, 200, 10)
    marks = [Mark("object", ((28, 32), (36, 32)), 3), Mark("background", ((4, 4), (60, 8)), 3)]
    for dtype in PIXEL_TYPES:
        image = Image.from_array(disc.astype(dtype))
        find_within(fit_segmenter([painted_lesson(image, marks)]), image, (0, 0, *image.shape))


def _cut(image: Image, box: Box) -> Array:
    return np.ascontiguousarray(image.pixels[box[0] : box[2], box[1] : box[3]])


def _paint(marks: Sequence[Mark], box: Box) -> Array:
    top, left, bottom, right = box
    strokes = (
        Stroke(CODES[mark.kind], mark.radius_px, tuple((x - left, y - top) for x, y in mark.points))
        for mark in marks
    )
    return paint_strokes((bottom - top, right - left), strokes)


def _windows(shape: tuple[int, int], strokes: Sequence[Mark]) -> list[Box]:
    """Windows along the strokes. Kinds take turns, newest first, so that each is represented."""
    queues = []
    for kind in STROKES[:-1]:
        walks = [mark.walk(WINDOW_PX / 8) for mark in reversed(strokes) if mark.kind == kind]
        # Every stroke's middle comes before the rest of any.
        queues.append([*(walk[len(walk) // 2] for walk in walks), *chain(*walks)])
    boxes: list[Box] = []
    for place in chain(*zip_longest(*queues)):
        if place is not None and len(boxes) < MOST_WINDOWS:
            x, y = place.clip(0, (shape[1] - 1, shape[0] - 1))
            if not any(box[0] <= y < box[2] and box[1] <= x < box[3] for box in boxes):
                boxes.append(_window(shape, x, y, WINDOW_PX))
    return boxes


def _window(shape: tuple[int, int], x: float, y: float, side: int) -> Box:
    """A square about a place, moved to lie within the image."""
    height, width = min(side, shape[0]), min(side, shape[1])
    top = min(max(int(y) - height // 2, 0), shape[0] - height)
    left = min(max(int(x) - width // 2, 0), shape[1] - width)
    return top, left, top + height, left + width
