from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.bench_sperm import crop_agreement
from benchmarks.matching import match_objects
from core.analysis.examples import examples_from_folder, examples_from_generated
from core.analysis.observation import observe
from core.analysis.pipeline import Setup
from core.analysis.training import train
from core.assays.exhibits import Chart, Pictures, Table
from core.assays.recipe import Findings, Specimen
from core.assays.sperm import ASSAY
from core.measure.regions import measure_regions

CLASSES = ASSAY.example.classes
SHARES = {"normal": 0.4, "abnormal": 0.45, "non_sperm": 0.15}


@pytest.fixture(scope="module")
def fields():
    random = np.random.default_rng(0)
    return [ASSAY.example.draw(random, SHARES) for _ in range(8)]


@pytest.fixture(scope="module")
def examples(fields):
    return examples_from_generated(ASSAY, fields[1:], CLASSES)


@pytest.fixture(scope="module")
def model(examples):
    return train(ASSAY, examples, jobs=1)


def test_every_generated_object_is_found(fields):
    for field in fields:
        assert match_objects(field.labels, ASSAY.segment(field.image)).f1 == 1


def test_generated_heads_are_graded_well(model):
    assert model.card.groups
    assert model.card.accuracy > 0.9


def test_a_head_has_the_same_class_in_its_crop_and_its_field(fields, model):
    same = list(crop_agreement(fields[0].image, Setup(ASSAY, model)))
    assert len(same) > 15
    assert all(same)


@pytest.mark.parametrize("method", ASSAY.methods, ids=lambda method: method.name)
def test_every_method_beats_the_commonest_class(examples, method):
    X, y = examples.observation.matrix(method.reads), examples.y
    score = method.build(CLASSES).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert score > np.bincount(y[1::2]).max() / len(y[1::2]) + 0.1


def test_the_one_seven_preset_gives_the_normal_class_one_prototype(examples):
    (method,) = [one for one in ASSAY.methods if one.name == "lvq1-1-7"]
    lvq = method.build(CLASSES).fit(examples.observation.matrix(method.reads), examples.y)
    assert np.bincount(lvq.owners_).tolist() == [1, 7, 7]


def test_no_value_reads_the_backgrounds_colour_or_the_bit_depth(fields):
    image, regions = fields[0].image, measure_regions(fields[0].labels)
    tinted = replace(image, pixels=image.pixels.astype(np.uint16) * 12 + np.uint16([900, 0, 300]))
    plain, other = (observe(ASSAY, one, regions).values for one in (image, tinted))
    for name in plain:
        assert_allclose(other[name], plain[name], atol=0.01, err_msg=name)


@pytest.mark.parametrize("even", [True, False])
def test_odd_objects_and_none_have_finite_values(fields, even):
    image = fields[0].image
    image = replace(image, pixels=image.pixels * np.uint8(not even))
    labels = np.zeros(image.shape, np.int32)
    assert len(observe(ASSAY, image, measure_regions(labels)).values["portrait"]) == 0
    labels[0, 0], labels[5, 5:60], labels[20:22, 20:22] = 1, 2, 3
    labels[np.arange(30, 70), np.arange(30, 70)] = 4
    labels[100, 100] = labels[300, 400] = 5
    for name, values in observe(ASSAY, image, measure_regions(labels)).values.items():
        assert np.isfinite(values).all(), name


def findings_of(field, model, um_per_px):
    seen = observe(ASSAY, field.image, measure_regions(field.labels))
    objects = pd.DataFrame({name: seen.values[name] for name in seen.exported})
    objects["class"] = field.classes
    for name in [name for name in seen.exported if name.endswith("_px")]:
        power, unit = (2, "um2") if name == "area_px" else (1, "um")
        objects[name.removesuffix("px") + unit] = objects[name] * um_per_px**power

    def specimen(index):
        return Specimen(field.image, measure_regions(field.labels == index + 1))

    return Findings(objects, CLASSES, model.classifiers if model else {}, specimen)


def test_panel_shows_sizes_prototypes_pairs_and_relevances(fields, model):
    findings = findings_of(fields[0], model, 0.15)
    exhibits = ASSAY.panel(findings)
    table = exhibits[0]
    lengths = findings.objects.query("`class` == 'normal'")["length_um"]
    row = dict(zip(table.header, table.rows[1], strict=True))
    assert [row[0] for row in table.rows] == ["abnormal", "normal"]
    assert row["Length (µm)"] == f"{lengths.mean():.2f} ± {lengths.std():.2f}"
    prototypes, pairs, relevances = (one.pictures for one in exhibits if isinstance(one, Pictures))
    assert (len(prototypes), len(pairs), len(relevances)) == (15, 6, 1)
    for pair in pairs:
        shown = next(one for one in prototypes if pair.caption.endswith(f"nearest: {one.caption}"))
        assert (pair.pixels[:, -19:] == shown.pixels).all()


def test_panel_without_a_classifier_or_a_pixel_size(fields):
    findings = findings_of(fields[0], None, np.nan)
    exhibits = ASSAY.panel(replace(findings, objects=findings.objects[:1]))
    assert [type(one) for one in exhibits] == [Table, Chart, Chart, Chart]
    assert "Length (px)" in exhibits[0].header


def test_lvq1_on_hushem(data):
    hushem = examples_from_folder(ASSAY, data / "crops" / "sperm-hushem", jobs=1)
    assert train(ASSAY, hushem, "lvq1", jobs=1).card.accuracy >= 0.82
