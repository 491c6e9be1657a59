"""Generated fields of bright discs, for the taught segmenters."""

import numpy as np
from scipy import ndimage

from benchmarks.matching import match_objects
from core.records import Image
from core.segment.taught import Lesson


def disc_lesson(seed, shape=(120, 160), radius=10, group=None):
    """Discs that often touch, a little darker towards their rims, on a noisy dark ground."""
    rng = np.random.default_rng(seed)
    centres = np.empty((0, 2))
    for centre in rng.uniform(radius + 2, np.subtract(shape, radius + 2), (200, 2)):
        clear = (np.hypot(*(centres - centre).T) > 1.9 * radius).all()
        if clear and len(centres) < np.prod(shape) / (12 * radius**2):
            centres = np.vstack([centres, centre])
    y, x = np.indices(shape)
    distances = np.hypot(y[..., None] - centres[:, 0], x[..., None] - centres[:, 1]) / radius
    mask = np.where(distances.min(axis=2) < 1, distances.argmin(axis=2) + 1, 0)
    light = ndimage.gaussian_filter((mask > 0) * (170 - 70 * distances.min(axis=2) ** 2), 0.8)
    pixels = (25 + light + rng.normal(0, 4, shape)).clip(0, 255).astype(np.uint8)
    return Lesson(Image.from_array(pixels), mask=mask, group=group)


def f1(lesson, labels):
    return match_objects(lesson.mask, labels, clear_of_edge=False).f1
