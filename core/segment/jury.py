"""What a sperm head looks like in one field: its polarity, size and contrast.

A jury of the strongest blobs, of any size and either polarity, settles it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.records import Array
from core.segment.blobs import Blobs, rank_blobs
from core.segment.star import Star, fit_star

JURORS, JURY_TRIES, JURY_ROUNDS = 9, 40, 4
#: Blobs below this share of the first juror's rank are not called.
JUROR_RANK = 0.3
#: No lone lump has more say than so many heads.
MOST_SAY = 2.5
#: Bubbles, drops and white cells are round. They have little say, and must be dense to count.
ROUND_ASPECT, ROUND_SAY, LEAST_ROUND_BLOB = 1.25, 0.2, 0.7
MOST_JUROR_CUT = 0.2
#: The open background is the median level within this many radii of a juror.
FAR_RADII = 8
#: A piece of a caption is abrupt, for its contrast, and has other pieces close by.
LETTER_STEP, LETTER_CROWDING = 0.6, 0.1

# A head's limits, as shares of the field's typical head.
LEAST_EDGE = 0.3
RADIUS_RANGE = (0.65, 2.0)
#: What is this much sharper than the heads, and all but perfectly sharp, was drawn in.
MOST_STEP, DRAWN_STEP = 2.0, 0.8

# A head's limits in any field; see `Star`.
LEAST_RADIUS_PX = 2.5
MOST_RADIUS_OF_IMAGE = 0.4
MOST_ASPECT = 4.0
LEAST_CLEAR = 0.72
LEAST_SHARPNESS = 0.33  #: edge over contrast
LEAST_CONTRAST_IN_CLUTTER = 2.5
MOST_GAPS = 0.1
#: Scale bars, the stems of letters and the plates behind them have ruled edges.
MOST_RULED = 0.65


@dataclass(frozen=True)
class TypicalHead:
    """`blob` is a contrast, as in `Blobs`; the other traits are those of a `Star`."""

    polarity: int
    radius: float
    blob: float
    edge: float
    clutter: float
    background: float
    step: float

    def admits(self, star: Star, blob: float) -> bool:
        """Whether an object, whose blob has the contrast `blob`, is of this kind."""
        least, most = RADIUS_RANGE
        return (
            least * (1 - star.cut) < star.radius / self.radius < most
            and star.edge > LEAST_EDGE * self.edge
            and star.step < max(DRAWN_STEP * star.contrast, MOST_STEP * self.step)
            and (star.aspect > ROUND_ASPECT or blob > LEAST_ROUND_BLOB * self.blob)
        )


def typical_head(grey: Array, scales: list[Blobs]) -> TypicalHead | None:
    """The polarity with most say, and its jurors' weighted medians; None if there is no juror."""
    jury = list(_jury(grey, scales))
    if not jury:
        return None
    say = np.array(
        [
            s.edge * s.radius * s.clear**4 * (1 if s.aspect > ROUND_ASPECT else ROUND_SAY)
            for s, _ in jury
        ]
    )
    say = np.minimum(say, MOST_SAY * np.sort(say)[-2:][0])
    signs = np.sign([blob for _, blob in jury])
    polarity = 1 if say @ signs > 0 else -1
    traits = [(s.radius, abs(blob), s.edge, s.clutter, s.background, s.step) for s, blob in jury]
    weights = say * (signs == polarity)
    medians = np.quantile(traits, 0.5, 0, weights=weights, method="inverted_cdf")
    return TypicalHead(polarity, *medians)


def could_be_head(star: Star, grey: Array) -> bool:
    """Whether an object is compact, solid and clear of its surroundings."""
    return (
        LEAST_RADIUS_PX < star.radius < MOST_RADIUS_OF_IMAGE * grey.size**0.5
        and star.aspect < MOST_ASPECT
        and star.clear - star.cut > LEAST_CLEAR * (1 - star.cut)
        and star.edge > LEAST_SHARPNESS * star.contrast
        and star.contrast > LEAST_CONTRAST_IN_CLUTTER * star.clutter
        and star.gaps < MOST_GAPS
        and star.ruled < MOST_RULED
    )


def _jury(grey: Array, scales: list[Blobs]) -> Iterator[tuple[Star, float]]:
    """The best-ranked distinct objects that could be heads, each with its blob's contrast."""
    x, y, radius, contrast, ranks = rank_blobs(scales)
    seated, least = 0, 0.0
    for _ in range(JURY_TRIES):
        if seated == JURORS or ranks.max(initial=0) <= least:
            return
        i = ranks.argmax()
        polarity = np.sign(contrast[i])
        star = fit_star(grey, x[i], y[i], radius[i], polarity, JURY_ROUNDS)
        squared = (x - x[i]) ** 2 + (y - y[i]) ** 2
        near = squared < (1.5 * radius[i]) ** 2
        if star and could_be_head(star, grey) and _is_fit_to_judge(star, grey, polarity):
            yield star, contrast[i]
            near |= squared < star.aspect * star.radius**2
            seated, least = seated + 1, max(least, JUROR_RANK * ranks[i])
        else:  # It may be a clump, whose members are still to be heard.
            near &= radius > radius[i] / 2
        ranks[near] = 0


def _is_fit_to_judge(star: Star, grey: Array, polarity: float) -> bool:
    """Whether it is whole, no piece of a letter, and no mere gap between other things."""
    is_letter = star.step > LETTER_STEP * star.contrast and star.crowding > LETTER_CROWDING
    if star.cut > MOST_JUROR_CUT or is_letter:
        return False
    x, y = star.outline.mean(axis=0)
    reach, stride = FAR_RADII * star.radius, max(int(star.radius / 2), 1)
    top, left = int(max(y - reach, 0)), int(max(x - reach, 0))
    far = np.sort(grey[top : int(y + reach) : stride, left : int(x + reach) : stride], axis=None)
    return polarity * (far[len(far) // 2] - star.background) < star.contrast / 2
