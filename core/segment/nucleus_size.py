"""The typical size of a field's nuclei, and whether they are bright or dark.

A thumbnail is cut at a ladder of levels. Every piece votes for its own radius, with a weight
that favours large, sharply edged ovals over specks, haze and cytoplasm.
"""

from dataclasses import dataclass

import numpy as np

from core.imaging.filters import gaussian, shrink
from core.records import Array
from core.segment.pieces import label_holes, label_mask, tally

THUMBNAIL_PX = 256
#: Shares of the way from the background to the peak; dense at the foot, where dim nuclei are.
LADDER = np.linspace(0.1, 0.8, 8) ** 2
#: A smaller radius, in a thumbnail's pixels, is measured again in a closer view.
RESOLVED_RADIUS_PX = 3.0
#: A polarity whose range is less than this share of the other's is not tried.
LEAST_RANGE = 0.25
#: A piece with many more holes than this is a sheet of nuclei, or of noise.
USUAL_HOLES = 4


@dataclass(frozen=True)
class Survey:
    polarity: int  #: 1 for bright nuclei, -1 for dark ones
    radius: float  #: of the disc with a typical nucleus's area, in pixels


def survey_nuclei(grey: Array) -> Survey | None:
    """Survey a float32 field; None if it is flat."""
    factor = min(int(np.ceil(np.sqrt(grey.size) / THUMBNAIL_PX)), min(grey.shape))
    thumbnail = gaussian(shrink(grey, factor), 0.7)
    middle = thumbnail.mean()
    ranges = {1: thumbnail.max() - middle, -1: middle - thumbnail.min()}
    ballots = {
        polarity: _votes(polarity * thumbnail)
        for polarity, reach in ranges.items()
        if reach >= LEAST_RANGE * max(ranges.values())
    }
    polarity = max(ballots, key=lambda polarity: ballots[polarity][1].sum())
    radii, weights, centres = ballots[polarity]
    if not weights.any():
        return None
    radius = float(np.quantile(radii, 0.5, weights=weights, method="inverted_cdf"))
    if radius < RESOLVED_RADIUS_PX and factor > 1:
        side = THUMBNAIL_PX * (factor // 2)
        corner = factor * centres[weights.argmax()].astype(int)[::-1] - side // 2
        top, left = np.maximum(np.minimum(corner, np.subtract(grey.shape, side)), 0)
        return survey_nuclei(grey[top : top + side, left : left + side].copy())
    return Survey(polarity, radius * factor)


def _votes(thumbnail: Array) -> tuple[Array, Array, Array]:
    """Radius, weight and (x, y) centre of the bright pieces at every level."""
    floor = np.quantile(thumbnail[::2, ::2], 0.1)
    votes = []
    for level in floor + LADDER * (thumbnail.max() - floor):
        mask = thumbnail > np.float32(level)
        holes = label_holes(mask)
        pieces = label_mask(mask | (holes > 0))
        sums, owners = tally(pieces, thumbnail), np.zeros(holes.max() + 1, int)
        owners[holes[holes > 0]] = pieces[holes > 0]
        single = 1 / (1 + np.bincount(owners, minlength=len(sums.area)) / USUAL_HOLES)
        whole = sums.sides / np.maximum(sums.sides + sums.cut, 1)
        weights = sums.area * sums.drop * (sums.ovalness * single) ** 2 * whole**4
        centres = sums.moments[:, 1:3] / np.maximum(sums.moments[:, :1], 1)
        votes.append((np.sqrt(sums.area / np.pi), weights, centres))
    radii, weights, centres = map(np.concatenate, zip(*votes, strict=True))
    return radii, weights, centres
