"""Muon (Jordan et al. 2024) for the matrices and kernels, and Adam for the biases.

Muon steps along the orthogonal matrix nearest to the momentum. Small networks then learn in
fewer steps than with Adam alone, and need no batch normalisation.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from core.nn.layers import Tensor
from core.records import Array

MOMENTUM = 0.9
SQUARES_MOMENTUM = 0.99
#: Jordan's quintic, which drives every singular value towards 1.
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ROUNDS = 5
#: The root mean square of a typical Adam step, given to Muon's so that one rate serves both.
STEP_SIZE = 0.2
WARM_UP_SHARE = 0.03


class Optimiser:
    """Takes `steps` steps; the rate climbs briefly to `rate` and then falls linearly to zero."""

    def __init__(self, weights: Sequence[Tensor], steps: int, rate: float, decay: float) -> None:
        self.weights, self.steps, self.rate, self.decay = weights, steps, rate, decay
        self.taken = 0
        self.means = [np.zeros(tensor.value.size, np.float32) for tensor in weights]
        self.squares = [np.zeros(tensor.value.shape[-1], np.float32) for tensor in weights]

    def step(self) -> None:
        """Move every weight against its gradient, and clear the gradient."""
        self.taken += 1
        rising = self.taken / (WARM_UP_SHARE * self.steps)
        rate = self.rate * min(rising, 1 - (self.taken - 1) / self.steps)
        for tensor, mean, square in zip(self.weights, self.means, self.squares, strict=True):
            assert tensor.gradient is not None, "a weight took no part in the loss"
            value, gradient = tensor.value.reshape(-1, copy=False), tensor.gradient.ravel()
            if tensor.value.ndim > 1:
                _muon(value, gradient, mean, tensor.value.shape[-1], rate, float(self.decay))
            else:
                _adam(value, gradient, mean, square, rate, self.taken)
            tensor.gradient = None


@njit(nogil=True, cache=True)
def _adam(value: Array, gradient: Array, mean: Array, square: Array, rate: float, n: int) -> None:
    mean_share, square_share = 1 - MOMENTUM**n, 1 - SQUARES_MOMENTUM**n
    for i in range(len(value)):
        mean[i] += (1 - MOMENTUM) * (gradient[i] - mean[i])
        square[i] += (1 - SQUARES_MOMENTUM) * (gradient[i] * gradient[i] - square[i])
        value[i] -= rate * mean[i] / mean_share / (np.sqrt(square[i] / square_share) + 1e-8)


@njit(nogil=True, cache=True, fastmath=True)
def _muon(
    value: Array, gradient: Array, mean: Array, columns: int, rate: float, decay: float
) -> None:
    ahead, total, kept = np.empty_like(value), 1e-24, np.float32(MOMENTUM)
    for i in range(len(value)):
        # The offset keeps a dead unit's momentum from fading into slow subnormal numbers.
        mean[i] = gradient[i] + kept * (mean[i] - gradient[i]) + np.float32(1e-16)
        ahead[i] = gradient[i] + kept * (mean[i] - gradient[i])  # Nesterov's momentum
        total += ahead[i] * ahead[i]
    scale = np.float32(1 / np.sqrt(total))
    for i in range(len(value)):
        ahead[i] *= scale
    matrix = ahead.reshape(len(value) // columns, columns)
    if len(matrix) >= columns:
        change = np.dot(matrix, _whitening(np.dot(matrix.T, matrix))).reshape(len(value))
    else:
        change = np.dot(_whitening(np.dot(matrix, matrix.T)), matrix).reshape(len(value))
    size = np.float32(rate * STEP_SIZE * np.sqrt(max(len(matrix), columns)))
    for i in range(len(value)):
        value[i] = np.float32(1 - rate * decay) * value[i] - size * change[i]


@njit(nogil=True, cache=True)
def _whitening(gram: Array) -> Array:
    """Q such that XQ is X after the rounds of Newton and Schulz, from the small matrix XᵀX."""
    a, b, c = NEWTON_SCHULZ
    product = gram
    for done in range(1, NEWTON_SCHULZ_ROUNDS + 1):
        factor = np.dot(gram, gram)
        for i in range(len(gram)):
            for j in range(len(gram)):
                factor[i, j] = np.float32(c) * factor[i, j] + np.float32(b) * gram[i, j]
            factor[i, i] += a
        product = np.dot(product, factor) if done > 1 else factor
        if done < NEWTON_SCHULZ_ROUNDS:
            gram = np.dot(factor, np.dot(gram, factor))
    return product
