"""The outline of one compact object, as a smooth closed path across rays from its centre.

The rays are laid out in the frame of the object's own ellipse, which is fitted again to each
outline until it stops moving. So the result depends on the object's close surroundings alone,
and hardly on the first guess. A tail has no edge across it, and the path cuts it off.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.imaging.filters import bilinear, gaussian
from core.measure.outline import blur_closed, polygon_area
from core.records import Array

RAYS = 64
#: Samples along a ray: so many to the ellipse, and so many in all.
STEPS_TO_ELLIPSE = 20
STEPS = 32
BACKGROUND_STEPS = (27, 31)
SMOOTHING_STEPS = 0.7
#: Contrast counts half at this share of the object's peak, so a pale acrosome's outer edge
#: outweighs its border with the dark nucleus.
PALE_SHARE = 0.3
#: Log odds that a path gains from a full edge, and loses by moving one step between rays.
EDGE_GAIN = 18.0
BEND_COST = 0.5
#: Log odds lost by enclosing a sample below this compressed level; and gained by one well above.
OUTSIDE_LEVEL, INSIDE_GAIN = 0.4, 0.15
#: The steepest fall is sought by mean shift from the path, within so many steps: a few times in
#: each round, and further once the frame has settled.
EDGE_WINDOW, EDGE_SHIFTS, LAST_SHIFTS = 4.5, 3, 6
#: The widest blur, as a variance in squared steps, whose shrinking of an outline is undone.
MOST_BLUR = 16.0
#: An object that the image's edge cuts ends this far outside, so that its mask reaches the edge.
OVERHANG_PX = 1.5
#: An edge's height is read this many steps to either side of it.
EDGE_REACH = 3
#: Deviation of the smoothing along the outline, which bridges rays that have no clear edge.
BRIDGE_RAYS = 1.5
#: The frame is no longer than this, or it would creep along a thick tail.
GREATEST_ASPECT = 3.0
SETTLED_PX = 0.01
#: A blob is centred on the dense part of an object, so the search starts this much wider.
FIRST_SCALE = 1.2
#: A sample within the object is a gap if it has less than this share of the peak.
GAP_SHARE = 0.15
#: And one around it is something else if it has more than this share.
CROWD_SHARE = 0.3
#: A drawn edge falls by this share of the peak within a pixel. Any curve is straight for a few.
ABRUPT_SHARE, LEAST_RULED_PX = 0.5, 11
#: An outline is given up if this share of it belongs to others.
MOST_OVERLAP = 0.3

_ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS
COSINES, SINES = np.cos(_ANGLES), np.sin(_ANGLES)


@dataclass(frozen=True, eq=False)
class Star:
    """One outline. Contrasts are in the image's units, and positive for either polarity."""

    outline: Array  #: (RAYS, 2): x, y
    radius: float  #: of the disc of equal area
    aspect: float  #: of its ellipse
    contrast: float  #: mean level of the inner part, over the background
    edge: float  #: mean height of the edge
    background: float  #: the median level of the surroundings, as in the image
    clutter: float  #: median deviation of the surroundings from the background
    clear: float  #: near 1 if the level falls to the background all the way round
    gaps: float  #: the share of the inner part through which the background shows
    crowding: float  #: the share of the surroundings that differs much from the background
    cut: float  #: the share of the outline that lies beyond the image's edge
    step: float  #: the greatest difference between neighbouring pixels in its box
    ruled: float  #: the share of its box that one abrupt edge spans, along a row or a column


def fit_star(
    grey: Array, x: float, y: float, radius: float, polarity: int, rounds: int
) -> Star | None:
    """Outline the bright (`polarity` 1) or dark (-1) object that is roughly the given disc.

    What lies beyond the image counts as background.
    """
    start = FIRST_SCALE * radius
    frame = np.array([x, y, start, start, 0.0])
    outline, summary = _fit(grey, frame, float(polarity), rounds)
    return Star(outline, *summary) if summary[2] > 0 else None


