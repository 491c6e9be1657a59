"""Generated lamin A/C fields: smooth oval nuclei, and blebbed, lobed or dented ones."""

from collections.abc import Mapping

import numpy as np

from core.assays.recipe import Example, GeneratedField
from core.imaging.filters import gaussian
from core.records import Array, Image, ObjectClass

UM_PER_PX = 0.325
FIELD_PX = (768, 1024)
NUCLEI_PER_FIELD = 50
RADIUS_PX = 24.0
#: Each nucleus is drawn on a tile that reaches this far from its centre.
TILE_REACH_PX = 56
#: Photons per pixel: of the background, and of a typical nucleus's interior.
BACKGROUND, INTERIOR = 14.0, 110.0
CAMERA_OFFSET, CAMERA_GAIN, CAMERA_WHITE = 100, 5, 4095
OPTICAL_BLUR_PX = 0.9


def draw_field(rng: np.random.Generator, shares: Mapping[str, float]) -> GeneratedField:
    """One 12-bit field whose nuclei are drawn from the classes in `shares`."""
    photons, labels = np.zeros(FIELD_PX, np.float32), np.zeros(FIELD_PX, np.int32)
    classes = [
        str(name) for name in rng.choice(list(shares), NUCLEI_PER_FIELD, p=list(shares.values()))
    ]
    for label, name in enumerate(classes, 1):
        depth, stain = _draw_nucleus(rng, abnormal=name == "abnormal")
        while True:
            top, left = rng.integers(np.subtract(FIELD_PX, len(depth)))
            tile = np.s_[top : top + len(depth), left : left + len(depth)]
            if not labels[tile][depth > -1].any():
                break
        labels[tile][depth > 0] = label
        photons[tile] += INTERIOR * rng.lognormal(0, 0.2) * stain
    y, x = np.ogrid[-1 : 1 : FIELD_PX[0] * 1j, -1 : 1 : FIELD_PX[1] * 1j]
    lamp = 1 - 0.15 * (x * x + y * y)
    light = gaussian(photons, OPTICAL_BLUR_PX) + 0.08 * gaussian(photons, 10.0) + BACKGROUND
    counts = CAMERA_OFFSET + CAMERA_GAIN * rng.poisson(lamp * light)
    pixels = np.minimum(counts, CAMERA_WHITE).astype(np.uint16)
    return GeneratedField(Image.from_array(pixels, UM_PER_PX), labels, classes)


def _draw_nucleus(rng: np.random.Generator, abnormal: bool) -> tuple[Array, Array]:
    """A tile of rough depth below the envelope in pixels, negative outside; and its stain."""
    y, x = np.ogrid[-TILE_REACH_PX : TILE_REACH_PX + 1, -TILE_REACH_PX : TILE_REACH_PX + 1]
    turned = (x + 1j * y) * np.exp(2j * np.pi * rng.random())
    radius, stretch = RADIUS_PX * rng.uniform(0.85, 1.15), rng.uniform(1.05, 1.28)
    point = turned.real / stretch + 1j * turned.imag * stretch  # The oval is a disc here.
    angle = np.angle(point)
    fault = rng.choice(["blebs", "lobes", "dent"], p=[0.5, 0.3, 0.2]) if abnormal else None
    envelope = np.ones_like(angle)
    for waves in range(3, 7):
        swell = (0.2 if fault == "lobes" else 0.04) / waves * rng.uniform(0.3, 1)
        envelope += swell * np.cos(waves * angle + 2 * np.pi * rng.random())
    if fault in ("lobes", "dent"):
        for place in rng.uniform(0, 2 * np.pi, 1 if fault == "dent" else 3):
            away = np.angle(np.exp(1j * (angle - place))) / rng.uniform(0.2, 0.4)
            envelope *= 1 - rng.uniform(0.15, 0.35) * np.exp(-(away**2))
    depth = radius * envelope - np.abs(point)
    lamina = np.exp(-(((depth - 1) / 1.5) ** 2))
    for _ in range(rng.integers(1, 4) if fault == "blebs" else 0):
        size = radius * rng.uniform(0.2, 0.4)
        centre = (radius + size * rng.uniform(-0.1, 0.5)) * np.exp(2j * np.pi * rng.random())
        bleb = size - np.abs(point - centre)
        lamina = np.maximum(lamina, np.exp(-(((bleb - 1) / 1.5) ** 2)) * (depth < 0))
        depth = np.maximum(depth, bleb)
    mottle = 1 + rng.uniform(0.04, 0.16 if abnormal else 0.09) * _noise(rng, depth.shape, 2.0)
    folds = np.exp(-((_noise(rng, depth.shape, 7.0) / 0.12) ** 2))
    folding = rng.uniform(0, 0.7 if abnormal else 0.15)
    stain = np.maximum(mottle, 0.2) + rng.uniform(0.7, 1.3) * lamina + folding * folds
    return depth, stain * np.clip(depth + 0.5, 0, 1)


def _noise(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float) -> Array:
    """Smooth noise of deviation 1."""
    return (
        gaussian(rng.standard_normal(shape, np.float32), grain_px) * 2 * np.sqrt(np.pi) * grain_px
    )


EXAMPLE = Example(
    classes=(ObjectClass("normal", "normal"), ObjectClass("abnormal", "abnormal")),
    samples={
        name: {"normal": 1 - share, "abnormal": share}
        for name, share in (("control", 0.08), ("progeria", 0.6), ("progeria treated", 0.3))
    },
    fields_per_sample=4,
    draw=draw_field,
)
