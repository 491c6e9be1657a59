import numpy as np

from benchmarks.matching import Matches, dice, match_boxes, match_objects


def strips(*spans):
    """One object for each span of columns."""
    labels = np.zeros((5, 50), np.int32)
    for label, (left, right) in enumerate(spans, 1):
        labels[1:4, left:right] = label
    return labels


def test_a_match_needs_more_than_half_and_edge_objects_do_not_count():
    truth = strips((0, 4), (10, 16), (20, 26), (40, 49))
    found = strips((10, 14), (20, 23), (30, 33), (40, 50))
    assert match_objects(truth, found) == Matches(hits=1, false=2, missed=1)
    assert match_objects(truth, found, clear_of_edge=False) == Matches(2, 2, 2)


def test_a_box_takes_one_centre_and_a_centre_one_box():
    boxes = np.array([[0, 0, 20, 5], [0, 0, 8, 5], [40, 0, 50, 5]])
    assert match_boxes(boxes, strips((4, 7), (11, 14), (16, 19))) == Matches(2, 1, 1)
    assert match_boxes(boxes, strips()) == Matches(0, 0, 3)


def test_rates_worked_by_hand():
    total = Matches(2, 1, 0) + Matches(4, 1, 4)
    assert (total.precision, total.recall, total.f1) == (6 / 8, 6 / 10, 12 / 18)
    assert dice(strips((0, 4)), strips((2, 8))) == 0.4
