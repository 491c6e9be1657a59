import numpy as np
import pytest

from core.nn.layers import Tensor, backward, initial_weights, linear
from core.nn.losses import cross_entropy
from core.nn.optimiser import Optimiser


@pytest.mark.parametrize("shape", [(20, 6), (6, 20), (3, 3, 4, 8)])
def test_a_step_is_jordans_quintic_of_the_gradients_singular_values(shape):
    gradient = np.random.default_rng(0).standard_normal(shape, np.float32)
    weights, bias = Tensor(np.ones(shape, np.float32), True, gradient), gradient.ravel()[:5]
    biases = Tensor(np.zeros(5, np.float32), True, bias)
    Optimiser([weights, biases], steps=1, rate=0.1, decay=0.5).step()

    matrix = gradient.reshape(-1, shape[-1])
    left, values, right = np.linalg.svd(matrix / np.linalg.norm(matrix), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    change = 0.1 * 0.2 * np.sqrt(max(matrix.shape)) * (left * values) @ right
    np.testing.assert_allclose(weights.value, 0.95 - change.reshape(shape), atol=1e-4)
    # Adam's first step is the rate, against the gradient's sign.
    np.testing.assert_allclose(biases.value, -0.1 * np.sign(bias), atol=1e-5)
    assert weights.gradient is None


def test_it_learns_exclusive_or():
    rng = np.random.default_rng(0)
    points = rng.choice(np.float32([-1, 1]), (64, 2))
    classes = (points[:, 0] == points[:, 1]).astype(int)
    weights = initial_weights([(2, 16), (16,), (16, 2), (2,)], rng)
    optimiser = Optimiser(weights, steps=100, rate=0.05, decay=0)
    for _ in range(100):
        scores = linear(linear(Tensor(points), *weights[:2], rectify=True), *weights[2:])
        loss, slope = cross_entropy(scores.value, np.eye(2, dtype=np.float32)[classes])
        backward(scores, slope)
        optimiser.step()
    assert loss < 0.05  # No linear model gets under 0.69.
