"""The tubule paper's network against its Table 2, SciPy's convolution and finite differences."""

import numpy as np
import pytest
from scipy import ndimage

from core.classify.hyperlayer import initial_tanh_weights
from core.nn import hyperlayer
from core.nn.fourier import wrapped_convolve
from core.nn.layers import Tensor, backward
from core.nn.rmsprop import RMSprop
from core.nn.strided import convolve_and_pool


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def correlate(maps, kernel):
    """By SciPy, in double precision."""
    planes = np.moveaxis(maps.astype(float), 3, 0)
    return np.stack(
        [
            sum(
                ndimage.correlate(x, k[None], mode="wrap")
                for x, k in zip(planes, taps, strict=True)
            )
            for taps in kernel.astype(float).transpose(3, 2, 0, 1)
        ],
        axis=3,
    )


@pytest.fixture(scope="module")
def weights():
    shapes = hyperlayer.shapes(hyperlayer.PAPER_SHARES, findings=1)
    return initial_tanh_weights(shapes, np.random.default_rng(0))


def test_layer_sizes_are_those_of_table_2(weights):
    patches = normal(0, 2, 100, 100)
    assert [maps.value.shape[1:] for maps in hyperlayer.encode(weights, patches)] == [
        *((100, 100, 1), (25, 25, 50), (13, 13, 100), (7, 7, 150))
    ]
    assert [tensor.value.shape for tensor in weights[::2]] == [
        *((13, 13, 1, 50), (9, 9, 50, 100), (3, 3, 100, 150)),
        *((25 * 25 * 50, 150), (13 * 13 * 100, 300), (7 * 7 * 150, 450)),
        *((900, 512), (512, 100), (100, 50), (50, 2)),
    ]
    assert hyperlayer.forward(weights, patches).value.shape == (2, 1, 2)


def test_shares_divide_the_900_units():
    assert hyperlayer.hyper_units((3, 2, 1)) == [450, 300, 150]
    assert sum(hyperlayer.hyper_units((1, 3, 3))) == 900
    assert hyperlayer.shapes(hyperlayer.TOP_ONLY, 1)[6:9] == [(7350, 900), (900,), (900, 512)]
    with pytest.raises(ValueError, match="shares"):
        hyperlayer.hyper_units((0, 0, 0))


@pytest.mark.parametrize(("side", "size"), [(25, 9), (13, 3), (10, 7)])
def test_convolution_and_its_gradients(side, size):
    x, kernel = Tensor(normal(1, 2, side, side, 3), True), Tensor(normal(2, size, size, 3, 4), True)
    result, slope = wrapped_convolve(x, kernel), normal(3, 2, side, side, 4)
    np.testing.assert_allclose(result.value, correlate(x.value, kernel.value), atol=1e-4)
    backward(result, slope)
    # It is linear in each argument, so a gradient times any change is that change's effect.
    dx, dk = normal(4, *x.value.shape), normal(5, *kernel.value.shape)
    effects = np.vdot(slope, correlate(dx, kernel.value)), np.vdot(slope, correlate(x.value, dk))
    assert (np.vdot(x.gradient, dx), np.vdot(kernel.gradient, dk)) == pytest.approx(effects, 1e-3)


def test_first_layer_has_stride_2_and_pools():
    pictures, kernel = normal(1, 2, 20, 20), Tensor(normal(2, 13, 13, 1, 50), True)

    def expected(taps):
        strided = correlate(pictures[..., None], taps)[:, ::2, ::2]
        return strided.reshape(2, 5, 2, 5, 2, 50).max(axis=(2, 4))

    result, slope = convolve_and_pool(pictures, kernel), normal(3, 2, 5, 5, 50)
    np.testing.assert_allclose(result.value, expected(kernel.value), atol=1e-4)
    backward(result, slope)
    change = 1e-7 * normal(4, *kernel.value.shape).astype(float)
    effect = np.vdot(slope, expected(kernel.value + change) - expected(kernel.value))
    assert np.vdot(kernel.gradient, change) == pytest.approx(effect, 1e-3)


def test_first_auto_encoder_is_the_papers_formula():
    x, kernel = normal(1, 1, 20, 20, 1), 0.05 * normal(2, 13, 13, 1, 50)
    bias, back_bias = normal(3, 50), normal(4, 1)
    hidden = np.zeros((1, 20, 20, 50))
    hidden[:, ::2, ::2] = np.tanh(correlate(x, kernel)[:, ::2, ::2] + bias)
    expected = np.tanh(correlate(hidden, kernel[::-1, ::-1].transpose(0, 1, 3, 2)) + back_bias)
    result = hyperlayer.autoencode(*map(Tensor, (x, kernel, bias, back_bias)))
    np.testing.assert_allclose(result.value, expected, atol=1e-4)


def test_every_gradient_by_finite_differences(weights):
    patches, slope = normal(1, 1, 100, 100), normal(2, 1, 1, 2)
    backward(hyperlayer.forward(weights, patches), slope)
    for number, tensor in enumerate(weights):
        change = 0.003 * tensor.gradient / np.square(tensor.gradient).sum()
        trial, ends = [Tensor(one.value) for one in weights], []
        for sign in (1, -1):
            trial[number] = Tensor(np.ascontiguousarray(tensor.value + sign * change))
            ends.append(np.vdot(slope, hyperlayer.forward(trial, patches).value))
        assert ends[0] - ends[1] == pytest.approx(0.006, rel=0.03), number


def test_rmsprop_first_step_by_hand():
    tensor = Tensor(np.zeros((4, 1), np.float32), True, np.float32([[3], [-0.1], [0], [7]]))
    RMSprop([tensor], steps=1, rate=0.2).step()
    np.testing.assert_allclose(tensor.value.ravel(), [-0.1, 0.1, 0, -0.1], rtol=1e-4)
