"""The segmenter, the measures and the panel, on sections whose geometry is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image as Picture

from benchmarks.bench_tubules import size_errors
from benchmarks.matching import Matches, load_fields, match_objects
from core.analysis.model import read_model
from core.analysis.pipeline import INCLUDED, Setup, analyse_image
from core.analysis.results import AnalysedImage, Results
from core.analysis.shipped import example_path, starter_path
from core.analysis.tiles import segment_in_tiles
from core.assays.recipe import Findings, Specimen
from core.assays.tubules import ASSAY
from core.assays.tubules.drawing import LOSS, NORMAL, VACUOLES, draw_section
from core.assays.tubules.example import STYLE, UM_PER_PX
from core.assays.tubules.panel import red_and_green
from core.classify.hyperlayer import HyperlayerNetwork
from core.measure.regions import measure_regions
from core.measure.runs import Runs
from core.records import Image
from core.report.sections import sizes_table
from models.build_tubule_segmenter import HELD_OUT_ANIMAL, doubtful


@pytest.fixture(scope="module")
def section():
    shares = {NORMAL: 0.4, VACUOLES: 0.3, LOSS: 0.3}
    return draw_section(np.random.default_rng(5), shares, (640, 800), STYLE)


@pytest.fixture(scope="module")
def image(section):
    return Image.from_array(section.pixels, UM_PER_PX)


@pytest.fixture(scope="module")
def found(image):
    return ASSAY.segment(image)


def test_damaged_tubules_are_found_too(section, found):
    matches = match_objects(section.labels, found)
    assert {VACUOLES, LOSS} < set(section.classes)
    assert matches.hits > 10
    assert matches.f1 > 0.95


def test_sizes_agree_with_the_drawn_geometry(section, image, found):
    errors = size_errors(image, section.labels, found, np.r_[0, section.heights_px].take)
    assert len(errors) > 8
    assert errors["diameter"].abs().mean() < 0.03
    # Without germ cells, the lining looks like the sheath, and the outline takes in both.
    bare = np.array([LOSS in section.classes[number - 1] for number in errors.index])
    assert errors["height"][~bare].abs().mean() < 0.03
    assert errors["height"][bare].abs().mean() < 0.12


@pytest.mark.parametrize("zoom", [0.4, 2.5])
def test_the_scale_is_found(section, zoom):
    size = round(800 * zoom), round(640 * zoom)
    pixels = np.array(Picture.fromarray(section.pixels).resize(size))
    truth = np.array(Picture.fromarray(section.labels).resize(size, Picture.Resampling.NEAREST))
    assert match_objects(truth, ASSAY.segment(Image.from_array(pixels))).f1 > 0.9


def test_a_12_bit_twin_gives_the_same(section, image, found):
    twin, regions = Image.from_array(section.pixels.astype(np.uint16) * 16), measure_regions(found)
    assert (ASSAY.segment(twin) == found).mean() > 0.9999
    ours, theirs = (ASSAY.describe(one, regions).measures for one in (image, twin))
    for name, values in ours.items():
        np.testing.assert_allclose(theirs[name], values, rtol=0.01)


def test_grey_as_rgb_gives_the_same(section):
    grey, regions = section.pixels[..., 1], measure_regions(section.labels * (section.labels < 4))
    plain, tripled = Image.from_array(grey), Image.from_array(np.dstack([grey] * 3))
    np.testing.assert_array_equal(ASSAY.segment(plain), ASSAY.segment(tripled))
    textures = (ASSAY.describe(one, regions).features["texture"] for one in (plain, tripled))
    np.testing.assert_allclose(*textures, atol=1e-4)


def test_tiles_share_one_scale(section, image):
    runs = segment_in_tiles(ASSAY.segment, image, tile_px=400, margin_px=160)
    assert match_objects(section.labels, runs.labels()).f1 > 0.9


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (240, 0), (240, 4), (120, 30), (10, 4)])
def test_an_empty_field_with_a_scale_bar_has_no_tubules(level, noise):
    pixels = np.random.default_rng(0).normal(level, noise, (300, 400)).clip(0, 255)
    assert not ASSAY.segment(Image.from_array(pixels.astype(np.uint8))).any()
    pixels[270:280, 280:380] = 255 * (level < 128)
    assert not ASSAY.segment(Image.from_array(pixels.astype(np.uint8))).any()


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (2, 500)])
def test_tiny_images(shape):
    image = Image.from_array(np.random.default_rng(0).integers(255, size=shape, dtype=np.uint8))
    assert ASSAY.segment(image).shape == ASSAY.outline_crop(image).shape == shape


def test_specks_and_lines_have_finite_measures(image):
    labels = np.zeros(image.shape, np.int32)
    labels[0, 0], labels[50, 10:700], labels[300, 300] = 1, 2, 3
    for outlines, count in ((labels, 3), (0 * labels, 0)):
        description = ASSAY.describe(image, measure_regions(outlines))
        for values in (description.measures | description.features).values():
            assert len(values) == count
            assert np.isfinite(values).all()


def test_a_crop_is_outlined(section):
    regions = measure_regions(section.labels)
    index = np.where(regions.at_edge, np.inf, regions.length / regions.width).argmin()
    window = tuple(slice(max(s.start - 10, 0), s.stop + 10) for s in regions.window(index))
    mask, truth = (
        ASSAY.outline_crop(Image.from_array(section.pixels[window])),
        section.labels[window],
    )
    assert (mask == (truth == index + 1)).mean() > 0.96
    assert not ASSAY.outline_crop(Image.from_array(np.full((90, 90), 240, np.uint8))).any()


def test_an_oblique_cut_is_marked_and_still_counted(image):
    y, x = np.indices(image.shape)
    labels = (np.hypot(x - 150, y - 150) < 70) + 2 * (np.hypot((x - 500) / 2, y - 400) < 70)
    result = analyse_image(image, Setup(ASSAY), Runs.from_labels(labels.astype(np.int32)))
    measures = dict(zip(result.columns, result.measures.T, strict=True))
    assert result.exclusions.tolist() == [INCLUDED, INCLUDED]
    assert measures["oblique"].tolist() == [0, 1]
    assert measures["diameter_px"] == pytest.approx(140, abs=1)


def test_only_the_example_has_a_classifier(section, image):
    assert not starter_path(ASSAY).exists()
    model = read_model(example_path(ASSAY).read_bytes(), ASSAY)
    result = analyse_image(image, Setup(ASSAY, model), Runs.from_labels(section.labels))
    said = np.array([kind.name for kind in model.card.classes])[result.probabilities.argmax(1)]
    assert model.card.generated
    assert (said == section.classes)[result.exclusions == INCLUDED].mean() > 0.85


def test_panel_leaves_oblique_cuts_out_of_the_sizes(section, image):
    objects = pd.DataFrame(
        {
            "class": [NORMAL, NORMAL, NORMAL, LOSS],
            "length_um": 1.0,
            "diameter_um": [190.0, 210, 900, 100],
            "epithelium_height_um": [60.0, 60, 900, 20],
            "lumen_share": [0.1, 0.3, 0.9, 0.5],
            "aspect_ratio": [1, 1.1, 3, 1],
            "oblique": [0.0, 0, 1, 0],
        }
    )
    specimen = Specimen(image, measure_regions(section.labels == 9))
    network = HyperlayerNetwork(epochs=1).fit(np.eye(2, 10_000), np.arange(2))
    findings = Findings(objects, ASSAY.example.classes, {"hyperlayer": network}, lambda _: specimen)
    table, *_, lumens, reconstructions = ASSAY.panel(findings)
    assert table.rows[1:] == (
        (LOSS, "1", "0", "100.0", "20.0", "50.0"),
        (NORMAL, "2", "1", "200.0 ± 14.1", "60.0 ± 0.0", "20.0 ± 14.1"),
    )
    assert len(lumens.pictures) == 3
    assert [one.pixels.shape for one in reconstructions.pictures] == [(100, 500, 3)] * 2
    (table,) = ASSAY.panel(replace(findings, objects=objects.iloc[[2]], classifiers={}))
    assert table.rows == (("All", "0", "1", "–", "–", "–"),)


def test_negative_is_red_and_positive_green():
    assert red_and_green(np.array([[-1.0, 1]])).tolist() == [[[255, 0, 0], [0, 255, 0]]]


def test_an_unmarked_tubule_is_not_learnt_as_background(section):
    regions = measure_regions(section.labels)
    vacuolated = ~regions.at_edge & (np.array(section.classes) == VACUOLES)
    unmarked = section.labels == np.flatnonzero(vacuolated)[0] + 1
    left_out = doubtful(section.labels * ~unmarked, section.pixels.mean(axis=2, dtype=np.float32))
    assert left_out[unmarked].mean() > 0.95
    assert not left_out[(section.labels > 0) & ~unmarked].any()


def test_the_mink_left_out(data):
    fields = list(load_fields("tubules-mink", data, slice(-40, None, 4)))
    assert all(stem.startswith(HELD_OUT_ANIMAL) for stem, _, _ in fields)
    total = sum((match_objects(mask, ASSAY.segment(one)) for _, one, mask in fields), Matches())
    assert total.f1 > 0.88


@pytest.mark.parametrize("name", ["adult_he_one_tubule_columbia", "mouse_he_one_tubule_stageI-II"])
def test_one_tubule_of_another_species_fills_the_picture(data, name):
    (path,) = (data / "unlabelled/tubules-he").glob(f"{name}.*")
    shares = np.bincount(ASSAY.segment(Setup(ASSAY).read(path)).ravel())
    assert 0.45 < shares[1:].max() / shares.sum() < 0.8


def test_oblique_cuts_are_counted_but_in_no_size_of_their_sample(image):
    y, x = np.indices(image.shape)
    labels = (np.hypot(y - 100, x - 100) < 60) + 2 * (np.hypot(y - 400, (x - 400) / 3) < 90)
    result = analyse_image(image, Setup(ASSAY), Runs.from_labels(labels))
    results = Results("", Setup(ASSAY), (), {}, [AnalysedImage("a", "a", result, lambda: image)])
    (sample,) = results.samples
    assert sample.counted == 2
    assert sample.figure("median:width_px").estimate == pytest.approx(120, abs=1.5)
    assert float(sizes_table(results).rows[0][2].split()[0]) == pytest.approx(180, abs=2)
