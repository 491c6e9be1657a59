"""The taught segmenters: beside the forest peer, by the paper's method, and from strokes.

`python -m benchmarks.bench_segmentation PART ...` runs only some of the `PARTS`.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np

from benchmarks.forest_peer import ForestPeer
from benchmarks.harness import DATA, cpu_seconds, print_table
from benchmarks.matching import Matches, dice, match_objects
from benchmarks.scribbles import scribble
from core.analysis.parallel import parallel_map
from core.analysis.segmenters import read_lessons
from core.records import Image
from core.segment.taught import Lesson, fit_segmenter
from core.segment.taught.choice import FOLDS, hold_out

PEER_SETS = (
    "sperm-cpnet",
    "sperm-scian",
    "nuclei-nih3t3",
    "nuclei-dsb-fluorescence",
    "nuclei-dsb-stained",
    "cells-bright-field",
    "tubules-mink",
)
SMALL_SETS = ("wound-dic", "nuclei-confocal")
#: These sets leave objects at the edge unmarked, so only the others are scored.
UNMARKED_EDGES = ("sperm-cpnet", "tubules-mink", "nuclei-blend")
#: Of a larger set, an even sample is cross-validated.
FOLDED_IMAGES = 8
TIMED_PX = 500_000
STROKE_IMAGES, STROKE_TESTS, STROKE_DRAWS = 3, 8, 2
BRUSH_SHAPE, SLIDE_PX, COMPARED_PX = (1250, 1600), 20_000, 4_000


@cache
def lessons_of(name):
    return read_lessons(DATA / "fields" / name)


def split(lessons, fold=0):
    """Three quarters of the groups to learn from, and the lessons of the rest."""
    taught, held = hold_out(lessons, 0, fold)
    return taught, [lesson for group in held for lesson in group]


@cache
def trained(name, method):
    taught, _ = split(lessons_of(name))
    return ForestPeer(taught) if method == "peer" else fit_segmenter(taught, method)


def evenly(lessons, count):
    places = np.linspace(0, len(lessons) - 1, min(count, len(lessons)))
    return [lessons[round(place)] for place in places]


def score(name, segment, lessons):
    """Object F1 at an IoU of a half over all the lessons, and the mean of their Dice."""
    matches, dices, clear = Matches(), [], name in UNMARKED_EDGES
    for lesson in lessons:
        found = segment(lesson.image)
        matches += match_objects(lesson.objects.astype(np.int32), found, clear)
        dices.append(dice(lesson.objects, found))
    return matches.f1, float(np.mean(dices))


def accuracy(methods=("peer", "perceptron", "unet")):
    rows, shortfalls = [], []
    for name in PEER_SETS:
        held = split(lessons_of(name))[1]
        scores = [score(name, trained(name, method).segment, held) for method in methods]
        rows.append([name, len(held), *(f"{f1:.3f} / {overlap:.3f}" for f1, overlap in scores)])
        shortfalls.append([1 - f1 for f1, _ in scores])
    rows.append(["Mean shortfall of F1 from 1", "", *np.mean(shortfalls, axis=0)])
    print_table("Held out: object F1 / Dice", ["Set", "Images", *methods], rows)


def auto():
    accuracy(["auto"])
    rows = [[name, trained(name, "auto").method, trained(name, "auto").step] for name in PEER_SETS]
    print_table("What auto chose", ["Set", "Method", "Pixels to a cell"], rows)


def speed():
    rows = []
    for name in PEER_SETS:
        held = split(lessons_of(name))[1]
        count = max(1, round(TIMED_PX / np.mean([lesson.mask.size for lesson in held])))
        images = [lesson.image for lesson in evenly(held, count)]
        megapixels = sum(np.prod(image.shape) for image in images) / 1e6
        peer, *ours = (
            cpu_seconds(lambda model=model, images=images: list(map(model.segment, images)), 1)
            for model in [trained(name, method) for method in ("peer", "perceptron", "unet")]
        )
        cells = [f"{1000 * time / megapixels:.1f} ({peer / time:.0f}×)" for time in ours]
        rows.append([name, f"{1000 * peer / megapixels:.0f}", *cells])
    header = ["Set", "peer", "perceptron", "unet"]
    print_table("Pixels to objects on one thread: ms per megapixel", header, rows)


def threads(name="sperm-scian"):
    """By the wall clock, so the machine must be idle."""
    images, rows = [lesson.image for lesson in lessons_of(name)], []
    slide = Image(Mosaic(images[0].pixels, 3_000), images[0].channel_names)
    for method in ("perceptron", "unet"):
        model = trained(name, method)
        works = (
            lambda jobs, model=model: list(parallel_map(model.segment, images, jobs)),
            lambda jobs, model=model: model.find(slide, jobs),
        )
        gains = []
        for work in works:
            times = [[wall_seconds(work, jobs) for jobs in (1, 2)] for _ in range(3)]
            gains.append(float(np.divide(*np.min(times, axis=0))))
        rows.append([method, *gains])
    print_table("Speed of two threads over one", ["Method", "A batch", "One large image"], rows)


def wall_seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cross_validated_dice(name, method):
    """Four folds, or one for each group if there are fewer."""
    lessons, dices = evenly(lessons_of(name), FOLDED_IMAGES), []
    for fold in range(FOLDS):
        taught, held = split(lessons, fold)
        if held:
            model = fit_segmenter(taught, method)
            dices += [dice(lesson.objects, model.segment(lesson.image)) for lesson in held]
    return float(np.mean(dices))


def paper():
    names = (*PEER_SETS, "nuclei-blend", *SMALL_SETS)
    rows = [[name, cross_validated_dice(name, "jensen")] for name in names]
    print_table("The paper's method: cross-validated Dice", ["Set", "jensen"], rows)


def small_sets(methods=("perceptron", "unet")):
    rows = [[name, *(cross_validated_dice(name, one) for one in methods)] for name in SMALL_SETS]
    print_table("Cross-validated Dice", ["Set", *methods], rows)


def strokes():
    rows = []
    for name in (*PEER_SETS, *SMALL_SETS):
        taught, held = split(lessons_of(name))
        held, draws = evenly(held, STROKE_TESTS), []
        for seed in range(STROKE_DRAWS):
            rng = np.random.default_rng(seed)
            few = [taught[index] for index in rng.permutation(len(taught))[:STROKE_IMAGES]]
            painted = [[scribble(one, rng, boundary) for one in few] for boundary in (False, True)]
            models = [fit_segmenter(lessons, seed=seed) for lessons in (few, *painted)]
            draws.append([score(name, model.segment, held)[1] for model in models])
        rows.append([name, *np.mean(draws, axis=0)])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["Set", "Full masks", "Object and background strokes", "With boundary strokes"]
    print_table("The perceptron from three images: held-out Dice", header, rows)


def brush():
    rows = []
    for name in ("nuclei-nih3t3", "sperm-cpnet", "nuclei-dsb-stained", "sperm-scian"):
        lesson = lessons_of(name)[0]
        window = np.s_[: BRUSH_SHAPE[0], : BRUSH_SHAPE[1]]
        pixels, mask = (Mosaic(a, SLIDE_PX)[window] for a in (lesson.image.pixels, lesson.objects))
        painted = scribble(lesson, np.random.default_rng(0)).paint
        paint = np.zeros(mask.shape, np.uint8)
        paint[: painted.shape[0], : painted.shape[1]] = painted

        def work(pixels=pixels, paint=paint):
            image = Image.from_array(pixels)
            fit_segmenter([Lesson(image, paint)]).segment(image)

        rows.append([name, cpu_seconds(work)])
    print_table("Teaching from strokes and segmenting, 2 megapixels", ["Set", "CPU s"], rows)


class Mosaic:
    """A square of any size, paved with a field and its mirror images. No more is ever in memory."""

    def __init__(self, field, side):
        margins = [(0, size) for size in field.shape[:2]] + [(0, 0)] * (field.ndim - 2)
        self.unit, self.shape = np.pad(field, margins, "symmetric"), (side, side, *field.shape[2:])

    def __getitem__(self, window):
        rows, columns = (np.arange(self.shape[0])[side] for side in window)
        return self.unit.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")


def segment_slide(model, field):
    start = time.process_time()
    found = model.find(Image(Mosaic(field.pixels, SLIDE_PX), field.channel_names), threads=2)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return int(found.table[:, 3].max()), f"{seconds:.0f}", peak // 1024


def tiles():
    rows = []
    for name, method in (("nuclei-nih3t3", "unet"), ("nuclei-dsb-fluorescence", "perceptron")):
        model = trained(name, method)
        field = max(split(lessons_of(name))[1], key=lambda lesson: len(lesson.areas)).image
        # A process forked from a fresh server, so that the peak is not the data sets'.
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            slide = pool.submit(segment_slide, model, field).result()
        side = min(COMPARED_PX, round(1_500 * model.step))
        image = Image(Mosaic(field.pixels, side), field.channel_names)
        differing = model.find(image, tile_cells=320).labels() != model.segment(image)
        rows.append([name, method, *slide, f"{differing.sum()} of {differing.size:,}"])
    header = ["Paved with", "Method", "Objects", "CPU s", "Peak MB", "Tiled pixels unlike untiled"]
    print_table("400 megapixels on two threads", header, rows)


PARTS = (accuracy, speed, auto, paper, small_sets, strokes, brush, threads, tiles)


def main(names=()):
    for part in PARTS:
        if part.__name__ in names or not names:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
