import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from benchmarks.drawn_samples import binormal_pool, tally
from core.estimate.intervals import wilson
from core.estimate.spot_check import Scored, spot_check_interval

N = 200
NINE_IN_TEN = 2.563


def interval(probability, answer, labels, whole=None):
    whole = whole or Scored(np.ones(N), np.ones(N, bool))
    drawn, nothing = np.arange(N) < labels, np.zeros(N, bool)
    return spot_check_interval(Scored(probability, answer), whole, drawn, nothing, np.arange(N))


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    probability = rng.beta(0.4, 0.6, N)
    return probability, rng.random(N) < probability


def test_the_steps_worked_with_scikit_learn(scored):
    probability, answer = scored
    logit = np.clip(np.log(probability / (1 - probability)), -6, 6)[:, None]
    fit = LogisticRegression(C=np.inf, tol=1e-10).fit(
        np.vstack([logit[:40], logit, logit]),
        np.r_[answer[:40], np.zeros(N), np.ones(N)],
        np.r_[np.ones(40), np.full(2 * N, 1 / N)],
    )
    q = fit.predict_proba(logit)[:, 1]
    m, residuals = q.mean(), answer[:40] - q[:40]
    u = min(1, (residuals @ residuals + np.mean(q**2 + (1 - q) ** 2)) / (40 * m * (1 - m)))
    expected = wilson(m + residuals.mean(), 1 / (u / 40 + (1 - u) / N))
    assert vars(interval(probability, answer, 40)) == pytest.approx(vars(expected), abs=1e-5)


def test_with_every_label_it_is_wilsons(scored):
    assert vars(interval(*scored, N)) == pytest.approx(vars(wilson(scored[1].mean(), N)))


@pytest.mark.parametrize("abnormal", [0, 1, 2])
def test_few_labels_of_a_kind_reach_the_exact_limit(abnormal):
    answer = np.arange(N) < abnormal
    exact = stats.binomtest(abnormal, 40).proportion_ci()
    assert interval(np.where(answer, 0.99, 0.01), answer, 40).low <= exact.low + 1e-9
    assert interval(np.where(answer, 0.01, 0.99), ~answer, 40).high >= 1 - exact.low - 1e-9


@pytest.mark.parametrize(
    ("separation", "shift"), [(NINE_IN_TEN, 0), (NINE_IN_TEN, 3), (0, 0), (-2, 0)]
)
def test_it_covers_however_wrong_the_model_is(separation, shift):
    found = tally([binormal_pool(separation, shift)], 120, (0.01, 0.1, 0.5, 0.8, 0.99), drawn=40)
    assert found.coverage >= 0.93


def test_labels_that_were_picked_beforehand_do_not_bias_it():
    def most_abnormal_ones(pool, rows):
        return (pool.y[rows] == 1) & (np.arange(len(rows)) % 4 > 0)

    pool = binormal_pool(1.0)
    stratified = tally([pool], 300, [0.4], pick=most_abnormal_ones, known=True, drawn=40)
    assert stratified.coverage >= 0.93
    assert stratified.error < 0.7 * tally([pool], 300, [0.4], drawn=40).error


def test_abnormal_objects_that_the_model_calls_debris_are_counted():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        kind = rng.choice(3, N, p=[0.4, 0.4, 0.2])  # normal, abnormal, debris
        whole = Scored(np.where(kind == 0, 0.95, 0.05), kind < 2)
        found.append(interval(np.full(N, 0.1), kind == 1, 40, whole))
    assert np.mean([one.estimate for one in found]) == pytest.approx(0.5, abs=0.015)
    assert np.mean([one.low <= 0.5 <= one.high for one in found]) >= 0.93
