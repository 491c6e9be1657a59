"""The stain within one tubule or gland, zone by zone from its wall to its lumen.

Planes are relative densities (`core.measure.density`), drawn with the object at a standard
width. So nothing here depends on magnification, exposure or the strength of the stain.
"""

import numpy as np

from core.imaging.filters import gaussian
from core.measure.cooccurrence import COOCCURRENCE_FEATURES, LEVELS, cooccurrence, haralick_features
from core.records import Array

#: Shells end at these shares of the inscribed radius. The lumen is a zone of its own.
SHELL_ENDS = (0.2, 0.45)
ZONES = len(SHELL_ENDS) + 2
#: Densities that count as empty and as a nucleus, and the top of the co-occurrence levels.
PALE, DARK, DARKEST = 0.4, 1.4, 2.5
#: Deviations of the blurs whose differences show grain, nuclei, vacuoles and giant cells.
BLURS_PX = (0.8, 1.6, 3.2, 6.4)
EXTREMES = (0.002, 0.02, 0.1, 0.9, 0.98, 0.998)
TEXTURE_VALUES = (6 + len(BLURS_PX)) * ZONES + len(BLURS_PX) * len(EXTREMES)
TEXTURE_VALUES += len(COOCCURRENCE_FEATURES)


def tissue_texture(density: Array, nuclear: Array, depth: Array, lumen: Array) -> Array:
    """A vector of fixed length. `depth` is above 0 in the object, which is not empty.

    `nuclear` is the density in the colour that the nuclear stain absorbs most by itself.
    """
    inside = depth > 0
    zones = np.where(lumen, ZONES - 1, np.digitize(depth, np.multiply(SHELL_ENDS, depth.max())))
    blurred = [gaussian(nuclear, blur) for blur in BLURS_PX]
    bands = -np.diff([nuclear, *blurred], axis=0)
    down, across = _slopes(blurred[0])
    inwards_down, inwards_across = _slopes(gaussian(depth, BLURS_PX[1]))
    slope = np.hypot(down, across)
    planes = [density, nuclear, abs(nuclear - density), density < PALE, nuclear > DARK, *abs(bands)]
    planes.append(abs(down * inwards_down + across * inwards_across) / (slope + 0.02))
    values = np.array([plane[inside] for plane in planes], np.float32)
    members = (zones[inside] == np.arange(ZONES)[:, None]).astype(np.float32)
    # A zone that is missing takes the whole object's values.
    members += np.float32(1 / members.shape[1])
    by_zone = values @ members.T / members.sum(axis=1)

    wall = inside & ~lumen if (inside & ~lumen).any() else inside
    ordered = np.sort([plane[wall] for plane in (blurred[1], *bands[1:])], axis=1)
    extremes = ordered[:, (np.multiply(EXTREMES, ordered.shape[1])).astype(int)]
    levels = np.where(inside, (nuclear * LEVELS / DARKEST).clip(0, LEVELS - 1), LEVELS)
    pairs = haralick_features(
        cooccurrence(np.pad(levels.astype(np.uint8), 1, constant_values=LEVELS))
    )
    return np.concatenate([np.sqrt(by_zone.clip(0)).ravel(), extremes.ravel(), pairs])


def _slopes(plane: Array) -> tuple[Array, Array]:
    down, across = (np.roll(plane, -1, axis) - np.roll(plane, 1, axis) for axis in range(2))
    return down / 2, across / 2
