"""Fluorescent beads of any size and colour, with no training and no size to set.

Beads are parted at dips in their light, outlined at half of their own peak, and parted again at
necks, which saturated beads have in place of dips. What is still much longer than wide is a row of
overlapping beads.
"""

import numpy as np
from numba import njit
from scipy.ndimage import maximum_filter

from core.measure.depth import object_depth
from core.records import Array, Image
from core.segment.bead_rows import beads_in_row, divide_rows, long_axes
from core.segment.glow import Glow, find_glow
from core.segment.hills import renumber, split_hills
from core.segment.pieces import label_holes, tally

#: A bead's peak is at least so many deviations of the noise.
PEAK_DEVIATIONS = 7.0
#: Peaks are a tail of noise while their number falls by the second factor as their level rises
#: by the first.
TAIL_STEP, TAIL_THINNING, LEAST_TAIL_PEAKS = 1.4, 1.5, 5
#: Light must dip by so many deviations, plus this share of the lower peak, between two beads.
DIP_DEVIATIONS, DIP_SHARE = 4.0, 0.04
#: Likewise the half-width of an outline, in pixels and as a share of the smaller radius.
NECK_PX, NECK_SHARE = 0.55, 0.08
#: Areas as multiples of the inscribed disc's. Up to the first, a patch is one bead, however
#: mottled its light. Beyond the second it is a fibre, a scale bar or lettering.
ROUND_AREA, GREATEST_AREA = 1.3, 4.0
#: Below this radius, pixels are too coarse to show that a patch is round.
LEAST_ROUND_RADIUS_PX = 3.0
#: Half a disc is 1.9 times longer than wide. A thinner piece at the edge is the rim of a bead
#: whose centre lies in the next field.
SLIVER_ELONGATION = 2.3
#: A hill is searched for dimmer beads down to this share of its peak, if their radius is at least
#: this share of its own.
FOOT_SHARE, SHOULDER_RADIUS = 0.2, 0.4
#: A piece with less than this share of its hill's area is a crumb off the outline.
CRUMB_SHARE = 0.04
#: Blurring lowers the peak of one or two hot pixels by more than this factor.
HOT_PIXEL_FACTOR = 2.1
#: Spots below these shares of the usual peak, in their own channel and in the brightest one,
#: are bleed-through or out-of-focus dust.
FAINT_SHARE, FAINTEST_SHARE = 1 / 5, 1 / 20
#: The side of JPEG's colour blocks.
GLARE_PX = 16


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
    light = glow.smooth
    lit = (light > PEAK_DEVIATIONS * glow.noise / 2).astype(np.int32)
    hills, summits = split_hills(light, lit, DIP_DEVIATIONS * glow.noise, DIP_SHARE)
    peaks = light.ravel()[summits]
    real = peaks >= _least_peak(peaks, glow.noise)
    _cut(hills, light, np.append(0, np.where(real, FOOT_SHARE * peaks, np.inf)))
    hills, summits = _part_shoulders(hills, summits[real], light)
    hill_areas = _cut(hills, light, np.append(0, light.ravel()[summits] / 2))

    labels, radii, _ = _split_at_necks(_join_mottled(hills, summits))
    sums = tally(labels, light)
    areas, tops = sums.area[1:], _tops(labels, light, len(radii))
    elongations, headings = long_axes(sums.moments[1:])
    whole = sums.cut[1:] == 0
    peaks = light.ravel()[tops]
    kept = (
        (areas >= CRUMB_SHARE * hill_areas[hills.ravel()[tops]])
        & (areas <= GREATEST_AREA * np.pi * np.maximum(radii, 1) ** 2)
        & (glow.sharp.ravel()[tops] < HOT_PIXEL_FACTOR * peaks)
        & (whole | (elongations <= SLIVER_ELONGATION))
    )
    channels = (image.pixels.reshape(-1, image.channels)[tops] - glow.dark).argmax(axis=1)
    kept[kept] = _bright_enough(light, tops[kept], areas[kept], channels[kept])

    counts, judged = kept.astype(np.int64), kept & whole
    counts[judged] = beads_in_row(areas[judged], elongations[judged])
    divide_rows(labels, counts, headings)
    return labels


