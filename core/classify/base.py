"""What every classifier shares: scikit-learn's interface, and a fitted state of plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from core.errors import ModelError
from core.records import Array


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that a model file can hold.

    Subclasses write `_fit` and `_scores`, which see finite, C-ordered float32 rows and classes
    numbered from 0. All that `_fit` learns goes into the array attributes named in `shapes`.
    """

    #: Each fitted attribute's axes. "classes" and "features" are known; a number is a fixed
    #: size; any other name only has to have one size throughout.
    shapes: ClassVar[Mapping[str, tuple[str | int, ...]]]
    #: The fitted attributes that hold indices, each with the axis that it points into.
    indices: ClassVar[Mapping[str, str]] = {}

    classes_: Array
    n_features_in_: int

    @abstractmethod
    def _fit(self, X: Array, y: Array) -> None: ...

    @abstractmethod
    def _scores(self, X: Array) -> Array: ...

    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        self.classes_, numbered = np.unique(y, return_inverse=True)
        self._fit(X, numbered)
        return self

    def class_scores(self, X: Array) -> Array:
        """(objects, classes) scores: the highest wins, and margins grow like log odds."""
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=np.float32, order="C", reset=False))

    def predict(self, X: Array) -> Array:
        winners = self.class_scores(X).argmax(axis=1)
        return self.classes_[winners]

    def state(self) -> dict[str, Array]:
        """The fitted arrays, by attribute name."""
        return {name: np.asarray(getattr(self, name)) for name in self.shapes}

    def restore(self, state: Mapping[str, Array], classes: int, features: int) -> Self:
        """Take on a `state` from a file, once it is safe to hand to a kernel."""
        sizes: dict[str | int, int] = {"classes": classes, "features": features}
        for name, axes in self.shapes.items():
            array = state[name]
            if array.ndim != len(axes) or array.dtype.kind not in "biuf":
                raise ModelError(f"{name} should be a numeric array with {len(axes)} axes")
            for axis, size in zip(axes, array.shape, strict=True):
                expected = sizes.setdefault(axis, axis if isinstance(axis, int) else size)
                if size != expected or size == 0:
                    raise ModelError(f"{name} has {size} {axis}, not {expected or 'some'}")
            if not np.isfinite(array).all():
                raise ModelError(f"{name} holds values that are not finite")
            setattr(self, name, array)
        for name, axis in self.indices.items():
            array = state[name]
            if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= sizes[axis]:
                raise ModelError(f"{name} points outside the {sizes[axis]} {axis}")
        self.classes_, self.n_features_in_ = np.arange(classes), features
        return self
