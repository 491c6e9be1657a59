"""A field of four bright and four dim nuclei, and strokes that ask for the bright ones alone."""

import imagecodecs
import numpy as np
from scipy import ndimage

SHAPE, RADIUS = (240, 400), 20
BRIGHT, DIM = ([(x, y) for x in (50, 150, 250, 350)] for y in (60, 180))
STROKES = [
    *(("object", (x - 14, y), (x + 14, y)) for x, y in BRIGHT[1:3]),
    ("background", (10, 180), (390, 180)),
    ("background", (100, 10), (100, 120), (390, 120)),
    ("background", (10, 30), (390, 30)),
    ("background", (150, 140), (150, 230)),
]


def field_png(seed):
    y, x = np.indices(SHAPE)
    levels = np.full(SHAPE, 10.0)
    for centres, level in ((BRIGHT, 220), (DIM, 120)):
        for across, down in centres:
            levels[np.hypot(x - across, y - down) <= RADIUS] = level
    noisy = np.random.default_rng(seed).normal(ndimage.gaussian_filter(levels, 1), 2)
    return imagecodecs.png_encode(noisy.clip(0, 255).astype(np.uint8))


def square(x, y, half):
    return [(x - half, y - half), (x + half, y - half), (x + half, y + half), (x - half, y + half)]
