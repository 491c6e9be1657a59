import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import h_maxima

from core.segment.hills import split_hills

RIDGE = np.array([[1, 5, 3, 4, 1, 8, 2]], np.float32)


@pytest.mark.parametrize(
    ("dip", "share", "summits"),
    [(0, 0, [1, 3, 5]), (2, 0, [1, 5]), (0, 0.5, [1, 5]), (4.5, 0, [5])],
)
def test_a_peak_keeps_its_hill_only_beyond_a_deep_enough_dip(dip, share, summits):
    labels, found = split_hills(RIDGE, np.ones(RIDGE.shape, np.int32), dip, share)
    assert found.tolist() == summits
    assert labels[0, summits].tolist() == list(range(1, len(summits) + 1))


def test_no_hill_spans_two_zones():
    zones = np.array([[1, 1, 1, 2, 0, 2, 2]], np.int32)
    assert split_hills(RIDGE, zones, 100, 0)[0].tolist() == [[1, 1, 1, 2, 0, 3, 3]]


def test_summits_are_the_prominent_maxima():
    height = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(80, 80)), 4)
    summits = split_hills(height.astype(np.float32), np.ones((80, 80), np.int32), 0.04, 0)[1]
    np.testing.assert_array_equal(summits, np.flatnonzero(h_maxima(height, 0.04)))
