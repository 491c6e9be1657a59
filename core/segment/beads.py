"""Fluorescent beads of any size and colour, with no training and no size to set.

Beads are parted at dips in their light, outlined at half of their own peak, and parted again at
necks, which saturated beads have in place of dips. Every rule is relative to the bead in hand.
"""

import numpy as np
from numba import njit

from core.measure.depth import object_depth
from core.records import Array, Image
from core.segment.glow import Glow, find_glow
from core.segment.hills import renumber, split_hills

#: A bead's peak is at least so many deviations of the noise.
PEAK_DEVIATIONS = 7.0
#: Light must dip by so many deviations, plus this share of the lower peak, between two beads.
DIP_DEVIATIONS, DIP_SHARE = 3.0, 0.04
#: Likewise the half-width of an outline, in pixels and as a share of the smaller radius.
NECK_PX, NECK_SHARE = 0.55, 0.08
#: Areas as multiples of the inscribed disc's. Up to the first, a patch is one bead, however
#: mottled its light. Beyond the second it is a fibre, a scale bar or lettering.
ROUND_AREA, GREATEST_AREA = 1.3, 4.0
#: Below this radius, pixels are too coarse to show that a patch is round.
LEAST_ROUND_RADIUS_PX = 3.0
#: A piece with less than this share of its hill's area is a crumb off the outline.
CRUMB_SHARE = 0.04
#: Blurring lowers the peak of one or two hot pixels by more than this factor.
HOT_PIXEL_FACTOR = 2.1
#: Spots below these shares of the usual peak, in their own channel and in the brightest one,
#: are bleed-through or out-of-focus dust.
FAINT_SHARE, FAINTEST_SHARE = 1 / 5, 1 / 20


def segment_beads(image: Image) -> Array:
    """An int32 label image of a field's beads, numbered from 1."""
    return _beads(image, find_glow(image))


def outline_beads(image: Image) -> Array:
    """A bool mask of all the beads in a cut-out, with a seam of background where two touch."""
    labels = _beads(image, find_glow(image, cut_out=True))
    mask = labels > 0
    for here, onward in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        mask[here] &= (labels[onward] == 0) | (labels[onward] == labels[here])
    return mask


def _beads(image: Image, glow: Glow) -> Array:
    least_peak = PEAK_DEVIATIONS * glow.noise
    lit = (glow.smooth > least_peak / 2).astype(np.int32)
    hills, summits = split_hills(glow.smooth, lit, DIP_DEVIATIONS * glow.noise, DIP_SHARE)
    peaks = glow.smooth.ravel()[summits]
    real = peaks >= least_peak
    hill_areas = _cut(hills, glow.smooth, np.append(0, np.where(real, peaks / 2, np.inf)))

    labels, radii, areas, tops = _split_at_necks(
        _join_round_patches(hills, glow.smooth), glow.smooth
    )
    peaks = glow.smooth.ravel()[tops]
    kept = (
        (areas >= CRUMB_SHARE * hill_areas[hills.ravel()[tops]])
        & (areas <= GREATEST_AREA * np.pi * np.maximum(radii, 1) ** 2)
        & (glow.sharp.ravel()[tops] < HOT_PIXEL_FACTOR * peaks)
    )
    channels = (image.pixels.reshape(-1, image.channels)[tops] - glow.dark).argmax(axis=1)
    kept[kept] = _bright_enough(peaks[kept], areas[kept], channels[kept])
    renumber(labels, np.append(0, np.cumsum(kept) * kept))
    return labels


def _split_at_necks(zones: Array, light: Array) -> tuple[Array, Array, Array, Array]:
    """The pieces' labels, and each one's inscribed radius, area and brightest pixel."""
    depth = object_depth(zones)
    labels, centres = split_hills(depth, zones, NECK_PX, NECK_SHARE)
    # The outline lies short of the centre of the first pixel outside.
    return labels, depth.ravel()[centres] - 0.25, *_areas_and_tops(labels, light, len(centres))


def _join_round_patches(hills: Array, light: Array) -> Array:
    """The hills, with those that together make one disc joined."""
    patches, radii, areas, _ = _split_at_necks(np.minimum(hills, 1), light)
    whole = (radii >= LEAST_ROUND_RADIUS_PX) & (areas <= ROUND_AREA * np.pi * radii**2)
    renumber(patches, np.append(0, np.where(whole, -1 - np.arange(len(whole)), 0)))
    np.copyto(patches, hills, where=patches == 0)
    return patches


def _bright_enough(peaks: Array, areas: Array, channels: Array) -> Array:
    usual = np.zeros(len(peaks))
    for channel in np.unique(channels):
        own = channels == channel
        light = peaks[own] * areas[own]
        usual[own] = np.quantile(peaks[own], 0.5, weights=light, method="inverted_cdf")
    return (peaks >= FAINT_SHARE * usual) & (peaks >= FAINTEST_SHARE * usual.max(initial=0))


@njit(nogil=True, cache=True)
def _cut(labels: Array, light: Array, levels: Array) -> Array:
    """Clear the pixels below their label's level, in place; give each label's area."""
    areas = np.zeros(len(levels), np.int64)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                if light[y, x] < levels[label]:
                    labels[y, x] = 0
                else:
                    areas[label] += 1
    return areas


@njit(nogil=True, cache=True)
def _areas_and_tops(labels: Array, light: Array, count: int) -> tuple[Array, Array]:
    areas, tops = np.zeros(count, np.int64), np.zeros(count, np.int64)
    flat, levels = labels.ravel(), light.ravel()
    for i in range(len(flat)):
        if flat[i]:
            piece = flat[i] - 1
            if areas[piece] == 0 or levels[i] > levels[tops[piece]]:
                tops[piece] = i
            areas[piece] += 1
    return areas, tops
