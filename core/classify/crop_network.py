"""A committee of small convolutional networks that judge aligned crops."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from core.classify.base import Classifier
from core.classify.views import FIXED_VIEWS, changed_views, fixed_views, with_faint_map
from core.errors import ModelError
from core.measure.crops import SIDE
from core.nn.layers import Tensor, add, backward, fold, initial_weights, linear
from core.nn.losses import cross_entropy, softmax
from core.nn.optimiser import Optimiser
from core.nn.pooling import max_pool, mean_pool
from core.nn.threads import one_blas_thread
from core.records import Array

#: A view's two maps, once each block of 2 × 2 samples is folded into one.
INPUTS = 8
#: The maps of each 3 × 3 layer, and the layers after which they are halved in size.
WIDTHS, POOLED = (16, 32, 32, 64, 64), (0, 2)
#: The most networks of a committee: one for each view.
NETWORKS = len(FIXED_VIEWS)
BATCH, RATE, DECAY = 32, 0.01, 0.1
#: The share of each label that is spread over all classes (Szegedy et al. 2016).
SMOOTHING = 0.1
#: The number of lessons is this times the square root of the number of labels.
LESSONS = 1_000
#: The log of an object's size is given in this unit, and is blurred in lessons by this deviation.
SIZE_UNIT, SIZE_JITTER = 0.25, 0.07
LARGEST_SIZE = 4.0
#: Training pauses after so many steps, which take a small part of a second.
STEPS_AT_ONCE = 16
#: Crops that are judged together, few enough for their maps to stay in the processor's cache.
BLOCK = 32
#: Below this, no sum of products can overflow.
LARGEST_WEIGHT = 100.0


class CropNetwork(Classifier):
    """A row of X is a crop of `core.measure.crops`, then its object's area.

    `upright` says that the crops have an upper end. `fit` trains one network on all rows;
    `joined` makes a committee of several, such as those of the folds of a validation. Either way
    the answer is the mean of the probabilities from all the `FIXED_VIEWS`, which the networks
    take in turn. So a committee is as quick as one network, and on average exactly as sure:
    averaging scores instead would make it surer than the held-out answers on its card.
    """

    shapes = {"weights_": ("networks", "weights"), "usual_sizes_": ("networks",)}

    def __init__(self, upright: bool = False, lessons: float = LESSONS, seed: int = 0) -> None:
        self.upright, self.lessons, self.seed = upright, lessons, seed

    def steps(self, labels: int) -> int:
        """How many steps it takes to learn so many labels."""
        return int(np.ceil(self.lessons * np.sqrt(labels) / BATCH / STEPS_AT_ONCE)) * STEPS_AT_ONCE

    def learn(self, X: Array, y: Array, rows: Array, classes: int) -> Iterator[None]:
        """Fit one network to the `rows`, pausing after every `STEPS_AT_ONCE`.

        X is finite float32, and y is below `classes`, which need not all occur.
        """
        self.classes_, self.n_features_in_ = np.arange(classes), X.shape[1]
        rng, (crops, sizes) = np.random.default_rng(self.seed), _parts(X)
        usual, steps = np.median(sizes[rows]), self.steps(len(rows))
        weights = initial_weights(self._layers(), rng)
        for quiet in (weights[-6], weights[-2]):  # It starts undecided, and deaf to size.
            quiet.value *= 0.1
        optimiser = Optimiser(weights, steps, RATE, DECAY)
        targets = (np.eye(classes) * (1 - SMOOTHING) + SMOOTHING / classes).astype(np.float32)
        rounds = [rng.permutation(rows) for _ in range(steps * BATCH // len(rows) + 1)]
        order = np.concatenate(rounds)[: steps * BATCH]
        for batches in order.reshape(-1, STEPS_AT_ONCE, BATCH):
            for batch in batches:
                views = changed_views(crops[batch], self.upright, rng)
                scores = _forward(weights, views, rng.normal(sizes[batch] - usual, SIZE_JITTER))
                backward(scores, cross_entropy(scores.value, targets[y[batch]])[1])
                optimiser.step()
            self.weights_ = np.concatenate([tensor.value.ravel() for tensor in weights])[None]
            self.usual_sizes_ = np.array([usual])
            yield

    def joined(self, networks: Sequence[Self]) -> Self:
        """Become the committee of these fitted networks."""
        state = {name: np.concatenate([getattr(n, name) for n in networks]) for name in self.shapes}
        return self.restore(state, len(networks[0].classes_), networks[0].n_features_in_)

    def restore(self, state: Mapping[str, Array], classes: int, features: int) -> Self:
        super().restore(state, classes, features)
        if features != SIDE**2 + 1:
            raise ModelError(f"its network reads {features} values, which are not a crop's")
        networks, count = self.weights_.shape
        if networks > NETWORKS or count != sum(map(np.prod, self._layers())):
            raise ModelError("its networks are not of this version's number or size")
        if self.weights_.dtype != np.float32 or np.abs(self.weights_).max() > LARGEST_WEIGHT:
            raise ModelError("its network's weights are out of range")
        return self

    def _fit(self, X: Array, y: Array) -> None:
        names = self.classes_
        with one_blas_thread():
            for _ in self.learn(X, y, np.arange(len(y)), len(names)):
                pass
        self.classes_ = names

    @one_blas_thread()
    def _scores(self, X: Array) -> Array:
        layers = self._layers()
        spans = list(pairwise(accumulate(map(math.prod, layers), initial=0)))
        networks = [
            [Tensor(row[a:b].reshape(shape)) for (a, b), shape in zip(spans, layers, strict=True)]
            for row in np.ascontiguousarray(self.weights_)
        ]
        total = np.zeros((len(X), len(self.classes_)))
        for start in range(0, len(X), BLOCK):
            crops, sizes = _parts(X[start : start + BLOCK])
            crops = np.ascontiguousarray(crops)
            for view in range(len(FIXED_VIEWS)):
                turn = view % len(networks)
                views = fixed_views(crops, view, self.upright)
                scores = _forward(networks[turn], views, sizes - self.usual_sizes_[turn])
                total[start : start + BLOCK] += softmax(scores.value).T
        return np.log(total / len(FIXED_VIEWS))

    def _layers(self) -> list[tuple[int, ...]]:
        """The shapes of the weights and biases, in the order of their use."""
        last = WIDTHS[-1]
        layers: list[tuple[int, ...]] = [(3, 3, *pair) for pair in pairwise((INPUTS, *WIDTHS))]
        layers += [(1, last), (last, last), (last, len(self.classes_))]
        return [shape for layer in layers for shape in (layer, layer[-1:])]


def _parts(X: Array) -> tuple[Array, Array]:
    """The crops, and the logs of their objects' sizes."""
    return X[:, :-1].reshape(len(X), SIDE, SIDE), np.log(np.maximum(X[:, -1], 1e-6)) / 2


def _forward(weights: Sequence[Tensor], views: Array, sizes: Array) -> Tensor:
    remaining = iter(weights)

    def layer(x: Tensor, rectify: bool = True) -> Tensor:
        return linear(x, next(remaining), next(remaining), rectify)

    x = fold(Tensor(with_faint_map(views)))
    for depth in range(len(WIDTHS)):
        x = max_pool(layer(x)) if depth in POOLED else layer(x)
    size = np.clip(sizes / SIZE_UNIT, -LARGEST_SIZE, LARGEST_SIZE).astype(np.float32)[:, None]
    return layer(layer(add(mean_pool(x), layer(Tensor(size), rectify=False))), rectify=False)
