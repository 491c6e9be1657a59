import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from core.measure.depth import object_depth


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 40))
def test_depth_is_each_objects_own_distance_transform(seed, height, width):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 3)
    labels = np.digitize(noise, [-0.05, 0.03]).astype(np.int32)
    expected = sum(ndimage.distance_transform_edt(np.pad(labels == k, 1)) for k in (1, 2))
    np.testing.assert_allclose(object_depth(labels), expected[1:-1, 1:-1], rtol=1e-6)
