"""Whether a sample resembles a classifier's training data enough to borrow its error rates."""

from dataclasses import dataclass

import numpy as np

from core.estimate.reference import Reference
from core.measure.conditions import CONDITIONS
from core.records import Array


@dataclass(frozen=True)
class Check:
    """A condition's limit, in within-class deviations, and its words for lower and higher."""

    limit: float
    least_deviation: float  #: so that very uniform training images do not forbid every change
    lower: str
    higher: str


@dataclass(frozen=True)
class Shift:
    """A condition that is past its limit, which `excess` is a multiple of."""

    condition: str
    words: str
    excess: float


CHECKS = {
    "size": Check(0.5, 0.10, "smaller", "larger"),
    "blur": Check(1.0, 0.12, "sharper", "more blurred"),
    "contrast": Check(1.0, 0.15, "fainter", "higher in contrast"),
    "noise": Check(1.0, 0.30, "less noisy", "noisier"),
    "redness": Check(1.0, 0.015, "of another colour", "of another colour"),
    "blueness": Check(1.0, 0.015, "of another colour", "of another colour"),
    # The fit of the mixture: scores that no mix of the known classes would give.
    "certainty": Check(0.5, 0.10, "harder to classify", "classified with undue certainty"),
}
NAMES = (*CONDITIONS, "certainty")
#: A small sample's mean wanders by chance; this many standard errors are allowed for that.
CHANCE = 3.0


def find_drift(
    conditions: Array, probabilities: Array, shares: Array, reference: Reference
) -> list[Shift]:
    """How the objects differ from the training data, the largest difference first; or nothing.

    What counts is the size of a shift after allowing for the class `shares`. A significance
    test would refuse every large sample over a harmless change.
    """
    checks = [CHECKS[name] for name in NAMES]
    known = watched(reference.conditions, reference.probabilities)
    means = reference.class_means(known)
    deviation = np.sqrt(shares @ reference.class_means((known - means[reference.truth]) ** 2))
    deviation = np.maximum(deviation, [check.least_deviation for check in checks])
    observed = watched(conditions, probabilities).mean(axis=0)
    shifts = (observed - shares @ means) / deviation

    chance = CHANCE**2 * (1 / len(conditions) + np.sum(shares**2 / (reference.counts + 1)))
    excess = np.abs(shifts) / np.sqrt(np.square([check.limit for check in checks]) + chance)
    return [
        Shift(NAMES[i], checks[i].higher if shifts[i] > 0 else checks[i].lower, float(excess[i]))
        for i in np.argsort(-excess)
        if excess[i] > 1
    ]


def watched(conditions: Array, probabilities: Array) -> Array:
    """(objects, NAMES): what the drift test looks at."""
    return np.column_stack([conditions, probabilities.max(axis=1)])
