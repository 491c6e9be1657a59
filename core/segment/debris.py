"""Telling nuclei from noise, specks and haze, by comparison with the field's typical nucleus.

Being misshapen, faint, small or blurred is each allowed, since sick nuclei are. It takes two of
these together, or one in the extreme, to make an object debris.
"""

import numpy as np

from core.imaging.filters import shrink
from core.records import Array
from core.segment.edge_levels import Edges
from core.segment.pieces import Tally, tally

#: An object's summed stain is at least this many standard errors.
LEAST_SIGNIFICANCE = 5.0
#: The least size, as a share of the typical area, and in pixels.
LEAST_SIZE, LEAST_AREA_PX = 0.15, 10
#: An object cut by the edge is taken to be this many times larger, and may misfit this much more.
CUT_GAIN, CUT_MISFIT = 2.0, 0.07
#: The least strength (edge slope over the typical one) at the typical size; more at any other.
LEAST_STRENGTH = 0.045
#: The greatest `ellipse_misfit`: per typical volume, and per typical strength.
MISFIT_PER_VOLUME, MISFIT_PER_STRENGTH = 0.35, 0.5
#: The widest edge, over the typical one. Dividing nuclei are bright, and round up out of focus.
GREATEST_WIDTH, BRIGHT_STRENGTH, BRIGHT_WIDTH = 1.9, 4.0, 2.5


def exceed_noise(labels: Array, sums: Tally, stain: Array, factor: int) -> Array:
    """By label, whether an object is more than a hot pixel or a few stray photons.

    `labels` and `sums` are of the signal in an image `factor` times smaller than `stain`.
    """
    # This difference is blind to level areas and slopes, and has four times a pixel's variance.
    twist = np.pad(np.diff(np.diff(stain, axis=0), axis=1), (0, 1))
    variance = tally(labels, shrink(twist * twist, factor)).total / 4
    return sums.total * factor > LEAST_SIGNIFICANCE * np.sqrt(variance)


def resemble_nuclei(sums: Tally, edges: Edges, radius: float, candidates: Array) -> Array:
    """By label, which of the `candidates` could be nuclei in a field whose own have `radius`."""
    cut = sums.cut > 0
    size = sums.area * np.where(cut, CUT_GAIN, 1) / (np.pi * radius**2)
    kept = candidates & (size >= max(LEAST_SIZE, LEAST_AREA_PX / (np.pi * radius**2)))
    kept &= edges.slope > 0
    if not kept.any():
        return kept
    slope, width = edges.typical(kept * sums.ovalness)
    strength, volume = edges.slope / slope, size**1.5
    kept &= strength * np.minimum(volume, 1) > LEAST_STRENGTH * np.maximum(size, 1)
    kept &= sums.misfit < MISFIT_PER_VOLUME * volume + CUT_MISFIT * cut
    kept &= sums.misfit < MISFIT_PER_STRENGTH * strength
    widest = np.where(strength > BRIGHT_STRENGTH, BRIGHT_WIDTH, GREATEST_WIDTH)
    return kept & (edges.width <= widest * width)