def _least_peak(peaks: Array, noise: float) -> float:
    """The level above which peaks are beads.

    Noise that is not Gaussian (clipped, compressed, single photons) has a long tail of peaks,
    which thins out steeply. The level follows that tail to its end.
    """
    level = PEAK_DEVIATIONS * noise
    least_count = LEAST_TAIL_PEAKS
    while level > 0:
        below, above = np.histogram(peaks, level * TAIL_STEP ** np.arange(-1, 2))[0]
        if below < max(least_count, TAIL_THINNING * above):
            break
        level, least_count = level * TAIL_STEP, 1
    return level


def _split_at_necks(zones: Array) -> tuple[Array, Array, Array]:
    """The pieces' labels, and the radius and flat centre of each one's inscribed disc."""
    depth = object_depth(zones)
    labels, centres = split_hills(depth, zones, NECK_PX, NECK_SHARE)
    # The outline lies short of the centre of the first pixel outside.
    return labels, depth.ravel()[centres] - 0.25, centres


def _part_shoulders(hills: Array, summits: Array, light: Array) -> tuple[Array, Array]:
    """New hills and summits: a dim bead beside a bright one has no dip, but a neck low down."""
    parts, radii, centres = _split_at_necks(hills)
    homes, owners = parts.ravel()[summits] - 1, hills.ravel()[centres]
    hill_numbers = np.zeros(owners.max(initial=0) + 1, np.int64)
    hill_numbers[owners[homes]] = 1 + np.arange(len(summits))
    numbers = hill_numbers[owners]
    apart = radii >= np.maximum(SHOULDER_RADIUS * radii[homes][numbers - 1], LEAST_ROUND_RADIUS_PX)
    apart[homes] = False
    renumber(parts, np.append(0, np.where(apart, len(summits) + np.cumsum(apart), numbers)))
    return parts, np.append(summits, centres[apart])


def _join_mottled(hills: Array, summits: Array) -> Array:
    """The hills, with those whose summits lie in one disc under one number.

    The disc's holes are filled: a bead that is dyed on its surface shows as a ring.
    """
    lit = hills > 0
    holes = label_holes(lit) > 0
    patches, radii, _ = _split_at_necks((lit | holes).astype(np.int32))
    areas = np.bincount(patches[patches > 0], minlength=len(radii) + 1)[1:]
    is_disc = (radii >= LEAST_ROUND_RADIUS_PX) & (areas <= ROUND_AREA * np.pi * radii**2)
    disc_numbers = np.append(0, is_disc * (len(summits) + 1 + np.arange(len(radii))))
    homes = disc_numbers[patches.ravel()[summits]]
    joined = hills.copy()
    renumber(joined, np.append(0, np.where(homes, homes, 1 + np.arange(len(summits)))))
    joined[holes] = disc_numbers[patches[holes]]
    return joined


def _bright_enough(light: Array, tops: Array, areas: Array, channels: Array) -> Array:
    """Whether each spot is a bead, judged against the usual peak of its strongest channel."""
    peaks = light.ravel()[tops]
    # Halos and JPEG's colour fringes lie beside bright beads, and must not set the usual peak.
    blocks = light
    for axis, side in enumerate(light.shape):
        blocks = np.maximum.reduceat(blocks, np.arange(0, side, GLARE_PX), axis)
    y, x = np.divmod(tops, light.shape[1])
    clear = peaks >= FAINT_SHARE * maximum_filter(blocks, 3)[y // GLARE_PX, x // GLARE_PX]
    usual = np.zeros(len(peaks))
    for channel in np.unique(channels[clear]):
        own = clear & (channels == channel)
        # By number, specks of dust would decide; by light, one large piece of debris.
        weights = peaks[own] * np.sqrt(areas[own])
        median = np.quantile(peaks[own], 0.5, weights=weights, method="inverted_cdf")
        usual[channels == channel] = median
    brightest = usual.max(initial=0)
    usual[usual == 0] = brightest
    return (peaks >= FAINT_SHARE * usual) & (peaks >= FAINTEST_SHARE * brightest)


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
def _tops(labels: Array, light: Array, count: int) -> Array:
    """The flat index of each label's brightest pixel."""
    tops = np.full(count, -1, np.int64)
    flat, levels = labels.ravel(), light.ravel()
    for i in range(len(flat)):
        piece = flat[i] - 1
        if piece >= 0 and (tops[piece] < 0 or levels[i] > levels[tops[piece]]):
            tops[piece] = i
    return tops
