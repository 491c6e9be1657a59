"""Finding nuclei without training: bright or dark, filled or stained at the rim, of any size.

The field is shrunk until a nucleus is about 25 pixels across, and its background taken away. Each
hill of stain is cut at its own edge level, so dim nuclei are found beside bright ones. Rims are
filled, touching nuclei parted and debris dropped; then every outline is drawn again at full
resolution.
"""

import numpy as np

from core.imaging.filters import gaussian, shrink
from core.imaging.luminance import luminance
from core.imaging.morphology import dilate, opening
from core.records import Array, Image
from core.segment.debris import exceed_noise, resemble_nuclei
from core.segment.edge_levels import find_edges, slope_map
from core.segment.hills import split_hills
from core.segment.lettering import erase_lettering
from core.segment.necks import split_at_necks
from core.segment.nucleus_size import survey_nuclei
from core.segment.pieces import tally
from core.segment.rims import fill_rims
from core.segment.seams import split_at_seams
from core.segment.trace import MASK_LEVEL, trace_nuclei

WORKING_RADIUS_PX = 12
LEAST_RADIUS_PX = 3.0
#: In radii: the blur against noise and chromatin grain, and the one that makes a nucleus one hill.
NOISE_BLUR, HILL_BLUR = 0.11, 0.3
LEAST_BLUR_PX = 0.7
#: In radii: the reach of the square that fits in no nucleus and so finds the background, and the
#: blur that takes its corners off.
BACKGROUND_REACH, BACKGROUND_BLUR = 1.3, 0.4
#: The share of the light around a pixel that is taken for out-of-focus glow.
GLOW = 0.3
#: A hill stands alone beyond a dip of this share of its height.
HILL_DIP = 0.05
#: An edge is this many times steeper than the background's noise; and a field is empty unless
#: some edge is steeper than the second figure, which noise alone never reaches, and steeper than
#: the lighting's own slope.
LEAST_SLOPE_OVER_NOISE, PROOF_OVER_NOISE = 3.5, 6.0
#: Multiples of the blur against noise that are tried before a field is called empty.
BLUR_TRIALS = (1, 2)
#: Noise is at least this share of the mean slope.
LEAST_NOISE = 1 / 8
#: Nuclei crowd a field if the middle 80% of its levels span less than this many interquartile
#: ranges. Noise spans 1.9.
CROWDED_SPREAD = 1.55
#: A hill whose edge is this many times wider than the typical one is haze.
HAZE_WIDTH = 2.5


def segment_nuclei(image: Image) -> Array:
    """An int32 label image of the nuclei in a field."""
    grey = erase_lettering(luminance(image))
    survey = survey_nuclei(grey)
    if survey is None:
        return np.zeros(image.shape, np.int32)
    stain = grey if survey.polarity > 0 else -grey
    factor = min(max(int(survey.radius / WORKING_RADIUS_PX), 1), min(image.shape))
    radius = max(survey.radius / factor, LEAST_RADIUS_PX)
    small, blur = shrink(stain, factor), max(NOISE_BLUR * radius, LEAST_BLUR_PX)
    for smooth in (gaussian(small, times * blur) for times in BLUR_TRIALS):
        light = _above_background(smooth, radius)
        signal = light - np.float32(GLOW) * gaussian(light, radius)
        slopes = slope_map(signal)
        noise = _noise(light, slopes)
        mask, steepest = _foreground(signal, slopes, radius, noise)
        if steepest > max(PROOF_OVER_NOISE * noise, _usual(slope_map(smooth))):
            break
    else:
        return np.zeros(image.shape, np.int32)

    labels = split_at_seams(split_at_necks(mask, fill_rims(mask, radius), signal, radius), radius)
    grown = np.where(labels > 0, labels, dilate(labels.astype(np.float32), 2).astype(np.int32))
    sums, edges = tally(labels, signal), find_edges(signal, slopes, grown)
    kept = resemble_nuclei(sums, edges, radius, exceed_noise(labels, sums, stain, factor))
    labels = (np.cumsum(kept, dtype=np.int32) * kept).take(labels)
    levels = np.append(0, edges.level[kept])
    return trace_nuclei(stain, labels, smooth - signal, levels, factor, radius)


def _above_background(smooth: Array, radius: float) -> Array:
    reach = round(BACKGROUND_REACH * radius)
    # Without padding, light that rises towards the image's edge would be left as an object.
    floor = opening(np.pad(smooth, reach, "edge"), reach)[reach:-reach, reach:-reach].copy()
    light = smooth - gaussian(floor, BACKGROUND_BLUR * radius)
    return light - np.quantile(light[::2, ::2], 0.2)


def _noise(light: Array, slopes: Array) -> float:
    """The usual slope of the background; or a floor, where that is black or crowded out."""
    floor = LEAST_NOISE * float(slopes.mean())
    lowest, low, high, highest = np.quantile(light[::2, ::2], [0.1, 0.25, 0.75, 0.9])
    if highest - lowest < CROWDED_SPREAD * (high - low):
        return floor
    return max(_usual(slopes), floor)


def _usual(slopes: Array) -> float:
    """A little below the median, to allow for the pixels on edges."""
    return float(np.quantile(slopes[::2, ::2], 0.4))


def _foreground(signal: Array, slopes: Array, radius: float, noise: float) -> tuple[Array, float]:
    """The hills of stain with a clear edge, each above its level; and the steepest edge's slope."""
    soft = gaussian(signal, HILL_BLUR * radius)
    hills = split_hills(soft, (soft > noise).astype(np.int32), 0.0, HILL_DIP)[0]
    edges = find_edges(signal, slopes, hills)
    clear = (edges.slope > LEAST_SLOPE_OVER_NOISE * noise) & (edges.length > radius)
    if not clear.any():
        return np.zeros(signal.shape, bool), 0.0
    clear &= edges.width < HAZE_WIDTH * edges.typical(clear)[1]
    levels = np.where(clear, MASK_LEVEL * edges.level, np.inf).astype(np.float32)
    return signal > levels.take(hills), float(edges.slope[clear].max())
