"""Brush strokes drawn by rule from a true mask, in place of a person's."""

import numpy as np
from scipy import ndimage

from core.segment.taught import BACKGROUND, BOUNDARY, OBJECT, Lesson, Stroke, paint_strokes

PAINTED_SHARE = 0.02
BRUSH_RADIUS_PX, STROKE_PX = 2, 40
#: Background this close to an object is near it.
NEAR_PX = 10


def scribble(lesson, rng, boundary=True):
    """The lesson with short, straight strokes on at most 2% of its pixels.

    They start in turn in an object, on an outline (or, with no `boundary`, in an object again), in
    background near an object, and in any background. None leaves the class that it starts in.
    """
    inside = lesson.objects > 0
    codes = np.where(inside, OBJECT, BACKGROUND).astype(np.uint8)
    if boundary:
        brush = 2 * BRUSH_RADIUS_PX + 1
        highest = ndimage.maximum_filter(lesson.objects, brush)
        codes[ndimage.minimum_filter(lesson.objects, brush) != highest] = BOUNDARY
    near, clear = ndimage.maximum_filter(inside, 2 * NEAR_PX + 1), codes == BACKGROUND
    places = (codes == OBJECT, codes == (BOUNDARY if boundary else OBJECT), near & clear, clear)
    starts = [np.flatnonzero(place) for place in places if place.any()]
    paint, left = np.zeros_like(codes), PAINTED_SHARE * codes.size
    reach = STROKE_PX // 2 + BRUSH_RADIUS_PX
    for turn in range(codes.size):
        y, x = divmod(int(rng.choice(starts[turn % len(starts)])), codes.shape[1])
        top, side = max(y - reach, 0), max(x - reach, 0)
        box = np.s_[top : y + reach + 1, side : x + reach + 1]
        angle = rng.uniform(0, np.pi)
        dx, dy = STROKE_PX / 2 * np.cos(angle), STROKE_PX / 2 * np.sin(angle)
        ends = tuple((x - side + sign * dx, y - top + sign * dy) for sign in (-1, 1))
        line = paint_strokes(codes[box].shape, [Stroke(1, BRUSH_RADIUS_PX, ends)]) > 0
        fresh = line & (codes[box] == codes[y, x]) & (paint[box] == 0)
        left -= fresh.sum()
        if left < 0:
            break
        paint[box][fresh] = codes[y, x]
    return Lesson(lesson.image, paint=paint, name=lesson.name)
