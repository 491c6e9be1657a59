import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import kernel_ridge
from sklearn.preprocessing import StandardScaler

from core.classify.kernel_ridge import KernelRidge


def test_scores_match_scikit_learns():
    rng = np.random.default_rng(0)
    X, new = (rng.random((count, 4)) * [1, 10, 100, 1000] for count in (80, 600))
    y, scale = rng.integers(3, size=80), StandardScaler().fit(X).transform
    known, asked = (np.exp(-cdist(scale(one), scale(X)) / np.sqrt(2 * 4)) for one in (X, new))
    targets = np.eye(3)[y]
    oracle = kernel_ridge.KernelRidge(0.1, kernel="precomputed")
    expected = oracle.fit(known, targets - targets.mean(0)).predict(asked) + targets.mean(0)
    assert_allclose(KernelRidge().fit(X, y).class_scores(new), expected, atol=1e-3)


def test_it_finds_a_class_between_two_others_from_some_of_many_labels(monkeypatch):
    monkeypatch.setattr("core.classify.kernel_ridge.MOST_EXAMPLES", 100)
    X = np.column_stack([np.linspace(-2, 2, 400), np.ones(400)])
    fitted = KernelRidge().fit(X, abs(X[:, 0]) < 1)
    assert len(fitted.examples_) == 100
    assert fitted.predict([[-1.5, 1], [0, 1], [1.5, 1]]).tolist() == [False, True, False]
