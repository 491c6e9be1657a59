"""Arithmetic without rounding, so that a pixel gets one result wherever its image was cut.

BLAS adds a row's products in an order that depends on the row's place in its matrix. But if
values are multiples of `VALUE_GRAIN` and weights of `WEIGHT_GRAIN`, float32 holds every sum below
128 exactly, even with the two halvings of `core.nn.winograd`. The order then makes no difference.
"""

import numpy as np

from core.records import Array

VALUE_GRAIN, WEIGHT_GRAIN = 2.0**-7, 2.0**-8
#: float32 has steps of `VALUE_GRAIN` around this number: add it and take it away to round.
ROUNDER = np.float32(1.5 * 2**23 * VALUE_GRAIN)


def round_values(values: Array) -> Array:
    return values + ROUNDER - ROUNDER


def round_weights(weights: Array) -> Array:
    return np.round(weights / WEIGHT_GRAIN) * WEIGHT_GRAIN
