"""Once a network is trained: the settings that turn its output into the best outlines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from core.measure.runs import Runs
from core.records import Array, Progress
from core.segment.taught.agreement import Agreement, compare
from core.segment.taught.lessons import Lesson
from core.segment.taught.segmenter import Maps, Segmenter

#: A setting moves from its default only for this much more F1 and Dice together.
LEAST_GAIN = 0.003
BAND_PIXELS = 20_000
RIDGE = 1e-4


def fit_gains(lessons: Sequence[Lesson], maps: Sequence[Maps], rng: np.random.Generator) -> Array:
    """What a pixel's own detail says near an outline, by logistic regression on the masks."""
    rows, wanted = [], []
    for lesson, view in zip(lessons, maps, strict=True):
        inside = view.odds > 0
        band = np.argwhere(ndimage.minimum_filter(inside, 2) != ndimage.maximum_filter(inside, 2))
        if len(band) == 0:
            continue
        count = BAND_PIXELS // len(maps)
        cells = band[rng.integers(len(band), size=count)] - rng.random((count, 2))
        pixels = ((cells + 0.5) * view.grid.step).astype(int)
        y, x = pixels.clip(0, np.array(lesson.image.shape) - 1).T
        places = (np.stack([y, x]) + 0.5) / view.grid.step - 0.5
        odds, *means = (
            ndimage.map_coordinates(plane, places, order=1, mode="nearest")
            for plane in (view.odds, *view.means)
        )
        detail = (view.pixels[y, x] - np.transpose(means)) / view.levels.span
        rows.append(np.column_stack([odds, detail]))
        wanted.append(lesson.objects[y, x] > 0)
    weights = np.zeros(1 + len(maps[0].means))
    if rows:
        inputs, truth = np.vstack(rows), np.concatenate(wanted)
        ridge = RIDGE * len(truth) * np.eye(len(weights))
        for _ in range(8):  # Newton's method
            chance = (1 + np.tanh(inputs @ weights / 2)) / 2
            curvature = (inputs.T * chance * (1 - chance)) @ inputs + ridge
            weights += np.linalg.solve(curvature, inputs.T @ (truth - chance) - ridge @ weights)
    return (weights[1:] / max(weights[0], 0.2)).astype(np.float32)


def tune_outlining(
    segmenter: Segmenter,
    lessons: Sequence[Lesson],
    maps: Sequence[Maps],
    choices: Mapping[str, Sequence[float]],
    progress: Progress,
) -> tuple[Segmenter, list[Runs]]:
    """Try the `choices` for each setting in turn, keeping those that suit the lessons better.

    Also gives the objects that the tuned segmenter finds in the lessons.
    """
    traced: dict[float, list] = {}

    def judge(trial: Segmenter) -> tuple[float, list[Runs]]:
        progress(1.0, "Fitting the outlines")
        smoothing = trial.outlining.smoothing
        if smoothing not in traced:
            traced[smoothing] = [trial.trace(view) for view in maps]
        tiles = zip(maps, traced[smoothing], strict=True)
        found = [trial.assemble(view.grid, [tile]) for view, tile in tiles]
        total = sum(map(compare, lessons, found), Agreement())
        return total.f1 + total.dice, found

    best, objects = judge(segmenter)
    for setting, values in choices.items():
        for value in values:
            if value != getattr(segmenter.outlining, setting):
                change: dict[str, Any] = {setting: value}
                trial = replace(segmenter, outlining=replace(segmenter.outlining, **change))
                merit, found = judge(trial)
                if merit > best + LEAST_GAIN:
                    segmenter, best, objects = trial, merit, found
    return segmenter, objects
