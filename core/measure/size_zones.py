"""Size-zone texture (Thibault et al. 2009): the patches of one grey level, by level and size."""

import numpy as np
from numba import njit

from core.measure.cooccurrence import LEVELS
from core.records import Array

SIZE_ZONE_FEATURES = (
    "zone_density",  # zones per pixel
    "small_zone_emphasis",  # mean of 1 / size²
    "large_zone_emphasis",  # mean of size², as its base-10 logarithm
    "dark_zone_emphasis",  # mean of 1 / level², with levels counted from 1
    "bright_zone_emphasis",  # mean of level²
    "zone_level_uniformity",  # the chance that two zones have one level
    "zone_size_uniformity",  # the chance that two zones have one size
    "zone_level_deviation",
)
#: Zones are found on coarser levels than pairs are, or noise would leave only single pixels.
LEVELS_PER_ZONE_LEVEL = 2


@njit(nogil=True, cache=True)
def size_zone_features(levels: Array) -> tuple[float, ...]:
    """`SIZE_ZONE_FEATURES` of 8-connected zones. `levels` is as for `cooccurrence`, not empty."""
    width = levels.shape[1]
    outside = LEVELS // LEVELS_PER_ZONE_LEVEL
    unvisited = levels.ravel().copy()
    for i in range(levels.size):
        unvisited[i] //= LEVELS_PER_ZONE_LEVEL
    by_level, by_size = np.zeros(outside), np.zeros(levels.size)
    zone = np.empty(levels.size, np.int64)
    neighbours = (-width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1)
    zones = pixels = small = large = same_size = 0.0
    for seed in range(levels.size):
        level = unvisited[seed]
        if level < outside:
            zone[0], unvisited[seed], size, grown = seed, outside, 1, 0
            while grown < size:
                for offset in neighbours:
                    if unvisited[zone[grown] + offset] == level:
                        unvisited[zone[grown] + offset] = outside
                        zone[size] = zone[grown] + offset
                        size += 1
                grown += 1
            zones, pixels, small, large = (
                zones + 1,
                pixels + size,
                small + size**-2.0,
                large + size**2,
            )
            same_size += 2 * by_size[size] + 1
            by_size[size] += 1
            by_level[level] += 1
    dark = bright = mean = same_level = 0.0
    for level in range(outside):
        share = by_level[level] / zones
        dark, bright = dark + share / (level + 1) ** 2, bright + share * (level + 1) ** 2
        mean, same_level = mean + share * (level + 1), same_level + share * share
    return (
        zones / pixels,
        small / zones,
        np.log10(large / zones),
        dark,
        bright,
        same_level,
        same_size / zones**2,
        np.sqrt(max(bright - mean * mean, 0.0)),
    )
