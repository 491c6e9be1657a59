import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from core.segment.pieces import label_holes, label_pieces, make_solid, tally


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 30))
def test_pieces_and_holes_match_other_libraries(seed, height, width):
    values = np.random.default_rng(seed).integers(3, size=(height, width), dtype=np.int32)
    pieces, count = label_pieces(values)
    np.testing.assert_array_equal(pieces, label(values, connectivity=1))
    assert count == pieces.max()
    mask = values > 0
    np.testing.assert_array_equal(mask | (label_holes(mask) > 0), ndimage.binary_fill_holes(mask))


def test_make_solid_fills_the_largest_piece():
    mask = np.zeros((9, 9), bool)
    mask[0, 0], mask[2:7, 2:7], mask[4, 4] = True, True, False
    np.testing.assert_array_equal(make_solid(mask), np.pad(np.ones((5, 5), bool), 2))


def test_tally_of_a_rectangle_at_the_edge():
    labels = np.zeros((10, 12), np.int32)
    labels[:4, 3:9] = 1
    sums = tally(labels, (2 + 5 * labels).astype(np.float32))
    assert (sums.area[1], sums.total[1], sums.sides[1], sums.cut[1]) == (24, 24 * 7, 14, 6)
    assert sums.drop[1] == 5
    assert sums.misfit[1] == pytest.approx(1 - 3 / np.pi)  # Its variances are side² / 12.
