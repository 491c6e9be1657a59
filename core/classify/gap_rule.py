"""The gap rule of Thibault et al. (2008): one large gap, or two small ones, mark a nucleus."""

import numpy as np

from core.classify.base import Classifier
from core.measure.gaps import LARGE_GAP_PX, SMALL_GAP_PX
from core.records import Array

#: Log odds for each factor of e by which the gaps pass the rule's limit.
STEEPNESS = 3.0
#: Gaps are taken as at least this share of the limit, which bounds the odds of a convex nucleus.
LEAST_EXCESS = 0.25
#: The score of a class that the rule never gives.
NEVER = -20.0


class GapRule(Classifier):
    """Reads each nucleus's largest and second largest gap, in reference pixels.

    `normal` and `abnormal` are the values of y that it answers with. It learns nothing from X. If
    y lacks one of the two, the rule gives the first other class in its place.
    """

    shapes = {"answers_": (2,), "baseline_": ("classes",)}
    indices = {"answers_": "classes"}

    def __init__(self, normal: int = 0, abnormal: int = 1) -> None:
        self.normal = normal
        self.abnormal = abnormal

    def _fit(self, X: Array, y: Array) -> None:
        is_normal, is_abnormal = self.classes_ == self.normal, self.classes_ == self.abnormal
        leaning = is_abnormal.astype(int) - is_normal
        self.answers_ = np.array([leaning.argmin(), leaning.argmax()])
        self.baseline_ = np.full(len(self.classes_), NEVER)
        self.baseline_[self.answers_] = 0

    def _scores(self, X: Array) -> Array:
        excess = np.maximum(X[:, 0] / LARGE_GAP_PX, X[:, 1] / SMALL_GAP_PX)
        # A gap exactly at the limit counts.
        log_odds = STEEPNESS * np.log(np.maximum(excess, LEAST_EXCESS)) + 1e-6
        scores = np.tile(self.baseline_, (len(X), 1))
        scores[:, self.answers_[0]] -= log_odds / 2
        scores[:, self.answers_[1]] += log_odds / 2
        return scores
