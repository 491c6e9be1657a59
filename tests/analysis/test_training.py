import threading
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks.drawn_samples import subset
from core.analysis.examples import examples_from_generated
from core.analysis.model import read_model
from core.analysis.shipped import draw_fields
from core.analysis.training import candidate_methods, train
from core.assays import get_assay
from core.classify.crop_network import NETWORKS, STEPS_AT_ONCE, CropNetwork
from core.classify.validation import Folds, choose_blend, make_folds, probabilities_of_choice
from core.errors import Cancelled, TrainingError

SPERM = get_assay("sperm")


@pytest.fixture(autouse=True)
def short_lessons(monkeypatch):
    monkeypatch.setattr(CropNetwork, "steps", lambda self, labels: 2 * STEPS_AT_ONCE)


@pytest.fixture(scope="module")
def examples():
    fields = [field for _, field in draw_fields(SPERM, 7)][::3]
    return examples_from_generated(SPERM, fields, SPERM.example.classes)


@pytest.fixture(scope="module")
def muddled(examples):
    """Few enough to learn quickly, with wrong labels that keep any quick method from excelling."""
    few = subset(examples, np.arange(90), groups=None)
    return replace(few, y=(few.y + (np.arange(90) % 10 == 0)) % len(few.classes))


def test_the_card_holds_scikit_learns_held_out_figures(examples):
    card = train(SPERM, examples, "logistic").card
    (method,) = candidate_methods(SPERM, "logistic")
    X, y = examples.observation.matrix(method.reads), examples.y
    folds = PredefinedSplit(make_folds(y, examples.groups).of)
    answers = cross_val_predict(method.build(examples.classes), X, y, cv=folds)
    precision, recall, _, _ = precision_recall_fscore_support(y, answers)
    assert card.accuracy == np.mean(answers == y)
    assert card.class_rates[:, :2] == pytest.approx(np.column_stack([recall, precision]))
    assert card.baseline == np.bincount(y).max() / len(y)
    assert card.groups == 8
    assert not card.useless


def test_folds_keep_groups_whole_or_the_card_says_that_it_flatters(examples):
    folds = make_folds(examples.y, examples.groups)
    assert all(len(set(folds.of[examples.groups == group])) == 1 for group in examples.groups)
    for groups in (None, np.zeros(len(examples.y))):
        card = train(SPERM, replace(examples, groups=groups), "logistic").card
        assert "flatter" in " ".join(card.cautions)


def test_random_labels_give_a_card_that_says_no_use(examples):
    shuffled = replace(examples, y=np.random.default_rng(0).permutation(examples.y))
    model = train(SPERM, shuffled)
    assert "no use" in model.card.verdict
    assert model.card.accuracy < model.card.baseline + 0.05
    assert model.reference is None


def test_choosing_among_many_guessers_gains_nothing():
    rng = np.random.default_rng(0)
    y, scores = np.arange(200) % 2, rng.normal(size=(60, 200, 2))
    chosen = probabilities_of_choice(scores, y, Folds(np.arange(200) // 20, 0))
    luckiest = (scores.argmax(axis=2) == y).mean(axis=1).max()
    assert np.mean(chosen.argmax(axis=1) == y) < 0.56 < luckiest


def test_picked_labels_are_never_the_source_of_error_rates(examples):
    drawn = np.arange(len(examples.y)) % 3 == 0
    assert (
        train(SPERM, replace(examples, random=drawn), "logistic").card.matrix.sum() == drawn.sum()
    )
    assert train(SPERM, replace(examples, random=drawn & False), "logistic").reference is None


def test_the_same_labels_give_the_same_model_on_any_number_of_threads(muddled):
    one, two, other = (
        train(SPERM, muddled, seed=seed, jobs=jobs) for seed, jobs in ((0, 1), (0, 2), (1, 2))
    )
    assert len(one.classifiers["network"].weights_) == NETWORKS
    assert one.to_bytes() == two.to_bytes() != other.to_bytes()


def test_a_saved_network_gives_the_same_answers(examples):
    model = train(SPERM, examples, "network")
    answers = model.probabilities(examples.observation)
    assert np.ptp(answers, axis=0).min() > 0
    assert np.array_equal(
        read_model(model.to_bytes(), SPERM).probabilities(examples.observation), answers
    )


def test_no_network_is_tested_on_a_group_that_it_learnt_from(muddled, monkeypatch):
    learn, learnt = CropNetwork.learn, []

    def spy(self, X, y, rows, classes):
        learnt.append(rows)
        return learn(self, X, y, rows, classes)

    monkeypatch.setattr(CropNetwork, "learn", spy)
    # One class is all in one group, so one of the networks never sees it.
    groups = np.where(muddled.y == 0, 99, np.arange(len(muddled.y)) % 12)
    rows = np.r_[np.flatnonzero(groups == 99)[:2], np.flatnonzero(groups != 99)]
    model = train(SPERM, subset(muddled, rows, groups=groups[rows]), "network")
    tests = [np.delete(groups[rows], own) for own in learnt]
    assert sum(map(len, tests)) == len(rows)
    assert not any(
        set(test) & set(groups[rows][own]) for test, own in zip(tests, learnt, strict=True)
    )
    assert model.card.matrix[0, 0] == 0


def test_auto_spares_the_network_if_labels_are_few_or_easy(examples, muddled):
    areas = examples.observation.values["area_px"]
    ends = np.argsort(areas)[np.r_[:30, -30:0]]
    easy = subset(examples, ends, y=np.arange(60) // 30, classes=examples.classes[:2], groups=None)
    for labelled in (easy, subset(muddled, np.arange(40))):
        assert "network" not in train(SPERM, labelled).classifiers


def test_the_average_prefers_one_that_errs_elsewhere_to_the_twin_of_the_best():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    best, weaker, guess = (
        np.eye(2)[y] * skill + rng.normal(size=(2000, 2)) for skill in (2, 1.7, 0)
    )
    weights = choose_blend(np.array([best, best, weaker, guess]), y).weights
    assert weights[:2].sum() > weights[2] > weights[3] == 0


def test_missing_labels_are_named(examples):
    with pytest.raises(TrainingError, match="Only “normal” has labels"):
        train(SPERM, subset(examples, examples.y == _number(examples, "normal")))
    with pytest.raises(TrainingError, match="“abnormal” has no examples"):
        train(SPERM, subset(examples, examples.y != _number(examples, "abnormal")))


def test_training_stops_when_cancelled(examples):
    def cancel(done, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        train(SPERM, examples, progress=cancel)


@pytest.mark.filterwarnings("ignore:.*tasks.*:UserWarning")
@pytest.mark.parametrize("jobs", [1, 2])
def test_networks_stop_within_a_few_turns_of_being_cancelled(muddled, monkeypatch, jobs):
    learn, turns = CropNetwork.learn, []

    def counted(*arguments):
        for pause in learn(*arguments):
            turns.append(pause)
            yield

    def cancel(done, step):
        raise Cancelled

    monkeypatch.setattr(CropNetwork, "steps", lambda self, labels: 100 * STEPS_AT_ONCE)
    monkeypatch.setattr(CropNetwork, "learn", counted)
    with pytest.raises(Cancelled):
        train(SPERM, muddled, "network", jobs=jobs, progress=cancel)
    for thread in threading.enumerate():
        if thread.daemon:
            thread.join(0.2)
    assert 0 < len(turns) < 10


def _number(examples, name):
    return [kind.name for kind in examples.classes].index(name)
