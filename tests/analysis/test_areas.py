"""Runs against plain masks, and polygons against scikit-image."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.draw import polygon2mask

from core.analysis.areas import ids_at, inside, laid_over, pixel_count, polygon_runs
from core.measure.runs import Runs

SHAPE = 23, 31
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(seeds)
def test_a_polygon_holds_the_pixels_that_scikit_image_finds_also_beyond_the_edges(rng):
    turns = (np.arange(9) + rng.random(9)) * 2 * np.pi / 9
    corners = rng.uniform(0, 30, 2) + (rng.uniform(2, 25, 9) * [np.cos(turns), np.sin(turns)]).T
    expected = polygon2mask(SHAPE, corners[:, ::-1])
    for loop in (corners, corners[::-1], np.vstack([corners, corners])):
        assert (polygon_runs(SHAPE, loop).labels() == expected).all()


@given(seeds)
def test_runs_combine_as_masks_do(rng):
    below, above = rng.integers(0, 3, (2, *SHAPE))
    above[: rng.integers(24)] = 0
    one, other = Runs.from_labels(below), Runs.from_labels(above)
    expected = Runs.from_labels(np.where(above, above, below))
    assert np.array_equal(laid_over(one, other).table, expected.table)
    assert np.array_equal(inside(one, other).labels(), below * (above > 0))
    assert pixel_count(other) == np.count_nonzero(above)
    y, x = np.mgrid[-3:26, -3:34]
    assert (ids_at(one, np.dstack([x, y])) == np.pad(below, 3).ravel()).all()


def test_an_area_of_a_slide_too_large_for_32_bit_positions():
    side = 100_000
    corners = [(10, 10), (side - 10, 10), (side - 10, side - 10), (10, side - 10)]
    assert pixel_count(polygon_runs((side, side), corners)) == (side - 20) ** 2
