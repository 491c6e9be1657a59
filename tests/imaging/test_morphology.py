import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from core.imaging.morphology import dilate, opening


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 25))
def test_dilation_and_opening_match_scipy(height, width, reach):
    image = np.random.default_rng(reach).normal(size=(height, width)).astype(np.float32)
    square = {"size": 2 * reach + 1, "mode": "nearest"}
    np.testing.assert_array_equal(dilate(image, reach), ndimage.grey_dilation(image, **square))
    np.testing.assert_array_equal(opening(image, reach), ndimage.grey_opening(image, **square))
