"""The outline of the one nucleus near the centre of a crop, which it may nearly fill."""

import numpy as np

from core.imaging.filters import gaussian, shrink
from core.imaging.luminance import luminance
from core.records import Array, Image
from core.segment.edge_levels import Edges, find_edges, slope_map
from core.segment.hills import split_hills
from core.segment.lettering import erase_lettering
from core.segment.necks import split_at_necks
from core.segment.pieces import frame, label_holes, label_mask, tally
from core.segment.rims import fill_rims
from core.segment.trace import MASK_LEVEL, trace_nuclei

WORKING_SIDE_PX = 64
#: In working pixels: the blur against noise, and the one that makes few hills of a nucleus.
NOISE_BLUR_PX, HILL_BLUR_PX = 0.7, 1.5
HILL_DIP = 0.1
#: The deviation, as a share of each side, of the weight that says what is near the centre.
CENTRE = 0.17
#: The edge level is sought on hills that have this share of the most central one's weight.
CENTRAL_HILL = 0.25
#: That level is at least this many times the background's noise.
LEAST_LEVEL_OVER_NOISE = 3.0


def outline_nucleus(image: Image) -> Array:
    """The bool mask of a crop's nucleus with all that adheres to it; empty if there is none.

    Touching nuclei stay together, as in a binucleate cell, except for neighbours that reach out
    of the crop.
    """
    grey = erase_lettering(luminance(image))
    factor = max(min(image.shape) // WORKING_SIDE_PX, 1)
    smooth = gaussian(shrink(grey, factor), NOISE_BLUR_PX)
    y, x = (np.linspace(-0.5, 0.5, side) / CENTRE for side in smooth.shape)
    central = np.exp(-0.5 * np.add.outer(y * y, x * x)).astype(np.float32)
    if _is_dark_on_light(smooth, central):
        grey, smooth = -grey, -smooth
    background = np.quantile(frame(smooth), 0.3)
    signal = smooth - background
    edges, noise = _central_edge(signal, central), float(np.quantile(slope_map(signal), 0.3))
    if edges.level[1] <= LEAST_LEVEL_OVER_NOISE * noise:
        return np.zeros(image.shape, bool)

    stained = signal > MASK_LEVEL * edges.level[1]
    pieces = label_mask(fill_rims(stained, min(signal.shape) / 3))
    mask = pieces == tally(pieces, central).total[1:].argmax() + 1
    mask |= label_holes(mask) > 0
    if frame(mask).any():
        parts = split_at_necks(stained, mask, signal, min(mask.shape) / 8)
        mask = _without_neighbours(parts, central)
    radius = np.sqrt(mask.sum() / np.pi)
    flat = np.full_like(smooth, background)
    return trace_nuclei(grey, mask.astype(np.int32), flat, edges.level, factor, radius) > 0


def _is_dark_on_light(smooth: Array, central: Array) -> bool:
    """Whether the centre strays further below the frame's level than above it."""
    off = smooth - np.median(frame(smooth))
    return bool(np.sum(central * off * np.abs(off)) < 0)


def _central_edge(signal: Array, central: Array) -> Edges:
    """The edge, as that of zone 1, of the hills near the centre."""
    everywhere = np.ones(signal.shape, np.int32)
    hills = split_hills(gaussian(signal, HILL_BLUR_PX), everywhere, 0.0, HILL_DIP)[0]
    weights = tally(hills, central).total
    zone = (weights >= CENTRAL_HILL * weights.max()).astype(np.int32).take(hills)
    edges = find_edges(signal, slope_map(signal), zone)
    if edges.level[1] <= 0:
        return edges
    # Once more without the brighter half, whose spots and folds have steep edges of their own.
    capped = np.minimum(signal, np.median(signal[(zone > 0) & (signal > edges.level[1] / 2)]))
    return find_edges(capped, slope_map(capped), zone)


def _without_neighbours(parts: Array, central: Array) -> Array:
    """Drop parts that the frame cuts, for as long as that brings the rest nearer the centre."""
    sums = tally(parts, central)
    centre = (np.array(parts.shape[::-1]) - 1) / 2
    kept = sums.area > 0

    def off_centre(chosen: Array) -> float:
        area, x, y = sums.moments[chosen, :3].sum(axis=0)
        return float(np.hypot(*(np.array([x, y]) / area - centre)))

    for part in np.argsort(sums.total / np.maximum(sums.area, 1)):
        rest = kept & (np.arange(len(kept)) != part)
        if sums.cut[part] and part != sums.total.argmax() and off_centre(rest) < off_centre(kept):
            kept = rest
    return kept.take(parts)
