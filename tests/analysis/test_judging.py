"""Verdicts, groups and spot checks, on made-up objects whose labels are known."""

import re

import numpy as np
import pytest
from scipy import stats

from core.analysis.draws import SpotCheck, draw_keys
from core.analysis.protocol import Limit, Protocol
from core.analysis.sample_table import Placing, SampleTable
from tests.made_up import made_up_image, made_up_results

AT_MOST_30 = (Limit(at_most=0.3),)


def verdict(abnormal, count, limits=AT_MOST_30, **rules):
    protocol = Protocol("p", "sperm", limits=limits, **rules)
    return made_up_results([made_up_image("a", abnormal, count)], protocol=protocol).verdicts["a"]


@pytest.mark.parametrize(
    ("abnormal", "on_interval", "on_estimate"),
    # Wilson's limits for 200 objects clear 30% from 47 down and from 73 up.
    [
        (47, "pass", "pass"),
        (48, "inconclusive", "pass"),
        (72, "inconclusive", "fail"),
        (73, "fail", "fail"),
    ],
)
def test_a_verdict_rests_on_the_interval_unless_told_otherwise(abnormal, on_interval, on_estimate):
    assert verdict(abnormal, 200).outcome == on_interval
    assert verdict(abnormal, 200, rests_on="estimate").outcome == on_estimate


def test_the_objects_asked_for_do_settle_it():
    more = int(re.search(r"About (\d+) more objects", verdict(50, 200).reason)[1])
    assert verdict((200 + more) // 4, 200 + more).outcome == "pass"
    assert verdict((200 + more // 2) // 4 + 1, 200 + more // 2).outcome == "inconclusive"


def test_too_few_objects_never_pass():
    found = verdict(0, 150, least_count=200)
    assert (found.outcome, found.reason) == ("inconclusive", "Count 50 more objects to reach 200.")


def test_limits_on_a_class_and_on_a_measure():
    assert verdict(10, 200, (Limit("share:normal", at_least=0.8),)).outcome == "pass"
    # The lengths run from 1 to 200 pixels of 0.5 µm.
    assert verdict(10, 200, (*AT_MOST_30, Limit("median:length_um", at_most=40))).outcome == "fail"
    assert verdict(10, 200, (Limit("median:length_um", 40, 60),)).outcome == "pass"


def test_without_an_estimate_there_is_no_verdict():
    image = made_up_image("a", 0, 200, labelled=False)
    results = made_up_results([image], protocol=Protocol("p", "sperm", limits=AT_MOST_30))
    assert results.verdicts["a"].outcome == ""
    assert "spot check" in results.note(results.samples[0])


@pytest.mark.parametrize(("second", "outcome"), [(14, "pass"), (36, "inconclusive")])
def test_repeat_slides_must_agree(second, outcome):
    results = made_up_results(
        [made_up_image("a", 10, 200), made_up_image("a2", second, 200)],
        protocol=Protocol("p", "sperm", limits=AT_MOST_30),
        table=SampleTable({"a2": Placing(repeat_of="a")}),
    )
    assert [one.outcome for one in results.verdicts.values()] == [outcome] * 2


def test_an_unfinished_spot_check_gives_neither_estimate_nor_verdict():
    def labelled(count):
        blank = made_up_results(
            [made_up_image("a", 0, 200, labelled=False)], spot_check=SpotCheck(40)
        )
        image = made_up_image("a", 4, 200, labelled=blank.samples[0].drawn[:count] + 1)
        protocol = Protocol("p", "sperm", limits=AT_MOST_30)
        return made_up_results([image], spot_check=SpotCheck(40), protocol=protocol)

    assert labelled(39).samples[0].fraction.basis == "none"
    assert labelled(39).verdicts["a"].outcome == ""
    assert labelled(40).samples[0].fraction.basis == "spot check"
    assert labelled(40).verdicts["a"].outcome == "pass"


def test_the_random_order_is_uniform_even_for_objects_in_a_grid():
    boxes = np.arange(4000)[:, None] * [0, 10, 0, 10] + [0, 0, 8, 8]
    keys = draw_keys(["a.png", "b.png"], np.arange(4000) % 2, boxes)
    assert stats.kstest(keys, "uniform").pvalue > 0.01
    assert abs(stats.spearmanr(keys, np.arange(4000)).statistic) < 0.05


COUNTS = {"c1": 10, "c2": 30, "c3": 20, "t1": 25, "t2": 50, "t3": 36}


def comparison(replicates, counts=COUNTS, unlabelled=()):
    images = [made_up_image(s, n, 100, labelled=s not in unlabelled) for s, n in counts.items()]
    placings = {
        s: Placing(repeat_of=s[:2])
        if s[2:]
        else Placing({"c": "control", "t": "dose"}[s[0]], s[1] * replicates)
        for s in counts
    }
    return made_up_results(images, table=SampleTable(placings)).comparisons


def test_groups_are_compared_by_sample_and_paired_by_replicate():
    control, treated = [0.1, 0.3, 0.2], [0.25, 0.5, 0.36]
    welch = stats.ttest_ind(treated, control, equal_var=False)
    assert comparison(False)[1].difference.p == pytest.approx(welch.pvalue)
    assert comparison(True)[1].difference.p == pytest.approx(
        stats.ttest_rel(treated, control).pvalue
    )


def test_a_repeat_slide_is_no_further_sample():
    dose = comparison(False, COUNTS | {"t1b": 35})[1]
    assert (dose.samples, dose.mean) == (3, pytest.approx((0.3 + 0.5 + 0.36) / 3))


def test_a_sample_with_no_estimate_is_named_and_blocks_only_the_fractions():
    _, fraction, _, area = comparison(False, unlabelled=["c2"])
    assert fraction.difference is None
    assert "c2" in fraction.note
    assert area.difference.estimate == 0
