"""The network of “A Novel Deep Learning Architecture for Testis Histology Image Classification”.

Table 2: three convolutions, each pooled; a hyperlayer that draws on all three; three hidden
layers; a two-way softmax, here one for each finding. Weights alternate with their biases.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from core.nn.fourier import wrapped_convolve
from core.nn.layers import Tensor, fold, linear, unfold
from core.nn.pooling import max_pool
from core.nn.strided import convolve_and_pool
from core.records import Array

PATCH_PX = 100
KERNELS = ((13, 13, 1, 50), (9, 9, 50, 100), (3, 3, 100, 150))
POOLED_SIDES = (25, 13, 7)
HYPER_UNITS, HIDDEN_UNITS = 900, (512, 100, 50)
#: How the hyperlayer's units are shared among the three layers.
PAPER_SHARES = (50, 100, 150)
#: Without a hyperlayer, all the units read the top layer.
TOP_ONLY = (0, 0, 1)
#: The kernels and their biases come first among the weights.
CONVOLUTION_WEIGHTS = 2 * len(KERNELS)


def hyper_units(shares: Sequence[float]) -> list[int]:
    """How many of the hyperlayer's units read each layer."""
    if len(shares) != len(KERNELS) or min(shares) < 0 or not sum(shares) > 0:
        raise ValueError(f"shares must be three numbers from 0 up, not all 0; got {shares}")
    ends = np.rint(HYPER_UNITS * np.cumsum([0, *shares]) / sum(shares))
    return np.diff(ends).astype(int).tolist()


def shapes(shares: Sequence[float], findings: int) -> list[tuple[int, ...]]:
    layers: list[tuple[int, ...]] = list(KERNELS)
    for side, kernel, units in zip(POOLED_SIDES, KERNELS, hyper_units(shares), strict=True):
        layers += [(side * side * kernel[3], units)] if units else []
    layers += pairwise((HYPER_UNITS, *HIDDEN_UNITS, 2 * findings))
    return [shape for layer in layers for shape in (layer, layer[-1:])]


def encode(weights: Sequence[Tensor], patches: Array) -> list[Tensor]:
    """(batch, 100, 100) patches as maps, then the pooled maps of each layer that `weights` has."""
    maps = [Tensor(patches[..., None])]
    for kernel, bias in _pairs(weights[:CONVOLUTION_WEIGHTS]):
        first = len(maps) == 1
        pooled = convolve_and_pool(patches, kernel) if first else _pool(_convolve(maps[-1], kernel))
        # tanh only rises, so pooling before it gives the same for a quarter of the work.
        maps.append(_tanh(pooled, bias))
    return maps


def forward(weights: Sequence[Tensor], patches: Array) -> Tensor:
    """(batch, findings, 2) scores for each finding's absence and presence."""
    return _classify(weights, encode(weights, patches))


def autoencode(x: Tensor, kernel: Tensor, bias: Tensor, back_bias: Tensor) -> Tensor:
    """y = tanh(h ∗ W̃ + c), where h = tanh(x ∗ W + b) and W̃ is W flipped."""
    return _tanh(_deconvolve(_tanh(_convolve(x, kernel), bias), kernel), back_bias)


def reconstruct_from_layer(weights: Sequence[Tensor], patch: Array) -> Array:
    """A patch as the top one of the convolutions in `weights` passes it back down."""
    maps = encode(weights, patch[None])
    return _descend(weights, {len(maps) - 1: maps[-1].value})


def reconstruct_from_classifier(weights: Sequence[Tensor], patch: Array) -> Array:
    """A patch as the classifier's scores pass it back down, through the transposed weights."""
    maps = encode(weights, patch[None])
    signal = _classify(weights, maps).value.reshape(1, -1)
    branches, hidden = _split(weights)
    for matrix, _ in reversed(hidden):
        signal = signal @ matrix.value.T
    signals = {}
    for matrix, _ in branches:
        own, signal = np.hsplit(signal, [matrix.value.shape[1]])
        layer = _layer_read(matrix, maps)
        signals[layer] = (own @ matrix.value.T).reshape(maps[layer].value.shape)
    return _descend(weights, signals)


