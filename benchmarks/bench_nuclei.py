"""The nuclei assay: untrained outlines, held-out accuracy, and speed beside its peers."""

import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, segmentation
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import DATA, cpu_seconds, peer_python, print_table
from benchmarks.matching import Matches, dice, load_fields, match_objects
from core.analysis.examples import examples_from_folder
from core.analysis.observation import crop_labels
from core.analysis.sources import list_files
from core.analysis.training import train
from core.assays.nuclei import ASSAY
from core.classify.subset_logistic import SubsetLogistic
from core.classify.validation import make_folds
from core.imaging.files import read_image
from core.measure.cooccurrence import COOCCURRENCE_FEATURES, cooccurrence, haralick_features
from core.measure.regions import measure_regions
from core.measure.shape_indexes import SHAPE_INDEXES
from core.measure.shape_indexes import shape_indexes as measure_shape
from core.measure.texture import quantise, redraw

FIELD_SETS = ("nuclei-blend", "nuclei-nih3t3", "nuclei-dsb-fluorescence", "nuclei-dsb-stained")
#: Each set of crops, with its normal class.
CROP_SETS = {"nuclei-lamin": "normal", "nuclei-mitocheck": "Interphase"}
PEERS = ("nyxus==0.11.0", "cp-measure==0.3.0")
SEARCHED_NUCLEI = 2000
#: The assay without the method that reads pixels.
MEASURES_ALONE = replace(ASSAY, methods=tuple(m for m in ASSAY.methods if m.name != "network"))


def otsu_watershed(image, truth):
    """The usual untrained recipe. It is told the nuclei's size, and whether they are dark."""
    radius = np.sqrt(np.median(np.unique(truth[truth > 0], return_counts=True)[1]) / np.pi)
    grey = filters.gaussian(image.grey, radius / 10)
    grey *= np.sign(grey[truth > 0].mean() - grey[truth == 0].mean())
    mask = ndimage.binary_fill_holes(grey > filters.threshold_otsu(grey))
    depth = ndimage.distance_transform_edt(mask)
    seeds = np.zeros(mask.shape, int)
    peaks = feature.peak_local_max(depth, int(radius) + 1, radius / 3, exclude_border=False)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, seeds, mask=mask)


def marked_nuclei(truth, found):
    """Per marked nucleus: its Dice with the one object that covers most of it, and its blebs.

    A bleb is a part, above 1% of the area, that a disc of half the nucleus's radius cannot reach.
    It is attached if that same object holds more than half of it.
    """
    for nucleus in measure.regionprops(truth):
        best = np.bincount(found[truth == nucleus.label], minlength=2)[1:].argmax() + 1
        mask, held = np.pad(nucleus.image, 1), np.pad(found[nucleus.slice] == best, 1)
        reach = nucleus.equivalent_diameter_area / 4
        core = ndimage.distance_transform_edt(mask) > reach
        outside = measure.label(mask & (ndimage.distance_transform_edt(~core) > reach + 1))
        blebs = [
            part for part in measure.regionprops(outside, held) if part.area > nucleus.area / 100
        ]
        yield dice(truth == nucleus.label, found == best), [b.intensity_mean > 0.5 for b in blebs]


def outlines():
    rows, marked = [], []
    for name in FIELD_SETS:
        fields = list(load_fields(name))
        for method, segment in (
            ("Microtally", lambda image, truth: ASSAY.segment(image)),
            ("Otsu and watershed", otsu_watershed),
        ):
            pairs = [(truth, segment(image, truth)) for _, image, truth in fields]
            if name == "nuclei-blend":  # Its nuclei near the edge are unmarked.
                nuclei = [nucleus for pair in pairs for nucleus in marked_nuclei(*pair)]
                overlaps = [overlap for overlap, _ in nuclei]
                blebs = [attached for _, blebs in nuclei for attached in blebs]
                attached = f"{sum(blebs)} of {len(blebs)}"
                marked.append((method, len(nuclei), np.mean(overlaps), min(overlaps), attached))
                continue
            every, clear = (
                sum((match_objects(*pair, clear_of_edge) for pair in pairs), Matches())
                for clear_of_edge in (False, True)
            )
            rows.append((name, method, every.f1, clear.f1, np.mean([dice(*p) for p in pairs])))
    header = ("Method", "Nuclei", "Mean Dice", "Least Dice", "Blebs attached")
    print_table("Marked nuclei of nuclei-blend", header, marked)
    header = ("Set", "Method", "F1, all objects", "F1, clear of the edge", "Dice")
    print_table("Untrained outlines", header, rows)


