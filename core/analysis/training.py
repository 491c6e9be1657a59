"""From labelled objects to a classifier with an honest card."""

from collections.abc import Sequence
from itertools import pairwise
from threading import Lock
from typing import NamedTuple, cast

import numpy as np
import sklearn.cluster  # Classifiers import these when they fit, which threads must not race to do.
import sklearn.linear_model  # noqa: F401

from core.analysis.card import Card, Member
from core.analysis.examples import Examples
from core.analysis.model import Model
from core.analysis.parallel import ALL_CORES, parallel_map
from core.assays.recipe import Assay, Method
from core.classify.base import Classifier
from core.classify.crop_network import NETWORKS, STEPS_AT_ONCE, CropNetwork
from core.classify.validation import (
    Folds,
    choose_blend,
    held_out_scores,
    make_folds,
    probabilities_of_choice,
)
from core.errors import TrainingError
from core.estimate.reference import Reference
from core.records import Array, Progress, no_progress

AUTO = "auto"
#: With fewer, a class cannot be both learnt and tested.
LEAST_LABELS_PER_CLASS = 2
#: With fewer randomly drawn labels, the card has to fall back on picked ones.
LEAST_RANDOM_LABELS = 30
#: `auto` trains no network on fewer labels, or if a quick method is right this often.
LEAST_NETWORK_LABELS, GOOD_ENOUGH = 50, 0.99
#: The share of the time that quick methods take beside a network, roughly, and that fitting takes.
QUICK_SHARE, FITTING_SHARE = 0.15, 0.95
#: The quick candidate whose learning curve the card shows, and the shares of the labels tried.
CURVE_METHOD, CURVE_SHARES = "logistic", (1 / 8, 1 / 4, 1 / 2)


class _Trial(NamedTuple):
    method: Method
    fitted: Classifier
    scores: Array  #: (objects, classes), held out


def train(
    assay: Assay,
    examples: Examples,
    method: str = AUTO,
    seed: int = 0,
    jobs: int = ALL_CORES,
    progress: Progress = no_progress,
) -> Model:
    """Validate and fit one method or, for `auto`, all of the assay's candidates.

    The same examples and seed give the same model.
    """
    candidates = candidate_methods(assay, method)
    check_labels([kind.name for kind in examples.classes], examples.y)
    if assay.needs_colour and examples.observation.channels == 1:
        raise TrainingError(f"The {assay.plural} are told apart by colour; these images are grey.")
    y, classes = examples.y, examples.classes
    folds = make_folds(y, examples.groups, seed)
    trials = _try_all(candidates, examples, folds, seed, jobs, progress)
    scores = np.array([trial.scores for trial in trials])

    progress(FITTING_SHARE, "Choosing the best")
    blend = choose_blend(scores, y)
    probabilities = probabilities_of_choice(scores, y, folds)
    judged, picked = judged_rows(examples)
    confusion = np.zeros((len(classes),) * 2, int)
    np.add.at(confusion, (y[judged], probabilities[judged].argmax(axis=1)), 1)
    accuracies = (scores.argmax(axis=2) == y)[:, judged].mean(axis=1)
    observation = examples.observation
    card = Card(
        assay=assay.name,
        method=method,
        classes=classes,
        members=tuple(
            Member(one.name, one.reads, classifier.n_features_in_, *map(float, numbers))
            for (one, classifier, _), *numbers in zip(
                trials, blend.sharpness, blend.weights, accuracies, strict=True
            )
        ),
        origin=examples.origin,
        channels=observation.channels,
        um_per_px=observation.um_per_px,
        generated=observation.generated,
        labels=tuple(np.bincount(y).tolist()),
        confusion=tuple(map(tuple, confusion.tolist())),
        folds=len(folds.tests),
        groups=folds.groups,
        picked=picked,
        learning_curve=_learning_curve(assay, examples, folds, judged, seed, jobs),
    )
    groups = examples.groups if examples.groups is not None and folds.groups else np.arange(len(y))
    held_out = Reference(
        probabilities[judged].astype(np.float32),
        y[judged],
        observation.conditions[judged].astype(np.float32),
        np.unique(groups[judged], return_inverse=True)[1],
    )
    return Model(card, {trial.method.name: trial.fitted for trial in trials}, held_out)


def candidate_methods(assay: Assay, method: str) -> list[Method]:
    chosen = [
        one for one in assay.methods if (one.in_auto if method == AUTO else one.name == method)
    ]
    if not chosen:
        names = ", ".join([AUTO, *(one.name for one in assay.methods)])
        raise TrainingError(f"The {assay.name} assay has no method “{method}”. It has: {names}.")
    return chosen


def check_labels(names: Sequence[str], y: Array) -> None:
    """Say what is missing, if labels `y` of the classes `names` cannot be learnt from."""
    counts = np.bincount(y, minlength=len(names))
    used = [name for name, count in zip(names, counts, strict=True) if count]
    if len(used) < 2:
        have = f"Only “{used[0]}” has labels" if used else "Nothing is labelled yet"
        raise TrainingError(f"{have}. A model needs examples of at least two classes.")
    for name, count in zip(names, counts, strict=True):
        if count < LEAST_LABELS_PER_CLASS:
            raise TrainingError(
                f"The class “{name}” has {'one example' if count else 'no examples'}. Give it at "
                f"least {LEAST_LABELS_PER_CLASS}, better 20, or leave the class out."
            )


