"""Elliptical heads with tails, whose length, width and area are known exactly."""

import numpy as np
from scipy.ndimage import gaussian_filter

from core.measure.regions import measure_regions
from core.records import Image
from core.segment.heads import segment_heads

FINE = 5
#: Grey levels of the background, acrosome, nucleus and tail.
LOOKS = {
    "stained": (220, 150, 60, 170),
    "dark tail": (140, 80, 80, 50),
    "fluorescent": (10, 150, 200, 40),
}


def draw_head(length, width, angle, look="stained", blur=1.0, noise=2.0, side=None, seed=0):
    """A square uint8 picture of one head near its centre; the tail leaves towards `angle`."""
    random = np.random.default_rng(seed)
    side = side or int(3 * length)
    offsets = (np.arange(side * FINE) + 0.5) / FINE - side / 2
    x, y = np.meshgrid(offsets + random.random(), offsets + random.random())
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    background, acrosome, nucleus, tail = LOOKS[look]
    fine = np.where((along > 0) & (np.abs(across) < width / 10), tail, background)
    head = np.hypot(along / length, across / width) < 0.5
    fine = np.where(head, np.where(along < 0, acrosome, nucleus), fine)
    grey = gaussian_filter(fine.reshape(side, FINE, side, FINE).mean(axis=(1, 3)), blur)
    return random.normal(grey, noise).clip(0, 255).round().astype(np.uint8)


def size_errors(length, width, angles, **drawing):
    """(angles, 3) relative errors of length, width and area, through the segmenter."""
    sizes = []
    for seed, angle in enumerate(angles):
        image = Image.from_array(draw_head(length, width, angle, seed=seed, **drawing))
        regions = measure_regions(segment_heads(image))
        sizes.append([regions.length.item(), regions.width.item(), regions.area.item()])
    return np.array(sizes) / [length, width, np.pi * length * width / 4] - 1
