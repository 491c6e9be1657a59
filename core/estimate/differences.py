"""The difference between two groups of samples. The sample, not the object, is the unit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from core.records import Array


@dataclass(frozen=True)
class Difference:
    """The limits and `p` are None where the samples' spread is unknown."""

    estimate: float
    low: float | None = None
    high: float | None = None
    p: float | None = None


def unpaired(treated: Array, control: Array) -> Difference:
    """Welch's t."""
    estimate, sizes = float(treated.mean() - control.mean()), np.array([len(treated), len(control)])
    if sizes.min() < 2:
        return Difference(estimate)
    variances = np.array([treated.var(ddof=1), control.var(ddof=1)]) / sizes
    with np.errstate(invalid="ignore"):
        freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1))
    return _student(estimate, variances.sum(), freedom)


def paired(treated: Array, control: Array) -> Difference:
    """Student's t on the differences within pairs."""
    changes = treated - control
    if len(changes) < 2:
        return Difference(float(changes.mean()))
    return _student(float(changes.mean()), changes.var(ddof=1) / len(changes), len(changes) - 1)


def holm(p: Array) -> Array:
    """P values adjusted for their number."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def _student(estimate: float, variance: float, freedom: float) -> Difference:
    error = float(np.sqrt(variance))
    # Samples that agree exactly, as at 0%, say nothing about their spread.
    if error <= 1e-12 * abs(estimate):
        return Difference(estimate)
    half = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(estimate) / error))
    return Difference(estimate, estimate - half, estimate + half, p)
