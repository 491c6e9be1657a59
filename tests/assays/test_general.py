import numpy as np
import pytest

from benchmarks.matching import match_objects, matched_pairs
from core.analysis.pipeline import INCLUDED, NO_OUTLINE, Setup, analyse_image
from core.analysis.results import AnalysedImage, Results
from core.analysis.setups import make_setup
from core.analysis.shipped import example_path
from core.assays.general import ASSAY
from core.measure.regions import measure_regions
from core.records import Image

FIELD = ASSAY.example.draw(np.random.default_rng(99), {"compact": 0.5, "loose": 0.5})


def test_the_example_is_found_and_its_classifier_reads_a_new_field():
    result = analyse_image(FIELD.image, make_setup(ASSAY, example_path(ASSAY)))
    assert match_objects(FIELD.labels, result.mask.labels()).f1 == 1
    assert result.covered_px == pytest.approx(np.count_nonzero(FIELD.labels), rel=0.06)
    drawn, found = matched_pairs(FIELD.labels, result.mask.labels()).T - 1
    called = np.array(["compact", "loose"])[result.probabilities.argmax(axis=1)]
    assert np.mean(called[found] == np.array(FIELD.classes)[drawn]) > 0.75


def test_nothing_that_is_read_depends_on_the_bit_depth():
    regions, deep = measure_regions(FIELD.labels), FIELD.image.pixels.astype(np.uint16) * 16
    eight, twelve = (ASSAY.describe(one, regions) for one in (FIELD.image, Image(deep)))
    for name, values in eight.features.items():
        np.testing.assert_allclose(twelve.features[name], values, atol=1e-6)


def test_a_crop_is_its_central_object_or_says_that_it_has_none():
    y, x = np.mgrid[:80, :80]
    discs = (np.hypot(x - 42, y - 38) < 12) | (np.hypot(x - 10, y - 68) < 9)
    crops = Setup(ASSAY, crops=True)
    result = analyse_image(Image.from_array((200 - 120 * discs).astype(np.uint8)), crops)
    assert result.exclusions.tolist() == [INCLUDED]
    assert result.measures[0, :3] == pytest.approx((42, 38, np.pi * 12**2), rel=0.05)
    blank = analyse_image(Image.from_array(np.full((7, 9), 200, np.uint8)), crops)
    assert blank.exclusions.tolist() == [NO_OUTLINE]


def test_the_panel_gives_the_count_and_area_in_the_image_units():
    result = analyse_image(FIELD.image, Setup(ASSAY))
    image = AnalysedImage("dish", "a.png", result, lambda: FIELD.image)
    table, *charts = ASSAY.panel(Results("batch", Setup(ASSAY), (), {}, [image]).findings)
    assert table.rows[0][:3] == ("dish", "45", f"{result.covered_px * 2.5**2:,.0f}")
    assert [chart.x_title for chart in charts] == ["Diameter (µm)"] * 2
