"""Losses, each with its gradient."""

import numpy as np

from core.records import Array


def softmax(scores: Array) -> Array:
    """Probabilities from (..., classes) scores, with the classes moved to the first axis."""
    shares = np.moveaxis(scores, -1, 0).copy()
    shares -= shares.max(axis=0)
    # The floor keeps clear of subnormal numbers, which are many times slower.
    np.exp(np.maximum(shares, -30, out=shares), out=shares)
    shares /= shares.sum(axis=0)
    return shares


def cross_entropy(scores: Array, targets: Array) -> tuple[float, Array]:
    """The mean softmax cross-entropy of (..., classes) scores, and its gradient.

    `targets` has the same shape and holds class shares. Their sum is an example's weight, so
    an example with no label is all zeros.
    """
    shares, wanted = softmax(scores), np.moveaxis(targets, -1, 0).copy()
    wanted /= max(float(wanted.sum()), 1e-12)
    loss = -float(np.vdot(wanted, np.log(shares)))
    return loss, np.moveaxis(shares * wanted.sum(axis=0) - wanted, 0, -1).copy()
