"""Logistic regression on all of an assay's measures."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from core.classify.base import Classifier
from core.records import Array

#: Measures are clipped at this many deviations, so that one wild value decides nothing.
CLIP_DEVIATIONS = 4.0


class MeasuresClassifier(Classifier):
    """A classifier that puts measures of any unit on one scale."""

    shapes: ClassVar[Mapping[str, tuple[str | int, ...]]] = {
        "centre_": ("features",),
        "scale_": ("features",),
    }

    def _fit_scales(self, X: Array) -> None:
        self.centre_ = X.mean(axis=0, dtype=float)
        deviation = X.std(axis=0, dtype=float)
        self.scale_ = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)

    def _standardised(self, X: Array) -> Array:
        return np.clip((X - self.centre_) * self.scale_, -CLIP_DEVIATIONS, CLIP_DEVIATIONS)


class MeasuresLogistic(MeasuresClassifier):
    """Multinomial logistic regression on standardised measures, with inverse penalty `C`."""

    shapes = {
        **MeasuresClassifier.shapes,
        "weights_": ("classes", "features"),
        "offsets_": ("classes",),
    }

    def __init__(self, C: float = 0.3) -> None:
        self.C = C

    def _fit(self, X: Array, y: Array) -> None:
        from sklearn.linear_model import LogisticRegression

        self._fit_scales(X)
        fitted = LogisticRegression(C=self.C, max_iter=2000).fit(self._standardised(X), y)
        self.weights_, self.offsets_ = fitted.coef_, fitted.intercept_
        if len(self.classes_) == 2:
            self.weights_ = np.vstack([-self.weights_, self.weights_]) / 2
            self.offsets_ = np.hstack([-self.offsets_, self.offsets_]) / 2

    def _scores(self, X: Array) -> Array:
        return self._standardised(X) @ self.weights_.T + self.offsets_
