"""Sperm heads without their tails, with no training and no settings.

A jury of the strongest blobs, of any size and either polarity, settles what a head looks like in
this field. All blobs of that kind are then outlined, each from its own surroundings alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from core.imaging.luminance import luminance
from core.records import Array, Image
from core.segment.blobs import Blobs, find_blobs
from core.segment.lettering import erase_lettering
from core.segment.star import Star, fit_star

#: Blobs are ranked by contrast times this power of the radius: a head before its nucleus.
SIZE_POWER = 0.4
#: Blobs below the first share of the best rank are never tried; below the second share of the
#: first juror's, they are not called to the jury.
LEAST_RANK, JUROR_RANK = 0.05, 0.3
JURORS, JURY_TRIES = 9, 40
JURY_ROUNDS, FINAL_ROUNDS = 4, 20
#: The plate behind a caption has corners; and no lone lump has more say than so many heads.
MOST_JUROR_CORNERS, MOST_SAY = 0.09, 2.5
#: Bubbles, drops and white cells are round. They have little say, and must be dense to count.
ROUND_ASPECT, ROUND_SAY, LEAST_ROUND_BLOB = 1.25, 0.2, 0.7
#: Heads are sought among blobs of this share of their radius, which tells touching heads apart.
SEED_SCALE = 0.8

# A head's limits, as shares of the field's typical head.
LEAST_BLOB = 0.5
LEAST_EDGE = 0.3
RADIUS_RANGE = (0.65, 2.0)

# A head's limits in any field; see `Star`.
LEAST_RADIUS_PX = 2.5
MOST_RADIUS_OF_IMAGE = 0.4
MOST_ASPECT = 4.0
LEAST_CLEAR = 0.72
LEAST_SHARPNESS = 0.33  #: edge over contrast
LEAST_CONTRAST_IN_CLUTTER = 2.5
MOST_GAPS = 0.1
MOST_OVERLAP = 0.3

#: The strongest blobs of pure noise reach 3 times the median one, and 5 times after JPEG.
NOISE_BLOBS = 6.0
#: The median is that of the largest scale, up to the heads', that has this many blobs.
LEAST_BLOBS_FOR_NOISE = 40
#: Heads may be most of a field's blobs, if their contrast is this many times the clutter.
CLEAN_CONTRAST = 15.0
#: Smaller differences between whole numbers come of rounding and compression.
LEAST_LEVELS = 5

#: A crop's object lies about this share of the crop's size from its centre.
CROP_CENTRING = 0.2


@dataclass(frozen=True)
class _Typical:
    """What a head is like in one field. `blob` is a contrast, as in `Blobs`."""

    polarity: int
    radius: float
    blob: float
    edge: float
    clutter: float


def segment_heads(image: Image) -> Array:
    """An int32 label image of the heads in a stained, phase-contrast or fluorescence field."""
    grey = erase_lettering(luminance(image))
    labels = np.zeros(grey.shape, np.int32)
    scales = find_blobs(grey)
    typical = _verdict(list(_jury(grey, scales)))
    if not typical or (image.pixels.dtype.kind != "f" and typical.blob < LEAST_LEVELS):
        return labels
    scale = np.abs(np.log([s.radius / (SEED_SCALE * typical.radius) for s in scales])).argmin()
    if _is_noise(typical, scales[: scale + 1]):
        return labels
    strengths = typical.polarity * scales[scale].contrasts / typical.blob
    seeds = np.flatnonzero(strengths > LEAST_BLOB)
    count = 0
    for seed in seeds[np.argsort(-strengths[seeds])]:
        x, y = scales[scale].centres[seed]
        if labels[int(y), int(x)]:
            continue
        star = fit_star(grey, x, y, typical.radius, typical.polarity, FINAL_ROUNDS)
        if (
            star
            and _could_be_head(star, grey)
            and RADIUS_RANGE[0] < star.radius / typical.radius < RADIUS_RANGE[1]
            and star.edge > LEAST_EDGE * typical.edge
            and (star.aspect > ROUND_ASPECT or strengths[seed] > LEAST_ROUND_BLOB)
        ):
            count += _paint(labels, star.outline, count + 1)
    return labels


def outline_head(image: Image) -> Array:
    """The bool mask of the object near the centre of a crop, be it a head or not."""
    grey = luminance(image)
    labels = np.zeros(grey.shape, np.int32)
    x, y, radius, contrast, ranks = _ranked(find_blobs(grey))
    height, width = grey.shape
    off_centre = np.hypot(x / width - 0.5, y / height - 0.5) / CROP_CENTRING
    if len(ranks):
        i = np.argmax(ranks * np.exp(-0.5 * off_centre**2))
        if star := fit_star(grey, x[i], y[i], radius[i], np.sign(contrast[i]), FINAL_ROUNDS):
            _paint(labels, star.outline, 1)
    return labels > 0


def _ranked(scales: list[Blobs]) -> Array:
    """Rows of x, y, radius, contrast and rank, with a column for each blob that stands out."""
    best = max((np.abs(s.contrasts).max(initial=0) * s.radius**SIZE_POWER for s in scales), default=0)
    parts = [np.empty((5, 0))]
    for blobs in scales:
        ranks = np.abs(blobs.contrasts) * blobs.radius**SIZE_POWER
        kept = np.flatnonzero(ranks > LEAST_RANK * best)
        radii = np.full(len(kept), blobs.radius)
        parts.append(np.array([*blobs.centres[kept].T, radii, blobs.contrasts[kept], ranks[kept]]))
    return np.hstack(parts)


def _jury(grey: Array, scales: list[Blobs]) -> Iterator[tuple[Star, float]]:
    """The best-ranked distinct objects that could be heads, each with its blob's contrast."""
    x, y, radius, contrast, ranks = _ranked(scales)
    seated, least = 0, 0.0
    for _ in range(JURY_TRIES):
        if seated == JURORS or ranks.max(initial=0) <= least:
            return
        i = ranks.argmax()
        star = fit_star(grey, x[i], y[i], radius[i], np.sign(contrast[i]), JURY_ROUNDS)
        near = (x - x[i]) ** 2 + (y - y[i]) ** 2 < (1.5 * radius[i]) ** 2
        if star and _could_be_head(star, grey) and star.corners < MOST_JUROR_CORNERS:
            yield star, contrast[i]
            seated, least = seated + 1, max(least, JUROR_RANK * ranks[i])
        else:  # It may be a clump, whose members are still to be heard.
            near &= radius > radius[i] / 2
        ranks[near] = 0


