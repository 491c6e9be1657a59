"""Swain and Ballard's colour indexing, on rg histograms (fluorosphere paper, section 2.2).

A row of X is a sample of an object's RGB pixels, with the background at 0 and the peak at 1.
"""

import numpy as np
from numba import njit

from core.classify.base import Classifier
from core.records import Array

BINS = 64
#: A pixel with no channel above this share of the peak is background.
BACKGROUND_LEVEL = 0.25
#: Background has no hue. It gets the corner r = g = 1, which no colour can reach.
BACKGROUND_BIN = BINS * BINS - 1
#: Intersections run from 0 to 1; this spreads them like log odds.
SCORE_RANGE = 20.0


class ColourIndexing(Classifier):
    """The class whose mean histogram has the largest intersection with the object's wins."""

    shapes = {"models_": ("classes", BINS, BINS)}

    def _fit(self, X: Array, y: Array) -> None:
        bins = _bins(X)
        members = [bins[y == label].ravel() for label in range(len(self.classes_))]
        models = [np.bincount(hits, minlength=BINS * BINS) / len(hits) for hits in members]
        self.models_ = np.array(models, np.float32).reshape(-1, BINS, BINS)

    def _scores(self, X: Array) -> Array:
        models = np.ascontiguousarray(self.models_.reshape(-1, BINS * BINS).T, np.float32)
        return SCORE_RANGE * _intersections(_bins(X), models)


@njit(nogil=True, cache=True)
def _bins(X: Array) -> Array:
    """Each pixel's place in the flattened (r, g) histogram."""
    bins = np.full((len(X), X.shape[1] // 3), BACKGROUND_BIN, np.int16)
    for i in range(len(X)):
        for j in range(bins.shape[1]):
            red, green = max(X[i, 3 * j], 0.0), max(X[i, 3 * j + 1], 0.0)
            blue = max(X[i, 3 * j + 2], 0.0)
            if max(red, green, blue) > BACKGROUND_LEVEL:
                total = red + green + blue
                r, g = int(BINS * red / total), int(BINS * green / total)
                bins[i, j] = min(r, BINS - 1) * BINS + min(g, BINS - 1)
    return bins


@njit(nogil=True, cache=True)
def _intersections(bins: Array, models: Array) -> Array:
    """Σ min(sample, model) over the few bins that each sample fills; `models` is (bins, k)."""
    intersections = np.zeros((len(bins), models.shape[1]))
    sample = np.zeros(len(models))
    for i in range(len(bins)):
        for place in bins[i]:
            sample[place] += 1 / bins.shape[1]
        for place in bins[i]:
            for label in range(models.shape[1]):
                intersections[i, label] += min(sample[place], models[place, label])
            sample[place] = 0
    return intersections
