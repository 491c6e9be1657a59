"""Colour and brightness of fluorescent objects, above the background that surrounds each."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.measure.regions import Regions
from core.records import Array, Image

#: Channels beyond these take no part in an object's colour.
CHANNELS = 4
#: An object's sample of pixels has so many from inside it, then so many from around it.
INNER_PIXELS, OUTER_PIXELS = 48, 16
#: The background is read on a frame this many radii outside the object's bounding box.
FRAME_RADII = 1.0
#: A colour fades out unless its light is one deviation of the noise, plus so many of its mean's.
FAINT_DEVIATIONS = 4.0
#: The deepest points of a mask are centres of beads, down to this share of the greatest depth.
LEAST_DEPTH_SHARE = 0.25
#: The share of Gaussian noise that lies below its mean plus one deviation.
ONE_DEVIATION_UP = 0.84
#: The colour of a saturated bead is read on its rim if that has so many pixels.
LEAST_RIM_PIXELS = 8


@dataclass(frozen=True, eq=False)
class Colours:
    """Of n objects. Channels are red, green and blue in order; a fourth counts as magenta.

    A grey image's one channel is all three.
    """

    brightness: Array  #: (n, 4): each channel's mean above the background, in the file's units
    background: Array  #: (n, 4), in the file's units
    saturated: Array  #: (n,): how many pixels are at the camera's limit in some channel
    #: (n, 4): red, green, blue and the fourth channel at the centre, as shares of the strongest.
    #: An object made of several beads has each one's greatest share; mere background has none.
    dyes: Array
    pixels: Array  #: (n, 64, 3): RGB, with the background at 0 and the brightest centre at 1

    @property
    def rgb(self) -> Array:
        """(n, 3): each object's mean colour, on the scale of `pixels`."""
        return self.pixels[:, :INNER_PIXELS].mean(axis=1)


def measure_colours(image: Image, regions: Regions, depth: Array) -> Colours:
    """Measure every object. `depth` is each pixel's distance to the outside of its object."""
    channels = [0, 0, 0] if image.channels == 1 else slice(CHANNELS)
    pixels = np.ascontiguousarray(image.pixels[..., channels], np.float32)
    count = len(regions)
    colours = Colours(
        brightness=np.zeros((count, CHANNELS)),
        background=np.zeros((count, CHANNELS)),
        saturated=np.zeros(count, np.int64),
        dyes=np.zeros((count, CHANNELS), np.float32),
        pixels=np.zeros((count, INNER_PIXELS + OUTER_PIXELS, 3), np.float32),
    )
    _measure(
        *(pixels, regions.labels, depth, regions.boxes, image.white),
        *(colours.brightness, colours.background, colours.saturated, colours.dyes, colours.pixels),
    )
    return colours


def chromaticity(rgb: Array) -> Array:
    """(..., 2): the shares r and g of red and green in (..., 3) colours. Black counts as grey."""
    total = rgb.sum(axis=-1, keepdims=True)
    return np.divide(rgb[..., :2], total, out=np.full(rgb[..., :2].shape, 1 / 3), where=total > 0)


