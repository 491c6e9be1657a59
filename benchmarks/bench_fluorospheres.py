"""The fluorosphere paper's experiment on generated beads; counts and colours of real ones."""

import numpy as np
import pandas as pd
from minisom import MiniSom
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import feature, filters, measure, segmentation

from benchmarks.harness import DATA, cpu_seconds, print_table
from core.analysis.examples import examples_from_generated, gather
from core.analysis.observation import crop_labels, observe
from core.analysis.training import train
from core.assays.fluorospheres import ASSAY, STARTER_CLASSES, starter_fields
from core.assays.fluorospheres.drawing import (
    BACKGROUND,
    COLOURS,
    CONDITIONS,
    draw_cut_out,
    draw_field,
)
from core.classify.som import LATTICE, train_map
from core.imaging.files import read_image
from core.measure.regions import measure_regions

BEADS = DATA / "fields" / "beads"
NAMES = np.array([kind.name for kind in STARTER_CLASSES])
#: Cut-outs per class (the paper trains on 30), and fields of 70 beads.
TRAINING_CUT_OUTS, TEST_CUT_OUTS = 30, 100
TRAINING_FIELDS, TEST_FIELDS = 4, 16
MAP_STEPS = 10_000
MATCH_PX = 2.0


def cut_outs(rng, microscopes, count):
    for i in range(count):
        for name in (*COLOURS, BACKGROUND):
            yield draw_cut_out(rng, name, microscopes[i % len(microscopes)])


def fields(rng, microscopes, count):
    for i in range(count):
        yield draw_field(rng, COLOURS * 10, microscopes[i % len(microscopes)])


def look(drawn):
    """The objects found in drawn images, with their true classes, and the number of slips.

    A slip is a bead that was missed, or an object that is no bead or a bead's second.
    """
    observations, labels, groups, slips = [], [], [], 0
    for number, field in enumerate(drawn):
        if len(field.classes) == 1:
            regions = measure_regions(crop_labels(ASSAY, field.image)[0])
            beads, rows = [1], [0]
        else:
            regions = measure_regions(ASSAY.segment(field.image))
            x, y = np.rint(regions.centroids).astype(int).T
            beads, rows = np.unique(field.labels[y, x], return_index=True)
            beads, rows = beads[beads > 0], rows[beads > 0]
        slips += len(field.classes) + len(regions) - 2 * len(rows)
        observations.append(observe(ASSAY, field.image, regions).select(rows))
        labels += [field.classes[bead - 1] for bead in beads]
        groups += [str(number)] * len(rows)
    return gather(observations, labels, STARTER_CLASSES, "Generated images only", groups), slips


def learn(drawn):
    """The default model, trained as the starter is."""
    return train(ASSAY, examples_from_generated(ASSAY, drawn, STARTER_CLASSES), jobs=1)


def answers(model, observation):
    """The classes given by the default, and then by each method."""
    return [model.probabilities(observation).argmax(axis=1)] + [
        model.classifiers[method.name].predict(observation.matrix(method.reads))
        for method in ASSAY.methods
    ]


def experiment(title, draw, training, count, starter):
    model = learn(training)
    rows = []
    for seed, (condition, microscopes) in enumerate(CONDITIONS.items(), start=100):
        test, slips = look(draw(np.random.default_rng(seed), microscopes, count))
        given = [*answers(model, test.observation), answers(starter, test.observation)[0]]
        total = len(test.y) + slips
        rows.append([condition, total, slips, *((one == test.y).sum() / total for one in given)])
    methods = [method.name for method in ASSAY.methods]
    print_table(
        title, ["Condition", "Objects", "Missed or extra", "auto", *methods, "starter"], rows
    )


def scikit_image_route(image):
    """Otsu's threshold, a watershed on the distance transform, and region properties."""
    light = filters.gaussian(image.pixels.max(axis=2), 1)
    mask = light > filters.threshold_otsu(light)
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=3, exclude_border=False)
    markers = np.zeros(mask.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, markers, mask=mask)
    wanted = ("area", "centroid", "feret_diameter_max", "intensity_mean", "intensity_max")
    return measure.regionprops_table(labels, image.pixels, wanted)["area"]


def our_route(image):
    regions = measure_regions(ASSAY.segment(image))
    ASSAY.describe(image, regions)
    return regions


def counts():
    rows = []
    for name, people in pd.read_csv(BEADS / "counted" / "human_counts.csv").groupby("file"):
        image = read_image(BEADS / "counted" / name)
        regions = our_route(image)
        peer, ours = (
            cpu_seconds(lambda route=route, image=image: route(image))
            for route in (scikit_image_route, our_route)
        )
        span = f"{people['all_beads'].min()} to {people['all_beads'].max()}"
        found = (
            int((~regions.at_edge).sum()),
            int(regions.at_edge.sum()),
            len(scikit_image_route(image)),
        )
        rows.append([name, span, *found, f"{peer / ours:.0f}×"])
    header = ["Field", "Five people", "Counted", "Cut by the edge", "scikit-image", "Speed"]
    print_table("Counts of real beads", header, rows)


def colours(starter):
    listed = pd.read_csv(BEADS / "beads.csv")
    rows = []
    for path in sorted((BEADS / "images").iterdir()):
        beads = listed[listed["field"] == path.stem.partition("_")[0]]
        image = read_image(path)
        regions = measure_regions(ASSAY.segment(image))
        given = NAMES[starter.probabilities(observe(ASSAY, image, regions)).argmax(axis=1)]
        distance, nearest = KDTree(regions.centroids).query(beads[["x", "y"]])
        matched = distance <= MATCH_PX
        same = (given[nearest] == beads["colour"])[matched]
        rows.append([path.name, len(beads), len(regions), matched.mean(), same.mean()])
    header = ["Field", "Listed", "Found", "Listed beads found", "Of these, same colour"]
    print_table("The starter on real red and green beads", header, rows)


def map_speed():
    points = np.random.default_rng(0).random((5000, 3))

    def peer():
        som = MiniSom(
            *LATTICE, 3, sigma=5, learning_rate=0.9, neighborhood_function="bubble", random_seed=0
        )
        som.train(points, MAP_STEPS, random_order=True)
        return som.get_weights().reshape(-1, 3)

    def ours():
        return train_map(points, MAP_STEPS)

    errors = [float(KDTree(fit()).query(points)[0].mean()) for fit in (ours, peer)]
    header = ["Speed against MiniSom", "Quantisation error", "MiniSom's"]
    row = [f"{cpu_seconds(peer) / cpu_seconds(ours):.0f}×", *errors]
    print_table("A 200-unit map, 10,000 steps", header, [row])


def main():
    rng, normal = np.random.default_rng(0), CONDITIONS["normal"]
    starter = learn(starter_fields())
    training = cut_outs(rng, normal, TRAINING_CUT_OUTS)
    experiment("Generated cut-outs", cut_outs, training, TEST_CUT_OUTS, starter)
    # A field has no background objects, so that class is learnt from blank cut-outs.
    blanks = [draw_cut_out(rng, BACKGROUND, normal[0]) for _ in range(TRAINING_CUT_OUTS)]
    training = [*fields(rng, normal, TRAINING_FIELDS), *blanks]
    experiment("Generated fields, bead by bead", fields, training, TEST_FIELDS, starter)
    counts()
    colours(starter)
    map_speed()
