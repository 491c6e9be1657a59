"""Finding nuclei without training: bright or dark, filled or stained at the rim, of any size.

The field is shrunk until a nucleus is about 20 pixels across, and its background taken away. Each
hill of stain is cut at its own edge level, so dim nuclei are found beside bright ones. Rims are
filled and necks cut; then every outline is drawn again at full resolution.
"""

import numpy as np
from numba import njit

from core.imaging.filters import gaussian, shrink
from core.imaging.luminance import luminance
from core.imaging.morphology import dilate, opening
from core.records import Array, Image
from core.segment.edge_levels import Edges, find_edges, slope_map
from core.segment.hills import split_hills
from core.segment.lettering import erase_lettering
from core.segment.necks import split_at_necks
from core.segment.nucleus_size import survey_nuclei
from core.segment.pieces import label_pieces, tally
from core.segment.rims import fill_rims
from core.segment.trace import trace_nuclei

WORKING_RADIUS_PX = 10
LEAST_RADIUS_PX = 3.0
#: In radii: the blur against noise, the blur that makes a nucleus one hill, and the reach of the
#: square that fits in no nucleus and so finds the background.
NOISE_BLUR, HILL_BLUR, BACKGROUND_REACH = 0.08, 0.3, 1.3
#: The share of the light around a pixel that is taken for out-of-focus glow.
GLOW = 0.3
HILL_DIP = 0.05
#: An edge is this many times steeper than the background's noise,
LEAST_SLOPE_OVER_NOISE = 4.0
#: at least this share as steep as the typical nucleus's, and at most this many times as wide.
LEAST_SLOPE, GREATEST_WIDTH = 0.08, 2.5
#: Shares of the typical area below which an object is a speck; and its least area in pixels.
LEAST_AREA, LEAST_AREA_PX = 0.15, 10
#: A faint object must be oval: its misfit is below this times its relative slope, squared.
FAINT_MISFIT = 0.5
RS=1.0
OUT=0.85


def segment_nuclei(image: Image) -> Array:
    """An int32 label image of the nuclei in a field."""
    grey = erase_lettering(luminance(image))
    survey = survey_nuclei(grey)
    if survey is None:
        return np.zeros(image.shape, np.int32)
    stain = grey if survey.polarity > 0 else -grey
    R=survey.radius*RS
    factor = min(max(int(R / WORKING_RADIUS_PX), 1), min(image.shape))
    radius = max(R / factor, LEAST_RADIUS_PX)
    smooth = gaussian(shrink(stain, factor), max(NOISE_BLUR * radius, 0.7))
    signal = _above_background(smooth, radius)
    slopes = slope_map(signal)
    noise = max(float(np.quantile(slopes[::2, ::2], 0.4)), float(slopes.mean()) / 8)

    soft = gaussian(signal, HILL_BLUR * radius)
    hills = split_hills(soft, (soft > noise).astype(np.int32), 0.0, HILL_DIP)[0]
    edges = find_edges(signal, slopes, hills)
    clear = (edges.slope > LEAST_SLOPE_OVER_NOISE * noise) & (edges.length > radius)
    if not clear.any():
        return np.zeros(image.shape, np.int32)
    slope, width = _typical(edges, clear * edges.length * edges.slope**GW)
    clear &= (edges.slope > LEAST_SLOPE * slope) & (edges.width < GREATEST_WIDTH * width)
    mask = signal > np.where(clear, edges.level, np.inf).astype(np.float32).take(hills)

    labels = split_at_necks(fill_rims(mask, radius), signal, radius)
    sums = tally(labels, signal)
    grown = np.where(labels > 0, labels, dilate(labels.astype(np.float32), 2).astype(np.int32))
    edges = find_edges(signal, slopes, grown)
    kept = sums.area >= max(LEAST_AREA * np.pi * radius**2 * 1, LEAST_AREA_PX) * np.where(sums.cut>0, CUT, 1)
    if not kept.any():
        return np.zeros(image.shape, np.int32)
    slope, width = _typical(edges, kept * sums.ovalness * edges.length * edges.slope**GW2 + 1e-300)
    kept &= edges.slope > LS2 * slope
    kept &= sums.misfit < FAINT_MISFIT * (edges.slope / slope) ** 2
    kept &= (sums.area * edges.slope > AS * np.pi * radius**2 * slope * np.where(sums.cut>0, CUT2, 1))
    kept &= edges.width < W2 * width
    labels = (np.cumsum(kept, dtype=np.int32) * kept).take(labels)
    levels = np.append(0, OUT * edges.level[kept])
    return trace_nuclei(stain, labels, smooth - signal, levels, factor, radius)
CUT=.4;AS=0.1;CUT2=1
W2=1.8

def _above_background(smooth: Array, radius: float) -> Array:
    signal = smooth - gaussian(opening(smooth, round(BACKGROUND_REACH * radius)), 0.4 * radius)
    signal -= np.quantile(signal[::2, ::2], 0.2)
    return signal - np.float32(GLOW) * gaussian(signal, radius)


def _typical(edges: Edges, weights: Array) -> Array:
    """The weighted medians of the edges' slopes and widths."""
    values = np.array([edges.slope, edges.width])
    return np.quantile(values, 0.5, axis=1, weights=weights, method="inverted_cdf")

GW=1;GW2=.3;LS2=.08
