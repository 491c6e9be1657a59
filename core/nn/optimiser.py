"""Muon (Jordan et al. 2024) for the matrices and kernels, and Adam for the biases.

Muon steps along the orthogonal matrix nearest to the momentum. Small networks then learn in
fewer steps than with Adam alone, and need no batch normalisation.
"""

from collections.abc import Sequence

import numpy as np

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
        self.means = [np.zeros_like(tensor.value) for tensor in weights]
        self.squares = [np.zeros_like(tensor.value) for tensor in weights]

    def step(self) -> None:
        """Move every weight against its gradient, and clear the gradient."""
        self.taken += 1
        rising = self.taken / (WARM_UP_SHARE * self.steps)
        rate = self.rate * min(rising, 1 - (self.taken - 1) / self.steps)
        for tensor, mean, square in zip(self.weights, self.means, self.squares, strict=True):
            gradient, tensor.gradient = tensor.gradient, None
            assert gradient is not None, "a weight took no part in the loss"
            mean += (1 - MOMENTUM) * (gradient - mean)
            if gradient.ndim > 1:
                ahead = gradient + MOMENTUM * (mean - gradient)  # Nesterov's momentum
                matrix = _orthogonalise(ahead.reshape(-1, ahead.shape[-1]))
                tensor.value *= 1 - rate * self.decay
                tensor.value -= (rate * STEP_SIZE * max(matrix.shape) ** 0.5 * matrix).reshape(
                    ahead.shape
                )
            else:
                square += (1 - SQUARES_MOMENTUM) * (gradient * gradient - square)
                spread = np.sqrt(square / (1 - SQUARES_MOMENTUM**self.taken)) + 1e-8
                tensor.value -= rate / (1 - MOMENTUM**self.taken) * mean / spread


def _orthogonalise(matrix: Array) -> Array:
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / max(float(np.linalg.norm(matrix)), 1e-12)
    for _ in range(NEWTON_SCHULZ_ROUNDS):
        gram = matrix.T @ matrix
        matrix = a * matrix + matrix @ (b * gram + c * (gram @ gram))
    return matrix
