"""How far each pixel shines above a dark or grey background, in whichever channel shines most."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.imaging.filters import gaussian
from core.records import Array, Image
from core.segment.bead_captions import caption_boxes

#: The background is fitted to a grid with at most so many points on a side.
GRID_POINTS = 64
#: Points more than so many deviations above the background are not part of it.
CLIP_DEVIATIONS = 3.0
ROUNDS = 6
MAD_TO_DEVIATION = 1.4826
#: An image with a shorter side is a cut-out, whose background is level and shows on its rim.
LEAST_FIELD_PX = 64
TILE_PX = 8
#: Noise never lifts this share of the pixels to half of the peak. Such beads fill every tile.
CROWDED_SHARE = 0.05
#: Faint light is blurred more and more, until its peak is clear of the noise or stops gaining.
BLURS_PX = (0.7, 1.4, 2.8, 5.6)
CLEAR_DEVIATIONS = 30.0
LEAST_GAIN = 1.4
#: Even a picture without noise has rounding errors, up to this share of its peak.
LEAST_NOISE_SHARE = 1e-3
#: Noise that is mostly rounded, clipped or compressed away still leaves specks of a few levels.
LEAST_NOISE_LEVELS = 0.75


@dataclass(frozen=True, eq=False)
class Glow:
    """(height, width) float32 maps in the file's units, with the background at 0."""

    sharp: Array
    smooth: Array
    noise: float  #: deviation of `smooth` on the background
    dark: Array  #: each channel's background level


def find_glow(image: Image, cut_out: bool = False) -> Glow:
    """The glow of a field, or of a `cut_out`, which its objects may nearly fill."""
    cut_out = cut_out or min(image.shape) < LEAST_FIELD_PX
    rows, columns = (_spaced(side) for side in image.shape)
    y, x = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
    if cut_out:
        rim = (y == 0) | (x == 0) | (y == rows[-1]) | (x == columns[-1])
        y, x = y[rim], x[rim]
    degree = 0 if cut_out else 2
    down, across = (np.vander(np.linspace(-1, 1, side), degree + 1) for side in image.shape)
    terms = (down[y, :, None] * across[x, None, :]).reshape(len(y), -1)

    sampled = image.pixels[y, x]
    dark = np.array([_level(values)[0] for values in sampled.T], np.float32)
    sharp = _strongest(np.ascontiguousarray(image.pixels), dark)
    least_noise = LEAST_NOISE_LEVELS * _level_step(image, sampled)
    surface = _fit_surface(terms, sharp[y, x], least_noise).reshape(degree + 1, -1)
    sharp -= (down @ surface).astype(np.float32) @ across.T.astype(np.float32)
    for box in caption_boxes(sharp):
        sharp[box] = 0
    grain = 0.0 if cut_out else _grain(sharp)
    # Blurring cannot add noise, but it spreads crowded beads over the gaps between them.
    most_noise = _level(sharp[y, x])[1]

    best, clearest = None, 0.0
    for blur in BLURS_PX:
        smooth = gaussian(sharp, blur)
        level, noise = _level(smooth[y, x])
        smooth -= np.float32(level)
        peak = float(smooth.max())
        # A Gaussian blur divides the deviation of white noise by 2 √π σ.
        noise = max(min(noise, most_noise), grain / (2 * np.sqrt(np.pi) * blur))
        noise = max(noise, LEAST_NOISE_SHARE * peak, least_noise)
        clearness = peak / noise if noise > 0 else np.inf
        if best and clearness < LEAST_GAIN * clearest:
            break
        best, clearest = Glow(sharp, smooth, noise, dark), clearness
        if clearness >= CLEAR_DEVIATIONS or min(image.shape) < 40 * blur:
            break
    assert best
    return best


def _spaced(side: int) -> Array:
    return np.linspace(0, side - 1, min(side, GRID_POINTS)).astype(int)


def _level_step(image: Image, sampled: Array) -> float:
    """The gap between neighbouring levels: 16 for 8-bit data that was scaled up to 12 bits."""
    if image.pixels.dtype.kind == "f":
        coarsest = float(image.pixels.max()) / 255
    else:
        coarsest = image.white / 255
    return float(np.diff(np.unique(sampled).astype(float)).min(initial=coarsest))


def _level(values: Array) -> tuple[float, float]:
    """Median and deviation of the darkest cluster of values, grown from the darkest half."""
    ordered = np.sort(values).astype(float)
    count = len(ordered) // 2
    for _ in range(ROUNDS):
        level = ordered[count // 2]
        deviation = MAD_TO_DEVIATION * (level - ordered[count // 4])
        count = int(ordered.searchsorted(level + CLIP_DEVIATIONS * deviation, "right"))
    return level, deviation


def _fit_surface(terms: Array, values: Array, least_noise: float) -> Array:
    """Coefficients of the terms, by least squares on the points that are background."""
    residuals = values
    for _ in range(ROUNDS):
        level, deviation = _level(residuals)
        kept = residuals <= level + CLIP_DEVIATIONS * max(deviation, least_noise)
        fitted = terms[kept]
        coefficients = np.linalg.lstsq(fitted.T @ fitted, fitted.T @ values[kept])[0]
        residuals = values - terms @ coefficients
    return coefficients


def _grain(sharp: Array) -> float:
    """The deviation within the quieter tiles: it sees noise that is mostly clipped to black."""
    rows, columns = (side // TILE_PX for side in sharp.shape)
    tiles = sharp[: rows * TILE_PX, : columns * TILE_PX].reshape(rows, TILE_PX, columns, TILE_PX)
    some = tiles[:: 1 + rows // 24, :, :: 1 + columns // 24]
    if (some > sharp.max() / 2).mean() > CROWDED_SHARE:
        return 0.0
    return float(np.quantile(some.std(axis=(1, 3)), 0.25))


@njit(nogil=True, cache=True)
def _strongest(pixels: Array, dark: Array) -> Array:
    """The highest channel above its `dark` level, plus any fall of the lowest below its own.

    The second part is the colour of an overlay, which darkens a grey picture's other channels.
    """
    height, width, channels = pixels.shape
    flat = pixels.ravel()
    strongest = np.empty(height * width, np.float32)
    zero = np.float32(0)
    if channels == 3:  # A constant stride lets the common case vectorise.
        dark_red, dark_green, dark_blue = dark[0], dark[1], dark[2]
        for i in range(len(strongest)):
            red = np.float32(flat[3 * i]) - dark_red
            green = np.float32(flat[3 * i + 1]) - dark_green
            blue = np.float32(flat[3 * i + 2]) - dark_blue
            highest, lowest = max(red, green, blue), min(red, green, blue)
            strongest[i] = highest - min(lowest, zero) + min(highest, zero)
    else:
        for i in range(len(strongest)):
            strongest[i] = np.float32(flat[channels * i]) - dark[0]
        for channel in range(1, channels):
            for i in range(len(strongest)):
                value = np.float32(flat[channels * i + channel]) - dark[channel]
                strongest[i] = max(strongest[i], value)
    return strongest.reshape(height, width)
