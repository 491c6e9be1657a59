"""Sperm heads without their tails, with no training and no settings.

All blobs that resemble the field's typical head are outlined, each from its own surroundings
alone, so a head has the same outline in a crop as in its field.
"""

import numpy as np

from core.imaging.luminance import luminance
from core.records import Array, Image
from core.segment.blobs import Blobs, find_blobs, rank_blobs
from core.segment.jury import TypicalHead, could_be_head, typical_head
from core.segment.lettering import erase_lettering
from core.segment.star import fit_star, paint_outline

ROUNDS = 20
#: Heads are sought among blobs of this share of their radius, which tells touching heads apart,
#: and of at least this share of their contrast.
SEED_SCALE, LEAST_BLOB = 0.8, 0.5

#: The strongest blobs of pure noise reach 3 times the median one, and 5 times after JPEG.
NOISE_BLOBS = 6.0
#: The median is that of the largest scale, up to the heads', that has this many blobs.
LEAST_BLOBS_FOR_NOISE = 40
#: Dust and smudges on an empty slide differ from the background by less than this share of it.
LEAST_CONTRAST = 0.1
#: Heads may be faint, or most of a field's blobs, if their edges are this many times the clutter.
CLEAN_EDGE = 12.0
#: Smaller differences between whole numbers come of rounding and compression.
LEAST_LEVELS = 5

#: Within one pixel, only ink crosses this share of a picture's whole range of levels.
INK_STEP = 0.5

#: A crop's object lies about this share of the crop's size from its centre.
CROP_CENTRING = 0.2


def segment_heads(image: Image) -> Array:
    """An int32 label image of the heads in a stained, phase-contrast or fluorescence field."""
    grey = luminance(image)
    labels = np.zeros(grey.shape, np.int32)
    typical = typical_head(grey, scales := find_blobs(grey))
    # With few heads or none, a caption can sway the jury.
    is_ink = typical and typical.step > INK_STEP * np.ptp(grey)
    if is_ink and (clean := erase_lettering(grey)) is not grey:
        grey = clean
        typical = typical_head(grey, scales := find_blobs(grey))
    if not typical or (image.pixels.dtype.kind != "f" and typical.blob < LEAST_LEVELS):
        return labels
    scale = np.abs(np.log([s.radius / (SEED_SCALE * typical.radius) for s in scales])).argmin()
    if _is_noise(typical, scales[: scale + 1]):
        return labels
    contrasts = typical.polarity * scales[scale].contrasts
    seeds = np.flatnonzero(contrasts > LEAST_BLOB * typical.blob)
    count = 0
    for seed in seeds[np.argsort(-contrasts[seeds])]:
        x, y = scales[scale].centres[seed]
        if labels[int(y), int(x)]:
            continue
        star = fit_star(grey, x, y, typical.radius, typical.polarity, ROUNDS)
        if star and could_be_head(star, grey) and typical.admits(star, contrasts[seed]):
            count += paint_outline(labels, star.outline, count + 1)
    return labels


def outline_head(image: Image) -> Array:
    """The bool mask of the object near the centre of a crop, be it a head or not."""
    grey = luminance(image)
    labels = np.zeros(grey.shape, np.int32)
    x, y, radius, contrast, ranks = rank_blobs(find_blobs(grey))
    height, width = grey.shape
    off_centre = np.hypot(x / width - 0.5, y / height - 0.5) / CROP_CENTRING
    if len(ranks):
        i = np.argmax(ranks * np.exp(-0.5 * off_centre**2))
        if star := fit_star(grey, x[i], y[i], radius[i], np.sign(contrast[i]), ROUNDS):
            paint_outline(labels, star.outline, 1)
    return labels > 0


def _is_noise(typical: TypicalHead, scales: list[Blobs]) -> bool:
    crowded = [s for s in scales if len(s.contrasts) >= LEAST_BLOBS_FOR_NOISE] or scales[:1]
    levels = np.abs(crowded[-1].contrasts)
    stands_out = np.mean(NOISE_BLOBS * levels < typical.blob) > 0.5 if len(levels) else True
    is_dense = typical.blob > LEAST_CONTRAST * typical.background
    return not ((stands_out and is_dense) or typical.edge > CLEAN_EDGE * typical.clutter)
