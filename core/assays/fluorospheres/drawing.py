"""Beads as a fluorescence microscope shows them: whole fields, and the paper's cut-outs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from core.assays.recipe import GeneratedField
from core.records import RGB, Array, Image

BACKGROUND = "background"
COLOURS = ("red", "green", "blue", "red+green", "red+blue", "green+blue", "red+green+blue")
#: As in the paper, beads with the blue dye alone are smaller.
DIAMETERS_UM = {"blue": 10.0}
DIAMETER_UM = 16.0
DIAMETER_CV, BRIGHTNESS_CV = 0.05, 0.18
TOUCHING_SHARE = 0.3
PLACING_TRIES = 200


@dataclass(frozen=True)
class Optics:
    """One microscope and camera. Levels are out of 255."""

    um_per_px: float = 1.0
    blur_um: float = 0.7
    peak: float = 160.0
    background: tuple[float, ...] = (12.0, 14.0, 10.0)
    noise: float = 3.0
    #: What the camera's three channels see of the red, the green and the blue dye.
    dyes: tuple[tuple[float, ...], ...] = ((1.0, 0.16, 0.04), (0.18, 1.0, 0.1), (0.06, 0.2, 1.0))
    #: The least amount of a second dye in one bead, as a share of the first.
    weakest_dye: float = 0.6
    #: 0.5 for a ball that shines throughout, 0 for a flat disc.
    dome: float = 0.35


#: The paper trains on the first and tests on all four.
CONDITIONS = {
    "normal": (Optics(),),
    "dim": (Optics(peak=40.0),),
    "defocused": (Optics(blur_um=2.5),),
    "rescaled": (Optics(um_per_px=2.5), Optics(um_per_px=0.4)),
}


def draw_field(rng: np.random.Generator, colours: Sequence[str], optics: Optics) -> GeneratedField:
    """One bead of each of `colours`, some of them touching. A mixed bead holds several dyes."""
    side = int(2.9 * DIAMETER_UM * np.sqrt(len(colours) + 2) / optics.um_per_px)
    radii = _radii(rng, colours, optics)
    centres = _place(rng, radii, side, TOUCHING_SHARE)
    return GeneratedField(*_expose(rng, (side, side), centres, radii, colours, optics), colours)


def draw_cut_out(rng: np.random.Generator, colour: str, optics: Optics) -> GeneratedField:
    """A loose, off-centre crop with a bead for each dye in `colour`, or none.

    The whole picture is one object, as with `--crops`.
    """
    if colour == BACKGROUND:
        side = max(int(rng.uniform(1.3, 3) * DIAMETER_UM / optics.um_per_px), 8)
        image, _ = _expose(rng, (side, side), np.empty((0, 2)), np.empty(0), (), optics)
        return GeneratedField(image, np.ones(image.shape, np.int32), [colour])
    dyes = colour.split("+")
    radii = _radii(rng, dyes, optics)
    centres = _place(rng, radii, 3.5 * radii.max() * len(dyes) + 4, touching=0.5)
    before, after = 2 + rng.uniform(0.2, 1, (2, 2)) * radii.max()
    centres += before - (centres - radii[:, None]).min(axis=0)
    height, width = ((centres + radii[:, None]).max(axis=0) + after).astype(int) + 1
    image, _ = _expose(rng, (height, width), centres, radii, dyes, optics)
    return GeneratedField(image, np.ones(image.shape, np.int32), [colour])


def _radii(rng: np.random.Generator, colours: Sequence[str], optics: Optics) -> Array:
    diameters = np.array([DIAMETERS_UM.get(colour, DIAMETER_UM) for colour in colours])
    return diameters * rng.normal(1, DIAMETER_CV, len(colours)) / (2 * optics.um_per_px)


def _place(rng: np.random.Generator, radii: Array, side: float, touching: float) -> Array:
    """(y, x) of beads that lie within a square and do not overlap."""
    centres = np.empty((len(radii), 2))
    for i, radius in enumerate(radii):
        tries = rng.uniform(radius + 1, side - radius - 2, (PLACING_TRIES, 2))
        if i and rng.random() < touching:
            others, angles = rng.integers(i, size=8), rng.uniform(0, 2 * np.pi, 8)
            headings = np.column_stack([np.sin(angles), np.cos(angles)])
            tries[:8] = centres[others] + (radii[others] + radius)[:, None] * headings
        for centres[i] in tries:
            gaps = np.hypot(*(centres[:i] - centres[i]).T) - radii[:i] - radius
            inside = radius + 1 <= centres[i].min() and centres[i].max() <= side - radius - 2
            if inside and gaps.min(initial=0) > -1e-6:
                break
    return centres


def _expose(
    rng: np.random.Generator,
    shape: tuple[int, int],
    centres: Array,
    radii: Array,
    colours: Sequence[str],
    optics: Optics,
) -> tuple[Image, Array]:
    light = np.zeros((*shape, 3), np.float32)
    labels = np.zeros(shape, np.int32)
    for i, (centre, radius, colour) in enumerate(zip(centres, radii, colours, strict=True)):
        amounts = np.isin(RGB, colour.split("+")) * rng.uniform(optics.weakest_dye, 1, 3)
        seen = amounts @ np.array(optics.dyes)
        seen *= optics.peak * rng.lognormal(0, BRIGHTNESS_CV) / seen.max()
        top, left = np.maximum(centre - radius - 1, 0).astype(int)
        bottom, right = np.minimum(centre + radius + 2, shape).astype(int)
        y, x = np.ogrid[top:bottom, left:right]
        distance = np.hypot(y - centre[0], x - centre[1])
        covered = np.clip(radius - distance + 0.5, 0, 1)
        thickness = np.maximum(1 - (distance / (radius + 0.5)) ** 2, 0) ** optics.dome
        light[top:bottom, left:right] += (covered * thickness)[..., None] * seen
        labels[top:bottom, left:right][distance <= radius] = i + 1
    light = gaussian_filter(light, optics.blur_um / optics.um_per_px, axes=(0, 1))
    # Shot noise doubles the camera's own at a level of 150.
    noise = optics.noise * np.sqrt(1 + light / 50) * rng.standard_normal(light.shape, np.float32)
    pixels = np.clip(np.rint(light + optics.background + noise), 0, 255).astype(np.uint8)
    return Image.from_array(pixels, optics.um_per_px), labels
