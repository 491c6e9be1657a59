"""The pixel classifier of Jensen, Moeslund and Rankl (2014), as published.

"General Purpose Segmentation for Microorganisms in Microscopy Images", VISAPP. Equation numbers
are the paper's.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from core.records import Array, Progress
from core.segment.taught.network import CLASSES, Network, Sheet

#: The paper gives neither the window's half-width w nor the hidden layer's size. Each of these
#: half-widths is tried, in pixels, and the one with the least Bayes risk in training is kept.
HALF_WIDTHS = (3, 8, 20)
HIDDEN = 10
SAMPLES_PER_CLASS = 4_000
ITERATIONS = 200
DECAY = 1e-5
STRIP_CELLS = 4_000


def shapes(channels: int) -> list[tuple[int, ...]]:
    """The half-width; the two layers, each with its biases as the last row; the priors."""
    return [(1,), (6 * channels + 2 * (channels == 3) + 1, HIDDEN), (HIDDEN + 1, 2), (2,)]


def pixel_values(planes: Array) -> list[Array]:
    """Each channel's value and its gradient's magnitude, from (channels, height, width) planes.

    RGB becomes HSV. Hue is a point on the unit circle, so that red is no edge: it has two planes,
    where the others have one.
    """
    values = []
    for channel in _hsv(planes) if len(planes) == 3 else planes[:, None]:
        padded = np.pad(channel, ((0, 0), (1, 1), (1, 1)), "edge")
        down = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
        right = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
        values += [channel, np.sqrt((down * down + right * right).sum(axis=0, keepdims=True)) / 2]
    return values


def local_features(values: Sequence[Array], half_width: int) -> list[Array]:
    """Equation 1, as planes: each value, and its mean and variance in the window."""
    features = []
    for parts in values:
        means, variances = zip(*(_moving_moments(part, half_width) for part in parts), strict=True)
        features += [*parts, *means, sum(variances[1:], variances[0])]
    return features


def squared_error(packed: Array, features: Array, wanted: Array) -> tuple[float, Array]:
    """The network's mean squared error and its gradient, by back-propagation.

    `features` is (n, inputs) and `wanted` (n, 2); `packed` holds both layers, flat.
    """
    first, second = (layer.astype(features.dtype) for layer in _unpack(packed))
    hidden, output = _outputs(first, second, features)
    error = output - wanted
    at_output = error * output * (1 - output) / len(features)
    at_hidden = (at_output @ second[:-1].T) * hidden * (1 - hidden)
    parts = (features.T @ at_hidden, at_hidden.sum(0), hidden.T @ at_output, at_output.sum(0))
    loss = np.square(error).sum(dtype=np.float64) / len(features) + DECAY * packed @ packed
    return loss / 2, np.concatenate([part.ravel() for part in parts]) + DECAY * packed


def fit(sheets: Sequence[Sheet], rng: np.random.Generator, progress: Progress) -> tuple[Array, ...]:
    from scipy.optimize import minimize  # Slow to import, and only training needs it.

    # As many of each class, drawn evenly from all its pixels.
    classes = [np.stack([sheet.shares[0], sheet.shares[1:].sum(axis=0)]) for sheet in sheets]
    totals = np.array([shares.sum(axis=(1, 2), dtype=np.float64) for shares in classes])
    counts = rng.multinomial(SAMPLES_PER_CLASS, (totals / totals.sum(axis=0)).T).T
    cells = [
        np.concatenate([_draw(share, n, rng) for share, n in zip(shares, pair, strict=True)])
        for shares, pair in zip(classes, counts, strict=True)
    ]
    wanted = np.eye(2, dtype=np.float32)[np.tile([0, 1], len(sheets)).repeat(counts.ravel())]

    priors = totals.sum(axis=0) / totals.sum()

    rows: dict[int, list[Array]] = {half_width: [] for half_width in HALF_WIDTHS}
    for number, (sheet, where) in enumerate(zip(sheets, cells, strict=True)):
        progress(number / len(sheets) / 2, "Measuring the paper's features")
        values = pixel_values(sheet.planes)
        for half_width, parts in rows.items():
            planes = local_features(values, half_width)
            parts.append(np.column_stack([plane.take(where) for plane in planes]))

    fits: list[tuple] = []
    for half_width, parts in rows.items():
        progress((1 + len(fits) / len(rows)) / 2, "Training the paper's perceptron")
        features = np.vstack(parts)
        mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-6)
        result = minimize(
            squared_error,
            rng.normal(0, 0.3, (len(mean) + 1) * HIDDEN + (HIDDEN + 1) * 2),
            ((features - mean) / deviation, wanted),
            "L-BFGS-B",
            jac=True,
            options={"maxiter": ITERATIONS},
        )
        first, second = _unpack(result.x)
        first[:-1] /= deviation[:, None]
        first[-1] -= mean @ first[:-1]
        called = (_outputs(first, second, features)[1] * priors).argmax(axis=1)
        risk = priors @ (wanted.T @ (called != wanted[:, 1]))
        fits.append((risk, [half_width], first, second, priors))
    return tuple(np.array(array, np.float32) for array in min(fits, key=lambda fit: fit[0])[1:])


def classify(weights: Sequence[Array], planes: Array) -> Array:
    """Equation 5: each class's prior times its likelihood, scaled to sum to 1. There is no rim."""
    # In float64, the order in which BLAS adds leaves no trace in the float32 result.
    half_width, first, second, priors = (array.astype(np.float64) for array in weights)
    features = local_features(pixel_values(planes), int(half_width.clip(0, max(HALF_WIDTHS))[0]))
    result = np.zeros((CLASSES, planes[0].size), np.float32)
    for start in range(0, planes[0].size, STRIP_CELLS):
        strip = slice(start, start + STRIP_CELLS)
        rows = np.array([plane.ravel()[strip] for plane in features], np.float64).T
        products = np.maximum(_outputs(first, second, rows)[1].T * priors[:, None], 1e-20)
        result[:2, strip] = products / (products[0] + products[1])
    return result.reshape(CLASSES, *planes.shape[1:])


