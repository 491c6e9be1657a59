"""Held-out scores, their calibration, and an honest choice among classifiers."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from core.classify.base import Classifier
from core.records import Array

FOLDS = 10
#: Groups are held out only if this share of the objects has its class in another group too.
LEAST_LEARNABLE_SHARE = 0.9
#: The most votes in an average. One classifier may have several.
VOTES = 5


@dataclass(frozen=True, eq=False)
class Folds:
    """`of[i]` is object i's fold. `groups` is how many were kept whole: 0 if none were."""

    of: Array
    groups: int

    @property
    def tests(self) -> list[Array]:
        """For each fold, which objects it holds out."""
        return [self.of == fold for fold in np.unique(self.of)]

    def merged(self, count: int) -> "Folds":
        """At most `count` folds, each made of whole ones of these."""
        return Folds(np.unique(self.of, return_inverse=True)[1] % count, self.groups)


def make_folds(y: Array, groups: Array | None = None, seed: int = 0) -> Folds:
    """Up to ten folds with like class mixes, keeping groups whole if enough is left to learn."""
    from sklearn.model_selection import StratifiedGroupKFold

    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        spanning = [kind for kind in np.unique(y) if len(np.unique(groups[y == kind])) > 1]
        if len(spanning) > 1 and np.isin(y, spanning).mean() >= LEAST_LEARNABLE_SHARE:
            count = min(FOLDS, groups.max() + 1, np.bincount(y).max())
            of = np.zeros(len(y), int)
            with warnings.catch_warnings(action="ignore"):  # about classes rarer than the folds
                splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
                for fold, (_, test) in enumerate(splitter.split(y, y, groups)):
                    of[test] = fold
            folds = Folds(of, int(groups.max()) + 1)
            if all(len(np.unique(y[~test])) > 1 for test in folds.tests):
                return folds
    # Dealing the objects out class by class gives every fold its share of each.
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    return Folds(np.argsort(order) % FOLDS, 0)


def held_out_scores(classifier: Classifier, X: Array, y: Array, test: Array, classes: int) -> Array:
    """Fit on all but `test` and score `test`. A class that training lacked scores lowest."""
    seen = classifier.fit(X[~test], y[~test]).class_scores(X[test])
    lowest = seen.min(axis=1, keepdims=True) - np.ptp(seen, axis=1, keepdims=True) - 1e-6
    scores = np.tile(lowest.astype(float), classes)
    scores[:, classifier.classes_] = seen
    return scores


def fit_sharpness(scores: Array, y: Array) -> float:
    """The factor that best turns held-out score margins into log odds.

    This is a logistic fit with one parameter, so it never changes which class wins. Platt's
    softened targets keep it finite when no object is wrong.
    """
    count, classes = scores.shape
    doubt = 1 / (count + 2)
    targets = np.eye(classes)[y] * (1 - doubt) + doubt / classes
    unit = float(np.ptp(scores, axis=1).mean()) or 1.0

    def loss(log_factor: float) -> float:
        return -(targets * log_softmax(scores * (np.exp(log_factor) / unit), axis=1)).sum()

    best = scipy.optimize.minimize_scalar(loss, bounds=(-5, 7), options={"xatol": 1e-3})
    return float(np.exp(best.x)) / unit


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted mean of several classifiers' probabilities."""

    sharpness: Array
    weights: Array

    def probabilities(self, scores: Array) -> Array:
        """(objects, classes) from the (classifiers, objects, classes) scores."""
        each = softmax(scores * self.sharpness[:, None, None], axis=2)
        return np.tensordot(self.weights, each, axes=1)


def choose_blend(scores: Array, y: Array) -> Blend:
    """The best classifier, or the mean of a few, by the Brier score of held-out scores.

    Each vote in turn goes to the one that most improves the mean (Caruana et al. 2004), so a
    weaker classifier that errs elsewhere is preferred to the twin of the best.
    """
    sharpness = np.array([fit_sharpness(one, y) for one in scores])
    each = softmax(scores * sharpness[:, None, None], axis=2)
    errors = (each - np.eye(scores.shape[2])[y]).reshape(len(scores), -1)
    products = np.einsum("in,jn->ij", errors, errors)

    def brier(votes: Array) -> float:
        return votes @ products @ votes / votes.sum() ** 2

    polls = [np.zeros(len(scores))]
    for _ in range(VOTES):
        polls.append(min(polls[-1] + np.eye(len(scores)), key=brier))
    best = min(polls[1:], key=brier)
    return Blend(sharpness, best / best.sum())


def probabilities_of_choice(scores: Array, y: Array, folds: Folds) -> Array:
    """Held-out probabilities in which each fold is scored by the blend that the others chose."""
    probabilities = np.empty(scores.shape[1:])
    for test in folds.tests:
        blend = choose_blend(scores[:, ~test], y[~test])
        probabilities[test] = blend.probabilities(scores[:, test])
    return probabilities
