"""Grey levels in which stains stand out."""

from weakref import WeakKeyDictionary

import numpy as np
from numba import njit

from core.records import RGB, Array, Image

#: ITU-R BT.601. Most stains absorb green or red and pass blue, which counts least.
RED_WEIGHT, BLUE_WEIGHT = np.float32(0.299), np.float32(0.114)

_known: WeakKeyDictionary[Image, Array] = WeakKeyDictionary()


def luminance(image: Image) -> Array:
    """(height, width) float32 in the file's units: an RGB picture's luma, or else its `grey`."""
    if image.channel_names != RGB:
        return image.grey
    if image not in _known:
        _known[image] = _luma(image.pixels)
    return _known[image]


@njit(nogil=True, cache=True)
def _luma(pixels: Array) -> Array:
    flat = pixels.ravel()
    luma = np.empty(len(flat) // 3, np.float32)
    for i in range(len(luma)):
        green = np.float32(flat[3 * i + 1])
        red, blue = np.float32(flat[3 * i]) - green, np.float32(flat[3 * i + 2]) - green
        luma[i] = green + RED_WEIGHT * red + BLUE_WEIGHT * blue  # Exact for a grey pixel.
    return luma.reshape(pixels.shape[:2])