def _verdict(jury: list[tuple[Star, float]]) -> _Typical | None:
    """The polarity with most say, and its jurors' weighted medians."""
    if not jury:
        return None
    say = np.array(
        [s.edge * s.radius * s.clear**4 * (1 if s.aspect > ROUND_ASPECT else ROUND_SAY) for s, _ in jury]
    )
    say = np.minimum(say, MOST_SAY * np.sort(say)[-2:][0])
    signs = np.sign([blob for _, blob in jury])
    polarity = 1 if say @ signs > 0 else -1
    traits = [(star.radius, abs(blob), star.edge, star.clutter) for star, blob in jury]
    weights = say * (signs == polarity)
    return _Typical(polarity, *np.quantile(traits, 0.5, 0, weights=weights, method="inverted_cdf"))


def _is_noise(typical: _Typical, scales: list[Blobs]) -> bool:
    crowded = [s for s in scales if len(s.contrasts) >= LEAST_BLOBS_FOR_NOISE] or scales[:1]
    levels = np.abs(crowded[-1].contrasts)
    stands_out = np.mean(NOISE_BLOBS * levels < typical.blob) > 0.5 if len(levels) else True
    return not (stands_out or typical.blob > CLEAN_CONTRAST * typical.clutter)


def _could_be_head(star: Star, grey: Array) -> bool:
    return (
        LEAST_RADIUS_PX < star.radius < MOST_RADIUS_OF_IMAGE * grey.size**0.5
        and star.aspect < MOST_ASPECT
        and star.clear > LEAST_CLEAR
        and star.edge > LEAST_SHARPNESS * star.contrast
        and star.contrast > LEAST_CONTRAST_IN_CLUTTER * star.clutter
        and star.gaps < MOST_GAPS
    )


@njit(nogil=True, cache=True)
def _paint(labels: Array, outline: Array, label: int) -> bool:
    """Give a label to the free pixels within an outline, unless too many of them are taken."""
    height, width = labels.shape
    top, bottom = max(int(outline[:, 1].min()), 0), min(int(outline[:, 1].max()) + 1, height)
    left, right = max(int(outline[:, 0].min()), 0), min(int(outline[:, 0].max()) + 1, width)
    inside = np.zeros((max(bottom - top, 0), max(right - left, 0)), np.bool_)
    for i in range(len(outline)):
        ax, ay, bx, by = outline[i - 1, 0], outline[i - 1, 1], outline[i, 0], outline[i, 1]
        for y in range(max(int(np.ceil(min(ay, by))), top), min(int(np.ceil(max(ay, by))), bottom)):
            crossing = ax + (y - ay) * (bx - ax) / (by - ay)
            for x in range(max(int(np.ceil(crossing)), left), right):
                inside[y - top, x - left] ^= True
    rows, columns = np.nonzero(inside)
    taken = 0
    for i in range(len(rows)):
        taken += labels[top + rows[i], left + columns[i]] > 0
    if taken >= MOST_OVERLAP * len(rows):
        return False
    for i in range(len(rows)):
        if labels[top + rows[i], left + columns[i]] == 0:
            labels[top + rows[i], left + columns[i]] = label
    return True
