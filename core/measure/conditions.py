"""How each object was imaged. A sample whose conditions differ from a model's has drifted."""

import numpy as np
from numba import njit

from core.measure.regions import Regions
from core.records import Array, Image

#: The columns of `measure_conditions`. All but the colours are natural logarithms.
CONDITIONS = ("size", "blur", "contrast", "noise", "redness", "blueness")
#: The columns that grow with magnification.
LENGTHS = slice(0, 2)
#: The background is taken from within this many object widths of the bounding box.
MARGIN_WIDTHS = 0.3
#: Keeps the logarithm of a noiseless or invisible object finite.
FLOOR = 0.005


def measure_conditions(image: Image, regions: Regions) -> Array:
    """(objects, conditions), from each object and its surroundings alone, in no intensity unit."""
    conditions = np.empty((len(regions), len(CONDITIONS)))
    for index, (top, left, bottom, right) in enumerate(regions.boxes):
        margin = 2 + int(MARGIN_WIDTHS * regions.width[index])
        window = np.s_[
            max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin
        ]
        conditions[index] = _conditions(
            image.pixels[window].astype(np.float32), regions.labels[window].copy(), index + 1
        )
    return conditions


@njit(nogil=True, cache=True)
def _conditions(pixels: Array, labels: Array, label: int) -> tuple[float, ...]:
    height, width, channels = pixels.shape
    grey = np.zeros((height, width), np.float32)
    colour = np.zeros(max(channels, 3))
    area = around = background = 0.0
    for y in range(height):
        for x in range(width):
            for channel in range(channels):
                grey[y, x] += pixels[y, x, channel]
                if labels[y, x] == label:
                    colour[channel] += pixels[y, x, channel]
            area += labels[y, x] == label
            if labels[y, x] == 0:
                around += 1
                background += grey[y, x]
    level, background = colour.sum() / area, background / max(around, 1)

    difference = slope = rim = roughness = flat = 0.0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            up, down, left, right = grey[y - 1, x], grey[y + 1, x], grey[y, x - 1], grey[y, x + 1]
            neighbours = labels[y - 1, x], labels[y + 1, x], labels[y, x - 1], labels[y, x + 1]
            if labels[y, x] == label:
                difference += abs(grey[y, x] - background) / area
                if min(neighbours) != label:
                    rim += 1
                    slope += np.hypot(down - up, right - left) / 2
            elif max(neighbours) == 0:
                flat += 1
                roughness += abs(grey[y, x] - (up + down + left + right) / 4)

    brightest = max(abs(level), abs(background), 1e-30)
    difference += FLOOR * brightest
    coloured = channels > 1
    return (
        np.log(area) / 2,
        -np.log(slope / max(rim, 1) / difference + FLOOR),
        np.log(difference / brightest),
        np.log(roughness / max(flat, 1) / difference + FLOOR),
        coloured * (colour[0] - colour[1]) / area / max(abs(level), FLOOR * brightest),
        coloured * (colour[2] - colour[1]) / area / max(abs(level), FLOOR * brightest),
    )
