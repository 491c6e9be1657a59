"""Haralick's (1973) fourteen co-occurrence features, and dissimilarity, inside a mask.

Definitions are Haralick's, with levels counted from 0 and entropies in bits. As in Thibault et
al. (2008), spreads are deviations and not variances, and homogeneity divides by 1 + |i - j|.
"""

import numpy as np
from numba import njit

from core.records import Array

LEVELS = 32
COOCCURRENCE_FEATURES = (
    "energy",
    "contrast",
    "correlation",
    "level_deviation",
    "homogeneity",
    "sum_average",
    "sum_deviation",
    "sum_entropy",
    "entropy",
    "difference_deviation",
    "difference_entropy",
    "information_1",
    "information_2",
    "maximal_correlation",
    "dissimilarity",
)
#: The subset that Thibault et al. chose, from their appendix B.
APPENDIX_B = (
    "level_deviation",
    "correlation",
    "sum_average",
    "sum_entropy",
    "entropy",
    "difference_deviation",
    "homogeneity",
    "dissimilarity",
)


@njit(nogil=True, cache=True)
def cooccurrence(levels: Array) -> Array:
    """The symmetric matrix of the shares of neighbouring pairs, pooled over four directions.

    `levels` is (height, width) uint8: below `LEVELS` in the mask, and `LEVELS` outside it and
    all along the border. A mask without a pair counts as flat.
    """
    counts = np.zeros((LEVELS + 1, LEVELS + 1), np.int32)
    for y in range(levels.shape[0] - 1):
        row, below = levels[y], levels[y + 1]
        for x in range(levels.shape[1] - 2):
            level = row[x + 1]
            if level < LEVELS:
                counts[level, row[x + 2]] += 1
                counts[level, below[x]] += 1
                counts[level, below[x + 1]] += 1
                counts[level, below[x + 2]] += 1
    pairs = counts[:LEVELS, :LEVELS].sum()
    matrix = np.zeros((LEVELS, LEVELS))
    for i in range(LEVELS):
        for j in range(LEVELS):
            matrix[i, j] = (counts[i, j] + counts[j, i]) / max(2 * pairs, 1)
    matrix[0, 0] += pairs == 0
    return matrix


@njit(nogil=True, cache=True)
def haralick_features(matrix: Array) -> tuple[float, ...]:
    """`COOCCURRENCE_FEATURES` of a symmetric (`LEVELS`, `LEVELS`) matrix that sums to 1."""
    marginal, sums, differences = np.zeros(LEVELS), np.zeros(2 * LEVELS), np.zeros(LEVELS)
    energy = homogeneity = entropy = 0.0
    for i in range(LEVELS):
        marginal[i] = matrix[i].sum()
        for j in range(i + 1):
            if matrix[i, j] > 0:
                share = matrix[i, j] * (1 if i == j else 2)
                sums[i + j] += share
                differences[i - j] += share
                energy += share * matrix[i, j]
                homogeneity += share / (1 + i - j)
                entropy -= share * np.log2(matrix[i, j])
    _, deviation, level_entropy = _summary(marginal)
    sum_average, sum_deviation, sum_entropy = _summary(sums)
    dissimilarity, difference_deviation, difference_entropy = _summary(differences)
    contrast = difference_deviation**2 + dissimilarity**2
    information = max(2 * level_entropy - entropy, 0.0)
    flat = deviation < 1e-6
    return (
        energy,
        contrast,
        1.0 if flat else 1 - contrast / (2 * deviation**2),
        deviation,
        homogeneity,
        sum_average,
        sum_deviation,
        sum_entropy,
        entropy,
        difference_deviation,
        difference_entropy,
        0.0 if flat else -information / level_entropy,
        np.sqrt(1 - np.exp(-2 * information)),
        1.0 if flat else _maximal_correlation(matrix, marginal),
        dissimilarity,
    )


@njit(nogil=True, cache=True)
def _summary(shares: Array) -> tuple[float, float, float]:
    """Mean, deviation and entropy of a distribution over 0, 1, 2..."""
    mean = square = entropy = 0.0
    for value in range(len(shares)):
        if shares[value] > 0:
            mean += value * shares[value]
            square += value * value * shares[value]
            entropy -= shares[value] * np.log2(shares[value])
    return mean, np.sqrt(max(square - mean * mean, 0.0)), entropy


@njit(nogil=True, cache=True)
def _maximal_correlation(matrix: Array, marginal: Array) -> float:
    """The root of the second eigenvalue of Haralick's Q, which is similar to `scaled` squared."""
    used = np.flatnonzero(marginal)
    scaled = np.empty((len(used), len(used)))
    for row, i in enumerate(used):
        for column, j in enumerate(used):
            scaled[row, column] = matrix[i, j] / np.sqrt(marginal[i] * marginal[j])
    eigenvalues = np.linalg.eigvalsh(scaled)
    return max(eigenvalues[-2], -eigenvalues[0])
