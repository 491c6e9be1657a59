import numpy as np
import pytest
from scipy import signal, special

from core.nn import winograd
from core.nn.convolution import convolve, convolve_backward
from core.nn.exact import round_values, round_weights
from core.nn.layers import Tensor, add, backward, fold, linear, unfold
from core.nn.losses import cross_entropy, softmax

#: Batch, height, width, kernel size, inputs, outputs. Channels in sixteens take Winograd's way,
#: and the large maps need several blocks.
SHAPES = [
    (2, 5, 7, 3, 1, 4),
    (1, 1, 1, 3, 3, 2),
    (3, 6, 4, 5, 7, 3),
    (2, 4, 3, 1, 2, 5),
    (2, 61, 40, 3, 4, 2),
    (1, 1, 1, 3, 16, 16),
    (2, 4, 6, 3, 16, 32),
    (3, 7, 5, 3, 32, 16),
    (2, 31, 29, 3, 16, 16),
]


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def correlated(maps, kernel):
    """By SciPy, in float64."""
    reach = len(kernel) // 2
    padded = np.pad(maps.astype(float), [(0, 0), (reach, reach), (reach, reach), (0, 0)])
    filters = np.moveaxis(kernel.astype(float), 3, 0)[:, None]
    return np.concatenate([signal.correlate(padded, one, "valid") for one in filters], axis=3)


@pytest.mark.parametrize("shape", SHAPES)
def test_convolution_and_its_gradients_agree_with_scipy(shape):
    batch, height, width, size, inputs, outputs = shape
    maps, kernel = normal(batch, height, width, inputs), normal(size, size, inputs, outputs)
    assert winograd.suits(kernel) == (inputs >= 16)
    np.testing.assert_allclose(convolve(maps, kernel), correlated(maps, kernel), atol=1e-4)

    # The loss is linear in each argument, so its change in any direction is exact.
    slope = normal(batch, height, width, outputs, seed=1)
    for_maps, for_kernel = convolve_backward(maps, kernel, slope)
    nudge, tweak = normal(*maps.shape, seed=2), normal(*kernel.shape, seed=2)
    close = {"rel": 1e-4, "abs": 1e-3}
    assert (for_maps * nudge).sum() == pytest.approx(
        (correlated(nudge, kernel) * slope).sum(), **close
    )
    assert (for_kernel * tweak).sum() == pytest.approx(
        (correlated(maps, tweak) * slope).sum(), **close
    )


def test_maps_that_do_not_fit_the_kernel_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        convolve(normal(1, 4, 4, 3), normal(3, 3, 16, 16))


@pytest.mark.parametrize("channels", [3, 32])
def test_rounded_values_are_convolved_without_any_error(channels):
    maps = round_values(normal(1, 20, 22, channels))
    kernel = round_weights(normal(3, 3, channels, 16) / 8)
    np.testing.assert_array_equal(
        convolve(maps, kernel), (correlated(maps, kernel) * 2**15).round() / 2**15
    )


@pytest.mark.parametrize("channels", [1, 9, 16])
def test_folding_stacks_each_block_and_unfolding_undoes_it(channels):
    maps = normal(2, 4, 6, channels)
    folded = fold(Tensor(maps))
    corners = [maps[:, y::2, x::2] for y in (0, 1) for x in (0, 1)]
    np.testing.assert_array_equal(folded.value, np.concatenate(corners, axis=3))
    np.testing.assert_array_equal(unfold(folded).value, maps)


def test_the_loss_is_scipys_and_leaves_out_what_has_no_label():
    scores, targets = normal(5, 3), np.eye(3, dtype=np.float32)[[0, 2, 1, 1, 0]]
    targets[3] = 0
    loss, slope = cross_entropy(scores, targets)
    assert loss == pytest.approx(-(special.log_softmax(scores, 1) * targets).sum() / 4)
    assert not slope[3].any()
    np.testing.assert_allclose(softmax(1000 + scores).T, special.softmax(scores, 1), atol=1e-4)


def test_a_network_with_a_skip_has_the_gradients_of_finite_differences():
    shapes = [(3, 3, 2, 16), (16,), (64, 64), (64,), (3, 3, 16, 16), (16,), (16, 3), (3,)]
    values = [normal(*shape, seed=seed) / 6 for seed, shape in enumerate(shapes)]
    maps, targets = normal(2, 6, 4, 2), np.abs(normal(2, 6, 4, 3))

    def run(values):
        w = [Tensor(value, learning=True) for value in values]
        x = linear(Tensor(maps), w[0], w[1], rectify=True)
        x = add(unfold(linear(fold(x), w[2], w[3])), x)
        result = linear(linear(x, w[4], w[5], rectify=True), w[6], w[7])
        loss, slope = cross_entropy(result.value, targets)
        backward(result, slope)
        return loss, [tensor.gradient for tensor in w]

    for index, gradient in enumerate(run(values)[1]):
        direction = np.sign(normal(*gradient.shape, seed=9) + 3 * gradient / gradient.std())
        step = np.float32(0.01 / np.sqrt(direction.size))
        ahead, behind = (
            run([v + sign * step * direction if i == index else v for i, v in enumerate(values)])[0]
            for sign in (1, -1)
        )
        assert (gradient * direction).sum() == pytest.approx((ahead - behind) / 2 / step, rel=0.02)
