from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks.drawn_samples import subset
from core.analysis.examples import examples_from_generated
from core.analysis.shipped import draw_fields
from core.analysis.training import candidate_methods, train
from core.assays import get_assay
from core.classify.validation import Folds, make_folds, probabilities_of_choice
from core.errors import Cancelled, TrainingError

SPERM = get_assay("sperm")


@pytest.fixture(scope="module")
def examples():
    fields = [field for _, field in draw_fields(SPERM, 7)][::3]
    return examples_from_generated(SPERM, fields, SPERM.example.classes)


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


def test_the_same_labels_give_the_same_model_on_any_number_of_threads(examples):
    few = subset(examples, np.arange(90))
    assert train(SPERM, few, jobs=1).to_bytes() == train(SPERM, few, jobs=2).to_bytes()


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


def _number(examples, name):
    return [kind.name for kind in examples.classes].index(name)
