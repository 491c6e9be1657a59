"""Learning vector quantization: an object takes the class of its nearest prototype.

The rules and the schedule are those of Biehl et al. (2006), "Classification of boar sperm head
images using learning vector quantization", section 3.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
from numba import njit

from core.classify.base import Classifier
from core.records import Array

Rule: TypeAlias = Literal["lvq1", "lvq1-l1", "glvq", "grlvq"]

SWEEPS = 80
FIRST_RATE, STEADY_SWEEPS, RATE_DECAY = 0.1, 10, 0.3
#: Relevances learn slowly, so that they see all but settled prototypes: a sweep moves them as
#: far as this many examples would at the prototypes' rate, however many examples it has.
RELEVANCE_EXAMPLES = 7
KMEANS_ROUNDS = 10


def learning_rate(sweep: int) -> float:
    """Steady for ten sweeps, then falling as 1 / (1 + 0.3 × the sweeps since)."""
    return FIRST_RATE / (1 + RATE_DECAY * max(sweep - STEADY_SWEEPS, 0))


class LVQ(Classifier):
    """Prototypes started by k-means within each class, and moved by one of four rules.

    `prototypes` is the number per class: one for all, or one for each value of y. A class gets
    no more prototypes than it has examples.
    """

    shapes = {
        "prototypes_": ("prototypes", "features"),
        "owners_": ("prototypes",),
        "relevances_": ("features",),
    }
    indices = {"owners_": "classes"}

    def __init__(
        self,
        rule: Rule = "lvq1",
        prototypes: int | Sequence[int] = 5,
        sweeps: int = SWEEPS,
        seed: int = 0,
    ) -> None:
        self.rule = rule
        self.prototypes = prototypes
        self.sweeps = sweeps
        self.seed = seed

    def _fit(self, X: Array, y: Array) -> None:
        random = np.random.default_rng(self.seed)
        wanted = np.asarray(self.prototypes)
        wanted = wanted[self.classes_] if wanted.ndim else wanted
        if self.rule not in get_args(Rule):
            raise ValueError(f"the rule must be one of {get_args(Rule)}, not {self.rule!r}")
        if wanted.min() < 1:
            raise ValueError(f"each class needs at least one prototype, not {self.prototypes}")
        counts = np.minimum(wanted, np.bincount(y))
        self.owners_ = np.repeat(np.arange(len(counts)), counts)
        self.prototypes_ = np.vstack([_kmeans(X[y == k], n, random) for k, n in enumerate(counts)])
        self.relevances_ = np.full(X.shape[1], X.shape[1] ** -0.5, np.float32)
        # The step of equation 4 shrinks with the square of the data's scale; this undoes that.
        spread = float(X.var(axis=0).sum())
        low, reach = X.min(), np.ptp(X)
        for sweep in range(self.sweeps):
            step = (X, y, random.permutation(len(X)), self.prototypes_, self.owners_)
            rate = learning_rate(sweep)
            if self.rule in ("lvq1", "lvq1-l1"):
                lvq1_sweep(*step, self.relevances_, rate, self.rule == "lvq1-l1")
            else:
                relevance_rate = rate * RELEVANCE_EXAMPLES / len(X) * (self.rule == "grlvq")
                glvq_sweep(*step, self.relevances_, rate * spread, relevance_rate)
            # Where most labels disagree, LVQ1 drives its prototypes apart without end.
            np.clip(self.prototypes_, low - reach, low + 2 * reach, out=self.prototypes_)

    def distances(self, X: Array) -> Array:
        """(objects, prototypes), in the rule's own measure."""
        X, prototypes, relevances = (
            np.ascontiguousarray(a, np.float32) for a in (X, self.prototypes_, self.relevances_)
        )
        return _distances(X, prototypes, relevances, self.rule == "lvq1-l1")

    def _scores(self, X: Array) -> Array:
        distances = self.distances(X)
        farthest = distances.max(axis=1, keepdims=True)
        owned = self.owners_ == np.arange(len(self.classes_))[:, None]
        return -np.column_stack([np.where(own, distances, farthest).min(axis=1) for own in owned])


def _kmeans(X: Array, count: int, random: np.random.Generator) -> Array:
    """Lloyd's algorithm from random examples."""
    centres = X[random.choice(len(X), count, replace=False)]
    for _ in range(KMEANS_ROUNDS):
        nearest = _distances(X, centres, np.ones(X.shape[1], np.float32), False).argmin(axis=1)
        for centre in np.unique(nearest):
            centres[centre] = X[nearest == centre].mean(axis=0)
    return centres


@njit(nogil=True, cache=True, fastmath=True)
def lvq1_sweep(
    X: Array,
    y: Array,
    order: Array,
    prototypes: Array,
    owners: Array,
    relevances: Array,
    rate: float,
    l1: bool,
) -> None:
    """Equation 3: the nearest prototype moves towards an example of its class, else away."""
    for i in order:
        x, winner, least = X[i], 0, np.float32(3e38)
        for j in range(len(prototypes)):
            distance = _distance(x, prototypes[j], relevances, l1)
            if distance < least:
                winner, least = j, distance
        w, pull = prototypes[winner], np.float32(rate if owners[winner] == y[i] else -rate)
        for k in range(len(x)):
            w[k] += pull * (x[k] - w[k])


@njit(nogil=True, cache=True, fastmath=True)
def glvq_sweep(
    X: Array,
    y: Array,
    order: Array,
    prototypes: Array,
    owners: Array,
    relevances: Array,
    rate: float,
    relevance_rate: float,
) -> None:
    """Equation 4: descend z = (dJ − dK) / (dJ + dK), J the nearest right and K wrong prototype."""
    for i in order:
        x, right, wrong = X[i], 0, 0
        d_right = d_wrong = np.float32(1e18)
        for j in range(len(prototypes)):
            distance = _distance(x, prototypes[j], relevances, False)
            if owners[j] == y[i]:
                if distance < d_right:
                    right, d_right = j, distance
            elif distance < d_wrong:
                wrong, d_wrong = j, distance
        squared = (d_right + d_wrong) ** 2 + 1e-30
        pull, push = np.float32(d_wrong / squared), np.float32(d_right / squared)
        a, b = prototypes[right], prototypes[wrong]
        step, relevance_step, norm = np.float32(rate), np.float32(relevance_rate), np.float32(0)
        for k in range(len(x)):
            to_a, to_b, relevance = x[k] - a[k], x[k] - b[k], relevances[k]
            a[k] += step * pull * relevance * to_a
            b[k] -= step * push * relevance * to_b
            relevance -= relevance_step * (pull * to_a * to_a - push * to_b * to_b)
            relevances[k] = max(relevance, np.float32(0))
            norm += relevances[k] * relevances[k]
        if relevance_rate:
            norm = 1 / np.sqrt(norm)
            for k in range(len(x)):
                relevances[k] *= norm


@njit(nogil=True, cache=True)
def _distances(X: Array, prototypes: Array, relevances: Array, l1: bool) -> Array:
    distances = np.empty((len(X), len(prototypes)))
    for i in range(len(X)):
        for j in range(len(prototypes)):
            distances[i, j] = _distance(X[i], prototypes[j], relevances, l1)
    return distances


@njit(nogil=True, cache=True, fastmath=True)
def _distance(x: Array, w: Array, relevances: Array, l1: bool) -> np.float32:
    total = np.float32(0)
    if l1:
        for k in range(len(x)):
            total += abs(x[k] - w[k])
    else:
        for k in range(len(x)):
            total += relevances[k] * (x[k] - w[k]) * (x[k] - w[k])
    return total
