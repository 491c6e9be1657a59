"""The tubule assay: outlines, morphometry, `auto`, and the paper's three networks."""

import io
import subprocess
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image as Picture
from scipy import ndimage
from scipy.spatial import ConvexHull
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, cpu_seconds, peer_python, print_table
from benchmarks.matching import Matches, dice, edge_ids, load_fields, match_objects, matched_pairs
from core.analysis.examples import examples_from_folder, gather
from core.analysis.observation import observe
from core.analysis.training import candidate_methods, train
from core.assays.tubules import ASSAY
from core.assays.tubules.description import ALL_MEASURES
from core.assays.tubules.drawing import LOSS, NORMAL, VACUOLES, draw_section
from core.assays.tubules.example import EXAMPLE, FIELD_SHAPE, STYLE, class_shares, draw_field
from core.classify.hyperlayer import BATCH, RATE, initial_tanh_weights
from core.classify.validation import make_folds
from core.measure.regions import measure_regions
from core.nn import hyperlayer
from core.nn.layers import backward
from core.nn.losses import cross_entropy
from core.nn.rmsprop import RMSprop
from core.records import Image
from models.build_tubule_segmenter import HELD_OUT_ANIMAL

SECTIONS = 6
#: The paper's networks are slow, so they are compared on one split, with this many labels.
NETWORK_LABELS = 256
NETWORKS = ("plain-network", "auto-encoders", "hyperlayer")
TIMED_STEPS, ROUNDS = 3, 2


def mink():
    total, dices, errors, seconds = Matches(), [], [], []
    for stem, image, truth in load_fields("tubules-mink"):
        if not stem.startswith(HELD_OUT_ANIMAL):
            continue
        start = time.process_time()
        found = ASSAY.segment(image)
        seconds.append(time.process_time() - start)
        total += match_objects(truth, found)
        dices.append(dice(truth, found))
        errors.append(_mink_errors(stem, image, truth, found))
    header = ["Fields", "Tubules", "F1", "Precision", "Recall", "Dice", "CPU s a field"]
    row = [len(dices), total.hits + total.missed, total.f1, total.precision, total.recall]
    print_table("The mink left out", header, [[*row, np.mean(dices), np.median(seconds)]])
    _print_errors("Against the authors' outlines", pd.concat(errors).assign(kind="mink"))


def _mink_errors(stem, image, truth, found):
    with Picture.open(DATA / "fields/tubules-mink/epithelium" / f"{stem}.png") as file:
        epithelium = np.array(file) > 0

    def height(number):
        depth = ndimage.distance_transform_edt(truth == number)[truth == number]
        return np.quantile(depth, epithelium[truth == number].mean()) - 0.5

    return size_errors(image, truth, found, height)


def size_errors(image, truth, found, true_height):
    """Relative errors of the cross sections that are clear of the edge, by true number."""
    regions = measure_regions(found)
    measures, rows = ASSAY.describe(image, regions).measures, {}
    for number, own in matched_pairs(truth, found):
        index = np.searchsorted(regions.ids, own)
        if number not in edge_ids(truth) and not measures["oblique"][index]:
            rows[number] = (
                measures["diameter_px"][index] / least_caliper(truth == number) - 1,
                measures["epithelium_height_px"][index] / true_height(number) - 1,
            )
    table = np.reshape(list(rows.values()), (-1, 2))
    return pd.DataFrame(table, list(rows), ["diameter", "height"])


def least_caliper(mask):
    """By trying every half degree. The outline lies half a pixel beyond the pixels' centres."""
    points = np.argwhere(mask & ~ndimage.binary_erosion(mask))
    angles = np.radians(np.arange(0, 180, 0.5))
    spans = points[ConvexHull(points).vertices] @ [np.cos(angles), np.sin(angles)]
    return np.ptp(spans, axis=0).min() + 0.5


def _print_errors(title, errors):
    rows = [
        [kind, len(part)]
        + [f"{part[name].mean():+.1%}, {part[name].abs().mean():.1%}" for name in part.columns[:2]]
        for kind, part in errors.groupby("kind")
    ]
    header = ["", "Cross sections", "Diameter: bias, mean error", "Height: bias, mean error"]
    print_table(title, header, rows)


def generated():
    shares = {NORMAL: 0.34, VACUOLES: 0.22, LOSS: 0.22, f"{VACUOLES}+{LOSS}": 0.22}
    errors, finds, total = [], [], Matches()
    for seed in range(SECTIONS):
        section = draw_section(np.random.default_rng([77, seed]), shares, FIELD_SHAPE, STYLE)
        image, truth = Image.from_array(section.pixels), section.labels
        found, kinds = ASSAY.segment(image), np.array(["", *section.classes])
        total += match_objects(truth, found)
        clear = np.setdiff1d(np.arange(1, len(kinds)), edge_ids(truth))
        hit = np.isin(clear, matched_pairs(truth, found)[:, 0])
        finds.append(pd.DataFrame({"kind": kinds[clear], "hit": hit}))
        part = size_errors(image, truth, found, np.r_[0, section.heights_px].take)
        errors.append(part.assign(kind=kinds[part.index]))
    rows = [
        [kind, len(part), part["hit"].mean()] for kind, part in pd.concat(finds).groupby("kind")
    ]
    print_table(f"Generated sections: F1 {total.f1:.3f}", ["", "Tubules", "Found"], rows)
    _print_errors("Against the drawn geometry", pd.concat(errors))


