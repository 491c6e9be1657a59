"""Sperm heads: finding, sizes, grading by the paper's methods, and speed."""

import subprocess
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import skimage_heads
from benchmarks.exact_heads import LOOKS, size_errors
from benchmarks.harness import DATA, cpu_seconds, peer_python, print_table
from benchmarks.matching import Matches, load_box_fields, load_fields, match_boxes, match_objects
from core.analysis.examples import examples_from_folder
from core.analysis.pipeline import INCLUDED, Setup, analyse_image
from core.analysis.training import train
from core.assays.recipe import Method
from core.assays.sperm import ASSAY, PRESETS, RULE_TITLES
from core.classify.lvq import LVQ, glvq_sweep, lvq1_sweep
from core.imaging.files import read_image
from core.records import Image

#: The peer is told each set's radius of opening, in pixels: the best of 2 to 8 for its F1.
TAIL_PX = {"sperm-cpnet": 8, "sperm-scian": 3, "sperm-bull-phase": 4}
CROP_SETS = {"sperm-hushem": (), "sperm-smids": ("non_sperm",)}
HEAD_SIZES_PX = ((20, 12), (30, 18), (45, 24), (80, 42))
PROTOTYPE_COUNTS = (1, 2, 3, 5, 8, 12, 16)
#: The paper's training set: nine tenths of 1,360 heads, with 3/3 prototypes.
SWEEP_HEADS, SWEEP_PROTOTYPES = 1224, 3
TIMED_FIELDS = 19


def files(name):
    return sorted((DATA / "fields" / name / "images").iterdir())


def finding():
    rows = []
    for name, tail_px in TAIL_PX.items():
        ours = peer = Matches()
        boxed = (DATA / "fields" / name / "boxes.csv").exists()
        load, match = (load_box_fields, match_boxes) if boxed else (load_fields, match_objects)
        for path, (_, image, truth) in zip(files(name), load(name), strict=True):
            ours += match(truth, ASSAY.segment(image))
            peer += match(truth, skimage_heads.find_heads(skimage_heads.read_grey(path), tail_px))
        rows.append([name, ours.f1, ours.precision, ours.recall, peer.f1, peer.recall])
    header = ["Set", "F1", "Precision", "Recall", "scikit-image F1", "scikit-image recall"]
    print_table("Heads found with no training", header, rows)


def geometry():
    angles, rows = np.radians(np.arange(0, 360, 13)), []
    for length, width in HEAD_SIZES_PX:
        errors = 100 * np.vstack([size_errors(length, width, angles, look=look) for look in LOOKS])
        cells = [f"{column.mean():+.1f}; {np.abs(column).max():.1f}" for column in errors.T]
        rows.append([f"{length} × {width}", *cells])
    title = f"Error against exact geometry at {len(angles)} angles, % (mean; worst)"
    print_table(title, ["Head (px)", "Length", "Width", "Area"], rows)


@cache
def examples(name):
    return examples_from_folder(ASSAY, DATA / "crops" / name, ignore=CROP_SETS[name], jobs=1)


@cache
def model(name, method):
    return train(ASSAY, examples(name), method, jobs=1)


def grading():
    names = [f"{rule}-{normal}-{other}" for rule in RULE_TITLES for normal, other in PRESETS]
    rows = [
        [method, *(model(name, method).card.accuracy for name in CROP_SETS)]
        for method in ("threshold", *names, *RULE_TITLES, "logistic", "auto")
    ]
    rows.insert(0, ["commonest class", *(model(name, "lvq1").card.baseline for name in CROP_SETS)])
    print_table("Accuracy, held out in ten folds", ["Method", *CROP_SETS], rows)


def prototype_sweep():
    def accuracy(name, reads, count):
        swept = Method("swept", "LVQ1", (reads,), lambda _: LVQ("lvq1", count))
        assay = replace(ASSAY, methods=(*ASSAY.methods, swept))
        return train(assay, examples(name), "swept", jobs=1).card.accuracy

    rows = [
        [name, reads, *(accuracy(name, reads, count) for count in PROTOTYPE_COUNTS)]
        for name in CROP_SETS
        for reads in ("ellipse_picture", "portrait")
    ]
    header = ["Set", "Picture", *PROTOTYPE_COUNTS]
    print_table("LVQ1 accuracy by prototypes per class", header, rows)