@njit(nogil=True, cache=True)
def _fit(
    grey: Array, frame: Array, polarity: float, rounds: int
) -> tuple[Array, tuple[float, ...]]:
    outline = np.zeros((RAYS, 2))
    for _ in range(rounds):
        rays, peak, background, clutter = _contrast_along_rays(grey, frame, polarity)
        if peak <= 0:
            return outline, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        path = _mean_path(_edge_odds(rays))
        steps, edge, clear = _bridged(rays, _steepest_near(rays, path, EDGE_SHIFTS))
        for ray in range(RAYS):
            outline[ray, 0], outline[ray, 1] = _point(frame, ray, steps[ray])
        last = frame.copy()
        moved, aspect = _refit(frame, outline)
        if moved < SETTLED_PX:
            break
    steps = _bridged(rays, _steepest_near(rays, path, LAST_SHIFTS))[0]
    _undo_blur(rays, last, steps)
    for ray in range(RAYS):
        outline[ray, 0], outline[ray, 1] = _point(last, ray, steps[ray])
    inner = gaps = crowding = cut = 0.0
    for ray in range(RAYS):
        for part in (0.1, 0.35, 0.55, 0.7):
            level = bilinear(rays, part * steps[ray], float(ray))
            inner += level / (4 * RAYS)
            gaps += (level < GAP_SHARE) / (4 * RAYS)
        for far in BACKGROUND_STEPS:
            crowding += (abs(rays[ray, far]) > CROWD_SHARE) / (RAYS * len(BACKGROUND_STEPS))
        x, y = outline[ray, 0], outline[ray, 1]
        cut += (min(x, y) < 0 or x + 1 > grey.shape[1] or y + 1 > grey.shape[0]) / RAYS
    step, ruled = _abruptness(grey, outline, peak)
    radius = np.sqrt(max(polygon_area(outline), 0.0) / np.pi)
    return outline, (
        radius,
        aspect,
        inner * peak,
        edge * peak,
        background,
        clutter,
        clear,
        gaps,
        crowding,
        cut,
        step,
        ruled,
    )


@njit(nogil=True, cache=True, inline="always")
def _point(frame: Array, ray: int, step: float) -> tuple[float, float]:
    """A frame is x, y and the xx, yy, xy of the symmetric map from unit circle to ellipse."""
    u, v = COSINES[ray] * step / STEPS_TO_ELLIPSE, SINES[ray] * step / STEPS_TO_ELLIPSE
    return frame[0] + frame[2] * u + frame[4] * v, frame[1] + frame[4] * u + frame[3] * v


