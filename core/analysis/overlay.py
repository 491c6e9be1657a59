"""Outlines as a transparent picture, to lay over a part of an image."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import ImageColor
from PIL.Image import Resampling, fromarray

from core.analysis.pictures import EXCLUDED_COLOUR
from core.imaging.display import Box, draw_outlines
from core.measure.runs import Runs

#: No class has this colour, so it tells where nothing was drawn.
BLANK = 1
DASH_PX, DASH_GAP_INK = 4, 40
#: Opacities, of 255: the dark edge that keeps a line visible on any image, and a preview's wash.
SHADOW, WASH = 90, 60
#: Lines are two pixels wide once the usual object is this wide on the screen.
THICK_FROM_PX = 16


def overlay_png(
    mask: Runs, colours: Mapping[int, str], box: Box, size: tuple[int, int], wash: str = ""
) -> bytes:
    """A box's outlines at (height, width) = `size`. Those of excluded objects are dashed."""
    zoom = size[1] / (box[3] - box[1])
    labels = mask.labels(box, max(1, int(1 / zoom)))
    labels = np.array(fromarray(labels).resize(size[::-1], Resampling.NEAREST))
    picture = np.zeros((*size, 4), np.uint8)
    ink = np.full((*size, 3), BLANK, np.uint8)
    usual = np.median(mask.table[:, 2] - mask.table[:, 1]) if colours else 0
    draw_outlines(ink, labels, colours, 2 if usual * zoom >= THICK_FROM_PX else 1)
    rows, columns = np.nonzero(ink[..., 0] != BLANK)
    line = ink[rows, columns]
    excluded = (line == ImageColor.getrgb(EXCLUDED_COLOUR)).all(axis=1)
    line[excluded & ((rows // DASH_PX + columns // DASH_PX) % 2 == 0)] = DASH_GAP_INK
    for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        beside = (rows + down).clip(0, size[0] - 1), (columns + across).clip(0, size[1] - 1)
        picture[*beside, 3] = SHADOW * (labels[beside] == 0)
    if wash:
        picture[labels > 0] = (*ImageColor.getrgb(wash), WASH)
    picture[rows, columns, :3], picture[rows, columns, 3] = line, 255
    file = io.BytesIO()
    fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()
