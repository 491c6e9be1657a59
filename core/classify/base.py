"""What every classifier shares: scikit-learn's interface, and a fitted state of plain arrays.

The interface is met without scikit-learn's base class, whose import takes as long as analysing
twenty fields.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np

from core.errors import ModelError
from core.records import Array


class Classifier(ABC):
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
        X = _rows(X)
        if np.shape(y) != (len(X),):
            raise ValueError(f"y must have one class for each of {len(X)} rows; got {np.shape(y)}")
        self.classes_, numbered = np.unique(y, return_inverse=True)
        self.n_features_in_ = X.shape[1]
        self._fit(X, numbered)
        return self

    def class_scores(self, X: Array) -> Array:
        """(objects, classes) scores: the highest wins, and margins grow like log odds."""
        X = _rows(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X must have {self.n_features_in_} features; got {X.shape[1]}")
        return self._scores(X)

    def predict(self, X: Array) -> Array:
        winners = self.class_scores(X).argmax(axis=1)
        return self.classes_[winners]

    def score(self, X: Array, y: Array) -> float:
        return float(np.mean(self.predict(X) == y))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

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


def _rows(X: Array) -> Array:
    rows = np.ascontiguousarray(np.asarray_chkfinite(X, np.float32))
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"X must have at least one row and one column; got shape {rows.shape}")
    return rows
