import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from core.estimate.differences import holm, paired, unpaired
from core.estimate.intervals import (
    Interval,
    agree,
    between_fields,
    counted_interval,
    median_interval,
    wilson,
    wilson_count,
)


@given(st.integers(1, 500), st.floats(0, 1))
def test_wilson_is_scipys(count, share):
    yes = round(share * count)
    theirs = stats.binomtest(yes, count).proportion_ci(method="wilson")
    ours = wilson(yes / count, count)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-6)


def test_the_count_for_a_limit_undoes_wilson():
    interval = wilson(0.3, 120)
    assert wilson_count(0.3, interval.low) == pytest.approx(120)
    assert wilson_count(0.3, interval.high) == pytest.approx(120)


def test_fields_of_copies_count_as_one_object_each():
    # 400 fields of 5 equal objects: Kish's (m - 1) ρ is 4.
    values = np.repeat(np.random.default_rng(0).random(400) < 0.5, 5).astype(float)
    assert between_fields(values, np.repeat(np.arange(400), 5)) == pytest.approx(4, rel=0.02)
    assert (
        between_fields(values, np.arange(2000)) == between_fields(values, np.zeros(2000, int)) == 0
    )


def test_counts_cover_the_truth_when_objects_cluster():
    rng, fields = np.random.default_rng(0), np.repeat(np.arange(10), 20)
    found = [
        counted_interval(rng.random(200) < rng.beta(2.7, 6.3, 10)[fields], fields)
        for _ in range(1000)
    ]
    assert np.mean([one.low <= 0.3 <= one.high for one in found]) > 0.93


def test_the_medians_limits_are_the_usual_order_statistics():
    # For 100 values they are the 40th and the 61st.
    assert median_interval(np.arange(1.0, 101), np.arange(100)) == Interval(50.5, 40, 61)


def test_slides_agree_as_in_newcombes_example():
    # Newcombe (1998): 56/70 less 48/80 has the limits 0.052 and 0.334.
    assert not agree(wilson(56 / 70, 70), wilson(48 / 80, 80))
    assert agree(wilson(56 / 70, 70), wilson(54 / 80, 80))


@given(st.integers(0, 1000), st.integers(2, 8), st.integers(2, 8))
def test_differences_are_scipys(seed, treated, control):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(1, 2, treated), rng.normal(size=control), rng.normal(size=treated)
    for ours, theirs in (
        (unpaired(a, b), stats.ttest_ind(a, b, equal_var=False)),
        (paired(a, c), stats.ttest_rel(a, c)),
    ):
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))
        assert ours.p == pytest.approx(theirs.pvalue)


def test_one_sample_or_equal_samples_give_no_test():
    assert unpaired(np.array([0.5]), np.array([0.1, 0.2])).p is None
    assert unpaired(np.zeros(3), np.zeros(3)).p is None
    assert paired(np.array([0.3, 0.4]), np.array([0.1, 0.2])).p is None


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
