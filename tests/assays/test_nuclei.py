"""The nuclei recipe from generated fields and real crops to classes and the panel."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.bench_nuclei import MEASURES_ALONE
from benchmarks.matching import Matches, match_objects
from core.analysis.examples import examples_from_folder, examples_from_generated
from core.analysis.observation import observe
from core.analysis.pipeline import Setup, analyse_image
from core.analysis.results import AnalysedImage, Results
from core.analysis.training import train
from core.assays.nuclei import ASSAY
from core.assays.nuclei.methods import findings
from core.assays.nuclei.panel import GAP_COLOUR, draw_gaps
from core.assays.recipe import Specimen
from core.classify.subset_logistic import ABSENT, PRESENT, UNKNOWN
from core.measure.regions import measure_regions
from core.records import Image, ObjectClass

CLASSES = ASSAY.example.classes


@pytest.fixture(scope="module")
def fields():
    shares = {"normal": 0.5, "abnormal": 0.5}
    return [ASSAY.example.draw(np.random.default_rng(seed), shares) for seed in range(3)]


@pytest.fixture(scope="module")
def examples(fields):
    return examples_from_generated(ASSAY, fields, CLASSES)


def test_generated_nuclei_are_found_whole(fields):
    matches = sum((match_objects(f.labels, ASSAY.segment(f.image)) for f in fields), Matches())
    assert matches.f1 > 0.98


def test_the_gap_rule_needs_no_training(examples):
    (rule,) = (method for method in ASSAY.methods if method.name == "gap-rule")
    fitted = rule.build(CLASSES).fit(np.zeros((2, 2)), [0, 1])
    assert fitted.score(examples.observation.matrix(rule.reads), examples.y) > 0.85


@pytest.mark.parametrize(
    ("method", "deciders"),
    [("gap-rule", "What the gap rule found"), (None, None)]
    + [(name, "Which measures decided") for name in ("auto", "texture-8", "outline")],
)
def test_the_panel_explains_each_kind_of_model(fields, examples, method, deciders):
    setup = Setup(ASSAY, method and train(MEASURES_ALONE, examples, method, jobs=1))
    image = fields[0].image
    analysed = AnalysedImage("sample", "field", analyse_image(image, setup), lambda: image)
    results = Results("", setup, CLASSES if method else (), {}, [analysed])
    gaps, *rest, _ = ASSAY.panel(results.findings)
    assert len(gaps.pictures) == 8
    assert [exhibit.title for exhibit in rest] == (
        ["How sure the model is", deciders] if method else []
    )
    if method:
        assert sum(series.y.sum() for series in rest[0].series) == results.samples[0].counted


def test_a_gap_is_drawn_where_it_lies():
    y, x = np.ogrid[-50:50, -50:50]
    mask = (np.hypot(x, y) < 40) & (np.hypot(x - 40, y) > 15)
    picture = draw_gaps(Specimen(Image.from_array(mask.astype(np.uint8)), measure_regions(mask)))
    rows, columns = np.nonzero(np.abs(picture - np.array(GAP_COLOUR[:3])).max(axis=2) < 50)
    assert rows.mean() == pytest.approx(len(picture) / 2, abs=3)
    assert columns.min() > 0.7 * len(picture)


@pytest.mark.parametrize("noise", [0, 50])
def test_any_object_has_finite_measures(noise):
    labels = np.zeros((40, 400), np.int32)
    labels[0, 0], labels[3, 2:390], labels[6:8, 5:7], labels[38:, 398] = 1, 2, 3, 4
    labels[np.arange(10, 30), np.arange(10, 30)] = 5
    labels[10, 50] = labels[35, 390] = 6
    labels[10:30, 60:80] = 7
    labels[11:29, 61:79] = 0
    rng = np.random.default_rng(0)
    labels[10:38, 100:140] = 8 * (rng.random((28, 40)) < 0.6)
    image = Image.from_array(rng.integers(noise + 1, size=labels.shape, dtype=np.uint8))
    for mask in (labels, np.ones_like(labels), np.zeros_like(labels)):
        for name, values in observe(ASSAY, image, measure_regions(mask)).values.items():
            assert len(values) == mask.max(), name
            assert np.isfinite(values).all(), name


def test_class_names_tell_the_findings_apart_only_if_they_name_both():
    names = ("puffy", "non-homogeneous", "Blebbed, uneven texture", "other")
    classes = [CLASSES[0], ObjectClass("debris", "ignore")]
    classes += [replace(CLASSES[1], name=name) for name in names]
    assert findings(classes) == (
        [ABSENT, UNKNOWN, PRESENT, ABSENT, PRESENT, UNKNOWN],
        [ABSENT, UNKNOWN, ABSENT, PRESENT, PRESENT, UNKNOWN],
    )
    assert findings(classes[:3]) == ([ABSENT, UNKNOWN, PRESENT],) * 2


def test_real_lamin_crops_held_out_by_source(data):
    examples = examples_from_folder(ASSAY, data / "crops" / "nuclei-lamin", jobs=1)
    card = train(MEASURES_ALONE, examples, jobs=1).card
    assert card.groups > 1
    assert card.accuracy >= 0.86
