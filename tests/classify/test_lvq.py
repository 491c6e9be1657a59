import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from core.classify.lvq import LVQ, glvq_sweep, learning_rate, lvq1_sweep

RULES = ("lvq1", "lvq1-l1", "glvq", "grlvq")


def step(kernel, x, label, prototypes, owners, *settings, relevances=(1, 1)):
    """The prototypes and relevances after one example."""
    prototypes, relevances = np.array(prototypes, np.float32), np.array(relevances, np.float32)
    X, y, order = np.array([x], np.float32), np.array([label]), np.array([0])
    kernel(X, y, order, prototypes, np.array(owners), relevances, *settings)
    return prototypes, relevances


@pytest.mark.parametrize(
    ("l1", "label", "expected"),
    [
        # From the origin, (2, 2) is nearer by squares (8 against 9) and (3, 0) by L1 (3 against 4).
        (False, 0, [[1.8, 1.8], [3, 0]]),
        (False, 1, [[2.2, 2.2], [3, 0]]),
        (True, 1, [[2, 2], [2.7, 0]]),
        (True, 0, [[2, 2], [3.3, 0]]),
    ],
)
def test_lvq1_step_worked_by_hand(l1, label, expected):
    moved, _ = step(lvq1_sweep, [0, 0], label, [[2, 2], [3, 0]], [0, 1], 0.1, l1)
    assert_allclose(moved, expected, rtol=1e-6)


def test_glvq_step_worked_by_hand():
    # dJ = 1 and dK = 4: J moves 4/25 of the way in, K 1/25 out; the losers stay.
    prototypes = [[5, 5], [1, 0], [0, 2], [0, -3]]
    moved, relevances = step(glvq_sweep, [0, 0], 0, prototypes, [0, 0, 1, 1], 1.0, 0.0)
    assert_allclose(moved, [[5, 5], [0.84, 0], [0, 2.08], [0, -3]], rtol=1e-6)
    assert_array_equal(relevances, [1, 1])


def test_grlvq_step_worked_by_hand():
    # With λ = (0.6, 0.8): dJ = 0.6, dK = 3.2 and (dJ + dK)² = 14.44.
    pull, push = 3.2 / 14.44, 0.6 / 14.44
    moved, relevances = step(
        glvq_sweep, [0, 0], 0, [[1, 0], [0, 2]], [0, 1], 1.0, 0.5, relevances=(0.6, 0.8)
    )
    assert_allclose(moved, [[1 - 0.6 * pull, 0], [0, 2 + 2 * 0.8 * push]], rtol=1e-6)
    raw = np.array([0.6 - 0.5 * pull * 1, 0.8 + 0.5 * push * 4])
    assert_allclose(relevances, raw / np.linalg.norm(raw), rtol=1e-6)


def test_grlvq_step_descends_the_numerical_gradient_of_its_cost():
    random = np.random.default_rng(0)
    x, start, weights = random.normal(size=5), random.normal(size=(2, 5)), random.uniform(1, 2, 5)

    def cost(prototypes):
        right, wrong = (x - prototypes) ** 2 @ weights
        return (right - wrong) / (right + wrong)

    nudges = 1e-6 * np.eye(10).reshape(10, 2, 5)
    gradient = np.reshape([(cost(start + d) - cost(start - d)) / 2e-6 for d in nudges], (2, 5))
    moved, _ = step(glvq_sweep, x, 0, start, [0, 1], 4.0, 0.0, relevances=weights)
    assert_allclose(moved, start - gradient, atol=1e-5)


def test_schedule_is_the_papers():
    rates = [learning_rate(sweep) for sweep in (0, 10, 20, 80)]
    assert_allclose(rates, [0.1, 0.1, 0.1 / 4, 0.1 / 22])


