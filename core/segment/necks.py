"""Separating touching nuclei, without cutting off blebs and lobes.

A mask is cut at every neck, and the parts are joined again unless both could be a nucleus: each
must be of a nucleus's size, and the two must make better ovals apart than together.
"""

import numpy as np

from core.imaging.filters import gaussian
from core.imaging.morphology import dilate
from core.measure.depth import object_depth
from core.records import Array
from core.segment.hills import split_hills
from core.segment.pieces import ellipse_misfit, label_mask, tally

#: How many radii of depth a fully dark seam takes away. Nuclei side by side have only a seam.
SEAM_RADII = 0.45
#: A part below this share of a typical nucleus's area is a bleb or lobe.
LEAST_PART = 0.3
#: Two parts below this share together are one nucleus's lobes, unless their neck is a thread:
#: below the second share of the lower summit.
LEAST_PAIR, THREAD_NECK = 1.1, 0.6
#: Parts stay apart if that lowers their `ellipse_misfit` by this much.
LEAST_GAIN = 0.01
#: So they do if the neck is below this share of the lower summit, unless they lose that much.
NARROW_NECK = 0.85


def split_at_necks(stained: Array, mask: Array, signal: Array, radius: float) -> Array:
    """Divide a bool mask into nuclei of about `radius`; the int32 labels may have gaps.

    `signal` is the float32 stain, with its background at 0. `stained` is the mask before its holes
    were filled: those are dark, but no seams.
    """
    # Padding keeps the image's edge from looking like an outline.
    pad = int(radius / 2) + 1
    depth = object_depth(np.pad(mask, pad, "edge").astype(np.int32))[pad:-pad, pad:-pad].copy()
    nearby = dilate(gaussian(signal, 0.3 * radius), int(radius / 2))
    lit = np.clip(signal / np.maximum(nearby, np.float32(1e-30)), 0, 1)
    lit[mask & ~stained] = 1
    relief = gaussian(depth + np.float32(SEAM_RADII * radius) * lit, 0.8)
    parts, summits = split_hills(relief, label_mask(mask), 0.05, 0.0)
    moments, heights = tally(parts, signal).moments, np.append(0, relief.flat[summits])
    roots = np.arange(len(heights), dtype=np.int32)
    necks = _necks(parts, relief, heights)
    for pair, neck in 2 * necks:  # A part that has grown may join one that it could not before.
        first, second = roots[pair]
        share = neck / min(heights[first], heights[second])
        if first != second and not _are_two(moments[first], moments[second], share, radius):
            roots[roots == second] = first
            moments[first] += moments[second]
            heights[first] = max(heights[first], heights[second])
    return roots.take(parts)


def _necks(parts: Array, relief: Array, heights: Array) -> list[tuple[Array, float]]:
    """Pairs of neighbouring parts with the height of their pass, from the least marked neck."""
    sides = []
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        meet = (parts[one] != parts[other]) & (parts[one] > 0) & (parts[other] > 0)
        passes = np.minimum(relief[one][meet], relief[other][meet])
        sides.append((np.column_stack([parts[one][meet], parts[other][meet]]), passes))
    pairs, passes = map(np.concatenate, zip(*sides, strict=True))
    order = np.argsort(-passes / heights[pairs].min(axis=1), kind="stable")
    keys = np.sort(pairs[order]) @ [len(heights), 1]
    return [(pairs[i], passes[i]) for i in order[np.sort(np.unique(keys, return_index=True)[1])]]


def _are_two(first: Array, second: Array, neck: float, radius: float) -> bool:
    if min(first[0], second[0]) < LEAST_PART * np.pi * radius**2:
        return False
    if first[0] + second[0] < LEAST_PAIR * np.pi * radius**2 and neck > THREAD_NECK:
        return False
    one, other, both = ellipse_misfit(np.column_stack([first, second, first + second]))
    gain = both - (one * first[0] + other * second[0]) / (first[0] + second[0])
    return gain > (-LEAST_GAIN if neck < NARROW_NECK else LEAST_GAIN)
