"""The brush's instant model: a perceptron with two hidden layers, on features at five scales."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from core.nn.layers import Tensor, backward, initial_weights, linear
from core.nn.losses import cross_entropy
from core.nn.optimiser import Optimiser
from core.records import Array, Progress
from core.segment.taught.network import CLASSES, Network, Sheet
from core.segment.taught.pyramid import LEVELS, Pyramid, feature_count

HIDDEN = (32, 16)
#: Cells drawn, steps taken and cells in a step. Strokes hold little, and someone is waiting.
FROM_STROKES, FROM_MASKS = (8_000, 120, 512), (300_000, 2_500, 1_024)
RATE, DECAY = 0.03, 0.02
#: Deviations of the random changes in training: of log contrast, and of log brightness.
CONTRAST_JITTER, BRIGHTNESS_JITTER = 0.15, 0.15
STRIP_CELLS = 16_000


def shapes(channels: int) -> list[tuple[int, ...]]:
    sizes = (feature_count(channels), *HIDDEN, CLASSES)
    return [shape for a, b in pairwise(sizes) for shape in ((a, b), (b,))]


def fit(sheets: Sequence[Sheet], rng: np.random.Generator, progress: Progress) -> tuple[Array, ...]:
    cells, steps, batch = FROM_MASKS if any(sheet.complete for sheet in sheets) else FROM_STROKES
    drawn = [(sheet, sheet.draw(cells // len(sheets) + 1, rng)) for sheet in sheets]
    features = np.vstack([Pyramid(sheet.planes).at(where) for sheet, where in drawn])
    targets = np.vstack([sheet.shares.reshape(CLASSES, -1)[:, where].T for sheet, where in drawn])
    targets /= targets.sum(axis=1, keepdims=True)

    # The grey values, which brightness shifts, come first in each level.
    is_grey = np.arange(features.shape[1]) % (features.shape[1] // LEVELS) == 0
    centre = features[:, is_grey].mean() * is_grey
    features -= centre
    mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    features *= np.exp(rng.normal(0, CONTRAST_JITTER, (len(features), 1))).astype(np.float32)
    features[:, is_grey] += rng.normal(0, BRIGHTNESS_JITTER, (len(features), 1))
    deviation[is_grey] = features[:, is_grey].std(axis=0)
    features = (features - mean) / deviation

    weights = initial_weights(shapes(len(sheets[0].planes)), rng)
    optimiser = Optimiser(weights, steps, RATE, DECAY)
    for step in range(steps):
        progress(step / steps, "Training the perceptron")
        rows = rng.integers(len(features), size=batch)
        result = _forward(weights, features.take(rows, axis=0))
        backward(result, cross_entropy(result.value, targets.take(rows, axis=0))[1])
        optimiser.step()
    first, bias, *rest = (tensor.value for tensor in weights)
    first = first / deviation[:, None]
    return first, bias - (centre + mean) @ first, *rest


def scores(weights: Sequence[Array], planes: Array) -> Array:
    _, height, width = planes.shape
    pyramid, tensors = Pyramid(planes), [Tensor(array) for array in weights]
    result = np.empty((height * width, CLASSES), np.float32)
    rows = max(STRIP_CELLS // width, 16)
    for top in range(0, height, rows):
        features = pyramid.rows(top, min(top + rows, height))
        result[top * width : (top + rows) * width] = _forward(tensors, features.T).value
    return result.reshape(height, width, CLASSES)


def _forward(weights: Sequence[Tensor], features: Array) -> Tensor:
    x = linear(Tensor(features), weights[0], weights[1], rectify=True)
    return linear(linear(x, weights[2], weights[3], rectify=True), weights[4], weights[5])


NETWORK = Network(fit, scores, shapes, object_cells=16, effort=1)
