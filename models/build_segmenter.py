"""Train the starter nucleus segmenter.

    python -m models.build_segmenter FLUORESCENCE STAINED

Both are folders of Data Science Bowl 2018 fields, with images/ and masks/. A quarter of each is
held out for the card, and never taught.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.analysis.segmenters import (
    NUCLEI_STARTER,
    SegmenterCard,
    SegmenterModel,
    dump_segmenter,
    read_lessons,
)
from core.imaging.filters import gaussian
from core.nn.threads import one_blas_thread
from core.records import GREY, Array, Image, no_progress
from core.segment.taught import Lesson, Segmenter, unet
from core.segment.taught.agreement import Agreement, compare
from core.segment.taught.choice import Validation, hold_out
from core.segment.taught.segmenter import Outlining
from core.segment.taught.sheets import make_sheet
from core.segment.taught.sizes import typical_size
from core.segment.taught.tuning import fit_gains

CREDIT = (
    "Fluorescent and stained nuclei from the Data Science Bowl 2018 (BBBC038, Broad Institute, "
    "CC0), as labelled for that contest, and copies of them with generated haze and noise"
)
NUCLEUS_CELLS, STEPS, SPOILT_COPIES = 22.0, 2_400, 2
#: The wide blur keeps a lobed nucleus whole.
OUTLINING = Outlining(smoothing=2.0, depth=0.15, least_peak=0.5, least_area=0.06)


def spoilt(grey: Array, objects: Array, diameter: float, rng: np.random.Generator) -> Array:
    """The field as a worse slide would show it: uneven stain and light, haze, and noise."""
    inside, count = objects > 0, int(objects.max()) + 1
    floor = np.median(grey[~inside])
    light = (grey - floor) / max(np.median(grey[inside]) - floor, 1)
    # Each nucleus gets a brightness of its own, which its halo shares. A few are far brighter.
    gains = np.exp(rng.normal(0, 0.3, count) + 1.2 * (rng.random(count) < 0.05))
    gains[0], weights, blur = 1, np.where(inside, 1, 1e-3), max(diameter / 12, 0.7)
    light *= gaussian((gains[objects] * weights).astype(np.float32), blur)
    light /= gaussian(weights.astype(np.float32), blur)
    rows, columns = (np.arange(side, dtype=np.float32) for side in grey.shape)

    def glow(width: float) -> Array:
        down, across = (np.exp(-(((x - rng.choice(x)) / width) ** 2) / 2) for x in (rows, columns))
        return np.outer(down, across)

    for _ in range(3):
        light += rng.exponential(0.8) * glow(diameter * rng.uniform(1.5, 6))
    for _ in range(rng.poisson(min(grey.size / diameter**2 / 60, 6))):  # Debris out of focus.
        light += rng.exponential(1.5) * glow(diameter * rng.uniform(0.35, 1.2))
    light *= 0.4 + glow(max(grey.shape) * rng.uniform(0.3, 1))
    return (light + rng.normal(0, rng.uniform(0, 0.1), grey.shape)).astype(np.float32)


def at_one_size(lesson: Lesson, dark: bool, rng: np.random.Generator) -> list[Lesson]:
    """Grey lessons of bright nuclei, with the pixel size at which these have `NUCLEUS_CELLS`."""
    diameter, greys = typical_size([lesson], [1]).diameter, [lesson.image.grey * (-1) ** dark]
    if not dark:
        greys += [spoilt(greys[0], lesson.objects, diameter, rng) for _ in range(SPOILT_COPIES)]
    return [replace(lesson, image=Image.from_array(g, NUCLEUS_CELLS / diameter)) for g in greys]


def starter(fluorescence: Path, stained: Path) -> SegmenterModel:
    rng, taught, lessons, held = np.random.default_rng(0), [], [], []
    for folder in (fluorescence, stained):
        kept, groups = hold_out(read_lessons(folder), seed=0)
        taught, held = taught + kept, held + groups
        lessons += [one for lesson in kept for one in at_one_size(lesson, folder == stained, rng)]
    draft = Segmenter(
        *("unet", (), GREY, True, False, 1.0, 1.0, NUCLEUS_CELLS, OUTLINING),
        gains=np.zeros(1, np.float32),
    )
    sheets = [make_sheet(draft, lesson) for lesson in lessons]
    draft = replace(draft, weights=unet.fit(sheets, rng, no_progress, STEPS))
    coarse = [lesson for lesson in lessons if draft.zoom(lesson.image) > 1.5]
    gains = fit_gains(coarse, [draft.whole_maps(lesson.image) for lesson in coarse], rng)
    segmenter = replace(draft, gains=gains, um_per_px=None, any_nuclei=True)

    judged = [lesson for group in held for lesson in group]
    total = sum((compare(lesson, segmenter.find(lesson.image)) for lesson in judged), Agreement())
    validation = Validation(len(judged), len(held), total.f1, total.dice, False, False, ())
    objects = sum(len(lesson.areas) for lesson in taught)
    card = SegmenterCard("nuclei", "unet", CREDIT, len(taught), objects, True, validation)
    return SegmenterModel(card, segmenter)


if __name__ == "__main__":
    with one_blas_thread():
        model = starter(Path(sys.argv[1]), Path(sys.argv[2]))
    NUCLEI_STARTER.write_bytes(dump_segmenter(model))
    print(f"{NUCLEI_STARTER.name}: {model.card.verdict}")
