"""Keeping a burnt-in scale bar or caption from the networks, which would take it for an object."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from core.records import Array, Image
from core.segment.lettering import FULL_INK, LEAST_BAR_PX, LEAST_DROP, erase_lettering
from core.segment.taught.grid import for_kernels

#: A larger image is a scan or a mosaic, which has no lettering and is never read whole.
MOST_LETTERED_PX = 16_000_000


def without_ink(image: Image) -> Image:
    """The image with its lettering painted over in the background's colour."""
    if math.prod(image.shape) > MOST_LETTERED_PX:
        return image
    pixels = for_kernels(np.asarray(image.pixels[:, :]))
    # The search takes as long as the perceptron, and few images have an edge like a bar's.
    low, high = float(pixels.min()), float(pixels.max())
    drop, fringe = LEAST_DROP * (high - low), (1 - FULL_INK) * (high - low)
    usual = float(pixels[::16, ::16].mean())  # Ink is black or white, unless the background is.
    black, white = low + fringe * (usual - low > drop), high - fringe * (high - usual > drop)
    limits = np.array([black, white, drop]).astype(pixels.dtype)
    if not _has_edge(pixels.reshape(len(pixels), -1), limits, LEAST_BAR_PX * image.channels):
        return image
    grey = Image(pixels).grey
    clean = erase_lettering(grey)
    if clean is grey:
        return image
    colour = np.median(pixels[::8, ::8], axis=(0, 1))
    pixels, ink = pixels.astype(np.float32), clean != grey
    pixels[ink] = clean[ink][:, None] + colour - colour.mean()
    return replace(image, pixels=pixels)


@njit(nogil=True, cache=True)
def _has_edge(rows: Array, limits: Array, length: int) -> bool:
    """Whether `length` values in a row are black or white, and far from those two rows away."""
    black, white, drop = limits[0], limits[1], limits[2]
    edge = np.empty(rows.shape[1], np.uint8)
    for y in range(2, len(rows)):
        above, below = rows[y - 2], rows[y]
        for x in range(len(edge)):
            low, high = min(above[x], below[x]), max(above[x], below[x])
            edge[x] = ((low < black) | (high > white)) & (rows.dtype.type(high - low) > drop)
        # A run of that length holds one of these places.
        for place in range(length - 1, len(edge), length):
            if edge[place]:
                count = 0
                for x in range(place + 1 - length, min(place + length, len(edge))):
                    count = (count + 1) * edge[x]
                    if count == length:
                        return True
    return False
