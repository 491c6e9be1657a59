"""Major-colour histograms and their networks (fluorosphere paper, sections 2.3 and 2.4).

A row of X is a sample of an object's RGB pixels, with the background at 0 and the peak at 1.
Major colours are unit vectors. The background is one more, which comes last in a histogram.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy.special import expit

from core.classify.base import Classifier
from core.classify.colour_indexing import BACKGROUND_LEVEL
from core.classify.som import train_map
from core.records import Array

#: With the background, the paper's seven.
MAP_COLOURS = 6
LEARNING_RATE, MOMENTUM = 0.5, 0.9
#: Weight updates of a network, whatever the number of examples, and examples in each.
UPDATES, BATCH = 600, 128
WHITE = np.ones((1, 3), np.float32)


def major_colour_histograms(X: Array, colours: Array) -> Array:
    """(objects, colours + 1): the share of the pixels that vote for each colour or background."""
    return _vote(np.ascontiguousarray(X, np.float32), np.ascontiguousarray(colours, np.float32))


class MajorColourNetwork(Classifier):
    """Sigmoid units over an object's major-colour histogram, trained with momentum."""

    shapes = {
        "colours_": ("colours", 3),
        "colour_weights_": ("colours", "hidden"),
        "background_weights_": ("hidden",),
        "hidden_offsets_": ("hidden",),
        "weights_": ("hidden", "classes"),
        "offsets_": ("classes",),
    }
    hidden_units: int

    @abstractmethod
    def _major_colours(self, X: Array, y: Array) -> Array: ...

    def _fit(self, X: Array, y: Array) -> None:
        from sklearn.neural_network import MLPClassifier

        self.colours_ = _unit(self._major_colours(X, y))
        histograms = major_colour_histograms(X, self.colours_)
        centre, spread = histograms.mean(axis=0), histograms.std() or 1.0
        # One long pass over a draw with the classes in balance fixes the cost of a fit.
        chances = 1 / np.bincount(y)[y]
        draw = np.random.default_rng(0).choice(len(y), UPDATES * BATCH, p=chances / chances.sum())
        network = MLPClassifier(
            (self.hidden_units,),
            activation="logistic",
            solver="sgd",
            batch_size=BATCH,
            learning_rate_init=LEARNING_RATE,
            momentum=MOMENTUM,
            nesterovs_momentum=False,
            shuffle=False,
            random_state=0,
        ).partial_fit((histograms[draw] - centre) / spread, y[draw], classes=np.unique(y))
        first = network.coefs_[0] / spread
        self.colour_weights_, self.background_weights_ = first[:-1], first[-1]
        self.hidden_offsets_ = network.intercepts_[0] - centre @ first
        self.weights_, self.offsets_ = network.coefs_[1], network.intercepts_[1]
        if len(self.classes_) == 2:
            self.weights_ = np.hstack([-self.weights_, self.weights_]) / 2
            self.offsets_ = np.hstack([-self.offsets_, self.offsets_]) / 2

    def _scores(self, X: Array) -> Array:
        first = np.vstack([self.colour_weights_, self.background_weights_])
        hidden = expit(major_colour_histograms(X, self.colours_) @ first + self.hidden_offsets_)
        return hidden @ self.weights_ + self.offsets_


class ClusterMeanNetwork(MajorColourNetwork):
    """The 5-4-8 network: the major colours are the means of the `pure` (single-dye) classes.

    If none of those has an example, every class gives a major colour.
    """

    hidden_units = 4

    def __init__(self, pure: Sequence[int] = ()) -> None:
        self.pure = pure

    def _major_colours(self, X: Array, y: Array) -> Array:
        pure = np.flatnonzero(np.isin(self.classes_, self.pure))
        labels = pure if len(pure) else np.unique(y)
        return np.array([_lit_pixels(X[y == label]).mean(axis=0) for label in labels])


class MapNetwork(MajorColourNetwork):
    """The 8-9-8 network: the major colours are the merged units of a self-organising map."""

    hidden_units = 9

    def _major_colours(self, X: Array, y: Array) -> Array:
        from scipy.cluster.hierarchy import fcluster, ward

        units = _unit(train_map(_unit(_lit_pixels(X))))
        groups = fcluster(ward(units), MAP_COLOURS, "maxclust")
        return np.array([units[groups == group].mean(axis=0) for group in np.unique(groups)])


def _lit_pixels(X: Array) -> Array:
    """The pixels that are not background; white if there are none."""
    pixels = X.reshape(-1, 3)
    red, green, blue = pixels.T > BACKGROUND_LEVEL
    lit = pixels[red | green | blue]
    return lit if len(lit) else WHITE


def _unit(colours: Array) -> Array:
    return colours / np.linalg.norm(colours, axis=1, keepdims=True)


@njit(nogil=True, cache=True)
def _vote(X: Array, colours: Array) -> Array:
    count = X.shape[1] // 3
    histograms = np.zeros((len(X), len(colours) + 1))
    for i in range(len(X)):
        for j in range(count):
            red, green, blue = X[i, 3 * j], X[i, 3 * j + 1], X[i, 3 * j + 2]
            winner, largest = len(colours), -np.inf
            if max(red, green, blue) > BACKGROUND_LEVEL:
                for k in range(len(colours)):
                    product = red * colours[k, 0] + green * colours[k, 1] + blue * colours[k, 2]
                    if product > largest:
                        winner, largest = k, product
            histograms[i, winner] += 1 / count
    return histograms
