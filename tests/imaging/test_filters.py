import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.transform import downscale_local_mean

from core.imaging.filters import bilinear, gaussian, shrink


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (37, 22)])
@pytest.mark.parametrize("sigma", [0.1, 0.7, 5.0])
def test_gaussian_matches_scipy(shape, sigma):
    expected = ndimage.gaussian_filter(noise(shape), sigma, mode="nearest", truncate=3)
    assert_allclose(gaussian(noise(shape), sigma), expected, atol=1e-6)


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_shrink_matches_scikit_image(factor):
    image = noise((13, 20))
    expected = downscale_local_mean(image, factor)[: 13 // factor, : 20 // factor]
    assert_allclose(shrink(image, factor), expected, atol=1e-6)


def test_bilinear_matches_scipy_inside_and_beyond_the_image():
    image, points = noise((7, 9)), np.random.default_rng(1).uniform(-3, 12, (200, 2))
    expected = ndimage.map_coordinates(image, points.T[::-1], order=1, mode="nearest")
    assert_allclose([bilinear(image, x, y) for x, y in points], expected, atol=1e-6)
