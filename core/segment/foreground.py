"""Any objects or regions, without training: brighter, darker or rougher than their background.

The background is what is calm: a smooth surface is fitted to the places with the least fine
detail. If the rest lies on one side of that surface, the foreground is bright or dark and is cut
at a level. If it lies on both, as cells do in phase contrast and DIC, it is cut by its roughness.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from core.imaging.filters import gaussian, shrink
from core.imaging.luminance import luminance
from core.imaging.morphology import dilate
from core.measure.depth import object_depth
from core.records import Array, Image
from core.segment.hills import split_hills
from core.segment.lettering import erase_lettering
from core.segment.pieces import frame, label_holes, label_mask

#: Roughness is judged on a copy with about this many pixels a side.
WORKING_PX = 700
#: In its pixels: the blurs whose difference is the fine detail, and the blur that pools it.
DETAIL_BLURS, POOLING_BLUR = (0.8, 2.4), 3.0
#: And the blurs that find the local brightness, and that carry a texture across smooth cells.
LIGHT_BLUR, TEXTURE_BLUR = 12.0, 5.0
NOISE_BLUR_PX = 1.0
#: The background's surface is fitted on a grid of about this many points a side.
SURFACE_GRID = 64
#: Each round of that fit takes the calm places within so many times their lower quartile misfit.
FIT_REACHES = (2, 2, 3, 3, 4, 5, 6, 7)
#: The levels inside and outside a rough zone are compared over about this many grid points.
STEP_BLUR = 2.0
#: Lettering takes up at most this share of a picture's rows.
CAPTION_ROWS = 0.3
#: Rounding to whole levels counts as noise of this share of a level.
ROUNDING_NOISE = 0.3
#: The foreground stands this many deviations of the background's noise clear of it.
LEAST_DEVIATIONS = 6.0
#: A textured foreground is at least this many times as rough as its background. Less than the
#: first share of its departure from the background is to one side; or less than the second, if
#: the level steps at its outline by less than so many times its roughness.
LEAST_ROUGHNESS, ONE_SIDED, MOSTLY_ONE_SIDED, LEAST_STEP = 1.8, 0.7, 0.95, 1.25
#: At least this share of the field is taken to be background.
CALMEST_SHARE = 0.05
#: A dim object is cut at half its own height, but no lower than this share of the usual level.
DIMMEST = 0.4
#: Its peak must reach this many times the lowest cut.
LEAST_PEAK = 1.5
#: An outline is this many times as rough as the background; mere shading is not.
SHARP_OVER_CALM = 1.4
#: Shares of the typical object's area: below which a piece is a speck, and a hole is filled.
LEAST_AREA, LARGEST_HOLE = 0.05, 0.3
LEAST_AREA_PX = 5
#: Shares of the field: a speck or hole is never larger; and a textured region's may be this large.
LARGEST_SPECK, TEXTURED_SPECK = 2e-4, 4e-3
#: Two objects are parted where the neck between them is this much narrower than the smaller.
NECK = 0.15
#: A piece with this many times the area of the discs that fit in its parts is a fibre or a mesh.
FIBROUS = 2.5
#: Pieces with a larger radius than this share of the field's side are regions, and stay whole.
LARGEST_OBJECT = 0.15


@dataclass(frozen=True)
class Rule:
    """How one image's foreground is told from its background. Levels are in the file's units."""

    kind: Literal["bright", "dark", "textured"]
    level: float  #: the usual one to cut at: a distance from the background, or a `_texture`
    least: float  #: the lowest to cut at
    factor: int  #: the reduction at which roughness is judged
    field_px: int
    calm: float  #: the background's roughness
    background: float | None = None  #: if None, a surface is fitted to each image
    typical_px: float | None = None  #: an object's area; if None, it is found in each image


class ForegroundSegmenter:
    """Gives an int32 label image. It chooses a rule for each image, or one for a slide's tiles."""

    def __call__(self, image: Image) -> Array:
        view = _without_lettering(luminance(image))
        rule = _choose(view, image)
        return _outline(view, rule) if rule else np.zeros(image.shape, np.int32)

    def settled_on(self, sample: Image) -> Callable[[Image], Array]:
        view = _View.of(luminance(sample))
        if (rule := _choose(view, sample)) is None:
            return self
        rule = replace(rule, background=float(np.median(view.surface)))
        return partial(_by_rule, replace(rule, typical_px=_typical_area(_mask(view, rule))))


