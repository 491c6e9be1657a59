"""The brush's instant model: a perceptron with two hidden layers, on features at five scales."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numba import njit

from core.nn.exact import round_weights
from core.nn.layers import Tensor, backward, initial_weights, linear
from core.nn.losses import cross_entropy, softmax
from core.nn.optimiser import Optimiser
from core.records import Array, Progress
from core.segment.taught.network import CLASSES, Network, Sheet, attention
from core.segment.taught.pyramid import LEVELS, Pyramid, feature_count

HIDDEN = (32, 16)
#: Cells drawn, steps taken and cells in a step. Strokes hold little, and someone is waiting.
FROM_STROKES, FROM_MASKS = (8_000, 120, 512), (300_000, 2_500, 1_024)
RATE, DECAY = 0.05, 0.05
#: Deviations of the random changes in training: of log contrast, and of log brightness.
CONTRAST_JITTER, BRIGHTNESS_JITTER = 0.4, 0.3
#: Coarse features alone can tell a few strokes apart, and outlines then bleed. Noise on each level,
#: in deviations, makes the perceptron prefer what is close at hand.
LEVEL_NOISE = (0.0, 0.1, 0.25, 0.45, 0.7)
#: Before their deviations are known, features are magnified so that rounding spares them.
MAGNIFICATION = 64
#: The first pass takes every other row and column. A cell between them is skipped if those
#: around it are all background, or all core, with at least this probability.
SURE = 0.97
STRIP_CELLS = 2_000


def shapes(channels: int) -> list[tuple[int, ...]]:
    """Each feature's mean and inverse deviation, then the layers."""
    sizes = (feature_count(channels), *HIDDEN, CLASSES)
    return [(2, sizes[0]), *(shape for a, b in pairwise(sizes) for shape in ((a, b), (b,)))]


def fit(sheets: Sequence[Sheet], rng: np.random.Generator, progress: Progress) -> tuple[Array, ...]:
    complete = any(sheet.complete for sheet in sheets)
    cells, steps, batch = FROM_MASKS if complete else FROM_STROKES
    drawn = [
        (sheet, sheet.draw(int(cells * share) + 1, rng))
        for sheet, share in zip(sheets, attention(sheets), strict=True)
    ]
    standard, *layers = shapes(len(sheets[0].planes))
    plain = np.full(standard, [[0], [MAGNIFICATION]], np.float32)
    features = np.vstack([Pyramid(sheet.planes, plain).at(where) for sheet, where in drawn])
    features /= MAGNIFICATION
    targets = np.vstack([sheet.shares.reshape(CLASSES, -1)[:, where].T for sheet, where in drawn])
    targets /= targets.sum(axis=1, keepdims=True)

    # The grey values, which brightness shifts, come first in each level.
    is_grey = np.arange(features.shape[1]) % (features.shape[1] // LEVELS) == 0
    centre = features[:, is_grey].mean() * is_grey.astype(np.float32)
    features -= centre
    mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    features *= np.exp(rng.normal(0, CONTRAST_JITTER, (len(features), 1))).astype(np.float32)
    features[:, is_grey] += rng.normal(0, BRIGHTNESS_JITTER, (len(features), 1))
    deviation[is_grey] = features[:, is_grey].std(axis=0)
    features = (features - mean) / deviation
    if not complete:
        noise = np.repeat(np.array(LEVEL_NOISE, np.float32), features.shape[1] // LEVELS)
        noise.reshape(LEVELS, -1)[:, len(sheets[0].planes)] = 0  # Roughness needs a wide view.
        features += noise * rng.standard_normal(features.shape, np.float32)

    weights = initial_weights(layers, rng)
    optimiser = Optimiser(weights, steps, RATE, DECAY)
    for step in range(steps):
        progress(step / steps, "Training the perceptron")
        rows = rng.integers(len(features), size=batch)
        result = _forward(weights, features.take(rows, axis=0))
        backward(result, cross_entropy(result.value, targets.take(rows, axis=0))[1])
        optimiser.step()
    rounded = (round_weights(tensor.value) for tensor in weights)
    return np.stack([centre + mean, 1 / deviation]), *rounded


def classify(weights: Sequence[Array], planes: Array) -> Array:
    _, height, width = planes.shape
    pyramid, layers = Pyramid(planes, weights[0]), [Tensor(array) for array in weights[1:]]

    def at(cells: Array) -> Array:
        scores = np.empty((len(cells), CLASSES), np.float32)
        for start in range(0, len(cells), STRIP_CELLS):
            features = pyramid.at(cells[start : start + STRIP_CELLS])
            scores[start : start + STRIP_CELLS] = _forward(layers, features, exact=True).value
        return softmax(scores)

    lattice = np.arange(0, height * width, 2 * width)[:, None] + np.arange(0, width, 2)
    shares, unsure = _fill_in(at(lattice.ravel()).reshape(CLASSES, *lattice.shape), height, width)
    for plane, values in zip(shares.reshape(CLASSES, -1), at(unsure), strict=True):
        plane[unsure] = values
    return shares


def _forward(weights: Sequence[Tensor], features: Array, exact: bool = False) -> Tensor:
    x = Tensor(features)
    for first in range(0, len(weights), 2):
        x = linear(x, weights[first], weights[first + 1], first < 2 * len(HIDDEN), exact)
    return x


@njit(nogil=True, cache=True)
def _fill_in(lattice: Array, height: int, width: int) -> tuple[Array, Array]:
    """Every cell with the probabilities of its lattice point, and the cells that need their own."""
    _, rows, columns = lattice.shape
    shares = np.empty((CLASSES, height, width), np.float32)
    for k in range(CLASSES):
        for y in range(height):
            source, line = lattice[k, y // 2], shares[k, y]
            for j in range(width // 2):
                line[2 * j] = line[2 * j + 1] = source[j]
            line[width - 1] = source[columns - 1]
    kinds = np.empty((rows, columns), np.uint8)
    for i in range(rows):
        for j in range(columns):
            kinds[i, j] = (lattice[0, i, j] >= SURE) + 2 * (lattice[1, i, j] >= SURE)
    unsure, count = np.empty(height * width, np.int64), 0
    for i in range(rows):
        below = min(i + 1, rows - 1)
        for j in range(columns):
            right = min(j + 1, columns - 1)
            if not kinds[i, j] & kinds[i, right] & kinds[below, j] & kinds[below, right]:
                for corner in range(1, 4):
                    y, x = 2 * i + corner // 2, 2 * j + corner % 2
                    if y < height and x < width:
                        unsure[count], count = y * width + x, count + 1
    return shares, unsure[:count]


NETWORK = Network(fit, classify, shapes, object_cells=16, effort=1)
