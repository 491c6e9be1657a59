"""From the network's maps to tubules, at the scale on which they look most like tubules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from core.imaging.filters import gaussian
from core.measure.density import relative_density, resized
from core.measure.depth import object_depth
from core.records import Array, Image
from core.segment.tubules.network import DEPTH, FULL_DEPTH, INSIDE, TUBULE_CELLS, predict

#: Two summits of the depth map are two tubules if it dips this far between them.
LEAST_DIP = 0.25
#: A tubule's summit is at least this high, and its width this share of a typical one's.
LEAST_SUMMIT, LEAST_WIDTH = 0.6, 0.22
#: A tubule's core lies above this value of the depth map. Its wall may lie so many cells further
#: out than that implies.
CORE_DEPTH, SLACK_CELLS = 0.25, 1.5
#: A notch is closed unless a disc of this share of the core's radius fits in it.
NOTCH = 0.3
#: Down to this value of the depth map, at most this share of a tubule is paler than `PALE`.
LINING_DEPTH, MOST_BARE_LINING, PALE = 0.35, 0.4, 0.2
#: Below this `Sighting.likeness`, an object is something else.
LEAST_LIKENESS = 0.3
#: The scales tried lie this far apart. The finest is that of tubules 34 pixels wide.
SCALE_RATIO, FINEST_STEP_PX = 1.5, 0.6
#: Outlines are drawn on a grid this much finer, where thin walls and shrunken tubules show better.
FINAL_STEP = 0.68
#: The coarser grid sees better what belongs together, so it has this much say in each map.
COARSE_SHARES = {INSIDE: 0.25, DEPTH: 0.65}
#: A scale is tried on a window of this side. `MOST_CELLS` bounds the memory of the final pass.
TRIAL_CELLS, MOST_CELLS = 224, 6_000_000
#: An object that the image's edge cuts is taken to go on for so many cells.
EDGE_REACH = 64
#: A grid of up to this many cells is looked at in four turns.
FEW_CELLS = 700_000
#: The scale of a large image comes from so many windows a side, of this size.
SLIDE_WINDOWS, SLIDE_WINDOW_PX = 3, 2560
#: The widest that a typical tubule may be, over the image's shorter side.
WIDEST_TUBULE = 1.1
#: Cells this far apart agree at least this well, or the picture is noise.
STRUCTURE_CELLS, LEAST_AGREEMENT = 3, 0.05
#: With less merit than this at its best scale, an image shows no tubules.
LEAST_MERIT = 0.02
#: In a crop, the tubule covers at least this share.
LEAST_CROP_SHARE = 0.3
CROP_OVER_TUBULE = 1.1


@dataclass(frozen=True, eq=False)
class Sighting:
    """Tubules on the network's grid. Arrays by tubule start with the background's entry."""

    labels: Array
    inside: Array  #: the network's map
    areas: Array
    widths: Array  #: of the inscribed circle
    likeness: Array  #: 1 if the network's depth map is that of the outline, 0 if unrelated


@dataclass(frozen=True)
class TubuleSegmenter:
    """`step` is the side of a working cell in pixels; by default each image tells its own."""

    step: float | None = None

    def __call__(self, image: Image) -> Array:
        light = image.grey
        step = self.step or find_step(light)[0]
        if not step:
            return np.zeros(image.shape, np.int32)
        step = max(step, np.sqrt(light.size / MOST_CELLS) / FINAL_STEP)
        coarse, fine = _on_grid(light, step), _on_grid(light, FINAL_STEP * step)
        views = 4 if fine.size <= FEW_CELLS else 1
        broad, maps = predict(coarse, views), predict(fine, views)
        for kind, share in COARSE_SHARES.items():
            maps[kind] += share * (resized(broad[kind], fine.shape) - maps[kind])
        return _enlarged(sight(fine, maps), image.shape)

    def settled_on(self, sample: Image) -> Callable[[Image], Array]:
        """One scale for all the tiles of the large image that `sample` comes from."""
        whole = sample.whole or sample
        corners = (
            np.unique(np.linspace(0, size, SLIDE_WINDOWS + 2)[1:-1] - SLIDE_WINDOW_PX / 2)
            .clip(0, max(size - SLIDE_WINDOW_PX, 0))
            .astype(int)
            for size in whole.shape
        )
        parts = (
            whole.part((top, left, top + SLIDE_WINDOW_PX, left + SLIDE_WINDOW_PX))
            for top, left in sorted(set(product(*corners)))
        )
        steps, merits = np.transpose([find_step(part.grey) for part in parts])
        return TubuleSegmenter(_median(steps, merits) if merits.any() else None)


def outline_tubule(image: Image) -> Array:
    """A crop's one tubule. Failing that, the ellipse that fits the crop, if it shows tissue."""
    height, width = image.shape
    step = max(
        min(height, width) / TUBULE_CELLS / CROP_OVER_TUBULE, max(height, width) / TRIAL_CELLS
    )
    density = _on_grid(image.grey, step)
    seen = sight(density, predict(density, 2))
    if seen.areas.max() >= LEAST_CROP_SHARE * density.size:
        largest = seen.labels * (seen.labels == seen.areas.argmax())
        return _enlarged(replace(seen, labels=largest), image.shape) > 0
    y, x = np.ogrid[:height, :width]
    ellipse = np.hypot((y + 0.5) / height - 0.5, (x + 0.5) / width - 0.5) < 0.5 / CROP_OVER_TUBULE
    return ellipse & (gaussian(density, 2.0).max() > 0.7)


