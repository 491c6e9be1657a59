"""Convolution as a product of spectra (Mathieu et al. 2014), for large kernels on small maps.

The maps are padded with themselves: they wrap round, so a spectrum is no larger than its map.
At these sizes the transform is quicker as two matrix products than as an FFT. Spectra are
(frequencies, 2 × batch, channels): the batch's real parts, then its imaginary ones.
"""

from functools import cache

import numpy as np

from core.nn.layers import Tensor
from core.records import Array


def wrapped_convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """Cross-correlate square maps with a (size, size, inputs, outputs) kernel of odd size."""
    side, (size, _, inputs, outputs) = x.value.shape[1], kernel.value.shape
    waves, counted_waves = _waves(side, size)
    filters = (waves @ kernel.value.reshape(size * size, -1)).reshape(-1, 2 * inputs, outputs)
    # Beside i times themselves, spectra meet a filter's two parts in one real product.
    spectra = _beside_turned(_spectra(x.value))

    def pass_back(slope: Array) -> tuple[Array | None, Array]:
        slopes = _spectra(slope)
        for_filters = (spectra.transpose(0, 2, 1) @ slopes).reshape(len(waves), -1)
        for_kernel = (counted_waves.T @ for_filters).reshape(kernel.value.shape)
        if not x.learning:
            return None, for_kernel
        both = (slopes @ filters.transpose(0, 2, 1)).reshape(len(slopes), 2, -1, 2, inputs)
        plain, turned = both[:, :, :, 0], both[:, :, :, 1]
        for_spectra = np.stack([plain[:, 0] + turned[:, 1], plain[:, 1] - turned[:, 0]], axis=1)
        return _maps(for_spectra.reshape(len(slopes), -1, inputs), side), for_kernel

    learning = x.learning or kernel.learning
    return Tensor(_maps(spectra @ filters, side), learning, None, (x, kernel), pass_back)


def _beside_turned(spectra: Array) -> Array:
    count, rows, channels = spectra.shape
    both = np.empty((count, rows, 2, channels), np.float32)
    both[:, :, 0], both[:, rows // 2 :, 1] = spectra, spectra[:, : rows // 2]
    np.negative(spectra[:, rows // 2 :], out=both[:, : rows // 2, 1])
    return both.reshape(count, rows, 2 * channels)


def _spectra(maps: Array) -> Array:
    batch, side, _, channels = maps.shape
    across, down, _ = _transforms(side)
    half = np.empty((len(across), side, batch, channels), np.float32)
    np.matmul(across, maps, out=half.transpose(2, 1, 0, 3))
    return (down @ half.reshape(-1, 2 * side, batch * channels)).reshape(-1, 2 * batch, channels)


def _maps(spectra: Array, side: int) -> Array:
    across, down, back = _transforms(side)
    half = down.T @ spectra.reshape(len(across) // 2, 2 * side, -1)
    rows = half.reshape(len(across), side, -1, spectra.shape[2]).transpose(2, 1, 0, 3)
    return np.matmul(back, rows, order="C")


@cache
def _transforms(side: int) -> tuple[Array, Array, Array]:
    """The real transform along rows, the complex one down columns, and the first one's inverse."""
    turns = np.exp(-2j * np.pi * np.outer(np.arange(side), np.arange(side)) / side)
    across, down = _parts(turns[: side // 2 + 1]), _parts(np.hstack([turns, 1j * turns]))
    return across, down, np.ascontiguousarray(across.T * _counts(side).repeat(2))


@cache
def _waves(side: int, size: int) -> tuple[Array, Array]:
    """(2 × frequencies, taps): each tap's own spectrum; then the same weighted by `_counts`."""
    down = np.exp(2j * np.pi * np.outer(np.arange(side), np.arange(size) - size // 2) / side)
    waves = _parts(np.einsum("ux,vy->uvyx", down[: side // 2 + 1], down).reshape(-1, size * size))
    return waves, waves * _counts(side).repeat(2 * side)[:, None]


def _counts(side: int) -> Array:
    """Half a spectrum stands for the whole, so most of its columns count twice in the inverse."""
    return (np.where(2 * np.arange(side // 2 + 1) % side, 2, 1) / side**2).astype(np.float32)


def _parts(matrix: Array) -> Array:
    """Each complex row as a real row and an imaginary one."""
    return np.stack([matrix.real, matrix.imag], 1).reshape(-1, matrix.shape[1]).astype(np.float32)
