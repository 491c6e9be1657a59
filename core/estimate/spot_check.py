"""A share from a random draw of blind labels, sharpened by a model's scores.

The scores only predict the labels; what they miss is measured on the draw and added back. So the
interval is valid however wrong the model is, and narrower the more it is right.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit

from core.estimate.intervals import Interval, between_fields, wilson
from core.records import Array

SUREST_LOGIT = 6.0
#: With this few labels of one kind, the normal approximation fails at that end.
FEW = 2
#: With this many pairs of labels within fields, their likeness is half believed.
DOUBTFUL_PAIRS = 60
NEWTON_STEPS = 30


@dataclass(frozen=True, eq=False)
class Scored:
    """A yes-or-no question about each object: a model's probability, and a person's answer."""

    probability: Array
    answer: Array  #: read only where there is a label


def spot_check_interval(
    part: Scored, whole: Scored, drawn: Array, known: Array, fields: Array
) -> Interval | None:
    """The share of objects that are `part` among those that are `whole` (not debris).

    `part.probability` is given that the object is `whole`. `known` marks objects that had a label
    before the draw, and `drawn` the random draw from all the others. None if no label is `whole`.
    """
    rest, judged = ~known, drawn & whole.answer
    labels = int(judged.sum())
    if not labels:
        return None
    weight = np.where(known, whole.answer, 1.0)
    if whole.probability.min() < 1 or labels < drawn.sum():
        weight[rest] = _regress(whole.probability[rest], whole.answer[rest], drawn[rest])
    fitted = part.answer.astype(float)
    fitted[rest] = _regress(part.probability[rest], part.answer[rest], judged[rest], weight[rest])

    expansion = rest.sum() / drawn.sum()
    count = weight.sum() + expansion * (labels - weight[drawn].sum())
    count = max(count, labels + whole.answer[known].sum())
    yes = int(part.answer[drawn].sum())
    total = weight @ fitted + expansion * (yes - weight[drawn] @ fitted[drawn])
    estimate = float(np.clip(total / count, 0, 1))

    # The share of the labels' variance that the scores leave unexplained.
    mean = np.average(fitted, weights=weight)
    predicted = weight * (fitted - mean)
    residuals = (whole.answer * (part.answer - mean) - predicted)[drawn]
    q = fitted[rest]
    pseudo = np.average(q**2 + (1 - q) ** 2, weights=weight[rest])
    alone = np.average((q - mean) ** 2 + q * (1 - q), weights=weight[rest])
    unexplained = min(alone, (residuals @ residuals + pseudo) / labels) / (mean * (1 - mean))

    sampling = unexplained * labels * expansion * (expansion - 1) / count**2
    clustering = between_fields(predicted, fields) * (predicted @ predicted)
    # Few pairs of labels share a field, so what they show of it is partly chance.
    sizes = np.bincount(fields[drawn])
    trust = 1 - DOUBTFUL_PAIRS / (DOUBTFUL_PAIRS + sizes @ (sizes - 1) / 2)
    unseen = between_fields(residuals, fields[drawn]) * (residuals @ residuals)
    clustering += trust * unseen * expansion**2
    interval = wilson(
        estimate, 1 / (1 / count + sampling + clustering / (count**2 * mean * (1 - mean)))
    )

    low, high = interval.low, interval.high
    sure, unsure = part.answer[known].sum() / count, 1 - whole.answer[known].sum() / count
    if yes <= FEW:
        low = min(low, sure + unsure * _exact_lower_limit(yes, labels))
    if labels - yes <= FEW:
        high = max(high, sure + unsure * (1 - _exact_lower_limit(labels - yes, labels)))
    return Interval(estimate, float(low), float(min(high, 1)))


def _exact_lower_limit(count: int, labels: int) -> float:
    """Clopper and Pearson's."""
    return betaincinv(count, labels - count + 1, 0.025) if count else 0.0


def _regress(
    probability: Array, answer: Array, labelled: Array, weight: Array | None = None
) -> Array:
    """Every object's fitted probability, from a logistic fit of the labels on the model's logit.

    One pseudo-label of each kind, spread over all the objects, keeps the fit finite.
    """
    probability = np.clip(probability, expit(-SUREST_LOGIT), expit(SUREST_LOGIT))
    logit = np.log(probability / (1 - probability))
    X = np.column_stack([np.ones(len(logit)), logit - logit.mean()])
    spread = np.full(len(logit), 1 / len(logit)) if weight is None else weight / weight.sum()
    yes, trials = labelled * answer + spread, labelled + 2 * spread
    coefficients = np.zeros(2)
    for _ in range(NEWTON_STEPS):
        fitted = expit(X @ coefficients)
        curvature = (X.T * (trials * fitted * (1 - fitted))) @ X + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, X.T @ (yes - trials * fitted))
        # Far from the optimum, a full step can overshoot.
        coefficients += step / max(1, np.abs(X @ step).max() / 4)
        if np.abs(step).max() < 1e-8:
            break
    return expit(X @ coefficients)
