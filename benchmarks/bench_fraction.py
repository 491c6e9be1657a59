"""How right, and how honest, a sample's fraction is on each basis.

Where a model is trained for each of ten splits, it is the quick logistic candidate.
MICROTALLY_FRACTION_METHOD names another, and MICROTALLY_FRACTION_SPLITS takes fewer splits.
"""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.drawn_samples import FRACTIONS, SIZE, Pool, binormal_pool, subset, tally
from benchmarks.harness import DATA, peer_python, print_table
from core.analysis.examples import examples_from_folder, examples_from_generated
from core.analysis.model import read_model
from core.analysis.observation import crop_labels, join_observations, observe
from core.analysis.parallel import parallel_map
from core.analysis.shipped import draw_fields, starter_path
from core.analysis.sources import list_files
from core.analysis.training import train
from core.assays import get_assay
from core.estimate.intervals import wilson
from core.imaging.files import read_image
from core.measure.regions import measure_regions

METHOD = os.environ.get("MICROTALLY_FRACTION_METHOD", "logistic")
SPLITS = int(os.environ.get("MICROTALLY_FRACTION_SPLITS", 10))
PER_FRACTION = 200 // SPLITS
SMIDS = DATA / "crops" / "sperm-smids"
NINE_IN_TEN = 2.563
HEADER = ["", "Samples", "With an interval", "Coverage", "Error", "Raw error", "Width"]


def blur(pixels, sigma):
    return ndimage.gaussian_filter(pixels, (sigma, sigma, 0))


def fade(pixels, loss):
    background = np.median(pixels, axis=(0, 1))
    return background + (pixels - background) * (1 - loss)


def cast(pixels, strength):
    return pixels * [1 + strength, 1, 1 - strength]


def noise(pixels, deviation):
    return pixels + np.random.default_rng(int(pixels.sum())).normal(0, deviation, pixels.shape)


def magnify(pixels, factor):
    return np.dstack([ndimage.zoom(plane, factor, order=3) for plane in pixels.transpose(2, 0, 1)])


CHANGES = {
    blur: (0.5, 1, 1.5, 3),
    fade: (0.1, 0.2, 0.35, 0.6),
    cast: (0.01, 0.03, 0.06, 0.15),
    noise: (1, 2, 4, 10),
    magnify: (0.8, 0.9, 1.03, 1.1, 1.2, 1.5),
}


def row(name, found):
    figures = found.given, found.coverage, found.error, found.raw_error, found.width
    return [name, found.samples, *map(float, figures)]


def halves(examples):
    """For each split, the rows to train on and those held out; groups stay whole."""
    groups = np.arange(len(examples.y)) if examples.groups is None else examples.groups
    names, numbers = np.unique(groups, return_inverse=True)
    for split in range(SPLITS):
        first = np.random.default_rng(split).permutation(len(names))[numbers] < len(names) // 2
        # Training needs two examples of each class.
        for kind in np.flatnonzero(
            np.bincount(examples.y[first], minlength=len(examples.classes)) < 2
        ):
            first |= np.isin(numbers, numbers[examples.y == kind][:2])
        yield np.flatnonzero(first), np.flatnonzero(~first)


def trained(assay, examples):
    return [(train(assay, subset(examples, rows), METHOD), test) for rows, test in halves(examples)]


def pools(models, observation, y):
    return [Pool.scored(model, observation.select(test), y[test]) for model, test in models]


def changed_smids(assay, change, strength):
    def look(file):
        image = read_image(file)
        pixels = change(image.pixels.astype(float), strength).round().clip(0, 255).astype(np.uint8)
        image = replace(image, pixels=np.ascontiguousarray(pixels))
        return observe(assay, image, measure_regions(crop_labels(assay, image)[0]))

    return join_observations(list(parallel_map(look, list_files(SMIDS).values())))


def taught_in_the_gallery(assay, examples, rows, test, rounds=(40, 60, 100, 200)):
    """Labels as the queue gives them: by turns a random object and the least sure one."""
    order, chosen = np.random.default_rng(0).permutation(rows), []
    certainty = np.zeros(len(order))
    for count in rounds:
        unsure = order[np.argsort(certainty, kind="stable")]
        waiting = [[one for one in queue if one not in set(chosen)] for queue in (order, unsure)]
        chosen += list(dict.fromkeys(np.column_stack(waiting).ravel()))[:count]
        start = np.isin(order, chosen).argmin()
        model = train(
            assay, subset(examples, chosen, random=np.isin(chosen, order[:start])), METHOD
        )
        certainty = model.probabilities(examples.observation.select(order)).max(axis=1)
    return Pool.scored(model, examples.observation.select(test), examples.y[test])


def errors_corrected(pool, rows):
    return pool.probabilities[rows].argmax(axis=1) != pool.y[rows]


def least_sure(pool, rows):
    certainty = pool.probabilities[rows].max(axis=1)
    return certainty < np.quantile(certainty, 0.2)


