"""`auto` on five public sets beside measures and a forest; its speed; how steady its answers are.

MICROTALLY_CLASSIFIER_SETS names fewer sets, with commas between them.
"""

import os
import time
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks.bench_fraction import blur, cast, fade, magnify, noise
from benchmarks.drawn_samples import Pool, subset, tally
from benchmarks.forest_peer import object_measures
from benchmarks.harness import DATA, cpu_seconds, print_table
from core.analysis.examples import examples_from_folder
from core.analysis.observation import crop_labels, join_observations, observe
from core.analysis.sources import list_files
from core.analysis.training import train
from core.assays import get_assay
from core.classify.validation import make_folds
from core.imaging.files import read_image
from core.measure.regions import measure_regions

ALL_SETS = "sperm-hushem,sperm-smids,sperm-mhsma,nuclei-mitocheck,nuclei-lamin"
SETS = os.environ.get("MICROTALLY_CLASSIFIER_SETS", ALL_SETS).split(",")
MILD_CHANGES = ((fade, 0.1), (cast, 0.03), (blur, 0.5), (noise, 2), (magnify, 1.03))
#: SMIDS heads to learn from, and others to show changed.
LEARNT, CHANGED = 800, 400


def assay_of(name):
    return get_assay(name.partition("-")[0])


@cache
def examples(name):
    ignore = ["non_sperm"] if name == "sperm-smids" else []
    return examples_from_folder(assay_of(name), DATA / "crops" / name, ignore=ignore, jobs=1)


@cache
def images(name):
    return [read_image(path) for path in list_files(DATA / "crops" / name).values()]


@cache
def trained(name):
    """The model, and the processor seconds that it took, validation included."""
    labelled, start = examples(name), time.process_time()
    return train(assay_of(name), labelled, jobs=1), time.process_time() - start


def peer_accuracy(name):
    """scikit-image's region properties and texture within our outlines, in the same folds."""

    def measures(image):
        return object_measures(crop_labels(assay_of(name), image)[0] > 0, image.grey)

    y, folds = examples(name).y, make_folds(examples(name).y, examples(name).groups)
    forest, X = RandomForestClassifier(200, random_state=0), list(map(measures, images(name)))
    return float(np.mean(cross_val_predict(forest, X, y, cv=PredefinedSplit(folds.of)) == y))


def accuracy(name):
    (model, seconds), some = trained(name), examples(name).observation.select(np.arange(100))
    card = model.card
    figures = [
        ("Labels", sum(card.labels)),
        ("auto", card.accuracy),
        ("Measures and a forest", peer_accuracy(name)),
        ("The commonest class", card.baseline),
        *((f"{one.method} (share {one.weight:.2f})", one.accuracy) for one in card.members),
        ("Training, processor seconds", round(seconds)),
        ("Crops classified a second", round(100 / cpu_seconds(lambda: model.probabilities(some)))),
        ("Model file, MB", len(model.to_bytes()) / 1e6),
    ]
    print_table(name, ["", "Held out"], figures)


def seen_changed(name, change, rows):
    """The crops in `rows`, outlined and measured anew after a `change` of their pixels."""
    assay, parts = assay_of(name), []
    for row in rows:
        image = images(name)[row]
        pixels = change(image.pixels.astype(float), row).round().clip(0, 255).astype(np.uint8)
        image = replace(image, pixels=np.ascontiguousarray(pixels))
        parts.append(observe(assay, image, measure_regions(crop_labels(assay, image)[0])))
    return join_observations(parts)


def recoloured_backgrounds(name="sperm-hushem"):
    """Every crop gets the background colour of a random other one."""
    model, rows = trained(name)[0], np.arange(len(images(name)))
    colours = np.array([np.median(image.pixels, axis=(0, 1)) for image in images(name)])
    others = np.random.default_rng(0).permutation(colours)

    def lit_anew(pixels, row):
        return pixels * others[row] / colours[row]

    def around_the_head(pixels, row):
        head = crop_labels(assay_of(name), images(name)[row])[0].astype(float)
        return pixels + (1 - ndimage.gaussian_filter(head, 1))[..., None] * (others - colours)[row]

    before, table = model.probabilities(examples(name).observation).argmax(axis=1), []
    for title, change in (("The whole crop", lit_anew), ("Around the head", around_the_head)):
        after = model.probabilities(seen_changed(name, change, rows)).argmax(axis=1)
        table.append((title, len(rows), int(np.sum(after != before))))
    print_table("HuSHeM with its backgrounds swapped", ["Recoloured", "Crops", "Changed"], table)


def new_objects(name="sperm-smids"):
    """Whether scores on new heads are like those on the card, and stay so under mild changes."""
    labelled = examples(name)
    learnt, new = np.split(np.random.default_rng(0).permutation(len(labelled.y)), [LEARNT])
    model = train(assay_of(name), subset(labelled, learnt), jobs=1)
    shown = new[:CHANGED]
    seen = {"New heads": (new, labelled.observation.select(new))}
    seen["Some of them"] = shown, labelled.observation.select(shown)
    for change, strength in MILD_CHANGES:
        changed = seen_changed(name, lambda pixels, _, c=change, s=strength: c(pixels, s), shown)
        seen[f"… {change.__name__} {strength}"] = shown, changed

    def figures(probabilities, y):
        right, own = probabilities.argmax(axis=1) == y, probabilities[np.arange(len(y)), y]
        return [len(y), *(float(one.mean()) for one in (right, probabilities.max(axis=1), own))]

    table = [["The card", *figures(model.held_out.probabilities, model.held_out.truth), "", ""]]
    for title, (rows, observation) in seen.items():
        pool = Pool.scored(model, observation, labelled.y[rows])
        found = tally([pool], 10)
        fraction = float(found.error), float(found.coverage)
        table.append([title, *figures(pool.probabilities, pool.y), *fraction])
    header = ["", "Heads", "Accuracy", "Mean top probability", "Mean for the true class"]
    print_table("New SMIDS heads", [*header, "Error of the fraction", "Coverage"], table)


def main():
    for name in SETS:
        accuracy(name)
    if "sperm-hushem" in SETS:
        recoloured_backgrounds()
    if "sperm-smids" in SETS:
        new_objects()