@pytest.fixture(scope="module")
def clusters():
    """Three classes of two clusters each, which one prototype a class cannot separate."""
    corners = [[0, 0], [20, 20], [0, 20], [20, 0], [10, -10], [10, 30]]
    X, cluster = make_blobs(300, centers=corners, random_state=0)
    return X, np.array(["a", "b", "c"])[cluster // 2]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_every_rule_learns_split_classes_at_any_scale(clusters, rule, scale):
    X, y = clusters
    assert LVQ(rule, 3).fit(scale * X[:200], y[:200]).score(scale * X[200:], y[200:]) == 1


def test_prototypes_start_at_the_cluster_means_of_their_class(clusters):
    X, y = clusters
    lvq = LVQ(prototypes=2, sweeps=0).fit(X, y)
    first = lvq.prototypes_[lvq.owners_ == 0]
    halves = [X[(y == "a") & side].mean(axis=0) for side in (X[:, 0] < 10, X[:, 0] > 10)]
    assert_allclose(first[first[:, 0].argsort()], halves, atol=1e-4)


@pytest.mark.parametrize(("rule", "metric"), [("grlvq", "sqeuclidean"), ("lvq1-l1", "cityblock")])
def test_distances_match_scipy(clusters, rule, metric):
    X, y = clusters
    lvq = LVQ(rule, 2).fit(X, y)
    weights = lvq.relevances_ if rule == "grlvq" else None
    assert_allclose(lvq.distances(X), cdist(X, lvq.prototypes_, metric, w=weights), 1e-4, 1e-4)


def test_relevances_single_out_the_telling_feature():
    X = np.random.default_rng(0).normal(size=(400, 20))
    relevances = LVQ("grlvq", 1).fit(X, X[:, 7] > 0).relevances_
    assert relevances[7] > 3 * np.delete(relevances, 7).max()
    assert relevances.min() >= 0
    assert np.linalg.norm(relevances) == pytest.approx(1, abs=1e-4)


def test_counts_follow_their_class_and_never_exceed_its_examples():
    y = np.repeat([0, 2, 3], [10, 10, 2])
    lvq = LVQ(prototypes=[1, 5, 7, 7]).fit(np.random.default_rng(0).normal(size=(22, 3)), y)
    assert np.bincount(lvq.owners_).tolist() == [1, 7, 2]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("spread", [0, 1])
def test_random_labels_and_identical_rows_stay_finite(rule, spread):
    random = np.random.default_rng(0)
    X, y = spread * random.normal(size=(200, 4)), random.integers(5, size=200)
    assert np.isfinite(LVQ(rule, 1).fit(X, y).class_scores(X)).all()


def test_a_clone_and_a_restored_state_give_the_same_scores(clusters):
    X, y = clusters
    lvq = LVQ("grlvq", 2, seed=3).fit(X, y)
    assert_array_equal(clone(lvq).fit(X, y).class_scores(X), lvq.class_scores(X))
    assert_array_equal(LVQ("grlvq").restore(lvq.state(), 3, 2).class_scores(X), lvq.class_scores(X))


@pytest.mark.parametrize(
    ("lvq", "message"), [(LVQ("lvq2"), "lvq2"), (LVQ(prototypes=0), "at least one prototype")]
)
def test_bad_settings_are_named(clusters, lvq, message):
    with pytest.raises(ValueError, match=message):
        lvq.fit(*clusters)


def test_it_works_inside_scikit_learn():
    X, y = make_blobs(120, centers=[(0, 0), (9, 9)], random_state=0)
    search = GridSearchCV(make_pipeline(StandardScaler(), LVQ()), {"lvq__prototypes": [1, 2]})
    assert is_classifier(LVQ())
    assert search.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("X", [[[np.nan, 1]], [[1, 2, 3]], [1, 2], np.empty((0, 2))])
def test_no_kernel_sees_unfit_rows(X):
    fitted = LVQ().fit(*make_blobs(40, random_state=0))
    with pytest.raises(ValueError, match="must"):
        fitted.predict(X)
