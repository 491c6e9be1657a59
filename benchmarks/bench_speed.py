"""Whole commands, start-up included: beside a script of forests, on large batches, per assay.

`python -m benchmarks.bench_speed PART ...` runs only some of the `PARTS`.
"""

import pickle
import sys
import tempfile
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

from benchmarks import bench_classifiers, bench_segmentation
from benchmarks.bench_app import fields, linked
from benchmarks.forest_peer import object_measures
from benchmarks.harness import DATA, print_table, run
from core.analysis.observation import crop_labels
from core.analysis.segmenters import dump_segmenter, train_segmenter
from core.assays import ASSAY_NAMES, get_assay

FIELDS, HEADS = "sperm-cpnet", "sperm-smids"
#: Real images of each assay.
REAL = {
    "sperm": "unlabelled/sperm-boar",
    "nuclei": "unlabelled/nuclei-progeria",
    "fluorospheres": "fields/beads/images",
    "tubules": "unlabelled/tubules-he",
    "general": "fields/cells-bright-field/images",
}


def timed(*arguments, repeats=1, cores=None):
    """The least wall seconds of a command that works, and its peak MB."""
    runs = [run("-m", *arguments, cores=cores) for _ in range(repeats)]
    assert all(status < 2 for status, *_ in runs), arguments
    return min((seconds, peak) for _, seconds, _, peak in runs)


def train_both(scratch):
    """Our segmenter and the peer's forests, from the same three quarters of the fields."""
    taught, held = bench_segmentation.split(bench_segmentation.lessons_of(FIELDS))
    ours, peer = (
        train_segmenter("sperm", taught, FIELDS),
        bench_segmentation.trained(FIELDS, "peer"),
    )
    (scratch / "ours").write_bytes(dump_segmenter(ours))
    heads, sperm = bench_classifiers.images(HEADS), get_assay("sperm")
    X = [object_measures(crop_labels(sperm, head)[0] > 0, head.grey) for head in heads]
    forest = RandomForestClassifier(200, random_state=0).fit(X, bench_classifiers.examples(HEADS).y)
    (scratch / "peer").write_bytes(pickle.dumps((peer, forest)))
    f1 = [bench_segmentation.score(FIELDS, one.segment, held)[0] for one in (ours.segmenter, peer)]
    print_table("Outlines, held out", ["Method", "F1", "Peer F1"], [[ours.segmenter.method, *f1]])


def end_to_end(scratch):
    train_both(scratch)

    def row(count, samples, repeats):
        folder, out = linked(scratch / str(count), fields(count, samples)), scratch / "out"
        ours = "core.cli", "analyse", "sperm", folder, "--segmenter", scratch / "ours", "--out", out
        (one, _), (two, peak) = (timed(*ours, repeats=repeats, cores=cores) for cores in (1, 2))
        if count > 1000:
            return count, one, two, one / two, peak, "", ""
        script = "benchmarks.forest_script", scratch / "peer", folder, out
        peer = timed(*script, repeats=repeats, cores=1)[0]
        return count, one, two, one / two, peak, peer, peer / one

    header = ["Fields", "One core, s", "Two", "Gain", "Peak MB", "Peer on one core, s", "Ratio"]
    sizes = (16, 1, 3), (1000, 20, 1), (10_000, 200, 1)
    print_table("`analyse` with a trained segmenter", header, (row(*size) for size in sizes))


def commands(scratch):
    def rows():
        yield "`--help`", *timed("core.cli", "--help", repeats=5)
        yield "`inspect`", *timed("core.cli", "inspect", *fields(1, 1).values(), repeats=3)
        for name in ASSAY_NAMES:
            yield f"`example {name}`", *timed("core.cli", "example", name, scratch / name)
            command = "analyse", name, DATA / REAL[name], "--out", scratch / "out"
            yield f"`analyse {name}` on {REAL[name]}", *timed("core.cli", *command, repeats=2)
        for name in ("sperm-hushem", HEADS):
            command = "train", "sperm", DATA / "crops" / name, "--out", scratch / "model"
            yield f"`train` on {name}", *timed("core.cli", *command)

    print_table("Commands on every core", ["Command", "Seconds", "Peak MB"], rows())


PARTS = {"end-to-end": end_to_end, "commands": commands}


def main(names=tuple(PARTS)):
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