def find_step(light: Array) -> tuple[float, float]:
    """The side of a cell in pixels, and its merit; both are 0 if no scale shows tubules."""
    best, step = (0.0, 0.0), WIDEST_TUBULE * min(light.shape) / TUBULE_CELLS
    while step >= FINEST_STEP_PX:
        density = _most_stained(_on_grid(light, step))
        seen = sight(density, predict(density))
        # Only near their usual size does the network see tubules whole, and not in parts or heaps.
        usual = np.exp(-0.5 * (np.log(seen.widths.clip(1) / TUBULE_CELLS) / 0.45) ** 2)
        worth = seen.areas * seen.likeness**2 * usual
        merit = float(worth.sum() / density.size)
        if merit > max(best[1], LEAST_MERIT):
            best = step * _median(seen.widths, worth) / TUBULE_CELLS, merit
        elif merit < best[1] / 2 and best[1] > 0.2:
            break
        step /= SCALE_RATIO
    return best


def sight(density: Array, maps: Array) -> Sighting:
    """Flood the depth map from its summits, and keep the basins that look like tubules."""
    maps = maps * _has_structure(density)
    inside, depth = maps[INSIDE], gaussian(maps[DEPTH], 1.0)
    levelled = reconstruction(np.minimum(depth, 0.9) - LEAST_DIP, depth)
    seeds, count = ndimage.label(local_maxima(levelled) & (depth > LEAST_SUMMIT), np.ones((3, 3)))
    labels = watershed(-depth, seeds, mask=inside > 0.5).astype(np.int32)
    labels = _trimmed(labels, depth)
    true_depth, radii = depth_map(labels, count)
    flat = labels.ravel()
    areas = np.bincount(flat, minlength=count + 1)
    errors = np.bincount(flat, (abs(true_depth - depth) + 1 - inside).ravel(), count + 1)
    likeness = (1 - 2 * errors / areas.clip(1)).clip(0)
    # A space that tubules enclose can pass for a lumen, but it has no lining.
    lining = flat * (true_depth.ravel() < LINING_DEPTH)
    excess = np.bincount(lining, (density.ravel() < PALE) - MOST_BARE_LINING, count + 1)
    likeness[excess > 0], likeness[0] = 0, 0
    kept = (2 * radii >= LEAST_WIDTH * TUBULE_CELLS) & (likeness >= LEAST_LIKENESS)
    return Sighting(labels * kept[labels], inside, areas * kept, 2 * radii, likeness)


def depth_map(labels: Array, count: int, tubule_px: float = TUBULE_CELLS) -> tuple[Array, Array]:
    """The depth map that goes with `count` outlines, and each one's inscribed radius."""
    depth, radii = inner_depth(labels), np.zeros(count + 1, np.float32)
    np.maximum.at(radii, labels.ravel(), depth.ravel())
    return np.minimum(depth / (FULL_DEPTH * radii.clip(tubule_px / 5))[labels], 1), radii


