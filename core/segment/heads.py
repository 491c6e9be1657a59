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
from core.segment.star import Star, fit_star

JURY = 10
JURY_ROUNDS = 4
FINAL_ROUNDS = 20
#: Blobs are ranked by contrast times this power of the radius: a head before its nucleus.
SIZE_POWER = 0.4
#: The say of a round juror, such as a bubble or a white cell, beside an oval one's.
ROUND_ASPECT, ROUND_SAY = 1.2, 0.2
#: A head's limits, as shares of the field's typical head.
LEAST_BLOB = 0.45
RADIUS_RANGE = (0.6, 1.8)
LEAST_EDGE = 0.3
#: A head's limits in any field.
LEAST_RADIUS_PX = 2.5
LEAST_CLEAR = 0.72
LEAST_CONTRAST_IN_CLUTTER = 2.5
MOST_ASPECT = 4.0
MOST_OVERLAP = 0.3
#: A crop's object lies about this share of its size from the centre.
CROP_CENTRING = 0.2
P=(.3,30.,.5,1.5)

def segment_heads(image: Image) -> Array:
    """An int32 label image of the heads in a stained, phase-contrast or fluorescence field."""
    grey = luminance(image)
    labels = np.zeros(grey.shape, np.int32)
    scales = find_blobs(grey)
    jury = list(_jury(grey, scales))
    if not jury:
        return labels
    polarity = max((-1, 1), key=lambda sign: sum(j.say for j in jury if j.polarity == sign))
    jury = [juror for juror in jury if juror.polarity == polarity]
    radius, edge, blob = np.quantile(
        [(juror.star.radius, juror.star.edge, juror.blob) for juror in jury],
        0.5, axis=0, weights=[juror.say for juror in jury], method="inverted_cdf",
    )  # fmt: skip
    # Blobs somewhat smaller than a head tell touching heads apart.
    blobs = min(scales, key=lambda blobs: abs(np.log(blobs.radius / (SEED * radius))))
    strengths = polarity * blobs.contrasts
    seeds = np.flatnonzero(strengths > LEAST_BLOB * blob)
    count = 0
    for x, y in blobs.centres[seeds[np.argsort(-strengths[seeds])]]:
        if labels[int(y), int(x)]:
            continue
        star = fit_star(grey, x, y, radius, polarity, FINAL_ROUNDS,P)
        if (
            star
            and _could_be_head(star)
            and RADIUS_RANGE[0] < star.radius / radius < RADIUS_RANGE[1]
            and star.edge > LEAST_EDGE * edge
        ):
            count += _paint(labels, star.outline, count + 1)
    return labels
SEED=.8

def outline_head(image: Image) -> Array:
    """The bool mask of the object near the centre of a crop, be it a head or not."""
    grey = luminance(image)
    labels = np.zeros(grey.shape, np.int32)
    if scales := find_blobs(grey):
        x, y, radius, contrast = _all_blobs(scales).T
        height, width = grey.shape
        off_centre = np.hypot(x / width - 0.5, y / height - 0.5) / CROP_CENTRING
        ranks = np.abs(contrast) * radius**SIZE_POWER * np.exp(-0.5 * off_centre**2)
        for i in np.argsort(-ranks)[:1]:
            if star := fit_star(grey, x[i], y[i], radius[i], np.sign(contrast[i]), FINAL_ROUNDS,P):
                _paint(labels, star.outline, 1)
    return labels > 0


@dataclass(frozen=True)
class _Juror:
    star: Star
    polarity: int
    blob: float

    @property
    def say(self) -> float:
        star = self.star
        shape = ROUND_SAY if star.aspect < ROUND_ASPECT else 1
        return shape * star.edge * star.radius * star.clear**4


def _all_blobs(scales: list[Blobs]) -> Array:
    """Rows of x, y, radius and contrast."""
    return np.concatenate(
        [np.c_[s.centres, np.full(len(s.centres), s.radius), s.contrasts] for s in scales]
    )


def _jury(grey: Array, scales: list[Blobs]) -> Iterator[_Juror]:
    if not scales:
        return
    x, y, radius, contrast = _all_blobs(scales).T
    ranks = np.abs(contrast) * radius**SIZE_POWER
    best = np.flatnonzero(ranks > 0.3*ranks.max(initial=0))
    x, y, radius, contrast, ranks = x[best], y[best], radius[best], contrast[best], ranks[best]
    for _ in range(JURY):
        if not ranks.any():
            return
        i = ranks.argmax()
        polarity = int(np.sign(contrast[i]))
        star = fit_star(grey, x[i], y[i], radius[i], polarity, JURY_ROUNDS,P)
        near = np.hypot(x - x[i], y - y[i]) < 1.5 * radius[i]
        if star and _could_be_head(star):
            yield _Juror(star, polarity, abs(contrast[i]))
            ranks[near] = 0
        else:
            ranks[near & (radius > radius[i] / 2)] = 0


def _could_be_head(star: Star) -> bool:
    return (
        star.radius > LEAST_RADIUS_PX
        and star.clear > LEAST_CLEAR
        and star.aspect < MOST_ASPECT
        and star.contrast > LEAST_CONTRAST_IN_CLUTTER * star.clutter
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
