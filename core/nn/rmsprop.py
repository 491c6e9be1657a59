"""RMSprop (Tieleman and Hinton 2012), for layers too large for Muon to orthogonalise."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from core.nn.layers import Tensor
from core.records import Array

MEMORY = 0.95
WARM_UP_SHARE = 0.1
#: A bias moves like a weight of a layer with this many inputs.
BIAS_INPUTS = 100


class RMSprop:
    """Each weight steps by up to `rate` over the root of its layer's number of inputs."""

    def __init__(self, weights: Sequence[Tensor], steps: int, rate: float) -> None:
        self.weights, self.steps, self.rate, self.taken = weights, steps, rate, 0
        self.squares = [np.zeros(tensor.value.size, np.float32) for tensor in weights]

    def step(self) -> None:
        """Move every weight against its gradient, and clear the gradient."""
        self.taken += 1
        pace = min(self.taken / (WARM_UP_SHARE * self.steps), 1 - (self.taken - 1) / self.steps)
        rate = self.rate * pace * np.sqrt(1 - MEMORY**self.taken)
        for tensor, square in zip(self.weights, self.squares, strict=True):
            assert tensor.gradient is not None, "a weight took no part in the loss"
            value, gradient = tensor.value, tensor.gradient.ravel()
            inputs = value.size // value.shape[-1] if value.ndim > 1 else BIAS_INPUTS
            _step(value.reshape(-1, copy=False), gradient, square, np.float32(rate / inputs**0.5))
            tensor.gradient = None


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _step(value: Array, gradient: Array, square: Array, rate: np.float32) -> None:
    # The offset keeps clear of zero, and of slow subnormal numbers.
    fading, offset = np.float32(1 - MEMORY), np.float32(1e-18)
    for i in range(len(value)):
        square[i] += fading * (gradient[i] * gradient[i] + offset - square[i])
        value[i] -= rate * gradient[i] / np.sqrt(square[i])
