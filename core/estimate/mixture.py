"""A sample's class shares as the mixture that best explains its scores, with an interval.

The plain share by predicted class is biased by the classifier's errors. Fitting the mixture by
maximum likelihood (Saerens, Latinne and Decaestecker, 2002) is not, as long as each class
looks as it did in training; `core.estimate.drift` guards that.
"""

import numpy as np

from core.estimate.intervals import Z_95, Interval, between_fields, wilson
from core.estimate.reference import Reference
from core.records import Array

#: The least deviation of the error from sample to sample, as a share: two points.
LEAST_SPREAD = 0.02
MAX_STEPS = 500
TOLERANCE = 1e-6


def fit_mixture(likelihoods: Array) -> Array:
    """The most likely class shares given (objects, classes) likelihoods, by EM.

    A labelled object's likelihoods are zero for every other class. That is valid however the
    objects to label were picked from what they look like.
    """
    count, classes = likelihoods.shape
    shares = np.full(classes, 1 / classes)
    for _ in range(MAX_STEPS):
        previous, shares = shares, shares * ((1 / (likelihoods @ shares)) @ likelihoods) / count
        if np.abs(shares - previous).max() < TOLERANCE:
            break
    return shares


def surprising(likelihoods: Array, allowed: Array, shares: Array) -> bool:
    """Whether labels, which leave the classes `allowed`, overrule the scores more than expected."""
    labelled = np.flatnonzero(~allowed.all(axis=1))
    called = likelihoods[labelled].argmax(axis=1)
    right = likelihoods[labelled, called] * shares[called] / (likelihoods[labelled] @ shares)
    shortfall = right.sum() - allowed[labelled, called].sum()
    return bool(shortfall > Z_95 * np.sqrt(right @ (1 - right)))


def share_interval(
    likelihoods: Array,
    shares: Array,
    part: Array,
    whole: Array,
    fields: Array,
    reference: Reference,
) -> Interval:
    """The share of the classes marked in `part` among those marked in `whole`.

    The interval joins, as squares, Wilson's counting error, the noise that wrong answers add,
    doubt about the error rates, and their spread between samples. `fields` numbers each
    object's image.
    """
    count, classes = likelihoods.shape
    estimate = float(shares @ part / (shares @ whole))
    # Variances are taken just inside the simplex, where a share of zero would make them vanish.
    inner = (shares * count + 1 / classes) / (count + 1)
    fraction, counted = inner @ part / (inner @ whole), count * (inner @ whole)
    gradient = (part - fraction * whole) / (inner @ whole)

    ratios = likelihoods / (likelihoods @ inner)[:, None]
    information = ratios.T @ ratios + np.diag(1 / inner)
    direction = np.linalg.solve(information, gradient)
    clustering = 1 + between_fields(ratios @ direction, fields)
    noise = max(0.0, gradient @ direction - fraction * (1 - fraction) / counted) * clustering

    # Labelled objects owe nothing to the classifier, nor to its errors.
    scored = np.mean((likelihoods > 0).all(axis=1))
    known = reference.own_likelihoods
    influence = (known / (known @ inner)[:, None]) @ direction * count
    doubt, spread = _error_variances(influence, inner, reference)
    extra = Z_95**2 * (noise + scored**2 * (doubt + spread))

    counting = wilson(estimate, counted / clustering)
    below = float(np.sqrt((estimate - counting.low) ** 2 + extra))
    above = float(np.sqrt((counting.high - estimate) ** 2 + extra))
    return Interval(estimate, max(estimate - below, 0.0), min(estimate + above, 1.0))


def _error_variances(influence: Array, shares: Array, reference: Reference) -> tuple[float, float]:
    """The variances of an estimate from the reference's finite size, and between samples.

    `influence` is what each reference object would add to the estimate.
    """
    truth, counts = reference.truth, reference.counts
    residuals = influence - reference.class_means(influence[:, None])[truth, 0]
    weighted = residuals * shares[truth] / counts[truth]
    totals = np.bincount(reference.groups, weighted)
    # A class with few held-out objects may hold an error that none of them shows.
    unseen = np.sum((shares / (counts + 1)) ** 2)
    doubt = max(totals @ totals, weighted @ weighted) + unseen

    sizes = np.bincount(reference.groups)
    pairs = max(sizes @ (sizes - 1), 1)
    between = (totals @ totals - weighted @ weighted) * len(truth) ** 2 / pairs
    return float(doubt), max(float(between), LEAST_SPREAD**2)
