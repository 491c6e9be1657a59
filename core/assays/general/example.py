"""Generated bright-field dishes of spheroids: compact ones, and ones that are falling apart."""

from collections.abc import Mapping

import numpy as np

from core.assays.recipe import Example, GeneratedField
from core.imaging.filters import gaussian
from core.records import Array, Image, ObjectClass

UM_PER_PX = 2.5
FIELD_PX = (768, 1024)
SPHEROIDS_PER_FIELD = 45
RADIUS_PX = 18.0
#: Each spheroid is drawn on a tile that reaches this far from its centre.
TILE_REACH_PX = 44
LAMP, NOISE = 205.0, 2.5


def draw_field(rng: np.random.Generator, shares: Mapping[str, float]) -> GeneratedField:
    """One 8-bit field whose spheroids are drawn from the classes in `shares`."""
    density, labels = np.zeros(FIELD_PX, np.float32), np.zeros(FIELD_PX, np.int32)
    classes = rng.choice(list(shares), SPHEROIDS_PER_FIELD, p=list(shares.values())).tolist()
    for label, name in enumerate(classes, 1):
        depth, stain = _draw_spheroid(rng, loose=name == "loose")
        while True:
            top, left = rng.integers(np.subtract(FIELD_PX, len(depth)))
            tile = np.s_[top : top + len(depth), left : left + len(depth)]
            if not labels[tile][depth > -5].any():
                break
        labels[tile][depth > 0] = label
        density[tile] += stain
    y, x = np.ogrid[-1 : 1 : FIELD_PX[0] * 1j, -1 : 1 : FIELD_PX[1] * 1j]
    light = LAMP * (1 - 0.08 * (x * x + y * y)) * np.exp(-gaussian(density, 0.9))
    pixels = np.clip(rng.normal(light, NOISE), 0, 255).astype(np.uint8)
    return GeneratedField(Image.from_array(pixels, UM_PER_PX), labels, classes)


def _draw_spheroid(rng: np.random.Generator, loose: bool) -> tuple[Array, Array]:
    """A tile of rough depth below the surface in pixels, negative outside; and its density."""
    y, x = np.ogrid[-TILE_REACH_PX : TILE_REACH_PX + 1, -TILE_REACH_PX : TILE_REACH_PX + 1]
    angle, surface = np.arctan2(y, x), RADIUS_PX * rng.uniform(0.7, 1.3)
    raggedness = rng.uniform(0.06, 0.2) if loose else rng.uniform(0.02, 0.09)
    for waves in range(2, 9):
        swell = raggedness / np.sqrt(waves) * rng.uniform(0.2, 1)
        surface = surface * (1 + swell * np.cos(waves * angle + 2 * np.pi * rng.random()))
    depth = surface - np.hypot(x, y)
    grain = gaussian(rng.standard_normal(depth.shape, np.float32), 1.5)
    body = rng.uniform(0.6, 0.9) * np.exp(rng.uniform(0.3, 1.2 if loose else 0.8) * grain)
    return depth, body * np.clip(depth + 0.5, 0, 1)


EXAMPLE = Example(
    classes=(ObjectClass("compact", "normal"), ObjectClass("loose", "abnormal")),
    samples={
        name: {"compact": 1 - share, "loose": share}
        for name, share in (("control", 0.1), ("low dose", 0.3), ("high dose", 0.65))
    },
    fields_per_sample=4,
    draw=draw_field,
)