@cache
def glands():
    return examples_from_folder(ASSAY, DATA / "crops/glands-glas", normal=["benign"], jobs=1)


@cache
def drawn_tubules():
    """With their true outlines, half of them abnormal."""
    observations, labels, groups = [], [], []
    for seed in range(10):
        field = draw_field(np.random.default_rng([78, seed]), class_shares(0.5))
        regions = measure_regions(field.labels)
        rows = np.flatnonzero(~regions.at_edge)
        observations.append(observe(ASSAY, field.image, regions).select(rows))
        labels += [field.classes[row] for row in rows]
        groups += [str(seed)] * len(rows)
    return gather(observations, labels, EXAMPLE.classes, "Generated", groups)


def auto():
    examples = glands()
    X, y = examples.observation.matrix(ALL_MEASURES), examples.y
    card, answers = train(ASSAY, examples, jobs=1).card, np.empty_like(y)
    for test in make_folds(y, examples.groups).tests:
        forest = RandomForestClassifier(random_state=0).fit(X[~test], y[~test])
        answers[test] = forest.predict(X[test])
    rows = [["auto", card.accuracy], *([one.method, one.accuracy] for one in card.members)]
    rows += [["Peer: the measures and a forest", (answers == y).mean()]]
    rows += [["The commonest class", card.baseline]]
    print_table("GlaS, patients kept together", ["", "Accuracy"], rows)


def comparison(title, examples):
    """Half of the folds teach, with groups kept together; the rest judge."""
    y, rng = examples.y, np.random.default_rng(0)
    test = make_folds(y, examples.groups).of % 2 == 1
    taught = rng.permutation(np.flatnonzero(~test))[:NETWORK_LABELS]
    abnormal, rows = np.array([kind.role == "abnormal" for kind in examples.classes]), []
    for name in (*NETWORKS, "logistic"):
        (method,) = candidate_methods(ASSAY, name)
        X, start = examples.observation.matrix(method.reads), time.process_time()
        answers = method.build(examples.classes).fit(X[taught], y[taught]).predict(X[test])
        said, truth = abnormal[answers], abnormal[y[test]]
        rates = (answers == y[test]).mean(), said[truth].mean(), 1 - said[~truth].mean()
        rows.append([name, *rates, round(time.process_time() - start)])
    rows.append(["The commonest class", np.bincount(y[test]).max() / test.sum(), "", "", ""])
    header = ["", "Accuracy", "Recall", "Specificity", "CPU s"]
    print_table(f"{title}: {len(taught)} taught, {test.sum()} judged", header, rows)


def ask_torch(given):
    script, sent = Path(__file__).with_name("torch_hyperlayer.py"), io.BytesIO()
    np.savez(sent, **given)
    command = [peer_python("torch", "torch==2.13.0", "numpy"), script]
    answer = subprocess.run(command, input=sent.getvalue(), stdout=subprocess.PIPE, check=True)
    return dict(np.load(io.BytesIO(answer.stdout)))


def against_torch():
    rng = np.random.default_rng(0)
    weights = initial_tanh_weights(hyperlayer.shapes(hyperlayer.PAPER_SHARES, 1), rng)
    patches = rng.uniform(-1, 1, (BATCH, 100, 100)).astype(np.float32)
    y = rng.integers(2, size=BATCH)
    given = {f"weight{number}": tensor.value.copy() for number, tensor in enumerate(weights)}
    given |= {"weights": len(weights), "patches": patches, "y": y, "steps": TIMED_STEPS}
    optimiser = RMSprop(weights, 1000, RATE)

    def gradients():
        scores = hyperlayer.forward(weights, patches)
        backward(scores, cross_entropy(scores.value, np.eye(2, dtype=np.float32)[y, None])[1])
        return scores.value[:, 0]

    scores, slopes = gradients(), [tensor.gradient for tensor in weights]
    optimiser.step()
    ours, theirs = [], []
    for _ in range(ROUNDS):  # In turns, so that a busy spell of the machine hits both alike.
        ours.append(cpu_seconds(lambda: (gradients(), optimiser.step()), TIMED_STEPS))
        peer = ask_torch(given)
        theirs.append(float(peer["seconds"]))

    def apart(a, b):
        return np.linalg.norm(a - b) / np.linalg.norm(b)

    worst = max(apart(slope, peer[f"gradient{number}"]) for number, slope in enumerate(slopes))
    differences = [f"{apart(scores, peer['scores']):.0e}", f"{worst:.0e}"]
    times = [round(1000 * min(ours)), round(1000 * min(theirs)), min(theirs) / min(ours)]
    header = ["Scores differ by", "Gradients", "Our step, ms", "PyTorch's", "Ratio"]
    print_table(f"Against PyTorch, {BATCH} patches", header, [differences + times])


def main():
    with threadpool_limits(1):
        mink()
        generated()
        auto()
        comparison("GlaS", glands())
        comparison("Generated tubules", drawn_tubules())
        against_torch()
