"""Samples of known make-up, drawn from held-out objects and put to the product's estimator."""

from dataclasses import dataclass, replace

import numpy as np

from core.analysis.model import Model
from core.analysis.samples import NO_CLASS, Counted, estimator
from core.records import ObjectClass

SIZE = 200
FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.85, 0.95)
DEBRIS = 0.1


@dataclass(frozen=True)
class Pool:
    """Held-out objects with a model's scores. `model` is None where only the scores matter."""

    classes: tuple
    y: np.ndarray
    probabilities: np.ndarray
    conditions: np.ndarray
    model: Model | None = None

    @classmethod
    def scored(cls, model, observation, y):
        scores = model.probabilities(observation)
        return cls(model.card.classes, y, scores, observation.conditions, model)

    def has(self, role):
        return np.array([kind.role == role for kind in self.classes])

    def draw(self, rng, fractions):
        """An object for each of `fractions`, abnormal with that probability unless debris."""
        roles = np.where(rng.random(len(fractions)) < fractions, "abnormal", "normal")
        if self.has("ignore")[self.y].any():
            roles[rng.random(len(roles)) < DEBRIS] = "ignore"
        rows = np.empty(len(roles), int)
        for role in np.unique(roles):
            rows[roles == role] = rng.choice(
                np.flatnonzero(self.has(role)[self.y]), np.sum(roles == role)
            )
        return rows

    def share(self, rows):
        return self.has("abnormal")[self.y[rows]].sum() / (~self.has("ignore")[self.y[rows]]).sum()

    def estimate(self, rows, drawn=0, fields=None, picked=None, known=False):
        """The first `drawn` objects are a spot check; `picked` marks other labelled ones."""
        nothing = np.zeros(len(rows), bool)
        picked = nothing if picked is None else picked
        spot = nothing.copy()
        spot[np.flatnonzero(~picked if known else ~nothing)[:drawn]] = True
        objects = Counted(
            predicted=self.probabilities[rows].argmax(axis=1),
            labelled=np.where(spot | picked, self.y[rows], NO_CLASS),
            probabilities=self.probabilities[rows],
            conditions=self.conditions[rows],
            fields=np.arange(len(rows)) if fields is None else fields,
            generated=bool(self.model and self.model.card.generated),
            drawn=spot,
            known=picked if known else nothing,
            trained=nothing,
        )
        return estimator(objects, self.classes, self.model).fraction(self.has("abnormal"))


@dataclass(frozen=True)
class Tally:
    """Errors are against the share among the drawn objects; coverage is of the true fraction."""

    samples: int
    given: float  #: the share of samples that got an interval
    missed: float  #: the share of all samples whose interval missed
    coverage: float
    error: float
    raw_error: float
    width: float


def tally(pools, per_fraction, fractions=FRACTIONS, clustering=0.0, fields=None, pick=None, **how):
    """`clustering` is the correlation between two objects of one of the sample's `fields`."""
    rng, found = np.random.default_rng(0), []
    for pool in pools:
        for truth in np.repeat(fractions, per_fraction):
            chances, field = np.full(SIZE, truth), None
            if fields:
                field, likeness = rng.integers(fields, size=SIZE), 1 / max(clustering, 1e-6) - 1
                chances = rng.beta(truth * likeness, (1 - truth) * likeness, fields)[field]
            rows = pool.draw(rng, chances)
            result = pool.estimate(rows, fields=field, picked=pick and pick(pool, rows), **how)
            ends = vars(result.interval).values() if result.interval else [np.nan] * 3
            found.append((truth, pool.share(rows), result.raw, *ends))
    truth, share, raw, estimate, low, high = np.array(found, float).T
    given = np.isfinite(estimate)
    missed = given & ((truth < low) | (truth > high))
    mean = np.mean if given.any() else lambda values: np.nan
    return Tally(
        *(len(truth), given.mean(), missed.mean(), 1 - mean(missed[given])),
        *(
            mean(abs(estimate - share)[given]),
            np.nanmean(abs(raw - share)),
            mean((high - low)[given]),
        ),
    )


def binormal_pool(separation, shift=0.0, size=20_000):
    """Made-up scores. A `separation` of 2.563 is right nine times in ten; 0 is a random model."""
    rng = np.random.default_rng(1)
    y = np.arange(size) % 2
    logit = max(separation, 1) * (rng.normal(size=size) + separation * (y - 0.5)) + shift
    abnormal = 1 / (1 + np.exp(-logit))
    classes = ObjectClass("normal", "normal"), ObjectClass("abnormal", "abnormal")
    return Pool(classes, y, np.column_stack([1 - abnormal, abnormal]), np.zeros((size, 0)))


def subset(examples, rows, **changes):
    groups = None if examples.groups is None else examples.groups[rows]
    parts = {"y": examples.y[rows], "observation": examples.observation.select(rows)}
    return replace(
        examples, **{**parts, "groups": groups, "random": examples.random[rows], **changes}
    )
