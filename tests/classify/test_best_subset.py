"""The subset shortcut against fitting every subset, and the paper's models built on it."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from core.classify.best_subset import PENALTY, best_of_each_size, best_subset
from core.classify.subset_logistic import ABSENT, PRESENT, UNKNOWN, SubsetLogistic, balanced_rows


def penalised_loss(X, y):
    fitted = LogisticRegression(C=1 / PENALTY, solver="newton-cholesky", tol=1e-7).fit(X, y)
    log_odds = fitted.decision_function(X)
    return log_loss(y, expit(log_odds), normalize=False) + PENALTY * (fitted.coef_**2).sum() / 2


def test_shortcut_matches_brute_force_on_ten_correlated_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 10)) + 0.6 * rng.normal(size=(300, 10))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = rng.random(300) < expit(X @ rng.normal(0, 1.5, 10) - 1)
    for size, subset in enumerate(best_of_each_size(X, y), 1):
        best = min(combinations(range(10), size), key=lambda cols: penalised_loss(X[:, cols], y))
        assert tuple(np.flatnonzero(subset)) == best


@pytest.mark.parametrize("folds", [10, 600])
def test_validation_keeps_the_telling_features_and_few_others(folds):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(600, 17))
    chosen = best_subset(X, rng.random(600) < expit(2 * X[:, 3] - 2 * X[:, 16]), folds)
    assert chosen[[3, 16]].all()
    assert chosen.sum() < 9


def test_shape_and_texture_are_searched_for_their_own_findings():
    rng = np.random.default_rng(2)
    y, X = np.arange(300) % 3, rng.normal(size=(300, 8))
    X[y == 1, 0] += 6  # Class 1 is misshapen,
    X[y == 2, 7] += 6  # and class 2 unevenly stained.
    model = SubsetLogistic(4, [ABSENT, PRESENT, ABSENT], [ABSENT, ABSENT, PRESENT]).fit(X, y)
    assert model.chosen_[[0, 7]].all()
    assert not model.weights_[:, ~model.chosen_].any()
    assert not model.chosen_.all()
    assert model.score(X, y) > 0.98


def test_balancing_keeps_one_row_of_each_cluster_of_the_common_class():
    centres = np.concatenate([np.repeat([0.0, 10, 20], 30), [5, 15, 25], [40, 40]])
    X = (centres + np.random.default_rng(3).normal(0, 0.1, 95))[:, None]
    y = np.repeat([0, 1, 2], [90, 3, 2])
    rows = balanced_rows(X, y, np.array([ABSENT, PRESENT, UNKNOWN])[y])
    assert sorted(centres[rows]) == [0, 5, 10, 15, 20, 25, 40, 40]


@pytest.mark.parametrize("shape_columns", [0, 3, 6])
def test_two_rows_with_constant_and_repeated_columns(shape_columns):
    X = np.array([[0, 0, 1, 0, 0, 1], [1, 1, 1, 1, 1, 1]])
    assert SubsetLogistic(shape_columns).fit(X, [0, 1]).predict(X).tolist() == [0, 1]
