"""The baseline of Biehl et al. (2006): one prototype, and a limit on the distance from it."""

import numpy as np

from core.classify.base import Classifier
from core.records import Array


class PrototypeThreshold(Classifier):
    """An object near enough to the mean of the class `normal` is of that class.

    The limit makes the fewest training errors. With several other classes, the objects beyond it
    all go to the commonest. If `normal` has no examples, the first class stands in.
    """

    shapes = {"prototype_": ("features",), "slopes_": ("classes",), "offsets_": ("classes",)}

    def __init__(self, normal: int = 0) -> None:
        self.normal = normal

    def _fit(self, X: Array, y: Array) -> None:
        normal = int(np.argmax(self.classes_ == self.normal))
        self.prototype_ = X[y == normal].mean(axis=0)
        distances = self._distances(X)
        order = np.argsort(distances)
        last = np.cumsum(np.where(y[order] == normal, 1, -1)).argmax()
        limit = distances[order[last : last + 2]].mean()
        counts = np.bincount(y).astype(float)
        others = np.arange(len(counts)) != normal
        self.slopes_ = np.where(others, 0.0, -1 / (distances.std() or 1))
        rarity = np.log(counts / counts[others].max(initial=1))
        self.offsets_ = np.where(others, rarity, -limit * self.slopes_)

    def _scores(self, X: Array) -> Array:
        return self._distances(X)[:, None] * self.slopes_ + self.offsets_

    def _distances(self, X: Array) -> Array:
        return np.linalg.norm(X - self.prototype_, axis=1)