def beside_quapy(same):
    rng = np.random.default_rng(0)
    drawn = [
        [p.draw(rng, np.full(SIZE, f)) for f in np.repeat(FRACTIONS, PER_FRACTION)] for p in same
    ]
    pairs = [(pool, rows) for pool, samples in zip(same, drawn, strict=True) for rows in samples]
    truth = np.array([pool.share(rows) for pool, rows in pairs])
    ours = np.array(
        [(i := pool.estimate(rows).interval) and i.estimate for pool, rows in pairs], float
    )
    with tempfile.TemporaryDirectory() as folder:
        given, answers = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(
            given,
            held_out=[pool.model.held_out.probabilities.astype(float) for pool in same],
            truth=[pool.model.held_out.truth for pool in same],
            samples=[
                pool.probabilities[np.array(rows)] for pool, rows in zip(same, drawn, strict=True)
            ],
        )
        script = Path(__file__).with_name("quapy_peer.py")
        subprocess.run([peer_python("quapy", "quapy==0.2.*"), script, given, answers], check=True)
        abnormal, judged = same[0].has("abnormal"), ~same[0].has("ignore")
        theirs = {f"QuaPy {k}": v @ abnormal / (v @ judged) for k, v in np.load(answers).items()}
    rows = [
        [name, f"{100 * np.mean(abs(one - truth)[np.isfinite(ours)]):.2f}"]
        for name, one in {"Microtally": ours, **theirs}.items()
    ]
    print_table("The same SMIDS scores", ["", "Mean error (points)"], rows)


def default_classifier(sperm):
    """The starter is `auto` on SMIDS. Half of its held-out scores correct samples of the others."""
    model, splits = read_model(starter_path(sperm).read_bytes(), sperm), []
    for split in range(SPLITS):
        order = np.random.default_rng(split).permutation(len(model.held_out.truth))
        known, test = map(model.held_out.select, np.array_split(order, 2))
        scores = test.truth, test.probabilities.astype(float), test.conditions
        splits.append(Pool(model.card.classes, *scores, replace(model, held_out=known)))
    print_table("The default classifier", HEADER, [row("SMIDS", tally(splits, PER_FRACTION))])
    beside_quapy(splits)


def model_basis(sperm, smids, models):
    same = pools(models, smids.observation, smids.y)
    nuclei = get_assay("nuclei")
    mito = examples_from_folder(nuclei, DATA / "crops" / "nuclei-mitocheck", normal=["Interphase"])
    taught = [taught_in_the_gallery(sperm, smids, *half) for half in halves(smids)]
    cases = {
        "SMIDS": tally(same, PER_FRACTION),
        "SMIDS, the least sure fifth labelled": tally(same, PER_FRACTION, pick=least_sure),
        "SMIDS, every error corrected": tally(same, PER_FRACTION, pick=errors_corrected),
        "SMIDS, taught with 400 labels from the queue": tally(taught, PER_FRACTION),
        "MitoCheck, whole wells held out": tally(
            pools(trained(nuclei, mito), mito.observation, mito.y), PER_FRACTION
        ),
    }
    print_table("The basis `model`", HEADER, [row(*case) for case in cases.items()])


def clustering(sperm):
    fields = (field for seed in range(1, 5) for _, field in draw_fields(sperm, seed))
    drawn = examples_from_generated(sperm, fields, sperm.example.classes)
    held_out = pools(trained(sperm, drawn), drawn.observation, drawn.y)
    rows = [
        row(
            f"{basis}, {count} fields",
            tally(held_out, PER_FRACTION, clustering=0.1, fields=count, drawn=labels),
        )
        for count in (5, 20)
        for basis, labels in (("model", 0), ("spot check", 40), ("count", SIZE))
    ]
    print_table("Generated heads that cluster in fields (correlation 0.1)", HEADER, rows)


def drift(sperm, smids, models):
    def result(name, held_out):
        found = tally(held_out, PER_FRACTION)
        return [name, float(found.given), float(found.missed)]

    rows = [
        result(
            f"{change.__name__} {strength}",
            pools(models, changed_smids(sperm, change, strength), smids.y),
        )
        for change, strengths in CHANGES.items()
        for strength in strengths
    ]
    for name in ("sperm-hushem", "sperm-mhsma"):
        other = examples_from_folder(sperm, DATA / "crops" / name)
        names = [kind.name for kind in smids.classes]
        y = np.array([names.index(other.classes[k].role) for k in other.y])
        rows.append(result(name, [Pool.scored(model, other.observation, y) for model, _ in models]))
    print_table("Drift from SMIDS", ["Change", "With an interval", "With one that misses"], rows)


def spot_check(smids, models):
    def by_hand(width):
        """The number of objects, counted by hand, whose intervals are as wide on average."""
        rng, counts = np.random.default_rng(0), np.arange(25, 140, 5)
        shares = (rng.binomial(n, np.repeat(FRACTIONS, 400)) / n for n in counts)
        widths = [
            np.mean([(i := wilson(p, n)).high - i.low for p in some])
            for n, some in zip(counts, shares, strict=True)
        ]
        return f"{np.interp(-width, -np.array(widths), counts):.1f}"

    cases = {
        "90% right": [binormal_pool(NINE_IN_TEN)],
        "90% right, shifted by two logits": [binormal_pool(NINE_IN_TEN, 2)],
        "Random": [binormal_pool(0)],
        "SMIDS, with debris": pools(models, smids.observation, smids.y),
    }
    rows = []
    for name, some in cases.items():
        usual = tally(some, 400 // len(some), drawn=40)
        ends = [
            tally(some, 1000 // len(some), [f], drawn=40).coverage
            for f in (0.005, 0.02, 0.98, 0.995)
        ]
        rows.append(
            [
                name,
                float(usual.coverage),
                float(min(ends)),
                float(usual.width),
                by_hand(usual.width),
            ]
        )
    header = ["Model", "Coverage", "Least at 0.5, 2, 98 and 99.5%", "Width", "Equals, by hand"]
    print_table("A spot check of 40", header, rows)


def main():
    sperm = get_assay("sperm")
    smids = examples_from_folder(sperm, SMIDS, ignore=["non_sperm"])
    models = trained(sperm, smids)
    default_classifier(sperm)
    model_basis(sperm, smids, models)
    spot_check(smids, models)
    clustering(sperm)
    drift(sperm, smids, models)