def inner_depth(labels: Array) -> Array:
    """As `object_depth`, but the image's edge is no outline."""
    padded = np.pad(labels.astype(np.int32), EDGE_REACH, "edge")
    return object_depth(padded)[EDGE_REACH:-EDGE_REACH, EDGE_REACH:-EDGE_REACH]


def _trimmed(labels: Array, depth: Array) -> Array:
    """Each basin without its holes, and no further from its core than the depth map implies.

    Beyond a wall, other tissue can look half like a tubule, but it has no depth.
    """
    trimmed = np.zeros_like(labels)
    core_depth = inner_depth(labels * (depth > CORE_DEPTH))
    lining = CORE_DEPTH * FULL_DEPTH / (1 - CORE_DEPTH * FULL_DEPTH)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            own = labels[box] == number
            inner = core_depth[box] * own
            cores = ndimage.label(inner > 0)[0]
            away = ndimage.distance_transform_edt(cores != cores.flat[inner.argmax()])
            near = away <= lining * inner.max() + SLACK_CELLS
            whole = _closed(own & near, inner.max()) & (own | (labels[box] == 0))
            trimmed[box][whole] = number
    return trimmed


def _closed(mask: Array, radius: float) -> Array:
    """Without holes, or the notches that vacuoles at the wall leave."""
    radius *= NOTCH
    margin = int(radius) + 2
    grown = ndimage.distance_transform_edt(~np.pad(mask, margin)) <= radius
    closed = ndimage.distance_transform_edt(ndimage.binary_fill_holes(grown)) > radius
    return closed[margin:-margin, margin:-margin]


def _has_structure(density: Array) -> bool:
    """In tissue, nearby cells tend to lie on the same side of the median. In noise they do not."""
    sides = np.sign(density - np.median(density))
    pairs = sides[STRUCTURE_CELLS:] * sides[:-STRUCTURE_CELLS]
    return bool(pairs.sum() > LEAST_AGREEMENT * pairs.size + 3 * np.sqrt(pairs.size))


def _on_grid(light: Array, step: float) -> Array:
    height, width = (max(round(size / step), 1) for size in light.shape)
    return relative_density(resized(light, (height, width)))


def _most_stained(density: Array) -> Array:
    """The window with the most tissue, among those that overlap by half."""
    corners = (
        np.linspace(0, max(size - TRIAL_CELLS, 0), 2 * size // TRIAL_CELLS + 1).astype(int)
        for size in density.shape
    )
    windows = (density[y : y + TRIAL_CELLS, x : x + TRIAL_CELLS] for y, x in product(*corners))
    return max(windows, key=lambda window: np.count_nonzero(window[::4, ::4] > 0.4))


def _median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _enlarged(seen: Sighting, shape: tuple[int, int]) -> Array:
    """Draw each outline in pixels, where the network's map passes a half between cells."""
    labels, number = np.zeros(shape, np.int32), 0
    zooms = np.divide(shape, seen.labels.shape)
    for old, tight in enumerate(ndimage.find_objects(seen.labels), 1):
        if not tight:
            continue
        low = np.maximum([side.start - 2 for side in tight], 0)
        high = np.minimum([side.stop + 2 for side in tight], seen.labels.shape)
        cells = np.s_[low[0] : high[0], low[1] : high[1]]
        own, free = seen.labels[cells] == old, seen.labels[cells] == 0
        inside, around = seen.inside[cells], ndimage.binary_dilation(own, np.ones((3, 3))) & free
        share = np.where(own, np.maximum(inside, 0.51), np.minimum(inside, 0.49) * around)
        first, last = np.ceil(low * zooms).astype(int), np.floor(high * zooms + 1e-6).astype(int)
        (top, left), (bottom, right) = first / zooms - low, np.minimum(last / zooms, high) - low
        box = max(left, 0), max(top, 0), right, bottom
        window = labels[first[0] : last[0], first[1] : last[1]]
        mask = (resized(gaussian(share, 0.5), window.shape, box) > 0.5) & (window == 0)
        number += mask.any()
        window[mask] = number
    return labels
