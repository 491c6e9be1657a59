"""Kohonen's self-organising map, with the schedule of the fluorosphere paper (section 2.3)."""

import numpy as np
from numba import njit

from core.records import Array

LATTICE = (20, 10)
FIRST_RATE, LAST_RATE = 0.9, 0.01
#: The rate holds for so many steps, while the map unfolds, and then falls geometrically.
ORDERING_STEPS = 1000
FIRST_WEIGHT = 0.1


def train_map(points: Array, steps: int = 10_000, seed: int = 0) -> Array:
    """The (200, d) weights of a 20 × 10 map after `steps` of the (n, d) points, drawn at random.

    The nearest unit and all within a square around it move towards each point. That square
    shrinks from half of the lattice to the winner alone, halfway through.
    """
    rng = np.random.default_rng(seed)
    points = np.ascontiguousarray(points, np.float32)
    weights = FIRST_WEIGHT * rng.random((points.shape[1], np.prod(LATTICE)), np.float32)
    step = np.arange(steps)
    settled = np.maximum(step - ORDERING_STEPS, 0) / max(steps - ORDERING_STEPS - 1, 1)
    rates = (FIRST_RATE * (LAST_RATE / FIRST_RATE) ** settled).astype(np.float32)
    reaches = (max(LATTICE) / 2 * np.maximum(1 - 2 * step / steps, 0) ** 2).astype(np.int64)
    adapt(weights, LATTICE[1], points[rng.integers(len(points), size=steps)], rates, reaches)
    return np.ascontiguousarray(weights.T)


@njit(nogil=True, cache=True, fastmath=True)
def adapt(weights: Array, columns: int, points: Array, rates: Array, reaches: Array) -> None:
    """One step for each point, in place. `weights` is (d, units), the lattice row by row."""
    dimensions, units = weights.shape
    distances = np.empty(units, np.float32)
    # Floats that are not negative order as their bits do, and a minimum of integers vectorises.
    bits = distances.view(np.int32)
    for step in range(len(points)):
        distances[:] = 0
        for axis in range(dimensions):
            value = points[step, axis]
            for unit in range(units):
                distances[unit] += (value - weights[axis, unit]) ** 2
        least = bits[0]
        for unit in range(units):
            least = min(least, bits[unit])
        winner = 0
        while bits[winner] != least:
            winner += 1
        row, column = divmod(winner, columns)
        rate, reach = rates[step], reaches[step]
        for y in range(max(row - reach, 0), min(row + reach + 1, units // columns)):
            for x in range(max(column - reach, 0), min(column + reach + 1, columns)):
                for axis in range(dimensions):
                    unit = y * columns + x
                    weights[axis, unit] += rate * (points[step, axis] - weights[axis, unit])
