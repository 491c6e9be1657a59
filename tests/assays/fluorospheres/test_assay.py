from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from benchmarks.bench_fluorospheres import NAMES, cut_outs, fields, learn, look
from core.analysis.examples import examples_from_generated
from core.analysis.observation import observe
from core.analysis.training import train
from core.assays.fluorospheres import ASSAY, starter_fields
from core.assays.fluorospheres.drawing import CONDITIONS, Optics, draw_field
from core.imaging.files import read_image
from core.measure.regions import measure_regions
from core.records import Image, ObjectClass


@pytest.fixture(scope="module")
def starter():
    return learn(starter_fields())


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize(("draw", "count"), [(cut_outs, 20), (fields, 4)])
def test_the_starter_is_right_in_every_condition(starter, condition, draw, count):
    test, slips = look(draw(np.random.default_rng(1), CONDITIONS[condition], count))
    right = starter.probabilities(test.observation).argmax(axis=1) == test.y
    assert right.sum() / (len(right) + slips) >= 0.98


@pytest.mark.parametrize("name", ["field2_merged.png", "field2_overlay.tif"])
def test_the_starter_names_real_red_and_green_beads(starter, data, name):
    listed = pd.read_csv(data / "fields/beads/beads.csv").query("field == 'field2'")
    image = read_image(data / "fields/beads/images" / name)
    regions = measure_regions(ASSAY.segment(image))
    given = NAMES[starter.probabilities(observe(ASSAY, image, regions)).argmax(axis=1)]
    distance, nearest = KDTree(regions.centroids).query(listed[["x", "y"]])
    assert ((distance <= 2) & (given[nearest] == listed["colour"])).mean() >= 0.95
    assert len(regions) == pytest.approx(len(listed), rel=0.03)


def test_single_dye_controls_teach_colours_with_their_bleed_through():
    # The "red" dye shows so strongly in the second channel that a starter would call it mixed.
    optics = Optics(dyes=((1, 0.7, 0), (0.4, 1, 0), (0, 0, 1)))
    rng = np.random.default_rng(0)

    def two_channels(colours):
        field = draw_field(rng, colours, optics)
        pixels = field.image.pixels[..., :2].astype(np.uint16) * 16
        return replace(field, image=Image(pixels, ("channel 1", "channel 2")))

    classes = ObjectClass("red", "normal"), ObjectClass("green", "normal")
    controls = [two_channels([kind.name] * 12) for kind in classes]
    model = train(ASSAY, examples_from_generated(ASSAY, controls, classes), "logistic", jobs=1)
    mixture = examples_from_generated(ASSAY, [two_channels(["red", "green"] * 15)], classes)
    assert len(mixture.y) == 30
    np.testing.assert_array_equal(model.probabilities(mixture.observation).argmax(1), mixture.y)


def test_size_clumps_and_saturation_by_hand():
    y, x = np.indices((40, 100))
    labels = sum(i * (np.hypot(x - at, y - 20) < 8) for i, at in enumerate((20, 36, 75), 1))
    pixels = np.array([(9, 9, 9), (109, 9, 9), (9, 59, 9), (9, 9, 255)], np.uint8)[labels]
    measures = ASSAY.describe(Image.from_array(pixels), measure_regions(labels)).measures
    np.testing.assert_allclose(measures["diameter_px"], 16, rtol=0.03)
    np.testing.assert_allclose(measures["brightness"], [100, 50, 246])
    assert measures["clumped"].tolist() == [1, 1, 0]
    assert measures["saturated"].tolist() == [0, 0, 1]


def test_a_grey_image_exports_no_colours_but_has_the_same_values():
    (field,) = islice(starter_fields(), 1)
    regions = measure_regions(field.labels)
    colour = observe(ASSAY, field.image, regions)
    grey = observe(ASSAY, Image.from_array(field.image.pixels.max(axis=2)), regions)
    by_colour = {"chromaticity_r", "chromaticity_g", "brightness_1", "brightness_2", "brightness_3"}
    assert set(colour.exported) - set(grey.exported) == by_colour
    assert colour.values.keys() == grey.values.keys()


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
@pytest.mark.parametrize("where", [np.s_[3, 4], np.s_[0, :], np.s_[:, :], np.s_[:0]])
def test_any_object_has_finite_measures(where, channels):
    labels = np.zeros((7, 9), np.int32)
    labels[where] = 1
    regions = measure_regions(labels)
    description = ASSAY.describe(Image(np.zeros((7, 9, channels), np.uint8)), regions)
    for values in (*description.measures.values(), *description.features.values()):
        assert len(values) == len(regions)
        assert np.isfinite(values).all()


def test_the_example_is_found_as_it_was_drawn():
    shares = ASSAY.example.samples["heated lot"]
    field = ASSAY.example.draw(np.random.default_rng(0), shares)
    examples = examples_from_generated(ASSAY, [field], ASSAY.example.classes)
    found = [examples.classes[kind].name for kind in examples.y]
    assert sorted(found) == sorted(field.classes)
