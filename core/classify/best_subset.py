"""Exhaustive best-subset search for two-class logistic regression.

Near any fit the loss is close to quadratic, so one weighted Gram matrix ranks every subset
(Lawless and Singhal 1978). Only the leaders of each size are then fitted exactly.
"""

import numpy as np
from numba import njit
from scipy.special import expit

from core.records import Array

#: Ridge penalty on standardised features. It keeps fits finite when the classes separate.
PENALTY = 1.0
#: Subsets of each size that a Gram matrix puts forward for an exact fit.
FINALISTS = 5
MOST_NEWTON_STEPS = 50
SETTLED_LOSS = 1e-4


def best_subset(X: Array, y: Array, folds: int) -> Array:
    """Columns of the best subset, as a bool mask. `X` is standardised and `y` is bool.

    The best subset of each size is validated in `folds` folds (as many as rows: leave-one-out),
    and the one with the least held-out loss wins.
    """
    subsets = best_of_each_size(X, y)
    losses = [_held_out_loss(_design(X[:, subset]), y, folds) for subset in subsets]
    return subsets[np.argmin(losses)]


def best_of_each_size(X: Array, y: Array) -> Array:
    """(features, features) bool: row k marks the k + 1 columns with the least penalised loss."""
    design, features = _design(X), X.shape[1]
    # The quadratic about the empty model suits small subsets, and about the full one large ones.
    starts = (np.zeros(features + 1), _fit(design, y)[0])
    leaders = np.hstack([_rank_subsets(_bordered_gram(design, y, start)) for start in starts])
    best = np.empty((features, features), bool)
    for size, codes in enumerate(leaders):
        subsets = (np.unique(codes[codes > 0])[:, None] >> np.arange(features) & 1).astype(bool)
        best[size] = min(subsets, key=lambda subset: _fit(_design(X[:, subset]), y)[1])
    return best


def _design(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X])


def _ridge(design: Array) -> Array:
    """The intercept's token penalty keeps it finite where a fold has one class only."""
    return np.diag([1e-6] + [PENALTY] * (design.shape[1] - 1))


def _loss(log_odds: Array, y: Array) -> float:
    return float(np.logaddexp(0, np.where(y, -log_odds, log_odds)).sum())


def _derivatives(design: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """Gradient and Hessian of the penalised loss."""
    p, ridge = expit(design @ weights), _ridge(design)
    return (p - y) @ design + ridge @ weights, (design.T * (p * (1 - p))) @ design + ridge


def _fit(design: Array, y: Array) -> tuple[Array, float]:
    """Weights and penalised loss, by Newton's method."""
    weights = np.zeros(design.shape[1])
    for _ in range(MOST_NEWTON_STEPS):
        gradient, hessian = _derivatives(design, y, weights)
        step = np.linalg.solve(hessian, gradient)
        weights -= step
        if step @ gradient < SETTLED_LOSS:
            break
    return weights, float(_loss(design @ weights, y) + weights @ _ridge(design) @ weights / 2)


def _held_out_loss(design: Array, y: Array, folds: int) -> float:
    """Each fold's model is one Newton step from the fit to all rows (Pregibon 1981)."""
    order = np.random.default_rng(0).permutation(len(y))
    design, y, folds = design[order], y[order], min(folds, len(y))
    fold = np.arange(len(y)) * folds // len(y)
    starts = np.searchsorted(fold, np.arange(folds))
    weights = _fit(design, y)[0]
    p = expit(design @ weights)
    gradients = np.add.reduceat(design * (p - y)[:, None], starts)
    hessians = np.add.reduceat(
        np.einsum("ni,nj->nij", design * (p * (1 - p))[:, None], design), starts
    )
    steps = np.linalg.solve(_derivatives(design, y, weights)[1] - hessians, gradients[..., None])
    return _loss((design * (weights + steps[fold, :, 0])).sum(axis=1), y)


def _bordered_gram(design: Array, y: Array, weights: Array) -> Array:
    """The least-squares problem that matches the loss at `weights`, less the intercept.

    The working response is the last row and column.
    """
    gradient, hessian = _derivatives(design, y, weights)
    moments = hessian @ weights - gradient
    gram = np.block([[hessian, moments[:, None]], [moments, 0]])
    return gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]


@njit(nogil=True, cache=True)
def _rank_subsets(gram: Array) -> Array:
    """(features, FINALISTS) bit codes of each size's leaders; 0 where there are fewer.

    Subsets are visited depth first, so each costs one step of Gaussian elimination on the columns
    after its last (Furnival 1971). The corner element is then its residual, less a constant.
    """
    last = len(gram) - 1
    residuals, leaders = np.full((last, FINALISTS), np.inf), np.zeros((last, FINALISTS), np.int64)
    stack = np.empty((last + 1, last + 1, last + 1))
    for i in range(last + 1):
        for j in range(last + 1):
            stack[0, i, j] = gram[i, j]
    path = np.zeros(last, np.int64)
    depth = column = code = 0
    while column < last or depth > 0:
        if column == last:
            depth -= 1
            code, column = code ^ 1 << path[depth], path[depth] + 1
            continue
        for i in range(column + 1, last + 1):
            factor = stack[depth, column, i] / stack[depth, column, column]
            for j in range(i, last + 1):
                stack[depth + 1, i, j] = stack[depth, i, j] - factor * stack[depth, column, j]
        path[depth], code = column, code | 1 << column
        worst = residuals[depth].argmax()
        if stack[depth + 1, last, last] < residuals[depth, worst]:
            residuals[depth, worst], leaders[depth, worst] = stack[depth + 1, last, last], code
        depth, column = depth + 1, column + 1
    return leaders