def _draw(share: Array, count: int, rng: np.random.Generator) -> Array:
    cumulative = np.cumsum(share, dtype=np.float64)
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1], "right")


def _unpack(packed: Array) -> list[Array]:
    first, second = np.split(packed, [-(HIDDEN + 1) * 2])
    return [first.reshape(-1, HIDDEN), second.reshape(-1, 2)]


def _outputs(first: Array, second: Array, features: Array) -> tuple[Array, Array]:
    """Equations 3 and 4, with each neuron's gain folded into its weights."""
    hidden = 1 / (1 + np.exp(-(features @ first[:-1] + first[-1]).clip(-30, 30)))
    return hidden, 1 / (1 + np.exp(-(hidden @ second[:-1] + second[-1]).clip(-30, 30)))


def _hsv(planes: Array) -> list[Array]:
    red, green, blue = rgb = np.maximum(planes, 0)
    value = rgb.max(axis=0, keepdims=True)
    saturation = (value - rgb.min(axis=0)) / np.maximum(value, 1e-6)
    hue = np.stack([red - (green + blue) / 2, np.float32(0.75**0.5) * (green - blue)])
    return [hue / np.maximum(np.sqrt(np.square(hue).sum(axis=0)), 1e-4), saturation, value]


@njit(nogil=True, cache=True)
def _moving_moments(plane: Array, w: int) -> tuple[Array, Array]:
    """Equation 2: mean and variance in a square of side 2w + 1. Edge pixels repeat outwards."""
    height, width = plane.shape
    mean, variance = np.empty_like(plane), np.empty_like(plane)
    sums, squares = np.zeros(width), np.zeros(width)  # down each column of the window
    share = 1 / (2 * w + 1) ** 2
    for y in range(-2 * w, height):
        entering, leaving = plane[min(max(y + w, 0), height - 1)], plane[max(y - w - 1, 0)]
        for x in range(width):
            new, old = np.float64(entering[x]), np.float64(leaving[x]) * (y > 0)
            sums[x] += new - old
            squares[x] += new * new - old * old
        if y < 0:
            continue
        total = square = 0.0
        for x in range(-w, w):
            total += sums[min(max(x, 0), width - 1)]
            square += squares[min(max(x, 0), width - 1)]
        for x in range(width):
            total, square = (
                total + sums[min(x + w, width - 1)],
                square + squares[min(x + w, width - 1)],
            )
            mean[y, x] = total * share
            variance[y, x] = max(square * share - (total * share) ** 2, 0.0)
            total, square = total - sums[max(x - w, 0)], square - squares[max(x - w, 0)]
    return mean, variance


NETWORK = Network(fit, classify, shapes, object_cells=np.inf, effort=2)
