"""95% intervals of a counted share and of a median, for objects that come in fields."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from core.records import Array

Z_95 = 1.959964
#: Fewer degrees of freedom would let two fields' chance difference swamp any interval.
LEAST_FREEDOM = 3


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% limits. Shares run from 0 to 1."""

    estimate: float
    low: float
    high: float


def wilson(share: float, count: float) -> Interval:
    """Wilson's score interval for a share among `count` independent objects."""
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    return Interval(
        share, float(np.clip(centre - half, 0, share)), float(np.clip(centre + half, share, 1))
    )


def wilson_count(share: float, limit: float) -> float:
    """The count at which Wilson's interval around `share` ends at `limit`."""
    return Z_95**2 * limit * (1 - limit) / (share - limit) ** 2 if share != limit else np.inf


def between_fields(values: Array, fields: Array) -> float:
    """What likeness within fields adds to the variance of a mean, as a multiple of the plain one.

    Kish's (m - 1) ρ, from the products of deviations within each field, and never below 0.
    Few fields tell little about their spread, so a clear effect grows by the square of Student's
    t over the normal, as Korn and Graubard advise, and a doubtful one by less.
    """
    deviations = values - values.mean()
    independent = deviations @ deviations
    sizes = np.bincount(fields)
    # Deviations from the sample's own mean hide this share of the variance between fields.
    hidden = sizes @ sizes / len(fields) ** 2
    if independent < 1e-12 or hidden > 0.99 or sizes.max() == 1:
        return 0.0
    totals = np.bincount(fields, deviations)
    effect = totals @ totals / (1 - hidden) / independent * (1 - 1 / len(values))
    student = stdtrit(max(1 / hidden - 1, LEAST_FREEDOM), 0.975) / Z_95
    return float(max(effect * student - 1, 0) * student)


def counted_interval(answers: Array, fields: Array) -> Interval:
    """The share of yes among objects that all have an answer."""
    answers = answers.astype(float)
    return wilson(float(answers.mean()), len(answers) / (1 + between_fields(answers, fields)))


def median_interval(values: Array, fields: Array) -> Interval:
    """Woodruff's interval: the values at the limits of the share that lies below the median."""
    median = float(np.median(values))
    count = len(values) / (1 + between_fields((values < median).astype(float), fields))
    half = min(0.5, Z_95 / (2 * np.sqrt(count)))
    low, high = (
        np.quantile(values, 0.5 - half, method="lower"),
        np.quantile(values, 0.5 + half, method="higher"),
    )
    return Interval(median, float(low), float(high))


def agree(one: Interval, other: Interval) -> bool:
    """Whether Newcombe's 95% interval of two estimates' difference includes zero."""
    low, high = sorted((one, other), key=lambda interval: interval.estimate)
    room = np.hypot(low.high - low.estimate, high.estimate - high.low)
    return bool(high.estimate - low.estimate <= room)