def choose_rule(image: Image) -> Rule | None:
    """The rule for an image; None if it shows nothing but noise."""
    return _choose(_without_lettering(luminance(image)), image)


@dataclass(frozen=True, eq=False)
class _View:
    smooth: Array
    factor: int
    roughness: Array  #: reduced by `factor`
    surface: Array  #: the background
    calm: Array  #: a bool grid of the places that the surface rests on; see `_grid`

    @classmethod
    def of(cls, grey: Array, rule: Rule | None = None) -> "_View":
        factor = rule.factor if rule else max(round(np.sqrt(grey.size) / WORKING_PX), 1)
        factor = min(factor, *grey.shape)
        small, smooth = shrink(grey, factor), gaussian(grey, NOISE_BLUR_PX)
        detail = gaussian(small, DETAIL_BLURS[0]) - gaussian(small, DETAIL_BLURS[1])
        roughness = gaussian(np.abs(detail), POOLING_BLUR)
        if rule and rule.background is not None:
            return cls(
                smooth, factor, roughness, np.array(rule.background, np.float32), np.empty(0, bool)
            )
        return cls(smooth, factor, roughness, *_background(smooth, roughness, factor))


def _without_lettering(grey: Array) -> _View:
    """Paint is flatter than any background, so where it lies the view shows the background."""
    clean = erase_lettering(grey)
    # Sharp, saturated texture can pass for letters, but captions keep to a few lines.
    if clean is grey or (clean != grey).any(axis=1).mean() > CAPTION_ROWS:
        return _View.of(grey)
    view, painted = _View.of(clean), (clean != grey).astype(np.float32)
    near = dilate(shrink(painted, view.factor), round(3 * POOLING_BLUR)) > 0
    view.roughness[near] = np.median(view.roughness)
    surface, calm = _background(view.smooth, view.roughness, view.factor)
    smooth = np.where(dilate(painted, round(3 * NOISE_BLUR_PX)) > 0, surface, view.smooth)
    return replace(view, smooth=smooth, surface=surface, calm=calm)


def _by_rule(rule: Rule, image: Image) -> Array:
    return _outline(_View.of(luminance(image), rule), rule)