def forest_accuracy(folder, examples):
    """scikit-image's measures within our outlines, and a forest, in the same folds."""
    rows = []
    for name, path in list_files(folder).items():
        if "/" in name:
            image = read_image(path)
            grey = (31 * (image.grey / image.grey.max())).astype(np.uint8)
            (nucleus,) = measure.regionprops(crop_labels(ASSAY, image)[0], grey)
            shape = (
                "area",
                "perimeter",
                "solidity",
                "eccentricity",
                "extent",
                "feret_diameter_max",
            )
            matrix = feature.graycomatrix(nucleus.image_intensity, [1, 3], [0, np.pi / 2], 32, True)
            texture = ("contrast", "homogeneity", "energy", "correlation", "entropy", "std")
            rows.append(
                [nucleus[one] for one in (*shape, "axis_minor_length", "intensity_mean")]
                + [*nucleus.moments_hu]
                + [v for one in texture for v in feature.graycoprops(matrix, one).mean(axis=1)]
            )
    X, y, answers = np.array(rows), examples.y, np.empty_like(examples.y)
    for test in make_folds(y, examples.groups).tests:
        forest = RandomForestClassifier(200, random_state=0).fit(X[~test], y[~test])
        answers[test] = forest.predict(X[test])
    return float(np.mean(answers == y))


def classification():
    columns = []
    for name, normal in CROP_SETS.items():
        folder = DATA / "crops" / name
        examples = examples_from_folder(ASSAY, folder, normal=[normal], jobs=1)
        card = train(MEASURES_ALONE, examples, jobs=1).card
        interval = card.accuracy_interval
        column = {
            "auto, no network": f"{card.accuracy:.3f} ({interval.low:.2f} to {interval.high:.2f})"
        }
        column |= {member.method: member.accuracy for member in card.members}
        column["texture-8"] = train(ASSAY, examples, "texture-8", jobs=1).card.accuracy
        column["scikit-image measures and a forest"] = forest_accuracy(folder, examples)
        column["Always the commonest class"] = card.baseline
        columns.append(column)
    rows = [(method, *(column[method] for column in columns)) for method in columns[0]]
    print_table("Held-out accuracy, groups kept together", ("Method", *CROP_SETS), rows)
    subset_search(examples)


def subset_search(examples):
    rows = np.random.default_rng(0).permutation(len(examples.y))[:SEARCHED_NUCLEI]
    X = examples.observation.matrix(SHAPE_INDEXES + COOCCURRENCE_FEATURES)[rows]
    y = np.array([kind.role != "normal" for kind in examples.classes], int)[examples.y[rows]]
    shapes = len(SHAPE_INDEXES)
    fits = {
        "Shape: 131,071 subsets": lambda: SubsetLogistic(shapes).fit(X[:, :shapes], y),
        "Shape and texture, with balancing": lambda: SubsetLogistic(shapes).fit(X, y),
    }
    timed = [(name, cpu_seconds(fit)) for name, fit in fits.items()]
    print_table(f"Subset search on {len(rows):,} nuclei", ("Search", "Seconds"), timed)


def paper_measures(image, labels):
    regions = measure_regions(labels)
    measure_shape(regions)
    for index, (box, area) in enumerate(zip(regions.boxes, regions.area, strict=True)):
        patch, mask, _ = redraw(image.grey, regions.labels, index + 1, box, area)
        haralick_features(cooccurrence(quantise(patch, mask)))


def speed(name):
    fields = [
        (image, segmentation.relabel_sequential(truth)[0])
        for _, image, truth in load_fields(name, part=slice(10))
    ]
    images, labels = (
        np.array([i.pixels[..., 0] for i, _ in fields]),
        np.array([m for _, m in fields]),
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "fields.npz"
        np.savez(file, images=images, labels=labels)
        command = [peer_python("nuclei", *PEERS), Path(__file__).with_name("nuclei_peers.py"), file]
        peers = json.loads(subprocess.check_output(command).splitlines()[-1])
    seconds = peers | {
        "Microtally, the same features": cpu_seconds(lambda: [paper_measures(*f) for f in fields]),
        "Microtally, all measures": cpu_seconds(
            lambda: [ASSAY.describe(image, measure_regions(mask)) for image, mask in fields]
        ),
    }
    count, best = labels.max(axis=(1, 2)).sum(), min(peers.values())
    print_table(
        f"Shape and texture: {count} nuclei of {name}, {(labels > 0).sum() / count:,.0f} px each",
        ("Library", "ms per nucleus", "Times the faster peer's speed"),
        [(library, 1000 * time / count, best / time) for library, time in seconds.items()],
    )


def main():
    outlines()
    classification()
    for name in FIELD_SETS[:2]:
        speed(name)
