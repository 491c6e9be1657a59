"""The careful model: a small U-Net (Ronneberger et al. 2015).

To be quick on one core it folds 2 × 2 blocks into channels instead of pooling, so that no
convolution runs on the finest grid, and it adds its skip connections instead of stacking them.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numba import njit

from core.nn.exact import round_values, round_weights
from core.nn.layers import Tensor, add, backward, fold, initial_weights, linear, unfold
from core.nn.losses import cross_entropy, softmax
from core.nn.optimiser import Optimiser
from core.records import Array, Progress
from core.segment.taught.levels import log_planes
from core.segment.taught.network import CLASSES, Network, Sheet, attention, pad_to_alignment

#: Maps at a half, a quarter, an eighth and a sixteenth of the working resolution.
WIDTHS = (16, 32, 48, 64)
BATCH, CROP_CELLS = 8, 64
#: Little data is soon learned: steps grow with the number of cells, between these bounds.
LEAST_STEPS, MOST_STEPS, CELLS_PER_STEP = 600, 2_000, 500
RATE, DECAY = 0.01, 0.05
#: Deviations of the random changes to a crop: of log size, log contrast and brightness.
SIZE_JITTER, CONTRAST_JITTER, BRIGHTNESS_JITTER = 0.3, 0.2, 0.25


def shapes(channels: int) -> list[tuple[int, ...]]:
    """Each input plane's mean and deviation, then the layers in the order of their use."""
    layers: list[tuple[int, ...]] = [(3, 3, 4 * channels, WIDTHS[0]), (3, 3, WIDTHS[0], WIDTHS[0])]
    levels = list(pairwise(WIDTHS))
    for finer, coarser in levels:
        layers += [(4 * finer, coarser), (3, 3, coarser, coarser)]
    layers.append((3, 3, WIDTHS[-1], WIDTHS[-1]))
    for finer, coarser in reversed(levels):
        layers += [(coarser, 4 * finer), (3, 3, finer, finer)]
    layers.append((WIDTHS[0], 4 * CLASSES))
    return [(2, channels), *(shape for layer in layers for shape in (layer, layer[-1:]))]


def forward(weights: Sequence[Tensor], maps: Array, exact: bool = False) -> Tensor:
    """Class scores for (batch, height, width, channels) maps; `weights` are the layers' only."""
    remaining = iter(weights)

    def layer(x: Tensor, rectify: bool = True) -> Tensor:
        return linear(x, next(remaining), next(remaining), rectify, exact)

    x, skips = Tensor(maps), []
    for _ in WIDTHS:
        x = layer(layer(fold(x)))
        skips.append(x)
    x = layer(skips.pop())
    while skips:
        x = layer(add(unfold(layer(x, rectify=False)), skips.pop()))
    return unfold(layer(x, rectify=False))