@njit(nogil=True, cache=True)
def _measure(
    pixels: Array,
    labels: Array,
    depth: Array,
    boxes: Array,
    white: float,
    brightness: Array,
    background: Array,
    saturated: Array,
    dyes: Array,
    samples: Array,
) -> None:
    for i in range(len(boxes)):
        top, left, bottom, right = boxes[i]
        inner = np.empty(((bottom - top) * (right - left), 2), np.int64)
        area, deepest = 0, 0.0
        for y in range(top, bottom):
            for x in range(left, right):
                if labels[y, x] == i + 1:
                    inner[area, 0], inner[area, 1] = y, x
                    area, deepest = area + 1, max(deepest, depth[y, x])
        inner = inner[:area]
        outer = _frame(labels, boxes[i], 2 + int(FRAME_RADII * deepest))
        levels = background[i]
        noise = _background(pixels, outer, levels)

        scale = FAINT_DEVIATIONS * noise
        colour = np.zeros(CHANNELS)
        for j in range(area):
            y, x = inner[j, 0], inner[j, 1]
            highest = pixels[y, x, 0]
            for channel in range(pixels.shape[2]):
                brightness[i, channel] += (pixels[y, x, channel] - levels[channel]) / area
                highest = max(highest, pixels[y, x, channel])
            saturated[i] += highest >= white
            if depth[y, x] >= LEAST_DEPTH_SHARE * deepest and _is_centre(labels, depth, y, x):
                used = 0
                # A clipped channel reads too low, so a saturated bead's colour is its rim's.
                if highest >= white:
                    used = _disc_colour(
                        pixels, labels, y, x, depth[y, x] + 1, white, levels, colour
                    )
                if used < LEAST_RIM_PIXELS:
                    used = _disc_colour(
                        pixels, labels, y, x, depth[y, x] / 2, np.inf, levels, colour
                    )
                peak = colour.max()
                clear = max(peak, noise * (1 + FAINT_DEVIATIONS / np.sqrt(used)))
                scale = max(scale, clear)
                for channel in range(CHANNELS if peak > 0 else 0):
                    dyes[i, channel] = max(dyes[i, channel], colour[channel] * peak / clear**2)

        for j in range(samples.shape[1] if scale > 0 else 0):
            if j < INNER_PIXELS:
                y, x = inner[(2 * j + 1) * area // (2 * INNER_PIXELS)]
            elif len(outer):
                y, x = outer[(j - INNER_PIXELS) * len(outer) // OUTER_PIXELS]
            else:
                break
            _disc_colour(pixels, labels, y, x, 0.0, np.inf, levels, colour)
            for channel in range(3):
                samples[i, j, channel] = colour[channel] / scale


@njit(nogil=True, cache=True)
def _frame(labels: Array, box: Array, margin: int) -> Array:
    """Rows of (y, x): the background pixels on the rim of the widened box."""
    top, left = max(box[0] - margin, 0), max(box[1] - margin, 0)
    bottom, right = min(box[2] + margin, labels.shape[0]), min(box[3] + margin, labels.shape[1])
    places = np.empty((2 * (bottom - top + right - left), 2), np.int64)
    count = 0
    for y in range(top, bottom):
        for x in range(left, right, 1 if y in (top, bottom - 1) else max(right - left - 1, 1)):
            if labels[y, x] == 0:
                places[count, 0], places[count, 1] = y, x
                count += 1
    return places[:count]


@njit(nogil=True, cache=True)
def _background(pixels: Array, places: Array, levels: Array) -> float:
    """Put each channel's median into `levels`; return the noisiest one's deviation."""
    noise = 0.0
    values = np.empty(len(places))
    for channel in range(pixels.shape[2] if len(places) else 0):
        for j in range(len(places)):
            values[j] = pixels[places[j, 0], places[j, 1], channel]
        values.sort()
        levels[channel] = values[len(values) // 2]
        # Only the upper half is read, since the lower may be clipped to black.
        deviation = values[int(ONE_DEVIATION_UP * len(values))] - levels[channel]
        noise = max(noise, deviation or values.mean() - levels[channel])
    return noise


@njit(nogil=True, cache=True)
def _is_centre(labels: Array, depth: Array, y: int, x: int) -> bool:
    for row in range(max(y - 2, 0), min(y + 3, labels.shape[0])):
        for column in range(max(x - 2, 0), min(x + 3, labels.shape[1])):
            if labels[row, column] == labels[y, x] and depth[row, column] > depth[y, x]:
                return False
    return True


@njit(nogil=True, cache=True)
def _disc_colour(
    pixels: Array,
    labels: Array,
    y: int,
    x: int,
    radius: float,
    limit: float,
    levels: Array,
    colour: Array,
) -> int:
    """Put the mean colour of an object's pixels near (x, y) into `colour`; return their number.

    Pixels that reach `limit` in any channel are left out.
    """
    colour[:] = 0
    used, reach = 0, int(radius + 0.5)
    for row in range(max(y - reach, 0), min(y + reach + 1, labels.shape[0])):
        for column in range(max(x - reach, 0), min(x + reach + 1, labels.shape[1])):
            near = (row - y) ** 2 + (column - x) ** 2 <= reach**2
            if near and labels[row, column] == labels[y, x] and pixels[row, column].max() < limit:
                used += 1
                for channel in range(pixels.shape[2]):
                    colour[channel] += pixels[row, column, channel] - levels[channel]
    # A colour overlay on a grey picture darkens the other channels.
    darkest = min(colour.min(), 0.0)
    for channel in range(pixels.shape[2]):
        colour[channel] = (colour[channel] - darkest) / max(used, 1)
    colour[0] += colour[3]
    colour[2] += colour[3]
    return used
