"""Black and white levels from one sparse pass over a whole image, so that all tiles share them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from core.records import Array
from core.segment.taught.grid import Window

#: The survey reads blocks of 3 × 3 pixels: about this many, or one in 16 × 16 pixels if more.
BLOCKS, BLOCK_PX, WIDEST_SPACING_PX, MOST_BLOCKS = 3_000, 3, 16, 1_000_000
READ_PX = 2048
#: A block this many deviations of the pixel noise from the median shows something.
SIGNAL_DEVIATIONS = 3.0
ENOUGH_SIGNALS = 60
#: Uneven lighting shows nothing. Over one such part of the image, it bends by less than this
#: share of its range.
LIGHTING_SPANS, LIGHTING_BEND = 16, 0.1
#: The white level of a dark field is at least this many deviations of the noise above black.
LEAST_SPAN_DEVIATIONS = 8.0
BLACK_QUANTILE, SIGNAL_QUANTILE, LIGHT_QUANTILE = 0.1, 0.98, 0.9
#: Added before the logarithm, as a share of the span: darker detail is mostly noise.
TOE = 0.1


@dataclass(frozen=True, eq=False)
class Levels:
    """Each channel's black level and its span up to white, in the file's units."""

    black: Array
    span: Array
    signals: int  #: blocks that show something; none if the image is all noise and lighting

    def apply(self, planes: Array) -> Array:
        """(channels, height, width) planes from 0 at black to 1 at white."""
        return (planes - self.black[:, None, None]) / self.span[:, None, None]


def survey(shape: tuple[int, int], read: Callable[[Window], Array], dark_field: bool) -> Levels:
    """Measure an image, of which `read` gives one (height, width, channels) window at a time.

    In a dark field, white is the level of the bright objects. In a light field it is the
    level of the background, and black is 0, so that a stain keeps its colour and its depth.
    """
    height, width = shape
    densest = max(BLOCK_PX, math.ceil(math.sqrt(height * width / MOST_BLOCKS)))
    spacing = max(min(round(math.sqrt(height * width / BLOCKS)), WIDEST_SPACING_PX), densest)
    levels = _measure(shape, read, dark_field, spacing)
    # A few small objects can slip between the blocks.
    if spacing > densest and levels.signals < (ENOUGH_SIGNALS if dark_field else 1):
        return _measure(shape, read, dark_field, densest)
    return levels


def _measure(
    shape: tuple[int, int], read: Callable[[Window], Array], dark_field: bool, spacing: int
) -> Levels:
    size = READ_PX // spacing * spacing
    parts = [
        _blocks(read(np.s_[top : top + size, left : left + size]), spacing)
        for top in range(0, shape[0], size)
        for left in range(0, shape[1], size)
    ]
    means, noises = (
        np.hstack([blocks.reshape(len(blocks), -1) for blocks in part])
        for part in zip(*parts, strict=True)
    )
    means.sort(axis=1)
    noises.sort(axis=1)
    # The mean of the calmer blocks: a median would be 0 in coarsely quantised noise.
    noise = noises[:, : math.ceil(0.75 * noises.shape[1])].mean(axis=1)
    median = _quantile(means, 0.5)
    margin = SIGNAL_DEVIATIONS * noise + 1e-5 * np.abs(median)
    count = int(np.count_nonzero(np.abs(means - median[:, None]) > margin[:, None]))
    bend = np.maximum(margin, LIGHTING_BEND * (means[:, -1] - means[:, 0]))
    if all(_is_smooth(blocks, bend) for blocks, _ in parts):
        count = 0
    if dark_field:
        black = _quantile(means, BLACK_QUANTILE)
        signals = [
            row[min(np.searchsorted(row, least, "right"), len(row) - 1) :]
            for row, least in zip(means, median + margin, strict=True)
        ]
        white = np.array([_quantile(signal, SIGNAL_QUANTILE) for signal in signals])
        # One span for all channels keeps the objects' colours.
        span = np.full_like(black, np.maximum(white - black, LEAST_SPAN_DEVIATIONS * noise).max())
    else:
        black = np.minimum(means[:, 0], 0)
        span = _quantile(means, LIGHT_QUANTILE) - black
        span = np.maximum(span, TOE * (means[:, -1] - black).max())
    return Levels(black, np.where(span > 0, span, 1).astype(np.float32), count)


def logarithm(planes: Array) -> Array:
    return np.log(np.maximum(planes + np.float32(TOE), np.float32(TOE / 2)))


def log_planes(planes: Array) -> Array:
    """The mean logarithm of levelled planes, then each other channel's difference from it.

    A change of exposure or lighting then only adds to the first plane.
    """
    logs = logarithm(planes)
    if len(logs) > 1:
        mean = logs.mean(axis=0)
        logs[1:] -= mean
        logs[0] = mean
    return logs


def _is_smooth(blocks: Array, bend: Array) -> bool:
    """Whether each block is within `bend` of the straight line between two on either side."""
    for lines in (blocks, blocks.swapaxes(1, 2)):
        reach = max(lines.shape[1] // LIGHTING_SPANS, 1)
        sag = (lines[:, : -2 * reach] + lines[:, 2 * reach :]) / 2 - lines[:, reach:-reach]
        if sag.size == 0 or (np.abs(sag) > bend[:, None, None]).any():
            return False
    return True


def _quantile(ordered: Array, share: float) -> Array:
    return ordered[..., int(share * (ordered.shape[-1] - 1))]


@njit(nogil=True, cache=True)
def _blocks(pixels: Array, spacing: int) -> tuple[Array, Array]:
    """(channels, down, across) means, and deviations from each block's best-fitting plane."""
    height, width, channels = pixels.shape
    across = (width + spacing - 1) // spacing
    means = np.empty((channels, across * ((height + spacing - 1) // spacing)), np.float32)
    noises = np.empty_like(means)
    for block in range(means.shape[1]):
        top = max(min(block // across * spacing, height - BLOCK_PX), 0)
        left = max(min(block % across * spacing, width - BLOCK_PX), 0)
        for channel in range(channels):
            total = squares = down = right = 0.0
            for dy in range(BLOCK_PX):
                for dx in range(BLOCK_PX):
                    y, x = min(top + dy, height - 1), min(left + dx, width - 1)
                    value = np.float64(pixels[y, x, channel])
                    total, squares = total + value, squares + value * value
                    down, right = down + (dy - 1) * value, right + (dx - 1) * value
            residue = squares - total * total / 9 - (down * down + right * right) / 6
            means[channel, block] = total / 9
            noises[channel, block] = np.sqrt(max(residue, 0.0) / 6)
    shape = channels, means.shape[1] // across, across
    return means.reshape(shape), noises.reshape(shape)