def fit(
    sheets: Sequence[Sheet], rng: np.random.Generator, progress: Progress, steps: int | None = None
) -> tuple[Array, ...]:
    cells = sum(sheet.planes[0].size for sheet in sheets)
    steps = steps or min(LEAST_STEPS + cells // CELLS_PER_STEP, MOST_STEPS)
    channels = len(sheets[0].planes)
    logs = [log_planes(sheet.planes) for sheet in sheets]
    sample = np.hstack(
        [
            log.reshape(channels, -1)[:, sheet.draw(256, rng)]
            for sheet, log in zip(sheets, logs, strict=True)
        ]
    )
    standard = np.stack([sample.mean(axis=1), sample.std(axis=1) + np.float32(0.02)])
    stacks = [
        np.dstack([*_standardise(log, standard), *sheet.shares * sheet.emphasis])
        for sheet, log in zip(sheets, logs, strict=True)
    ]
    centres, shares = [sheet.draw(4_096, rng) for sheet in sheets], attention(sheets)

    weights = initial_weights(shapes(channels)[1:], rng)
    weights[-2].value *= 0.1  # It starts undecided.
    optimiser = Optimiser(weights, steps, RATE, DECAY)
    for step in range(steps):
        progress(step / steps, "Training the U-Net")
        maps, targets = _batch(stacks, centres, rng.choice(len(stacks), BATCH, p=shares), rng)
        result = forward(weights, maps)
        backward(result, cross_entropy(result.value, targets)[1])
        optimiser.step()
    return standard, *(round_weights(tensor.value) for tensor in weights)


def classify(weights: Sequence[Array], planes: Array) -> Array:
    _, height, width = planes.shape
    maps = round_values(_standardise(log_planes(planes), weights[0]))
    maps = np.dstack(list(pad_to_alignment(maps, repeat_edge=False)))[None]
    result = forward([Tensor(array) for array in weights[1:]], maps, exact=True)
    return softmax(result.value[0, :height, :width])


def _standardise(logs: Array, standard: Array) -> Array:
    return (logs - standard[0, :, None, None]) / standard[1, :, None, None]


def _batch(
    stacks: Sequence[Array], centres: Sequence[Array], picks: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Crops, each turned, mirrored, resized and relit at random, and their class shares."""
    channels = stacks[0].shape[2] - CLASSES
    maps = np.zeros((BATCH, CROP_CELLS, CROP_CELLS, channels), np.float32)
    targets = np.zeros((BATCH, CROP_CELLS, CROP_CELLS, CLASSES), np.float32)
    for crop, index in enumerate(picks):
        stack, sites = stacks[index], centres[index]
        centre = np.array(divmod(sites[rng.integers(len(sites))], stack.shape[1]))
        centre += rng.integers(-CROP_CELLS // 4, CROP_CELLS // 4 + 1, 2)
        # Interpolation blurs, so every other crop is only turned by quarters.
        angle, sizes = float(rng.integers(4)) * np.pi / 2, np.ones(2)
        if crop % 2:
            angle = rng.uniform(0, 2 * np.pi)
            sizes = np.exp(rng.normal(0, SIZE_JITTER) + rng.normal(0, SIZE_JITTER / 2, 2))
        sizes[0] *= 1 - 2 * rng.integers(2)
        axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * sizes
        contrast = np.exp(rng.normal(0, CONTRAST_JITTER) + rng.normal(0, 0.05, channels))
        brightness = rng.normal(0, BRIGHTNESS_JITTER, channels)
        _cut(stack, centre, axes.round(9), contrast, brightness, maps[crop], targets[crop])
    return maps, targets


@njit(nogil=True, cache=True)
def _cut(
    stack: Array,
    centre: Array,
    axes: Array,
    contrast: Array,
    brightness: Array,
    maps: Array,
    targets: Array,
) -> None:
    """Sample a crop bilinearly. Outside the image it stays 0, like the network's padding."""
    height, width, depth = stack.shape
    size, _, channels = maps.shape
    for i in range(size):
        for j in range(size):
            y = centre[0] + axes[0, 0] * (i - size // 2) + axes[0, 1] * (j - size // 2)
            x = centre[1] + axes[1, 0] * (i - size // 2) + axes[1, 1] * (j - size // 2)
            if not (0 <= y <= height - 1 and 0 <= x <= width - 1):
                continue
            y0, x0 = int(y), int(x)
            y1, x1, v, u = min(y0 + 1, height - 1), min(x0 + 1, width - 1), y - y0, x - x0
            for k in range(depth):
                value = (1 - v) * ((1 - u) * stack[y0, x0, k] + u * stack[y0, x1, k])
                value += v * ((1 - u) * stack[y1, x0, k] + u * stack[y1, x1, k])
                if k < channels:
                    maps[i, j, k] = contrast[k] * value + brightness[k]
                else:
                    targets[i, j, k - channels] = value


NETWORK = Network(fit, classify, shapes, object_cells=24, effort=10)
