"""The outline of the one nucleus near the centre of a crop, which it may nearly fill."""

import numpy as np

from core.imaging.filters import gaussian, shrink
from core.imaging.luminance import luminance
from core.imaging.morphology import dilate
from core.records import Array, Image
from core.segment.edge_levels import find_edges, slope_map
from core.segment.hills import split_hills
from core.segment.lettering import erase_lettering
from core.segment.necks import split_at_necks
from core.segment.pieces import label_holes, label_mask, tally
from core.segment.rims import fill_rims
from core.segment.trace import trace_nuclei

WORKING_SIDE_PX = 64
#: The deviation, as a share of each side, of the weight that says what is near the centre.
CENTRE = 0.17
#: The nucleus's edge level is at least this many deviations of the noise above the background.
LEAST_LEVEL_OVER_NOISE = 3.0
LV=0.9
DROP=1
CL=1
ZONE=.25


def outline_nucleus(image: Image) -> Array:
    """The bool mask of a crop's nucleus with all that adheres to it; empty if there is none.

    Touching nuclei stay together, as in a binucleate cell, except for neighbours that reach out
    of the crop.
    """
    grey = erase_lettering(luminance(image))
    factor = max(min(image.shape) // WORKING_SIDE_PX, 1)
    smooth = gaussian(shrink(grey, factor), 0.7)
    y, x = (np.linspace(-0.5, 0.5, side) / CENTRE for side in smooth.shape)
    central = np.exp(-0.5 * np.add.outer(y * y, x * x)).astype(np.float32)
    if _is_dark_on_light(smooth, central):
        grey, smooth = -grey, -smooth
    background = np.quantile(_frame(smooth), 0.3)
    signal = smooth - background
    slopes = slope_map(signal)

    hills, summits = split_hills(gaussian(signal, 1.5), np.ones(signal.shape, np.int32), 0.0, 0.1)
    sums = tally(hills, central)
    near = sums.total >= ZONE * sums.total.max()
    zone = near.astype(np.int32).take(hills)
    edges = find_edges(signal, slopes, zone)
    if CL and edges.level[1] > 0:
        capped = np.minimum(signal, CL * np.median(signal[(zone > 0) & (signal > edges.level[1] / 2)]))
        edges = find_edges(capped, slope_map(capped), zone)
    if edges.level[1] <= LEAST_LEVEL_OVER_NOISE * np.quantile(slopes, 0.3):
        return np.zeros(image.shape, bool)
    level = LV * edges.level[1]
    mask = fill_rims(signal > level, min(signal.shape) / 3)
    pieces = label_mask(mask)
    mask = pieces == tally(pieces, central).total[1:].argmax() + 1
    if DROP:
        mask = _without_neighbours(mask, signal, central)
    radius = np.sqrt(mask.sum() / np.pi)
    flat = np.full_like(smooth, background)
    return trace_nuclei(grey, mask.astype(np.int32), flat, np.array([0, level]), factor, radius) > 0


def _frame(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _is_dark_on_light(smooth: Array, central: Array) -> bool:
    """Whether the centre strays further below the frame's level than above it."""
    off = smooth - np.median(_frame(smooth))
    return bool(np.sum(central * off * np.abs(off)) < 0)


def _without_neighbours(mask: Array, signal: Array, central: Array) -> Array:
    """Drop parts that the frame cuts, for as long as that brings the rest nearer the centre."""
    if not _frame(mask).any():
        return mask
    parts = split_at_necks(mask, signal, min(mask.shape) / 8)
    sums = tally(parts, central)
    centre = np.array([mask.shape[1] - 1, mask.shape[0] - 1]) / 2
    kept = sums.area > 0

    def off_centre(chosen: Array) -> float:
        area, x, y = sums.moments[chosen, :3].sum(axis=0)
        return float(np.hypot(*(np.array([x, y]) / area - centre)))

    for part in np.argsort(sums.total / np.maximum(sums.area, 1)):
        rest = kept & (np.arange(len(kept)) != part)
        if sums.cut[part] and part != sums.total.argmax() and off_centre(rest) < off_centre(kept):
            kept = rest
    return kept.take(parts)
