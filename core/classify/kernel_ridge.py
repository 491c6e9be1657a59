"""Kernel ridge regression on measures: a class by likeness to the labelled objects."""

import numpy as np
from scipy.linalg import solve

from core.classify.logistic import MeasuresClassifier
from core.nn.threads import one_blas_thread
from core.records import Array

#: Time grows with the cube of the examples kept, and the model file with their number.
MOST_EXAMPLES = 2_500
#: Objects that are compared with the examples at once, which bounds the memory.
BLOCK = 512


class KernelRidge(MeasuresClassifier):
    """Class indicators are regressed on exp(−distance), in units of the usual distance.

    Unlike a logistic regression, it can find a class between two others, such as a normal size.
    """

    shapes = {
        **MeasuresClassifier.shapes,
        "examples_": ("examples", "features"),
        "weights_": ("classes", "examples"),
        "offsets_": ("classes",),
    }

    def __init__(self, ridge: float = 0.1) -> None:
        self.ridge = ridge

    @one_blas_thread()
    def _fit(self, X: Array, y: Array) -> None:
        self._fit_scales(X)
        kept = np.argsort(y, kind="stable")[
            np.linspace(0, len(y) - 1, min(len(y), MOST_EXAMPLES)).round().astype(int)
        ]
        self.examples_ = self._standardised(X[kept]).astype(np.float32)
        likeness = self._likeness(self.examples_)
        np.fill_diagonal(likeness, 1 + self.ridge)
        targets = np.eye(len(self.classes_), dtype=np.float32)[y[kept]]
        self.offsets_ = targets.mean(axis=0)
        self.weights_ = solve(likeness, targets - self.offsets_, assume_a="pos").T.copy()

    @one_blas_thread()
    def _scores(self, X: Array) -> Array:
        blocks = np.split(self._standardised(X).astype(np.float32), range(BLOCK, len(X), BLOCK))
        return np.vstack([self._likeness(one) @ self.weights_.T for one in blocks]) + self.offsets_

    def _likeness(self, rows: Array) -> Array:
        examples = self.examples_.astype(np.float32, copy=False)
        squares = rows @ (-2 * examples.T)
        squares += np.square(rows).sum(axis=1, keepdims=True)
        squares += np.square(examples).sum(axis=1)
        # Two standardised objects differ by a mean square of 2 in each measure that varies.
        squares /= 2 * max(int(np.count_nonzero(self.scale_)), 1)
        distances = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
        return np.exp(np.negative(distances, out=distances), out=distances)
