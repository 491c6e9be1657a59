"""Brush strokes, and the paint that they leave."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import njit

from core.records import Array

#: The thinnest brush that marks a pixel wherever it is put down.
LEAST_RADIUS_PX = 0.71


@dataclass(frozen=True)
class Stroke:
    """A round brush drawn along straight lines. The code UNKNOWN is the eraser."""

    code: int
    radius_px: float
    points: tuple[tuple[float, float], ...]  #: (x, y); the first pixel's centre is (0, 0)


def paint_strokes(shape: tuple[int, int], strokes: Iterable[Stroke]) -> Array:
    """The uint8 paint codes of a (height, width) image. Later strokes cover earlier ones."""
    paint = np.zeros(shape, np.uint8)
    for stroke in strokes:
        points = np.array(stroke.points, np.float64).reshape(-1, 2)
        if not np.isfinite([*points.ravel(), stroke.radius_px]).all():
            raise ValueError("a stroke's points and radius must be finite")
        _draw(paint, points, max(float(stroke.radius_px), LEAST_RADIUS_PX), int(stroke.code))
    return paint


@njit(nogil=True, cache=True)
def _draw(paint: Array, points: Array, radius: float, code: int) -> None:
    height, width = paint.shape
    for i in range(len(points)):
        x0, y0 = points[max(i - 1, 0), 0], points[max(i - 1, 0), 1]
        dx, dy = points[i, 0] - x0, points[i, 1] - y0
        top, bottom = max(y0 + min(dy, 0) - radius, 0), min(y0 + max(dy, 0) + radius + 1, height)
        left, right = max(x0 + min(dx, 0) - radius, 0), min(x0 + max(dx, 0) + radius + 1, width)
        for y in range(int(min(top, height)), int(max(bottom, 0))):
            for x in range(int(min(left, width)), int(max(right, 0))):
                along = ((x - x0) * dx + (y - y0) * dy) / max(dx * dx + dy * dy, 1e-12)
                along = min(max(along, 0.0), 1.0)
                if (x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2 <= radius * radius:
                    paint[y, x] = code
