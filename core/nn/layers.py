"""Layers that remember how to pass a gradient back.

A network is a plain function of `Tensor`s. If its weights are `learning`, each result keeps its
history and `backward` fills in their gradients; if not, nothing is kept, and threads may share
the weights. Maps are (batch, height, width, channels), float32.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeAlias

import numpy as np
from numba import njit

from core.nn.convolution import convolve, convolve_backward, kernel_gradient
from core.nn.exact import ROUNDER
from core.nn.lanes import LANES, load, store
from core.records import Array

_serials = count()
#: From the slope at a result to that at each source; None for a source that is not learning.
PassBack: TypeAlias = Callable[[Array], Sequence[Array | None]]


@dataclass(eq=False)
class Tensor:
    """An array and, once `backward` has run, the gradient of the loss at it."""

    value: Array
    learning: bool = False
    gradient: Array | None = None
    sources: Sequence["Tensor"] = ()
    pass_back: PassBack | None = None
    serial: int = field(default_factory=_serials.__next__)


def backward(result: Tensor, slope: Array) -> None:
    """Add to the gradient of every learning weight, given the loss's `slope` at the result."""
    result.gradient, waiting = slope, {result}
    while waiting:
        # The latest tensor feeds none of the others, so its gradient is complete.
        tensor = max(waiting, key=lambda tensor: tensor.serial)
        waiting.remove(tensor)
        if tensor.pass_back is None or tensor.gradient is None:
            continue
        for source, part in zip(tensor.sources, tensor.pass_back(tensor.gradient), strict=True):
            if source.learning and part is not None:
                source.gradient = part if source.gradient is None else source.gradient + part
                waiting.add(source)


def initial_weights(shapes: Sequence[tuple[int, ...]], rng: np.random.Generator) -> list[Tensor]:
    """Zero biases, and weights of variance 2 / inputs (He et al. 2015)."""
    values = [
        rng.normal(0, np.sqrt(2 / np.prod(shape[:-1])), shape) * (len(shape) > 1)
        for shape in shapes
    ]
    return [Tensor(value.astype(np.float32), learning=True) for value in values]


def linear(
    x: Tensor, weights: Tensor, bias: Tensor, rectify: bool = False, exact: bool = False
) -> Tensor:
    """A dense layer on the last axis or, given a kernel of four axes, a convolution.

    `rectify` adds a ReLU in the same pass over memory. `exact` rounds the result for the next
    layer; see `core.nn.exact`.
    """
    matrix, dense = weights.value, weights.value.ndim == 2
    if dense:
        rows = x.value.reshape(-1, len(matrix))
        value = (rows @ matrix).reshape(*x.value.shape[:-1], matrix.shape[1])
    else:
        value = convolve(x.value, matrix)
    flat = value.reshape(-1, len(bias.value))
    _activate(flat, bias.value, np.float32(0 if rectify else -np.inf), ROUNDER * exact)

    def pass_back(slope: Array) -> Sequence[Array | None]:
        slope = slope.reshape(flat.shape)
        if rectify:
            slope = _rectify_backward(flat, slope)
        for_bias = np.ones(len(slope), np.float32) @ slope
        if dense:
            for_x = (slope @ matrix.T).reshape(x.value.shape) if x.learning else None
            return for_x, rows.T @ slope, for_bias
        if x.learning:
            return *convolve_backward(x.value, matrix, slope.reshape(value.shape)), for_bias
        return None, kernel_gradient(x.value, matrix, slope.reshape(value.shape)), for_bias

    return _result(value, (x, weights, bias), pass_back)


def fold(x: Tensor) -> Tensor:
    """Halve height and width by stacking each 2 × 2 block's channels (pixel unshuffle)."""
    return _result(_fold(x.value), (x,), lambda slope: (_unfold(slope),))


def unfold(x: Tensor) -> Tensor:
    """Undo `fold`. After a dense layer, this is a transposed convolution of stride 2."""
    return _result(_unfold(x.value), (x,), lambda slope: (_fold(slope),))


def add(a: Tensor, b: Tensor) -> Tensor:
    """The sum of two tensors of one shape."""
    return _result(a.value + b.value, (a, b), lambda slope: (slope, slope))


def _result(value: Array, sources: Sequence[Tensor], pass_back: PassBack) -> Tensor:
    if any(source.learning for source in sources):
        return Tensor(value, True, None, sources, pass_back)
    return Tensor(value)


def _fold(maps: Array) -> Array:
    batch, height, width, channels = maps.shape
    blocks = maps.reshape(batch * height // 2, 2, width // 2, 2 * channels)
    return _swap(blocks).reshape(batch, height // 2, width // 2, 4 * channels)


def _unfold(maps: Array) -> Array:
    batch, height, width, channels = maps.shape
    blocks = maps.reshape(batch * height, width, 2, channels // 2)
    return _swap(blocks).reshape(batch, 2 * height, 2 * width, channels // 4)


@njit(nogil=True, cache=True)
def _swap(blocks: Array) -> Array:
    """Exchange the two middle axes of four."""
    count, rows, columns, length = blocks.shape
    swapped = np.empty((count, columns, rows, length), np.float32)
    whole = length - length % LANES
    for block in range(count):
        for row in range(rows):
            for column in range(columns):
                at = ((block * rows + row) * columns + column) * length
                to = ((block * columns + column) * rows + row) * length
                for i in range(whole // LANES):
                    store(swapped, to + i * LANES, load(blocks, at + i * LANES))
                for i in range(whole, length):
                    swapped[block, column, row, i] = blocks[block, row, column, i]
    return swapped


@njit(nogil=True, cache=True)
def _activate(rows: Array, bias: Array, floor: np.float32, rounder: np.float32) -> None:
    # Rows are too short to vectorise one by one, so the bias is repeated over many of them.
    repeated = np.empty((256 // len(bias) + 1) * len(bias), np.float32)
    for start in range(0, len(repeated), len(bias)):
        for i in range(len(bias)):
            repeated[start + i] = bias[i]
    flat = rows.reshape(-1)
    for start in range(0, len(flat), len(repeated)):
        block = flat[start : start + len(repeated)]
        for i in range(len(block)):
            block[i] = max(block[i] + repeated[i], floor) + rounder - rounder


@njit(nogil=True, cache=True)
def _rectify_backward(rows: Array, slope: Array) -> Array:
    passed = np.empty_like(rows)
    values, given, kept = rows.reshape(-1), slope.reshape(-1), passed.reshape(-1)
    for i in range(len(kept)):
        kept[i] = given[i] * np.float32(values[i] > 0)
    return passed
