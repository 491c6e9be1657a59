import numpy as np

from core.classify.gap_rule import GapRule

#: Largest and second gap, and the paper's answer: one gap of 32 px, or two of 12.
CASES = {(0, 0): 0, (31.9, 11.9): 0, (32, 0): 1, (12, 12): 1, (5000, 0): 1}


def test_the_papers_limits_hold_whatever_it_was_fitted_on():
    rule = GapRule().fit(np.zeros((2, 2)), [0, 1])
    assert rule.predict(np.array(list(CASES))).tolist() == list(CASES.values())


def test_it_answers_only_with_its_two_classes_also_when_restored():
    rule = GapRule(normal=2, abnormal=0).fit(np.zeros((3, 2)), [0, 1, 2])
    restored = GapRule().restore(rule.state(), 3, 2)
    assert restored.predict(np.array(list(CASES))).tolist() == [2, 2, 0, 0, 0]
