"""Spot checks, protocols and releases in a data folder."""

import io
import json
import zipfile

import pytest

from core.analysis.order import Order, carry_out
from core.errors import MicrotallyError
from core.lab import protocols, releases, spot_checks
from core.lab.batches import get_batch, reanalyse
from core.lab.gallery import SPOT_CHECK, gallery_page
from core.lab.results import batch_results
from core.lab.training import latest_training, start_training
from core.lab.worker import train_next
from core.report.downloads import SAMPLES
from core.report.judgements import spot_check_text
from core.store.database import Store
from tests.helpers import add_files, analyse_all, analysed_batch, label_queue, pdf_text, write_files

ONE_IN_FOUR = ["abnormal", "normal", "normal", "normal"]
RULES = {"limits": [{"of": "median:length_um", "at_most": 9.0}], "least_count": 50}


@pytest.fixture
def batch(store, sperm_fields):
    return analysed_batch(store, sperm_fields)


def bases(store, batch):
    return {sample.fraction.basis for sample in batch_results(store, batch).results.samples}


def retrain(store, batch):
    start_training(store, "sperm", [batch], "logistic")
    train_next(store)
    reanalyse(store, batch, classifier_id=latest_training(store, "sperm").model_id)
    analyse_all(store)


def test_the_queue_is_blind_shuffled_and_passes_by_earlier_labels(store, batch):
    earlier = label_queue(store, batch, ONE_IN_FOUR * 3)
    spot_checks.start_spot_check(store, batch, 20, [])
    stored = batch_results(store, batch)
    items = gallery_page(stored, SPOT_CHECK, None, 999).items
    assert len(items) == 60
    assert {(item.name, item.predicted, item.probability) for item in items} == {("", None, None)}
    assert not {(i.image, i.x, i.y) for i in items} & {(i.image, i.x, i.y) for i in earlier}
    samples = {image.id: image.sample for image in stored.images}
    assert len({samples[item.image] for item in items[:12]}) == 3


def test_its_size_is_fixed_and_an_enlargement_is_reported(store, batch):
    spot_checks.start_spot_check(store, batch, 12, [])
    with pytest.raises(MicrotallyError, match="already"):
        spot_checks.start_spot_check(store, batch, 10, [])
    label_queue(store, batch, ONE_IN_FOUR * 3, SPOT_CHECK)
    assert bases(store, batch) == {"none"}
    with pytest.raises(MicrotallyError, match="Finish the spot check"):
        releases.release(store, batch, None, "Operator")
    label_queue(store, batch, ONE_IN_FOUR * 6, SPOT_CHECK)
    assert bases(store, batch) == {"spot check"}
    spot_checks.enlarge_spot_check(store, batch, 16)
    assert len(label_queue(store, batch, ONE_IN_FOUR * 9, SPOT_CHECK)) == 12
    spot_checks.record_misses(store, batch, {1: [(5, 5)]}, 59)
    text = spot_check_text(batch_results(store, batch).results)
    assert "enlarged once" in text and "59 objects were outlined and 1 missed" in text


def test_its_labels_train_a_model_whose_scores_then_stay_out_of_it(store, batch):
    spot_checks.start_spot_check(store, batch, 20, [])
    label_queue(store, batch, ONE_IN_FOUR * 15, SPOT_CHECK)
    retrain(store, batch)
    results = batch_results(store, batch).results
    assert not results.setup.classifier.card.picked
    assert results.objects["trained"].equals(results.objects["label"] != "")
    for sample in results.samples:
        labels = [results.classes[number].name for number in sample.label_numbers[sample.drawn]]
        assert sample.fraction.interval.estimate == pytest.approx(labels.count("abnormal") / 20)


def test_a_width_gives_the_count_that_is_sure_to_reach_it():
    # Wilson's interval at 50% is ± 10 points for 92.2 objects.
    assert spot_checks.size_for_width(0.1) == 93


def test_a_protocol_gives_the_same_results_in_a_batch_another_lab_and_a_command(
    store, sperm_fields, tmp_path
):
    first = analysed_batch(store, sperm_fields, um_per_px=0.2)
    label_queue(store, first, ONE_IN_FOUR * 10)
    retrain(store, first)
    saved = protocols.save_protocol(store, first, "Routine", RULES)
    bundle = protocols.export_protocol(store, protocols.get_protocol(store, saved))
    zipfile.ZipFile(io.BytesIO(bundle)).extractall(tmp_path / "p")
    folder = write_files(tmp_path / "in", sperm_fields)
    expected = carry_out(Order("sperm", folder, protocol=tmp_path / "p" / protocols.PROTOCOL_FILE))
    assert {verdict.outcome for verdict in expected.verdicts.values()} <= {"pass", "fail"}

    other = Store(tmp_path / "other")
    for lab, protocol in (
        (store, saved),
        (other, protocols.import_protocol(other, "p.zip", bundle)),
    ):
        batch = protocols.create_batch_by(lab, "in", protocol)
        add_files(lab, batch, sperm_fields)
        analyse_all(lab)
        assert SAMPLES.make(batch_results(lab, batch).results) == SAMPLES.make(expected)


def test_a_batch_that_departs_from_its_protocol_says_so(store, batch):
    protocols.save_protocol(store, batch, "Routine", RULES)
    reanalyse(store, batch, um_per_px=0.3)
    assert get_batch(store, batch).protocol_id
    assert "with another um_per_px" in batch_results(store, batch).results.protocol.name


def test_a_release_stays_as_it_is_and_a_change_makes_an_amendment(store, batch):
    def files():
        return [
            {n: path.read_bytes() for n, path in one.files.items()}
            for one in releases.list_releases(store, batch)
        ]

    label_queue(store, batch, ONE_IN_FOUR * 5)
    releases.release(store, batch, None, "Operator")
    (original,) = files()
    assert original["samples.csv"] == SAMPLES.make(batch_results(store, batch).results)
    evidence = zipfile.ZipFile(io.BytesIO(original["evidence.zip"]))
    manifest = json.loads(evidence.read("manifest.json"))
    assert all(store.files.path(image["sha256"]).exists() for image in manifest["images"])
    assert "classifier.model" in evidence.namelist()
    with pytest.raises(MicrotallyError, match="Nothing has changed"):
        releases.release(store, batch, None, "Operator", "again")

    label_queue(store, batch, ONE_IN_FOUR * 5)
    retrain(store, batch)
    with pytest.raises(MicrotallyError, match="needs a reason"):
        releases.release(store, batch, None, "Operator")
    releases.release(store, batch, None, "Operator", "New classifier")
    releases.release(store, batch, "B", "Operator")
    one_sample, amendment, kept = files()
    assert kept == original
    assert "Amendment 1" in (text := pdf_text(amendment["report.pdf"])) and "New classifier" in text
    assert one_sample["samples.csv"].count(b"\n") == 2