def _grid(roughness: Array, factor: int) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The same sparse places in the reduced image and in the full one."""
    step = max(int(np.sqrt(roughness.size) / SURFACE_GRID), 1)
    rows, columns = (slice(factor // 2, side * factor, step * factor) for side in roughness.shape)
    return np.s_[::step, ::step], (rows, columns)


def _background(smooth: Array, roughness: Array, factor: int) -> tuple[Array, Array]:
    """A quadratic surface through the calm places that agree with it, and those places."""
    reduced, full = _grid(roughness, factor)
    levels, rough = smooth[full].astype(float), roughness[reduced]
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in smooth.shape)
    powers = [(i, j) for i in range(3) for j in range(3 - i)]
    terms = np.stack([np.outer(y[full[0]] ** i, x[full[1]] ** j) for i, j in powers], axis=-1)
    calm = rough <= np.exp(_otsu(np.log(rough + 1e-3 * rough.mean() + 1e-30)))
    calm |= rough <= np.quantile(rough, CALMEST_SHARE)
    # Starting from the commonest level keeps the flat insides of objects out of the fit.
    misfit = levels - _mode(levels[calm])
    for reach in FIT_REACHES:
        near = calm & (abs(misfit) <= reach * np.quantile(abs(misfit[calm]), 0.25) + 1e-30)
        held = terms[near].astype(float)
        weights = np.linalg.lstsq(held.T @ held, held.T @ levels[near], 1e-6)[0]
        misfit = levels - terms @ weights
    table = np.zeros((3, 3), np.float32)
    table[tuple(np.transpose(powers))] = weights
    surface = np.vander(y, 3, True) @ table @ np.vander(x, 3, True).T
    # Where nothing calm holds it, the surface may not stray far from the levels that do.
    lowest, highest = float(levels[near].min()), float(levels[near].max())
    return surface.clip(2 * lowest - highest, 2 * highest - lowest), near


def _choose(view: _View, image: Image) -> Rule | None:
    reduced, full = _grid(view.roughness, view.factor)
    departure, rough = view.smooth - view.surface, view.roughness[reduced]
    sparse = departure[full]
    noise = float(np.sqrt(np.mean(sparse[view.calm] ** 2)))
    levels = np.unique(image.pixels[full]).astype(float)
    rounding = ROUNDING_NOISE * np.diff(levels).min(initial=image.white / 255)
    noise = max(
        noise, rounding, 1e-3 * float(abs(sparse).max()), 1e-5 * float(abs(view.smooth[full]).max())
    )
    least = LEAST_DEVIATIONS * noise
    step = max(int(np.sqrt(departure.size) / WORKING_PX), 1)
    departure = departure[::step, ::step]
    above, below = (
        float(np.maximum(side - least / 2, 0).sum()) for side in (departure, -departure)
    )
    calm = float(np.median(rough[view.calm])) + rounding / 3
    rule = Rule(
        "bright" if above >= below else "dark", 0, least, view.factor, view.smooth.size, calm
    )

    if _is_textured(view, rounding):
        return replace(rule, kind="textured", level=_otsu(_texture(view)[::2, ::2]))
    signal = departure if rule.kind == "bright" else -departure
    if np.count_nonzero(signal > least) * step**2 < LEAST_AREA_PX:
        return None
    # On square roots, a few brilliant objects do not raise the cut above the ordinary ones.
    rough_cut = max(_otsu(np.sqrt(signal.clip(0))) ** 2, least)
    usual = float(np.quantile(signal[signal >= min(rough_cut, signal.max())], 0.6)) / 2
    return replace(rule, level=max(usual, least), least=max(DIMMEST * usual, least))


def _is_textured(view: _View, rounding: float) -> bool:
    reduced, full = _grid(view.roughness, view.factor)
    roughness, levels = view.roughness[reduced], view.smooth[full].copy()
    logs = np.log(roughness + rounding / 3 + 1e-3 * roughness.mean() + 1e-30)
    rough = logs > _otsu(logs)
    if not rough.any() or logs[rough].mean() - logs[~rough].mean() < np.log(LEAST_ROUGHNESS):
        return False
    departure = (levels - view.surface[full])[rough]
    one_sided = 0.5 + abs(departure.sum()) / (2 * abs(departure).sum() + 1e-30)
    # The step needs no surface, which is only a guess far from the calm places.
    inside, outside = (gaussian(zone.astype(np.float32), STEP_BLUR) for zone in (rough, ~rough))
    levels = levels.astype(np.float32, copy=False)
    steps = outside * gaussian(levels * rough, STEP_BLUR) - inside * gaussian(
        levels * ~rough, STEP_BLUR
    )
    level = abs(steps.sum()) < LEAST_STEP * roughness[rough].mean() * (inside * outside).sum()
    return bool(one_sided < (MOSTLY_ONE_SIDED if level else ONE_SIDED))


def _texture(view: _View) -> Array:
    """The logarithm of the roughness over the root of the brightness, which shot noise follows."""
    light = gaussian(np.abs(shrink(view.smooth, view.factor)), LIGHT_BLUR)
    relative = view.roughness / np.sqrt(light + np.float32(0.01 * light.mean() + 1e-30))
    return gaussian(np.log(relative + np.float32(0.02 * relative.mean() + 1e-30)), TEXTURE_BLUR)


def _mask(view: _View, rule: Rule) -> Array:
    if rule.kind == "textured":
        texture = _texture(view).repeat(view.factor, 0).repeat(view.factor, 1)
        rest = np.subtract(view.smooth.shape, texture.shape)
        texture = np.pad(texture, [(0, side) for side in rest], "edge")
        return gaussian(texture, float(view.factor)) > rule.level
    signal = (view.smooth - view.surface) * np.float32(1 if rule.kind == "bright" else -1)
    reach = 2 + int(np.sqrt(rule.field_px) / 100)
    pieces = label_mask(signal > np.clip(dilate(signal, reach) / 2, rule.least, rule.level))
    clear = np.zeros(pieces.max() + 1, bool)
    clear[pieces[signal > LEAST_PEAK * rule.least]] = True
    clear[0] = False
    # Where the surface fits badly, at the image's edge, a piece has no outline of its own.
    if len(at_edge := np.intersect1d(frame(pieces), np.flatnonzero(clear))):
        reduced = pieces[:: view.factor, :: view.factor][tuple(map(slice, view.roughness.shape))]
        rim = (reduced > 0) & (dilate((reduced == 0).astype(np.float32), 1) > 0)
        excess = view.roughness[rim] - SHARP_OVER_CALM * rule.calm
        clear[at_edge] = np.bincount(reduced[rim], excess, len(clear))[at_edge] >= 0
    return clear.take(pieces)


def _outline(view: _View, rule: Rule) -> Array:
    mask = _mask(view, rule)
    typical = rule.typical_px or _typical_area(mask)
    region = typical > np.pi * LARGEST_OBJECT**2 * rule.field_px
    largest = rule.field_px * (TEXTURED_SPECK if rule.kind == "textured" else LARGEST_SPECK)
    holes = label_holes(mask)
    small = np.bincount(holes.ravel()) < (largest if region else LARGEST_HOLE * typical)
    small[0] = False
    pieces = label_mask(mask | small.take(holes))
    kept = np.bincount(pieces.ravel()) >= max(min(LEAST_AREA * typical, largest), LEAST_AREA_PX)
    kept[0] = False
    labels = (np.cumsum(kept, dtype=np.int32) * kept).take(pieces)
    return labels if region or rule.kind == "textured" else _part(labels, typical)


def _part(pieces: Array, typical_px: float) -> Array:
    """Cut clumps at their necks."""
    radius = np.sqrt(typical_px / np.pi)
    # Padding keeps the image's edge from looking like an outline.
    pad = int(radius) + 1
    depth = object_depth(np.pad(pieces, pad, "edge"))[pad:-pad, pad:-pad]
    relief = gaussian(np.ascontiguousarray(depth), float(np.clip(radius / 10, 0.7, 3)))
    parts, summits = split_hills(relief, pieces, 0.3, NECK)
    owners = pieces.flat[summits]
    discs = np.bincount(owners, np.pi * (depth.flat[summits] + 0.5) ** 2)
    fibrous = np.bincount(pieces.ravel())[owners] > FIBROUS * discs[owners]
    wholes = np.where(fibrous, -owners, np.arange(len(owners)))
    return np.append(0, np.unique(wholes, return_inverse=True)[1] + 1).astype(np.int32).take(parts)


def _typical_area(mask: Array) -> float:
    """The median, over the foreground's pixels, of the area of the piece that each is in."""
    areas = np.bincount(label_mask(mask)[mask])
    return float(np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")) if mask.any() else 1


def _otsu(values: Array) -> float:
    """The cut with the greatest variance between the two sides (Otsu 1979)."""
    counts, edges = np.histogram(values.astype(float), 128)
    below, sums = np.cumsum(counts)[:-1], np.cumsum(counts * edges[1:])
    gaps = sums[:-1] * values.size - sums[-1] * below
    between = gaps**2 / np.maximum(below * (values.size - below.astype(float)), 1)
    best = np.flatnonzero(between >= between.max() * (1 - 1e-9))
    return float(np.clip(edges[best[len(best) // 2] + 1], values.min(), values.max()))


def _mode(values: Array) -> float:
    """The middle of the narrowest range that holds a third of the values."""
    ordered, third = np.sort(values), len(values) // 3
    first = np.argmin(ordered[third:] - ordered[: len(ordered) - third])
    return float(ordered[first + third // 2])