@njit(nogil=True, cache=True, fastmath=True)
def _contrast_along_rays(
    grey: Array, frame: Array, polarity: float
) -> tuple[Array, float, float, float]:
    """(rays, steps) contrast as a share of the object's peak; the peak, background and clutter."""
    rays = np.empty((RAYS, STEPS), np.float32)
    around = np.empty(RAYS * len(BACKGROUND_STEPS))
    beyond = np.zeros((RAYS, STEPS), np.bool_)
    right, bottom = grey.shape[1] - 1 + OVERHANG_PX, grey.shape[0] - 1 + OVERHANG_PX
    seen = 0
    for ray in range(RAYS):
        for step in range(STEPS):
            x, y = _point(frame, ray, float(step))
            rays[ray, step] = polarity * bilinear(grey, x, y)
            beyond[ray, step] = min(x, y) < -OVERHANG_PX or x > right or y > bottom
        for step in BACKGROUND_STEPS:
            around[seen] = rays[ray, step]
            seen += not beyond[ray, step]
    if not seen:
        return rays, 0.0, 0.0, 0.0
    around = around[:seen]
    background = np.median(around)
    for ray in range(RAYS):
        for step in range(STEPS):
            if beyond[ray, step]:
                rays[ray, step] = min(rays[ray, step], background)
    rays = gaussian(rays, SMOOTHING_STEPS)
    peak = 0.0
    for ray in range(RAYS):
        for step in range(STEPS_TO_ELLIPSE * 2 // 3):
            peak = max(peak, rays[ray, step] - background)
    for ray in range(RAYS):
        for step in range(STEPS):
            rays[ray, step] = (rays[ray, step] - background) * (1 / max(peak, 1e-30))
    return rays, peak, polarity * background, np.median(np.abs(around - background))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _edge_odds(rays: Array) -> Array:
    """The odds of an edge at each sample, from the fall there and the levels inside it."""
    odds = np.zeros((RAYS, STEPS))
    level = np.empty(STEPS, np.float32)
    for ray in range(RAYS):
        for step in range(STEPS):
            contrast = max(rays[ray, step], -0.5)
            level[step] = contrast / (contrast + PALE_SHARE) if contrast > 0 else contrast
        held = 0.0
        for step in range(EDGE_REACH + 1, STEPS - EDGE_REACH):
            held += min(level[step] - OUTSIDE_LEVEL, INSIDE_GAIN)
            fall = level[step - 1] - level[step + 1]
            odds[ray, step] = np.exp(np.float32(EDGE_GAIN * fall + held))
    return odds


@njit(nogil=True, cache=True, fastmath=True)
def _mean_path(odds: Array) -> Array:
    """The expected step on each ray, by the forward-backward algorithm.

    Unlike the single best path, this moves smoothly with the frame, so the rounds settle.
    """
    belief = odds.copy()
    one, two = np.exp(-BEND_COST), np.exp(-4 * BEND_COST)
    seen = np.zeros(STEPS + 4)
    for direction in (1, -1):
        expected = np.ones(STEPS)
        for i in range(-RAYS // 4, RAYS):  # The run-in closes the path.
            ray = direction * i % RAYS
            total = 0.0
            for s in range(STEPS):
                belief[ray, s] *= expected[s] if i >= 0 else 1.0
                seen[s + 2] = expected[s] * odds[ray, s]
                total += seen[s + 2]
            for s in range(STEPS):
                spread = seen[s + 2] + one * (seen[s + 1] + seen[s + 3])
                expected[s] = (spread + two * (seen[s] + seen[s + 4])) * (1 / total) + 1e-100
    path = np.empty(RAYS)
    for ray in range(RAYS):
        total = moment = 0.0
        for step in range(STEPS):
            total += belief[ray, step]
            moment += belief[ray, step] * step
        path[ray] = moment / total
    return path


@njit(nogil=True, cache=True, fastmath=True)
def _steepest_near(rays: Array, path: Array, shifts: int) -> Array:
    """The step at which each ray falls most steeply, near the path."""
    steps = np.empty(RAYS)
    for ray in range(RAYS):
        at = path[ray]
        for _ in range(shifts):
            total, moment = 1e-9, 1e-9 * at
            for step in range(
                max(int(at - EDGE_WINDOW), 0), min(int(at + EDGE_WINDOW) + 1, STEPS - 1)
            ):
                near = max(1 - ((step + 0.5 - at) / EDGE_WINDOW) ** 2, 0.0)
                fall = (near * max(rays[ray, step] - rays[ray, step + 1], 0.0)) ** 3
                total += fall
                moment += fall * (step + 0.5)
            at = moment / total
        steps[ray] = at
    return steps


@njit(nogil=True, cache=True, fastmath=True)
def _bridged(rays: Array, steps: Array) -> tuple[Array, float, float]:
    """The edge, bridged where a tail or neighbour hides it; its mean height and clearness."""
    weighted = np.empty((RAYS, 2))
    edge = clear = 0.0
    for ray in range(RAYS):
        at = steps[ray]
        inner = bilinear(rays, at - EDGE_REACH, float(ray))
        outer = bilinear(rays, at + EDGE_REACH, float(ray))
        share = min(max((inner - outer) / max(inner, 0.05), 0.0), 1.0)
        edge += (inner - outer) / RAYS
        clear += share / RAYS
        weight = share**4 + 1e-4
        weighted[ray, 0], weighted[ray, 1] = weight * at, weight
    smooth = blur_closed(weighted, BRIDGE_RAYS)
    return smooth[:, 0] / smooth[:, 1], edge, clear


@njit(nogil=True, cache=True, fastmath=True)
def _undo_blur(rays: Array, frame: Array, steps: Array) -> None:
    """Blur of variance σ² moves an edge of curvature κ inwards by σ²κ / 2: move it back."""
    near = far = 0.0
    for ray in range(RAYS):
        at, row = steps[ray], float(ray)
        near += bilinear(rays, at - 1, row) - bilinear(rays, at + 1, row)
        far += bilinear(rays, at - 3, row) - bilinear(rays, at + 3, row)
    # A blurred step's slope is a Gaussian; `far - near` is twice its height two steps out.
    ratio = max(far - near, 1e-6) / max(2 * near, 1e-6)
    variance = 2 / max(-np.log(ratio), 2 / MOST_BLUR)
    area = frame[2] * frame[3] - frame[4] ** 2
    for ray in range(RAYS):
        # κ is that of the frame's ellipse, whose tangent here is (dx, dy).
        dx = frame[4] * COSINES[ray] - frame[2] * SINES[ray]
        dy = frame[3] * COSINES[ray] - frame[4] * SINES[ray]
        steps[ray] += variance * area / (2 * STEPS_TO_ELLIPSE * (dx * dx + dy * dy))


@njit(nogil=True, cache=True)
def _refit(frame: Array, outline: Array) -> tuple[float, float]:
    """Move the frame to the ellipse of the outline's moments. Gives how far, and the aspect."""
    area = x = y = xx = yy = xy = 0.0
    for i in range(RAYS):
        ax, ay = outline[i - 1, 0] - frame[0], outline[i - 1, 1] - frame[1]
        bx, by = outline[i, 0] - frame[0], outline[i, 1] - frame[1]
        piece = (ax * by - bx * ay) / 2
        area += piece
        x += piece * (ax + bx) / 3
        y += piece * (ay + by) / 3
        xx += piece * (ax * ax + ax * bx + bx * bx) / 6
        yy += piece * (ay * ay + ay * by + by * by) / 6
        xy += piece * (2 * ax * ay + ax * by + bx * ay + 2 * bx * by) / 12
    x, y = x / area, y / area
    xx, yy, xy = xx / area - x * x, yy / area - y * y, xy / area - x * y
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy) + 1e-12
    minor = max(2 * np.sqrt(max(middle - half_gap, 0.0)), 1.0)
    major = max(2 * np.sqrt(middle + half_gap), minor)
    capped = min(major, GREATEST_ASPECT * minor)
    mean, stretch = (capped + minor) / 2, (capped - minor) / 2 / half_gap
    along = stretch * (xx - yy) / 2
    moved = 0.0
    for i, new in enumerate((frame[0] + x, frame[1] + y, mean + along, mean - along, stretch * xy)):
        moved, frame[i] = max(moved, abs(new - frame[i])), new
    return moved, major / minor


@njit(nogil=True, cache=True)
def _box(outline: Array, shape: tuple[int, ...], margin: int) -> tuple[int, int, int, int]:
    """Top, left, bottom and right of an outline with a margin, within an image."""
    height, width = shape
    top, left, bottom, right = height, width, 0, 0
    for i in range(len(outline)):
        x, y = int(outline[i, 0]), int(outline[i, 1])
        top, bottom = min(top, max(y - margin, 0)), max(bottom, min(y + margin + 1, height))
        left, right = min(left, max(x - margin, 0)), max(right, min(x + margin + 1, width))
    return top, left, max(bottom, top), max(right, left)


@njit(nogil=True, cache=True)
def _abruptness(grey: Array, outline: Array, peak: float) -> tuple[float, float]:
    """`Star.step` and `Star.ruled`."""
    top, left, bottom, right = _box(outline, grey.shape, 1)
    step, widest, tallest = 0.0, 0, 0
    downwards = np.zeros(right - left, np.int64)
    for y in range(top + 1, bottom):
        across = 0
        for x in range(left + 1, right):
            above, beside = abs(grey[y, x] - grey[y - 1, x]), abs(grey[y, x] - grey[y, x - 1])
            across = (across + 1) * (above > ABRUPT_SHARE * peak)
            downwards[x - left] = (downwards[x - left] + 1) * (beside > ABRUPT_SHARE * peak)
            step = max(step, above, beside)
            widest, tallest = max(widest, across), max(tallest, downwards[x - left])
    wide = widest / (right - left) if widest >= LEAST_RULED_PX else 0.0
    tall = tallest / (bottom - top) if tallest >= LEAST_RULED_PX else 0.0
    return step, max(wide, tall)


@njit(nogil=True, cache=True)
def paint_outline(labels: Array, outline: Array, label: int) -> bool:
    """Give a label to the free pixels within an outline, unless too many of them are taken."""
    top, left, bottom, right = _box(outline, labels.shape, 0)
    inside = np.zeros((bottom - top, right - left), np.bool_)
    for i in range(len(outline)):
        ax, ay, bx, by = outline[i - 1, 0], outline[i - 1, 1], outline[i, 0], outline[i, 1]
        first, last = int(np.ceil(min(ay, by))), int(np.ceil(max(ay, by)))
        for y in range(max(first, top), min(last, bottom)):
            crossing = ax + (y - ay) * (bx - ax) / (by - ay)
            for x in range(max(int(np.ceil(crossing)), left), right):
                inside[y - top, x - left] ^= True
    area = taken = 0
    for y in range(top, bottom):
        for x in range(left, right):
            if inside[y - top, x - left]:
                area, taken = area + 1, taken + (labels[y, x] > 0)
    if taken >= MOST_OVERLAP * area:
        return False
    for y in range(top, bottom):
        for x in range(left, right):
            if inside[y - top, x - left] and labels[y, x] == 0:
                labels[y, x] = label
    return True
