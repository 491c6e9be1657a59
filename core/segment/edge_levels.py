"""A threshold for each zone of an image: the level whose contour runs along the steepest edge."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.records import Array

#: Levels tried between 0 and a zone's peak. The lowest few are noise.
STEPS, FIRST_STEP = 32, 3
#: Levels that score at least this share of the best are averaged, which steadies the choice.
NEAR_BEST = 0.7
#: Exponents of a contour's mean slope and of its level in its score; its length counts once.
#: Favouring low levels prefers a nucleus's outline to those of the bright spots within it.
SLOPE_POWER, LEVEL_POWER = 1.3, -0.3
#: Exponent of an edge's slope in its say on what is typical.
STEEP_POWER = 0.4


@dataclass(frozen=True, eq=False)
class Edges:
    """The chosen contour of each zone, by label."""

    level: Array
    slope: Array  #: mean, per pixel
    length: Array

    @property
    def width(self) -> Array:
        """Half the distance over which the edge rises, in pixels."""
        return self.level / np.maximum(self.slope, 1e-30)

    def typical(self, weights: Array) -> Array:
        """The median slope and width. Long edges count more, and steep ones a little more."""
        weights = weights * self.length * self.slope**STEEP_POWER
        values = np.array([self.slope, self.width])
        return np.quantile(values, 0.5, axis=1, weights=weights, method="inverted_cdf")


def find_edges(signal: Array, slopes: Array, zones: Array) -> Edges:
    """`signal` is float32 with its background at 0, `slopes` its `slope_map`, `zones` int32."""
    peaks, length, flux = _contours(signal, slopes, zones, int(zones.max(initial=0)))
    slope, heights = flux / np.maximum(length, 1), (np.arange(STEPS) + 0.5) / STEPS
    score = length * slope**SLOPE_POWER * heights**LEVEL_POWER
    weights = np.maximum(score - NEAR_BEST * score.max(axis=1, keepdims=True), 0)
    level = peaks * (weights @ heights) / np.maximum(weights.sum(axis=1), 1e-300)
    best = np.arange(len(peaks)), score.argmax(axis=1)
    return Edges(level, slope[best], length[best])


@njit(nogil=True, cache=True, fastmath=True)
def slope_map(image: Array) -> Array:
    """The magnitude of a float32 image's gradient; 0 on its border."""
    slopes = np.zeros_like(image)
    for y in range(1, image.shape[0] - 1):
        above, row, below, out = image[y - 1], image[y], image[y + 1], slopes[y, 1:]
        for x in range(image.shape[1] - 2):
            dx, dy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            out[x] = np.float32(0.5) * np.sqrt(dx * dx + dy * dy)
    return slopes


@njit(nogil=True, cache=True)
def _contours(signal: Array, slopes: Array, zones: Array, highest: int) -> tuple[Array, ...]:
    """Each zone's peak; and by zone and level, the contour's length and its summed slope."""
    levels, steepness, zone = signal.ravel(), slopes.ravel(), zones.ravel()
    peaks = np.zeros(highest + 1)
    for i in range(len(zone)):
        if zone[i]:
            peaks[zone[i]] = max(peaks[zone[i]], levels[i])
    length, flux = np.zeros((highest + 1, STEPS)), np.zeros((highest + 1, STEPS))
    for i in range(len(zone)):
        if zone[i] and levels[i] > 0:
            # A pixel holds a unit length of every contour within half its slope of its level.
            gain = STEPS / peaks[zone[i]]
            low = max((levels[i] - steepness[i] / 2) * gain + 0.5, FIRST_STEP)
            high = min((levels[i] + steepness[i] / 2) * gain + 0.5, STEPS)
            for step in range(int(low), int(high)):
                length[zone[i], step] += 1
                flux[zone[i], step] += steepness[i]
    return peaks, length, flux
