"""The stain within each nucleus: co-occurrence, size zones, distribution and grain.

Each nucleus is first redrawn at the reference area, with its surroundings at 0 and its own mean
at 1. So nothing here depends on magnification, exposure, or whether the stain is dark or bright.
"""

import numpy as np
from numba import njit

from core.measure.cooccurrence import (
    COOCCURRENCE_FEATURES,
    LEVELS,
    cooccurrence,
    haralick_features,
)
from core.measure.gaps import REFERENCE_AREA_PX
from core.measure.regions import Regions
from core.measure.size_zones import SIZE_ZONE_FEATURES, size_zone_features
from core.measure.stain import STAIN_FEATURES, stain_features
from core.records import Array

TEXTURE_FEATURES = COOCCURRENCE_FEATURES + SIZE_ZONE_FEATURES + STAIN_FEATURES
#: Surroundings kept on each side of a redrawn nucleus.
MARGIN_PX = 8
#: A thin or scattered object is redrawn no longer than this.
LONGEST_SIDE_PX = 256
#: The top grey level lies this many deviations above the nucleus's mean.
TOP_DEVIATIONS = 3.0


def texture_features(grey: Array, regions: Regions) -> dict[str, Array]:
    """`TEXTURE_FEATURES` by name, and `mean_intensity` in the units of the float32 image."""
    rows = []
    for index, (box, area) in enumerate(zip(regions.boxes, regions.area, strict=True)):
        patch, mask, mean = redraw(grey, regions.labels, index + 1, box, area)
        levels = quantise(patch, mask)
        pairs, zones = haralick_features(cooccurrence(levels)), size_zone_features(levels)
        rows.append((*pairs, *zones, *stain_features(patch, mask), mean))
    names = (*TEXTURE_FEATURES, "mean_intensity")
    return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))


@njit(nogil=True, cache=True)
def redraw(
    grey: Array, labels: Array, label: int, box: Array, area: float
) -> tuple[Array, Array, float]:
    """One object's normalised patch and bool mask at the reference area, and its mean level."""
    longest = max(box[2] - box[0], box[3] - box[1])
    step = max(np.sqrt(area / REFERENCE_AREA_PX), longest / LONGEST_SIDE_PX)
    margin = int(np.ceil(MARGIN_PX * step))
    top, left = box[0] - margin, box[1] - margin
    height, width = box[2] + margin - top, box[3] + margin - left
    window, inside = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    around = np.empty(height * width // 2 + 1, np.float32)
    total, seen = 0.0, 0
    for y in range(height):
        row = min(max(top + y, 0), grey.shape[0] - 1)
        for x in range(width):
            column = min(max(left + x, 0), grey.shape[1] - 1)
            own = labels[row, column] == label and row == top + y and column == left + x
            window[y, x], inside[y, x] = grey[row, column], own
            total += own * grey[row, column]
            # The window's frame lies farthest from the object's glow.
            on_frame = x == 0 or y == 0 or x == width - 1 or y == height - 1
            if on_frame and labels[row, column] == 0 and seen < len(around):
                around[seen] = grey[row, column]
                seen += 1
    mean = total / area
    background = np.median(around[:seen]) if seen else 0.0
    gain = 1 / (mean - background) if abs(mean - background) > 1e-6 * abs(mean) else 0.0
    patch = _resample_turned(_resample_turned(window, step), step)
    cover = _resample_turned(_resample_turned(inside, step), step)
    mask, half = np.zeros(patch.shape, np.bool_), cover.max() / 2
    for y in range(patch.shape[0]):
        for x in range(patch.shape[1]):
            patch[y, x] = 1 + (patch[y, x] - mean) * gain
            mask[y, x] = cover[y, x] >= half and 0 < y < len(mask) - 1 and 0 < x < len(mask[0]) - 1
    return patch, mask, mean


@njit(nogil=True, cache=True, fastmath=True)
def _resample_turned(image: Array, step: float) -> Array:
    """Rows `step` apart under a tent filter, which interpolates or averages; then transposed."""
    height, width = image.shape
    count, reach = int(height / step + 0.5), max(step, 1.0)
    turned, line = np.empty((width, count), np.float32), np.empty(width, np.float32)
    for i in range(count):
        centre = (height - 1) / 2 + (i - (count - 1) / 2) * step
        line[:], total = 0, 0.0
        for y in range(max(int(centre - reach + 1), 0), min(int(centre + reach + 1), height)):
            weight, row = np.float32(1 - abs(y - centre) / reach), image[y]
            total += float(weight)
            for x in range(width):
                line[x] += weight * row[x]
        for x in range(width):
            turned[x, i] = line[x] * np.float32(1 / total)
    return turned


@njit(nogil=True, cache=True, fastmath=True)
def quantise(patch: Array, mask: Array) -> Array:
    """A patch whose background is 0 as the `levels` that `cooccurrence` takes."""
    values, inside = patch.ravel(), mask.ravel()
    count = total = squares = 0.0
    for i in range(len(values)):
        value = np.float64(values[i]) * inside[i]
        count, total, squares = count + inside[i], total + value, squares + value * value
    deviation = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    gain = np.float32(LEVELS / max(total / count + TOP_DEVIATIONS * deviation, 1e-6))
    levels = np.empty(len(values), np.uint8)
    for i in range(len(values)):
        level = np.int32(min(max(values[i] * gain, np.float32(0)), np.float32(LEVELS - 1)))
        levels[i] = level if inside[i] else LEVELS
    return levels.reshape(patch.shape)
