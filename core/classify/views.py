"""What a network sees of a crop: a changed view at every lesson, and fixed ones when it judges.

The changes are those that must not alter a class: pose, magnification, contrast, tone, focus
and noise. None stretches an object, since its proportions may be what makes it abnormal.
"""

import numpy as np
from numba import njit

from core.measure.crops import SIDE
from core.records import Array

#: A view's side, and the share of the crop's side that it spans.
VIEW, SPAN = 32, 0.84
#: Deviations of the turn in radians, the log of the zoom, and the shift in a crop's samples.
TURN, ZOOM, SHIFT = 0.2, 0.05, 0.8
#: Deviations of the log of the contrast, the bend of the tone curve, and the background's level.
CONTRAST, BEND, LEVEL = 0.1, 0.1, 0.02
#: The most noise, as a density; and the range of the share of a blur, which sharpens below 0.
NOISE, BLUR = 0.05, (-0.3, 0.7)
#: How often an object is shown upside down, if it has an upper end: that may have been mistaken.
MISTAKEN_SHARE = 0.1
#: The density at which a view's second map is half full.
FAINT = 0.12
#: The turn, and the signs across and down, of each view that an object is judged on.
FIXED_VIEWS = ((0.0, 1, 1), (0.0, -1, 1), (0.1, 1, -1), (0.1, -1, -1), (-0.1, 1, 1))


def fixed_views(crops: Array, number: int, upright: bool) -> Array:
    """(objects, VIEW, VIEW): one of the `FIXED_VIEWS` of each crop."""
    turn, across, down = FIXED_VIEWS[number % len(FIXED_VIEWS)]
    frame = _frames(np.array([turn]), 1, across, 1 if upright else down, np.zeros((2, 1)))
    return _resample(crops, frame.repeat(len(crops), axis=0))


def changed_views(crops: Array, upright: bool, rng: np.random.Generator) -> Array:
    """Like `fixed_views`, but each with random changes of its own."""
    count = len(crops)
    turn, zoom, contrast, bend, level = rng.normal(size=(5, count))
    across = np.where(rng.random(count) < 0.5, -1, 1)
    down = np.where(rng.random(count) < (MISTAKEN_SHARE if upright else 0.5), -1, 1)
    shifts = rng.normal(0, SHIFT, (2, count))
    views = _resample(crops, _frames(TURN * turn, np.exp(ZOOM * zoom), across, down, shifts))
    tones = np.exp(CONTRAST * contrast), BEND * bend, LEVEL * level
    flaws = rng.uniform(*BLUR, count), NOISE * rng.random(count) ** 2
    noise = rng.standard_normal(VIEW * VIEW + count, np.float32)
    _retouch(views, np.column_stack([*tones, *flaws]).astype(np.float32), noise)
    return views


@njit(nogil=True, cache=True, fastmath=True)
def with_faint_map(views: Array) -> Array:
    """Each view beside a copy in which faint things, such as a tail, show as strongly as dense."""
    flat = views.reshape(-1)
    maps = np.empty(2 * len(flat), np.float32)
    for i in range(len(flat)):
        maps[2 * i], maps[2 * i + 1] = flat[i], flat[i] / (abs(flat[i]) + np.float32(FAINT))
    return maps.reshape(len(views), VIEW, VIEW, 2)


def _frames(
    turn: Array, zoom: Array | float, across: Array | int, down: Array | int, shifts: Array
) -> Array:
    """(views, 6): x and y in the crop of a step across, of a step down, and of the centre."""
    step = zoom * SPAN * SIDE / VIEW
    cosine, sine = step * np.cos(turn), step * np.sin(turn)
    steps = across * cosine, -across * sine, down * sine, down * cosine
    return np.column_stack([*steps, *(shifts + (SIDE - 1) / 2)]).astype(np.float32)


@njit(nogil=True, cache=True, fastmath=True)
def _resample(crops: Array, frames: Array) -> Array:
    views, flat = np.empty((len(crops), VIEW, VIEW), np.float32), crops.reshape(-1)
    zero, last, middle = np.float32(0), np.float32(SIDE - 1.001), np.float32((VIEW - 1) / 2)
    one, line = np.uint64(1), np.uint64(SIDE)  # Unsigned indices need no test for wrapping round.
    for i in range(len(crops)):
        across_x, across_y, down_x, down_y, centre_x, centre_y = frames[i]
        for row in range(VIEW):
            for column in range(VIEW):
                across, down = np.float32(column) - middle, np.float32(row) - middle
                x = min(max(centre_x + across * across_x + down * down_x, zero), last)
                y = min(max(centre_y + across * across_y + down * down_y, zero), last)
                left, top = int(x), int(y)
                x, y = x - np.float32(left), y - np.float32(top)
                at = np.uint64((i * SIDE + top) * SIDE + left)
                upper = flat[at] + x * (flat[at + one] - flat[at])
                lower = flat[at + line] + x * (flat[at + line + one] - flat[at + line])
                views[i, row, column] = upper + y * (lower - upper)
    return views


@njit(nogil=True, cache=True, fastmath=True)
def _retouch(views: Array, changes: Array, noise: Array) -> None:
    """Blur each view, bend its tones and add noise."""
    density = np.empty((VIEW + 2, VIEW + 2), np.float32)
    for i in range(len(views)):
        contrast, bend, level, blur, deviation = changes[i]
        for y in range(VIEW + 2):
            for x in range(VIEW + 2):
                density[y, x] = views[i, min(max(y - 1, 0), VIEW - 1), min(max(x - 1, 0), VIEW - 1)]
        for y in range(VIEW):
            above, here, below = density[y], density[y + 1], density[y + 2]
            for x in range(VIEW):
                around = np.float32(0.25) * (above[x + 1] + below[x + 1] + here[x] + here[x + 2])
                value = here[x + 1] + blur * (around - here[x + 1])
                value *= contrast + bend * (abs(value) - np.float32(1))
                views[i, y, x] = value + level + deviation * noise[i + y * VIEW + x]
