import numpy as np
import pytest
from scipy import ndimage, optimize
from skimage.color import hsv2rgb, rgb2hsv

from core.segment.taught import jensen

RNG = np.random.default_rng(0)


def features(planes, half_width):
    return jensen.local_features(jensen.pixel_values(planes.astype(np.float32)), half_width)


@pytest.mark.parametrize("half_width", [0, 3, 20])
def test_grey_has_the_six_features_of_equation_1(half_width):
    grey = RNG.random((17, 30))
    slopes = (ndimage.correlate1d(grey, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (0, 1))
    expected = []
    for value in (grey, np.hypot(*slopes)):
        window = {"size": 2 * half_width + 1, "mode": "nearest"}
        mean = ndimage.uniform_filter(value, **window)
        expected += [value, mean, ndimage.generic_filter(value, np.var, **window)]
    np.testing.assert_allclose(features(grey[None], half_width), expected, atol=1e-5)


def test_saturation_and_value_are_scikit_images():
    rgb = RNG.random((6, 7, 3))
    _, _, saturation, _, value, _ = jensen.pixel_values(np.moveaxis(rgb, 2, 0))
    np.testing.assert_allclose(np.dstack([*saturation, *value]), rgb2hsv(rgb)[..., 1:])


def test_red_is_no_edge():
    def hue_gradient(left, right):
        hsv = np.ones((4, 8, 3))
        hsv[:, :4, 0], hsv[:, 4:, 0] = left, right
        return jensen.pixel_values(np.moveaxis(hsv2rgb(hsv), 2, 0))[1].max()

    assert hue_gradient(0.99, 0.01) == pytest.approx(hue_gradient(1 / 3 - 0.01, 1 / 3 + 0.01))
    assert hue_gradient(0.99, 0.01) < hue_gradient(0, 0.5) / 10


def test_back_propagation_agrees_with_finite_differences():
    given = RNG.normal(size=(30, 6)), np.eye(2)[RNG.integers(2, size=30)]
    packed = RNG.normal(size=sum(map(np.prod, jensen.shapes(1)[1:3])))
    expected = optimize.approx_fprime(packed, lambda x: jensen.squared_error(x, *given)[0])
    np.testing.assert_allclose(jensen.squared_error(packed, *given)[1], expected, atol=1e-6)


def test_the_priors_decide_between_equal_likelihoods():
    weights = [np.zeros(shape, np.float32) for shape in jensen.shapes(1)]
    weights[-1][:] = 0.9, 0.1
    shares = jensen.classify(weights, RNG.random((1, 3, 3), np.float32))
    np.testing.assert_allclose(shares[:, 1, 1], [0.9, 0.1, 0], atol=1e-6)
