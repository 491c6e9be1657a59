"""What a classifier did on labelled objects that it had not seen: the source of its error rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import log_softmax

from core.records import Array

#: No classifier is believed to be surer than this.
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class Reference:
    """Held-out results for m objects that were labelled without regard to any model's answer."""

    probabilities: Array  #: (m, classes)
    truth: Array  #: (m,) class numbers
    conditions: Array  #: (m, conditions); see `core.measure.conditions`
    groups: Array  #: (m,) sample numbers; all different if the samples are not known

    def select(self, rows: Array) -> "Reference":
        return Reference(
            self.probabilities[rows], self.truth[rows], self.conditions[rows], self.groups[rows]
        )

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.truth, minlength=self.probabilities.shape[1])

    def class_means(self, values: Array) -> Array:
        """Each class's mean of (m, k) values; a class with no objects gets the overall mean."""
        sums = np.eye(len(self.counts))[self.truth].T @ values
        counts = self.counts[:, None]
        return np.where(counts > 0, sums / np.maximum(counts, 1), values.mean(axis=0))

    def likelihoods(self, probabilities: Array) -> Array:
        """How likely each object's scores are under each class, up to a factor per object."""
        sharpness, offsets = self._calibration[0], self._calibration[1:]
        logits = sharpness * np.log(probabilities + LEAST_PROBABILITY) + offsets
        return np.exp(log_softmax(logits, axis=1)) / (self.counts + 0.5)

    @cached_property
    def own_likelihoods(self) -> Array:
        return self.likelihoods(self.probabilities)

    @cached_property
    def _calibration(self) -> Array:
        """Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar, 2020)."""
        logs = np.log(self.probabilities + LEAST_PROBABILITY)
        truth = np.eye(len(self.counts))[self.truth]
        start = np.r_[1.0, np.zeros(len(self.counts))]

        def loss(parameters: Array) -> tuple[float, Array]:
            fitted = log_softmax(parameters[0] * logs + parameters[1:], axis=1)
            error = np.exp(fitted) - truth
            # A unit normal prior keeps the fit finite when no object is wrong.
            pull = parameters - start
            gradient = np.r_[(error * logs).sum(), error.sum(axis=0)] + pull
            return pull @ pull / 2 - (truth * fitted).sum(), gradient

        return scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x