def judged_rows(examples: Examples) -> tuple[Array, bool]:
    """The examples that the card's figures count, and whether picked ones are among them.

    Objects picked for being hard, or easy, would misstate the error rates.
    """
    random = examples.random
    if random.all() or (random.sum() >= LEAST_RANDOM_LABELS and np.ptp(examples.y[random]) > 0):
        return np.flatnonzero(random), False
    return np.arange(len(random)), True


def _try_all(
    methods: Sequence[Method],
    examples: Examples,
    folds: Folds,
    seed: int,
    jobs: int,
    progress: Progress,
) -> list[_Trial]:
    """The quick methods, and then the networks if those leave them anything to gain."""
    y = examples.y
    networks = [one for one in methods if isinstance(one.build(examples.classes), CropNetwork)]
    quick = [one for one in methods if one not in networks]
    if quick and len(y) < LEAST_NETWORK_LABELS:
        networks = []
    marks = np.linspace(QUICK_SHARE * bool(quick), FITTING_SHARE, len(networks) + 1)

    def between(start: float, end: float) -> Progress:
        return lambda done, step: progress(float(start + (end - start) * done), step)

    first = between(0, marks[0] if networks else FITTING_SHARE)
    trials = _try_quick(quick, examples, folds, jobs, first)
    if all(np.mean(trial.scores.argmax(axis=1) == y) < GOOD_ENOUGH for trial in trials):
        for method, span in zip(networks, pairwise(marks), strict=True):
            trials.append(_try_network(method, examples, folds, seed, jobs, between(*span)))
    return trials


def _try_quick(
    methods: Sequence[Method], examples: Examples, folds: Folds, jobs: int, progress: Progress
) -> list[_Trial]:
    """Each method is fitted once for each fold, and once on everything."""
    y, classes = examples.y, examples.classes
    inputs = {method.reads: examples.observation.matrix(method.reads) for method in methods}
    scores = np.empty((len(methods), len(y), len(classes)))
    fitted = [method.build(classes) for method in methods]

    def fit(task: tuple[int, Array | None]) -> Method:
        number, test = task
        method = methods[number]
        X = inputs[method.reads]
        if test is None:
            fitted[number].fit(X, y)
        else:
            scores[number, test] = held_out_scores(method.build(classes), X, y, test, len(classes))
        return method

    tasks = [(number, test) for number in range(len(methods)) for test in (*folds.tests, None)]
    for done, method in enumerate(parallel_map(fit, tasks, jobs)):
        progress(done / len(tasks), f"Trying: {method.title}")
    return list(map(_Trial, methods, fitted, scores))


def _try_network(
    method: Method, examples: Examples, folds: Folds, seed: int, jobs: int, progress: Progress
) -> _Trial:
    """One network for each of a few folds. Together they are the fitted method.

    The networks learn by turns, a moment each. That keeps all threads busy to the end, and lets
    `progress` cancel at once.
    """
    X, y, classes = examples.observation.matrix(method.reads), examples.y, examples.classes
    tests = folds.merged(NETWORKS).tests

    def build() -> CropNetwork:
        return cast(CropNetwork, method.build(classes))

    networks = [build().set_params(seed=seed * NETWORKS + number) for number in range(len(tests))]
    rows = [np.flatnonzero(~test) for test in tests]
    courses = [one.learn(X, y, own, len(classes)) for one, own in zip(networks, rows, strict=True)]
    locks = [Lock() for _ in tests]

    def take_turn(number: int) -> None:
        with locks[number]:
            next(courses[number], None)

    steps = networks[0].steps(max(map(len, rows)))
    turns = list(range(len(tests))) * (steps // STEPS_AT_ONCE)
    for done, _ in enumerate(parallel_map(take_turn, turns, jobs)):
        progress(done / len(turns), f"Trying: {method.title}")
    scores = np.empty((len(y), len(classes)))
    for network, test in zip(networks, tests, strict=True):
        progress(1, f"Trying: {method.title}")
        scores[test] = network.class_scores(X[test])
    return _Trial(method, build().joined(networks), scores)


def _learning_curve(
    assay: Assay, examples: Examples, folds: Folds, judged: Array, seed: int, jobs: int
) -> tuple[tuple[int, float], ...]:
    (method,) = candidate_methods(assay, CURVE_METHOD)
    X, y = examples.observation.matrix(method.reads), examples.y
    # Each object's place among those of its class, so that every subset keeps the class mix.
    place = np.empty(len(y))
    for kind in np.unique(y):
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(y == kind))
        place[rows] = np.arange(len(rows)) / len(rows)

    def point(share: float) -> tuple[int, float] | None:
        answers = np.empty_like(y)
        for test in folds.tests:
            kept = (place < share) & ~test
            if len(np.unique(y[kept])) < 2:
                return None
            answers[test] = method.build(examples.classes).fit(X[kept], y[kept]).predict(X[test])
        return int((place < share).sum()), float((answers == y)[judged].mean())

    return tuple(found for found in parallel_map(point, (*CURVE_SHARES, 1), jobs) if found)