def _descend(weights: Sequence[Tensor], signals: dict[int, Array]) -> Array:
    """The deconvolutional network: a pooled value fills its block. The result spans −1 to 1."""
    sides, signal = (2 * POOLED_SIDES[0], *POOLED_SIDES), np.zeros(1, np.float32)
    for layer in range(max(signals), 0, -1):
        side, signal = sides[layer - 1], signal + signals.get(layer, 0)
        filled = signal.repeat(2, axis=1).repeat(2, axis=2)[:, :side, :side]
        signal = _deconvolve(Tensor(filled), weights[2 * layer - 2]).value
    return signal[0, :, :, 0] / (np.abs(signal).max() or 1)


def _classify(weights: Sequence[Tensor], maps: Sequence[Tensor]) -> Tensor:
    branches, hidden = _split(weights)
    parts = [
        linear(_reshape(maps[_layer_read(matrix, maps)], -1), matrix, bias)
        for matrix, bias in branches
    ]
    ends = np.cumsum([part.value.shape[1] for part in parts])[:-1]
    joined = np.hstack([part.value for part in parts])
    x = Tensor(joined, parts[0].learning, None, parts, lambda slope: np.hsplit(slope, ends))
    for matrix, bias in hidden:
        x = linear(_tanh(x), matrix, bias)
    return _reshape(x, -1, 2)


def _pairs(weights: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
    return list(zip(weights[::2], weights[1::2], strict=True))


def _split(weights: Sequence[Tensor]) -> tuple[list[tuple[Tensor, Tensor]], ...]:
    """The hyperlayer's branches, and the layers above it."""
    dense, above = _pairs(weights[CONVOLUTION_WEIGHTS:]), len(HIDDEN_UNITS) + 1
    return dense[:-above], dense[-above:]


def _layer_read(matrix: Tensor, maps: Sequence[Tensor]) -> int:
    return [one.value[0].size for one in maps].index(len(matrix.value))


def _convolve(x: Tensor, kernel: Tensor) -> Tensor:
    if kernel.value.shape == KERNELS[0]:
        x, kernel = fold(x), _folded(kernel)
    return wrapped_convolve(x, kernel)


def _deconvolve(x: Tensor, kernel: Tensor) -> Tensor:
    """The transpose of `_convolve`."""
    first = kernel.value.shape == KERNELS[0]
    kernel = _folded(kernel) if first else kernel

    def flip(taps: Array) -> Array:
        return np.ascontiguousarray(taps[::-1, ::-1].transpose(0, 1, 3, 2))

    x = wrapped_convolve(x, _derived(kernel, flip(kernel.value), flip))
    return unfold(x) if first else x


def _folded(kernel: Tensor) -> Tensor:
    """The first layer has stride 2, which is stride 1 once image and kernel are both folded."""
    maps = KERNELS[0][3]
    even = np.pad(kernel.value[None, :, :, 0], [(0, 0), (0, 1), (0, 1), (0, 0)])
    folded = fold(_derived(kernel, even, lambda slope: slope[0, :-1, :-1, None]))
    value = folded.value.reshape(*folded.value.shape[1:3], 4, maps)
    return _derived(folded, value, lambda slope: slope.reshape(folded.value.shape))


def _pool(x: Tensor) -> Tensor:
    """An odd side is rounded up, as in Table 2."""
    if x.value.shape[1] % 2:
        even = np.pad(x.value, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=-1e30)
        x = _derived(x, even, lambda slope: slope[:, :-1, :-1])
    return max_pool(x)


def _tanh(x: Tensor, bias: Tensor | None = None) -> Tensor:
    value = np.tanh(x.value if bias is None else x.value + bias.value)
    sources = (x,) if bias is None else (x, bias)

    def pass_back(slope: Array) -> Sequence[Array]:
        slope = slope * (1 - value * value)
        rows = slope.reshape(-1, slope.shape[-1])
        return (slope, np.ones(len(rows), np.float32) @ rows)[: len(sources)]

    return Tensor(value, x.learning, None, sources, pass_back)


def _reshape(x: Tensor, *shape: int) -> Tensor:
    value = x.value.reshape(len(x.value), *shape)
    return _derived(x, value, lambda slope: slope.reshape(x.value.shape))


def _derived(x: Tensor, value: Array, back: Callable[[Array], Array]) -> Tensor:
    return Tensor(value, x.learning, None, (x,), lambda slope: (back(slope),))