def crop_agreement(image, setup):
    """For each head with room around it, whether a crop gives it the class that its field does."""
    field = analyse_image(image, setup)
    sizes = dict(zip(field.columns, field.measures.T, strict=True))
    for i in np.flatnonzero(field.exclusions == INCLUDED):
        x, y, reach = int(sizes["x"][i]), int(sizes["y"][i]), int(1.5 * sizes["length_px"][i])
        if reach <= min(x, y, image.shape[1] - x, image.shape[0] - y):
            pixels = image.pixels[y - reach : y + reach, x - reach : x + reach]
            crop = analyse_image(Image.from_array(pixels), replace(setup, crops=True))
            yield crop.probabilities[0].argmax() == field.probabilities[i].argmax()


def crops_and_fields():
    rows = []
    for name in TAIL_PX:
        images = [read_image(path) for path in files(name)[:40]]
        setups = [Setup(ASSAY, model("sperm-smids", method)) for method in ("lvq1", "auto")]
        same = [[one for image in images for one in crop_agreement(image, s)] for s in setups]
        rows.append([name, len(same[0]), *np.mean(same, axis=1).tolist()])
    title = "Share of heads with the same class from crop and field (trained on SMIDS)"
    print_table(title, ["Set", "Heads", "lvq1", "auto"], rows)


def against_sklvq():
    smids = examples("sperm-smids")
    heads = np.flatnonzero([smids.classes[kind].role != "ignore" for kind in smids.y])
    heads = np.random.default_rng(0).permutation(heads)[:SWEEP_HEADS]
    X = smids.observation.matrix(["ellipse_picture"])[heads]
    y = np.unique(smids.y[heads], return_inverse=True)[1]
    rate = 0.1 * float(X.var(axis=0).sum())
    start = LVQ("glvq", SWEEP_PROTOTYPES, sweeps=0).fit(X, y).prototypes_
    python = peer_python("sklvq", "sklvq==0.1.2", "scikit-learn==1.5.2")
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "given.npz"), Path(folder, "answer.npz")
        # sklvq keeps a factor of 4 in the gradient, which the paper takes into the rate.
        np.savez(
            given, X=X.astype(float), y=y, start=start, per_class=SWEEP_PROTOTYPES, step=rate / 4
        )
        subprocess.run(
            [python, Path(__file__).with_name("sklvq_peer.py"), given, answer], check=True
        )
        with np.load(answer) as file:
            peer = dict(file)

    def sweep(kernel, *settings):
        prototypes, relevances = start.copy(), np.ones(X.shape[1], np.float32)
        kernel(X, y, peer["order"], prototypes, peer["owners"], relevances, *settings)
        return prototypes

    gap = np.abs(sweep(glvq_sweep, rate, 0.0) - peer["end"]).max()
    moved = np.abs(peer["end"] - start).max()
    header = ["Greatest move of a prototype's pixel", "Greatest difference from sklvq"]
    print_table("One GLVQ sweep, in grey levels", header, [[f"{moved:.1f}", f"{gap:.1e}"]])
    rows = [["sklvq's GLVQ", f"{1000 * peer['seconds']:.0f}", 1]]
    for rule, *call in (
        ("lvq1", lvq1_sweep, 0.1, False),
        ("lvq1-l1", lvq1_sweep, 0.1, True),
        ("glvq", glvq_sweep, rate, 0.0),
        ("grlvq", glvq_sweep, rate, 1e-4),
    ):
        seconds = cpu_seconds(partial(sweep, *call), 20)
        rows.append([rule, f"{1000 * seconds:.2f}", f"{peer['seconds'] / seconds:.0f}"])
    title = f"One sweep of {len(X):,} × {X.shape[1]} with {len(peer['owners'])} prototypes"
    print_table(title, ["Rule", "ms", "Times sklvq's speed"], rows)


def field_speed():
    setup, rows = Setup(ASSAY, model("sperm-smids", "lvq1")), []
    prototypes = setup.classifier.classifiers["lvq1"].prototypes_
    for name, tail_px in TAIL_PX.items():
        paths, ours, peer = files(name)[:TIMED_FIELDS], 0.0, 0.0
        for path in paths:
            ours += cpu_seconds(lambda path=path: analyse_image(setup.read(path), setup), 2)
            peer += cpu_seconds(partial(skimage_heads.classify_heads, path, tail_px, prototypes), 2)
        rows.append([name, *(f"{1000 * t / len(paths):.0f}" for t in (ours, peer)), ours / peer])
    header = ["Set", "Microtally (ms)", "scikit-image (ms)", "Ratio"]
    print_table("One field, from file to classified heads", header, rows)


def main():
    finding()
    geometry()
    grading()
    prototype_sweep()
    crops_and_fields()
    against_sklvq()
    field_speed()
