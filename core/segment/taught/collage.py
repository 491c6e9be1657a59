"""More to learn from, for regions: a sheet with patches of itself pasted over it.

A region's outline is long and plain, so a few of them would teach that gaps and islands do not
occur, and that the light tells which side is which.
"""

from dataclasses import replace

import numpy as np

from core.imaging.filters import gaussian
from core.records import Array
from core.segment.taught.levels import TOE, logarithm
from core.segment.taught.network import Sheet

PATCH_SHARE = 0.4
#: The blurs that shape the patches, and that find the lighting.
PATCH_CELLS, LIGHT_CELLS = 12.0, 12.0
#: The exposure changes at random, by this many times the unevenness of the sheet's own light.
EXPOSURE_SPREAD = 2.0


def collage(sheet: Sheet, rng: np.random.Generator) -> Sheet:
    """Patches are turned and moved. They leave their light behind, or it would give them away."""
    shape = sheet.planes.shape[1:]
    noise = gaussian(rng.standard_normal(shape, np.float32), PATCH_CELLS)
    cells = np.arange(noise.size).reshape(shape)
    moved = np.roll(cells[::-1, ::-1], tuple(rng.integers(shape)), (0, 1))
    sources = np.where(noise > np.quantile(noise, 1 - PATCH_SHARE), moved, cells)

    def paste(planes: Array) -> Array:
        return planes.reshape(len(planes), -1).take(sources, axis=1)

    logs = logarithm(sheet.planes)
    inside = sheet.shares[1:].sum(axis=0)
    light = _lighting(logs, inside)
    exposure = rng.normal(0, EXPOSURE_SPREAD * light.mean(axis=0).std())
    planes = np.exp(paste(logs - light) + light + exposure) - TOE
    return replace(sheet, planes=planes, shares=paste(sheet.shares))


def _lighting(logs: Array, inside: Array) -> Array:
    """The slow changes of each plane, less the step that the region itself makes at its outline."""
    blurred = gaussian(inside, LIGHT_CELLS)
    edge, light = inside - blurred, np.stack([gaussian(plane, LIGHT_CELLS) for plane in logs])
    steps = ((logs - light) * edge).sum(axis=(1, 2)) / max(float(np.square(edge).sum()), 1.0)
    return light - steps[:, None, None] * blurred
