"""Drawn sections of testis in haematoxylin and eosin, whose geometry is known exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import ndimage

from core.imaging.filters import gaussian
from core.measure.depth import object_depth
from core.records import Array

NORMAL, VACUOLES, ABNORMAL_CELLS = "normal", "vacuoles", "abnormal germ cells"
SLOUGHED, LOSS = "germ cells in lumen", "germ cell loss"
#: Optical density of each stain in red, green and blue.
HAEMATOXYLIN, EOSIN = (0.75, 1.0, 0.42), (0.12, 0.95, 0.4)
#: A tubule that has lost its germ cells shrinks to a share of its radius in this range.
SHRINKAGE = (0.55, 0.8)
#: Layers of germ cells from the wall inwards: place across the epithelium, then the nuclei's
#: radius and spacing (in `Style.nucleus`), and their stain.
SPERMATOGONIA, SPERMATOCYTES = (0.1, 0.85, 3.0, 1.0), (0.31, 1.2, 3.2, 0.85)
SPERMATIDS = (0.53, 0.75, 2.5, 0.55), (0.7, 0.72, 2.6, 0.55)


@dataclass(frozen=True)
class Style:
    """What differs between species and laboratories. Lengths are shares of `radius_px`."""

    radius_px: float = 80.0
    nucleus: float = 0.04  #: radius of a typical one
    lumen: float = 0.42  #: its radius
    gap: float = 0.02  #: half the least distance between tubules
    wall: float = 0.02  #: thickness of the sheath round a tubule
    crowding: float = 0.9  #: below 1, tubules press each other flat
    oblique: float = 0.15  #: share of the tubules that are cut lengthwise
    shrinkage_gap: float = 0.03  #: left empty round the sheath by fixation
    interstitium: float = 0.7  #: share of the space between tubules that holds cells
    cytoplasm: float = 0.38  #: density of eosin in the epithelium
    stroma: float = 0.45  #: the same between the tubules
    nuclei: float = 1.0  #: density of haematoxylin in the darkest
    tails: float = 0.25  #: stain of the lumen's content, relative to the cytoplasm
    disorder: float = 0.45  #: scatter of the nuclei about their layers, in `nucleus`
    vacancy: float = 0.0  #: share of the tubules' places that are left to other tissue


@dataclass(frozen=True, eq=False)
class Section:
    """Tubule i is where `labels == i + 1`."""

    pixels: Array  #: uint8 RGB
    labels: Array
    lumens: Array  #: bool
    classes: list[str]
    heights_px: Array  #: of the epithelium; the lumen's edge is ragged about it


def draw_section(
    rng: np.random.Generator, shares: Mapping[str, float], shape: tuple[int, int], style: Style
) -> Section:
    """A section whose tubules are of the classes in `shares`, with findings joined by `+`."""
    # Tubules are drawn whole on a larger sheet, so that the edge cuts them as a camera would.
    margin = int(style.radius_px)
    sheet = (shape[0] + 2 * margin, shape[1] + 2 * margin)
    labels, classes = _lay_out(rng, shares, sheet, style)
    depth = object_depth(labels)
    stains = _interstitium(rng, labels, style)
    lumens, heights = np.zeros(sheet, bool), np.zeros(len(classes))
    for index, box in enumerate(ndimage.find_objects(labels)):
        if box:
            inside, findings = labels[box] == index + 1, classes[index].split("+")
            own, lumen, heights[index] = _tubule(rng, depth[box] * inside, findings, style)
            stains[:, *box][:, inside], lumens[box][inside] = own[:, inside], lumen[inside]
    view = np.s_[margin:-margin, margin:-margin]
    blurred = np.dstack([gaussian(stain, 0.6)[view] for stain in stains])
    light = 244 * np.exp(-blurred @ np.array([HAEMATOXYLIN, EOSIN], np.float32))
    light += 1.5 * rng.standard_normal((*shape, 1), np.float32)
    seen = np.flatnonzero(np.bincount(labels[view].ravel())[1:])
    numbers = np.zeros(len(classes) + 1, np.int32)
    numbers[seen + 1] = np.arange(len(seen)) + 1
    return Section(
        *(light.clip(0, 255).astype(np.uint8), numbers[labels[view]], lumens[view]),
        *([classes[index] for index in seen], heights[seen]),
    )


def _lay_out(
    rng: np.random.Generator, shares: Mapping[str, float], shape: tuple[int, int], style: Style
) -> tuple[Array, list[str]]:
    """Each tubule is a disc swept along an arc. They push each other apart, then flatten."""
    unit, most = style.radius_px, int(shape[0] * shape[1] / style.radius_px**2) + 1
    classes = rng.choice(list(shares), most, p=list(shares.values()))
    radii = unit * np.exp(rng.normal(0, 0.08, most))
    radii *= np.where([LOSS in name for name in classes], rng.uniform(*SHRINKAGE, most), 1)
    oblique = rng.random(most) < style.oblique
    reach = radii * np.where(oblique, rng.uniform(0.7, 2.4, most), rng.uniform(0, 0.25, most))
    room = radii * style.crowding + style.gap * unit
    count = np.searchsorted(np.cumsum(np.pi * room**2 + 4 * room * reach), 0.92 * np.prod(shape))
    radii, reach, room = radii[:count], reach[:count, None], room[:count]
    along = np.linspace(-1, 1, 5)
    arcs = reach * (along + 1j * rng.normal(0, 0.25, (count, 1)) * along**2)
    arcs *= np.exp(2j * np.pi * rng.random((count, 1)))
    x, y = scipy.stats.qmc.Halton(2, rng=rng).random(count).T
    centres = x * shape[1] + 1j * y * shape[0]
    for _ in range(80):
        points = (centres[:, None] + arcs)[:, ::2]
        apart = (points[:, None, :, None] - points[None, :, None, :]).reshape(count, count, -1)
        nearest = np.take_along_axis(apart, abs(apart).argmin(axis=2)[..., None], 2)[..., 0]
        overlap = np.maximum(room[:, None] + room - abs(nearest), 0)
        centres += 0.4 * (overlap * nearest / (abs(nearest) + 1e-9)).sum(axis=1)
        centres = centres.real.clip(0, shape[1] - 1) + 1j * centres.imag.clip(0, shape[0] - 1)

    first, second = np.full((2, *shape), -unit, np.float32)
    labels, waves = np.zeros(shape, np.int32), 0.025 * unit * _noise(rng, shape, 0.3 * unit)
    for index in np.flatnonzero(rng.random(count) >= style.vacancy):
        arc, far = centres[index] + arcs[index], radii[index] + 0.5 * unit
        box = tuple(
            slice(max(int(side.min() - far), 0), min(int(side.max() + far), size))
            for side, size in zip((arc.imag, arc.real), shape, strict=True)
        )
        y, x = np.ogrid[box]
        own = radii[index] + waves[box] - _distance_to(arc, (x + 1j * y).astype(np.complex64))
        second[box] = np.maximum(second[box], np.minimum(first[box], own))
        labels[box][own > first[box]] = index + 1
        first[box] = np.maximum(first[box], own)
    # A smooth minimum of a tubule's own depth and the distance to the contact rounds the corners.
    contact, soft = (first - second) / 2 - style.gap * unit, 0.06 * unit
    inside = gaussian(np.minimum(first, contact).clip(-2 * soft, 2 * soft), soft) > 0
    return labels * (inside & (contact > 0)), classes[:count].tolist()


def _distance_to(arc: Array, points: Array) -> Array:
    distance = np.full(points.shape, np.inf, np.float32)
    for start, step in zip(arc[:-1].tolist(), (np.diff(arc) + 1e-3).tolist(), strict=True):
        offset = (points - start) / step
        distance = np.minimum(distance, abs(offset - offset.real.clip(0, 1)) * abs(step))
    return distance


def _interstitium(rng: np.random.Generator, labels: Array, style: Style) -> Array:
    """(2, height, width) haematoxylin and eosin of the sheaths, Leydig cells and vessels."""
    unit, shape = style.radius_px, labels.shape
    nucleus, away = style.nucleus * unit, object_depth((labels == 0).astype(np.int32))
    sheath = np.clip(style.wall * unit + 1 - away, 0, 1)
    patches = _noise(rng, shape, 0.12 * unit) + 5 * (style.interstitium - 0.5)
    clear = away - (style.wall + style.shrinkage_gap) * unit
    cells = np.clip(4 * patches, 0, 1) * np.clip(clear, 0, 1) * (labels == 0)
    grain = 1 + 0.2 * _noise(rng, shape, 0.5 * nucleus)
    fibres = sheath * (1.3 + 0.2 * np.sin(3 * away / nucleus + 2 * patches))
    eosin = style.stroma * np.maximum(cells, fibres) * grain
    stains = np.stack([0.12 * eosin, eosin])
    leydig = np.argwhere((cells > 0.9) & (rng.random(shape, np.float32) < 0.03 / nucleus**2))
    _stamp(rng, stains[0], leydig, 0.75 * nucleus, 0.7 * style.nuclei)
    flat = (away > 0) & (sheath > 0.5) & (rng.random(shape, np.float32) < 0.02 / nucleus**2)
    y, x = np.nonzero(flat[:-1, :-1])
    across = np.arctan2(away[y + 1, x] - away[y, x], away[y, x + 1] - away[y, x])
    _stamp(rng, stains[0], np.c_[y, x], 0.6 * nucleus, 0.8 * style.nuclei, across + np.pi / 2, 2)
    return stains


def _tubule(
    rng: np.random.Generator, depth: Array, findings: list[str], style: Style
) -> tuple[Array, Array, float]:
    """One tubule's two stains, its lumen and its epithelium's height, from its depth map."""
    shape, radius = depth.shape, float(depth.max())
    nucleus, lost = style.nucleus * style.radius_px, LOSS in findings
    height = radius * (rng.uniform(0.3, 0.5) if lost else 1 - style.lumen * rng.uniform(0.8, 1.2))
    # The outline lies half a pixel beyond the centres of the outermost pixels.
    inwards = depth - 0.5 - height + 0.45 * nucleus * _noise(rng, shape, nucleus)
    tissue = np.clip(0.5 - inwards, 0, 1)
    y, x = np.mgrid[: shape[0], : shape[1]].astype(np.float32)
    innermost = depth > 0.8 * radius
    bearing = np.arctan2(y - y[innermost].mean(), x - x[innermost].mean())
    streaks = np.interp(bearing, np.linspace(-np.pi, np.pi, 150), rng.normal(0, 1, 150))
    grain = 1 + 0.14 * _noise(rng, shape, 0.4 * nucleus) + 0.1 * streaks * depth / radius
    tails = style.tails * rng.uniform(0, 2) * (not lost) * (1 + 0.4 * streaks).clip(0)
    content = tails * np.exp(-inwards.clip(0) / (0.3 * radius))
    eosin = style.cytoplasm * rng.uniform(0.85, 1.15) * grain * (tissue + (1 - tissue) * content)
    stains = np.stack([0.3 * eosin, eosin]).astype(np.float32)

    def ring(level: float, spacing: float, kept: float = 0.92) -> Array:
        """Points about `spacing` apart at one depth."""
        points = np.argwhere((abs(depth - level) < 0.5) & (depth > 0))
        points = points[np.argsort(bearing[*points.T])][:: max(round(spacing), 1)]
        points = points[rng.random(len(points)) < kept]
        return points + rng.normal(0, style.disorder * nucleus, points.shape)

    def anywhere(where: Array, count: int | np.integer) -> Array:
        points = np.argwhere(where & (depth > 0))
        return points[rng.integers(len(points), size=count)] if len(points) else points

    layers = [SPERMATOGONIA, SPERMATOCYTES, *SPERMATIDS]
    for number, (place, size, spacing, stain) in enumerate(layers):
        kept = rng.uniform(0.4, 0.8) if lost and not number else 0.08 if lost else 0.92
        points = ring(max(place * height, 1.3 * nucleus), spacing * nucleus, kept)
        _stamp(rng, stains[0], points, size * nucleus, stain * style.nuclei * rng.uniform(0.7, 1.2))
    if not lost and rng.random() < 0.7:  # Only some stages have elongated spermatids.
        points = ring(rng.uniform(0.8, 0.92) * height, 1.6 * nucleus, 0.75)
        angles = ndimage.map_coordinates(bearing, points.T, order=0, mode="nearest")
        _stamp(rng, stains[0], points, 0.45 * nucleus, 1.3 * style.nuclei, angles, 1.9)
    middle = abs(depth - 0.5 * height) < 0.2 * height
    if ABNORMAL_CELLS in findings:  # Giant cells, with clumped nuclei
        points = anywhere(middle, rng.integers(2, 6))
        _stamp(rng, stains[1], points, 3.2 * nucleus, 2 * style.cytoplasm)
        _stamp(rng, stains[0], points, 2 * nucleus, 1.5 * style.nuclei)
    if SLOUGHED in findings:
        points = anywhere(inwards > min(2 * nucleus, inwards.max() / 2), rng.integers(6, 18))
        _stamp(rng, stains[1], points, 1.5 * nucleus, 1.2 * style.cytoplasm)
        _stamp(rng, stains[0], points, 0.85 * nucleus, style.nuclei)
    if VACUOLES in findings:
        holes = np.zeros(shape, np.float32)
        for point in anywhere(middle & (depth < 0.55 * height), rng.integers(3, 10)):
            size = min(rng.uniform(1.8, 3.6) * nucleus, 0.8 * depth[*point])
            _stamp(rng, holes, point[None], size, 10.0)
        stains *= 1 - 0.95 * holes.clip(0, 1)
    return stains, inwards > 0, height


def _stamp(
    rng: np.random.Generator,
    plane: Array,
    points: Array,
    radius: float,
    stain: float,
    angles: Array | None = None,
    stretch: float = 1.1,
) -> None:
    """Draw a speckled ellipse at each (row, column), with its long axis at one of the `angles`."""
    count, reach = len(points), int(1.3 * radius * stretch + 2)
    angles = rng.uniform(0, np.pi, count) if angles is None else angles
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, 1, -1)
    y, x = np.rint(points).astype(int).T[..., None] + offsets
    turned = (x - points[:, 1:] + 1j * (y - points[:, :1])) * np.exp(-1j * angles)[:, None]
    distance = np.hypot(turned.real / stretch, turned.imag * stretch)
    cover = np.clip(radius * rng.uniform(0.85, 1.15, (count, 1)) - distance + 0.5, 0, 1)
    cover *= stain * rng.uniform(0.8, 1.2, (count, 1)) * rng.uniform(0.7, 1.3, cover.shape)
    seen = (cover > 0) & (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
    plane[y[seen], x[seen]] = np.maximum(plane[y[seen], x[seen]], cover[seen])


def _noise(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float) -> Array:
    """Smooth noise of deviation 1. Coarse noise is made small and enlarged, to save time."""
    factor = max(int(grain_px / 3), 1)
    small = rng.standard_normal((shape[0] // factor + 1, shape[1] // factor + 1), np.float32)
    field = gaussian(small, grain_px / factor)
    if factor > 1:
        field = gaussian(field.repeat(factor, 0).repeat(factor, 1), factor / 2)
    return np.ascontiguousarray(field[: shape[0], : shape[1]] / field.std())
