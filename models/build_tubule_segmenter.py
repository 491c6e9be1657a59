"""Train the starter segmenter of tubules.

    python -m models.build_tubule_segmenter MINK

MINK is the folder of the mink testis sections of Fakhrzadeh et al. (2023; Apache-2.0;
github.com/afakhrzadeh/Testicular-tubule-segmentation), with images/, masks/ and epithelium/.
One animal is left out, for `python -m benchmarks tubules` to judge the result on. Drawn sections
add what the minks lack: other stains and proportions, and damaged tubules that are marked.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numba import njit
from PIL import Image as Picture
from scipy import ndimage
from scipy.special import expit
from threadpoolctl import threadpool_limits

from core.assays.tubules.drawing import (
    ABNORMAL_CELLS,
    LOSS,
    NORMAL,
    SLOUGHED,
    VACUOLES,
    Style,
    draw_section,
)
from core.imaging.filters import bilinear, gaussian
from core.measure.density import glass_level, optical_density, resized, tissue_density
from core.nn.layers import Tensor, backward, initial_weights
from core.nn.optimiser import Optimiser
from core.records import Array
from core.segment.taught import unet
from core.segment.tubules.finding import depth_map, inner_depth
from core.segment.tubules.network import (
    DEPTH,
    INSIDE,
    LUMEN,
    MAPS,
    TUBULE_CELLS,
    WEIGHTS_FILE,
    network_input,
)

HELD_OUT_ANIMAL = "M04"
MINK_TUBULE_PX = 190
#: Sheets are kept this much finer than the network's grid, so that crops can be enlarged.
FINENESS = 1.35
STEPS, CROP_CELLS, RATE, DECAY = 8_000, 112, 0.006, 0.05
REAL_PER_BATCH, DRAWN_PER_BATCH, DRAWN_SECTIONS = 3, 3, 130
#: Unmarked tissue that holds a disc of this radius may be a damaged tubule, and is not learnt.
DOUBTFUL_RADIUS_PX = 34
#: A sheet's planes: three of density, the three maps wanted, and the weight of each cell.
COLOURS, WANTED, WEIGHT = slice(0, 3), slice(3, 6), 6
DRAWN_SHARES = {NORMAL: 0.5, VACUOLES: 0.15, LOSS: 0.12, SLOUGHED: 0.08, ABNORMAL_CELLS: 0.05}
DRAWN_SHARES[f"{VACUOLES}+{LOSS}"] = 0.1


def doubtful(labels: Array, light: Array) -> Array:
    """Where an unmarked tubule could lie: in wide stretches of unmarked tissue."""
    density = gaussian(optical_density(light, glass_level(light)), 2.0)
    glass = _opened(density < 0.25 * tissue_density(density), DOUBTFUL_RADIUS_PX / 4)
    # Glass that touches no marked tubule may be an unmarked one's lumen or vacuole.
    pieces = ndimage.label(glass)[0]
    glass &= np.isin(pieces, pieces[ndimage.maximum_filter(labels > 0, 15)])
    wide = _opened((labels == 0) & ~glass, DOUBTFUL_RADIUS_PX)
    return ndimage.maximum_filter(wide, 13) & ~ndimage.maximum_filter(labels > 0, 9)


def _opened(mask: Array, radius: float) -> Array:
    centres = inner_depth(mask) > radius
    return mask & (inner_depth(~centres) <= radius) if centres.any() else centres


def make_sheet(
    pixels: Array, labels: Array, lumens: Array, known: Array, tubule_px: float
) -> Array:
    step = tubule_px / TUBULE_CELLS / FINENESS
    shape = round(labels.shape[0] / step), round(labels.shape[1] / step)
    lights = [resized(pixels[..., channel], shape) for channel in range(3)]
    depth = depth_map(labels, labels.max(), tubule_px)[0]
    inside, lumen, depth, known = (resized(p, shape) for p in (labels > 0, lumens, depth, known))
    near_wall = 4 * gaussian(inside, 2.0) * gaussian(1 - inside, 2.0)
    densities = [optical_density(light, glass_level(light)) for light in lights]
    return np.stack([*densities, inside, lumen, depth, known * (1 + 2 * near_wall)])


def mink_sheets(folder: Path) -> Iterator[Array]:
    for path in sorted((folder / "images").iterdir()):
        if not path.name.startswith(HELD_OUT_ANIMAL):
            pixels = np.array(Picture.open(path).convert("RGB"))
            labels, epithelium = (
                np.array(Picture.open(folder / part / f"{path.stem}.png")).astype(np.int32)
                for part in ("masks", "epithelium")
            )
            known = ~doubtful(labels, pixels.mean(axis=2, dtype=np.float32))
            lumens = _opened((labels > 0) & (epithelium == 0), 2)
            yield make_sheet(pixels, labels, lumens, known, MINK_TUBULE_PX)


def drawn_sheets(rng: np.random.Generator) -> Iterator[Array]:
    for _ in range(DRAWN_SECTIONS):
        wall = rng.choice([0.0, 0.02, 0.04, 0.16], p=[0.15, 0.45, 0.2, 0.2]) * rng.uniform(0.5, 1.3)
        style = Style(
            radius_px=48,
            nucleus=rng.uniform(0.028, 0.058),
            lumen=rng.uniform(0.15, 0.58) if rng.random() < 0.85 else 0.02,
            gap=0.005 + 0.7 * wall + rng.choice([0, 0.01, 0.04, 0.12]),
            wall=wall,
            crowding=rng.uniform(0.78, 1.02),
            oblique=rng.choice([0.1, 0.25, 0.7]),
            shrinkage_gap=rng.choice([0, 0, 0.03, 0.12]),
            interstitium=rng.uniform(0.1, 1.2),
            cytoplasm=rng.uniform(0.2, 0.6),
            stroma=rng.uniform(0.2, 0.65),
            nuclei=rng.uniform(0.6, 1.5),
            tails=rng.uniform(0, 0.4),
            vacancy=rng.choice([0, 0.1, 0.5], p=[0.7, 0.2, 0.1]),
            disorder=rng.uniform(0.3, 1.1),
        )
        drawn = draw_section(rng, DRAWN_SHARES, (400, 400), style)
        known = np.ones(drawn.labels.shape)
        yield make_sheet(drawn.pixels, drawn.labels, drawn.lumens, known, 2 * style.radius_px)


def varied_crop(sheet: Array, real: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """The network's input, and the sheet's planes, for a crop turned, resized and restained."""
    angle = rng.uniform(0, 2 * np.pi)
    sizes = FINENESS * np.exp(rng.uniform(-0.45, 0.45) + rng.normal(0, 0.08 + 0.07 * real, 2))
    sizes[0] *= rng.choice([-1, 1])
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * sizes
    crop, seen = _cut(sheet, rng.uniform(0.17, 0.83, 2) * sheet.shape[1:], axes)
    inside, lumen = crop[WANTED][INSIDE], crop[WANTED][LUMEN]

    # Taking blue from red takes out the minks' brown, and leaves their haematoxylin.
    mix = rng.dirichlet(np.ones(3)).astype(np.float32)
    if real and rng.random() < 0.4:
        mix = np.array([1, 0, -rng.uniform(0, 0.5)], np.float32)
    density: Array = np.tensordot(mix, crop[COLOURS], 1)
    density /= tissue_density(np.tensordot(mix, sheet[COLOURS, ::4, ::4], 1))
    if rng.random() < 0.5:
        density = np.maximum(density, 0) ** rng.uniform(0.6, 1.6)
    if real and rng.random() < 0.5:  # Other proportions of stain in the three compartments
        outside = rng.choice([0.0, rng.uniform(0.4, 1.5)], p=[0.2, 0.8])
        density *= inside + (1 - inside) * outside
        density *= 1 + gaussian(lumen, 1.5) * rng.uniform(-0.8, 0.3)
    if real and rng.random() < 0.3:  # Vacuoles, in some of the tubules
        fine, coarse = (_blotches(rng, grain) for grain in (rng.uniform(1.2, 3), 12))
        holes = np.clip(4 * (fine - rng.uniform(0.5, 1.5)), 0, 1) * (coarse > -0.3)
        density *= 1 - rng.uniform(0.6, 1) * holes * np.clip(8 * crop[WANTED][DEPTH] - 0.7, 0, 1)
    smooth = gaussian(density, rng.uniform(0.6, 2.5))
    density = smooth + (density - smooth) * np.exp(rng.normal(0, 0.3))
    density *= np.exp(rng.normal(0, 0.17))
    density += rng.normal(0, 0.07) + rng.uniform(0, 0.05) * rng.standard_normal(density.shape)
    if rng.random() < 0.05:  # A scale bar
        top, left = rng.integers(CROP_CELLS, size=2)
        density[top : top + rng.integers(1, 6), left : left + 50] = rng.choice([0, 3])
    return network_input(density) * seen, crop


def _blotches(rng: np.random.Generator, grain: float) -> Array:
    field = gaussian(rng.standard_normal((CROP_CELLS, CROP_CELLS), np.float32), grain)
    return field / field.std()


@njit(nogil=True, cache=True)
def _cut(sheet: Array, centre: Array, axes: Array) -> tuple[Array, Array]:
    crop = np.zeros((len(sheet), CROP_CELLS, CROP_CELLS), np.float32)
    seen = np.zeros((CROP_CELLS, CROP_CELLS), np.float32)
    for plane in range(len(sheet)):
        source = sheet[plane]
        for i in range(CROP_CELLS):
            for j in range(CROP_CELLS):
                down, across = i - CROP_CELLS / 2, j - CROP_CELLS / 2
                y = centre[0] + axes[0, 0] * down + axes[0, 1] * across
                x = centre[1] + axes[1, 0] * down + axes[1, 1] * across
                if 0 <= y <= sheet.shape[1] - 1 and 0 <= x <= sheet.shape[2] - 1:
                    crop[plane, i, j], seen[i, j] = bilinear(source, x, y), 1
    return crop, seen


def fit(real: Sequence[Array], drawn: Sequence[Array], rng: np.random.Generator) -> list[Tensor]:
    """Minimise each map's cross-entropy."""
    *body, head, _ = unet.shapes(1)[1:]
    weights = initial_weights([*body, (head[0], 4 * len(MAPS)), (4 * len(MAPS),)], rng)
    weights[-2].value *= 0.1
    optimiser, error = Optimiser(weights, STEPS, RATE, DECAY), 0.0
    for step in range(1, STEPS + 1):
        batch = [
            varied_crop(sheets[index], sheets is real, rng)
            for sheets, count in ((real, REAL_PER_BATCH), (drawn, DRAWN_PER_BATCH))
            for index in rng.integers(len(sheets), size=count)
        ]
        inputs, crops = (np.stack(part) for part in zip(*batch, strict=True))
        result = unet.forward(weights, inputs[..., None])
        slope = expit(result.value.clip(-15, 15)) - np.moveaxis(crops[:, WANTED], 1, 3)
        slope *= crops[:, WEIGHT, ..., None] / crops[:, WEIGHT].sum()
        backward(result, np.ascontiguousarray(slope))
        optimiser.step()
        error += float(np.abs(slope).sum())
        if step % 500 == 0:
            print(f"step {step} of {STEPS}: error {error / 500:.4f}", flush=True)
            error = 0.0
    return weights


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        weights = fit(list(mink_sheets(folder)), list(drawn_sheets(rng)), rng)
    np.savez(WEIGHTS_FILE, *(tensor.value.astype(np.float16) for tensor in weights))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
