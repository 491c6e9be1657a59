"""Uploads, jobs, labels and classes in a data folder."""

import io
import os
import shutil
import zipfile

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from core.analysis.order import Order, carry_out
from core.errors import MicrotallyError
from core.lab import archives, classes, jobs, worker
from core.lab.analysing import run_task
from core.lab.batches import Settings, batch_state, cancel_analysis, create_batch, resume_analysis
from core.lab.gallery import QUEUE, Objects, gallery_page
from core.lab.labels import NewLabel, add_labels
from core.lab.models import list_models
from core.lab.results import batch_results, image_names
from core.lab.supervisor import running_worker
from core.lab.training import cancel_training, latest_training, start_training
from core.lab.worker import train_next
from core.report.downloads import OBJECTS, SAMPLES
from core.store import schema
from core.store.database import Store
from tests.helpers import (
    add_files,
    analyse_all,
    analysed_batch,
    class_ids,
    label_queue,
    write_files,
)


def zipped(files, compression=zipfile.ZIP_STORED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", compression) as bundle:
        for name, content in files.items():
            bundle.writestr(name, content)
    return archive.getvalue()


def exported(results):
    return SAMPLES.make(results), OBJECTS.make(results)


@pytest.fixture
def few(sperm_fields):
    return dict(list(sperm_fields.items())[3:6])


def test_the_migrations_build_the_schema(store):
    with store.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_a_folder_a_zip_and_the_command_line_give_the_same_tables(store, few, tmp_path):
    picture = next(iter(few.values()))
    grey = Image.open(io.BytesIO(picture)).convert("L")
    grey.save(part := io.BytesIO(), "PNG")
    files = few | {
        "样本/größe é.png": picture,
        "样本/copy.png": picture,
        "B/cut.png": picture[:999],
    }
    files |= {"B/cell_ch01.png": part.getvalue(), "B/cell_ch00.png": part.getvalue()}
    files |= {"A/._3.png": b"x", "__MACOSX/A/3.png": b"x", "Thumbs.db": b"x"}
    expected = exported(carry_out(Order("sperm", write_files(tmp_path / "study", files))))
    dropped = {f"study/{name}": content for name, content in files.items()}
    for upload in (dropped, {"any.zip": zipped(dropped)}, {"study.zip": zipped(files)}):
        assert exported(batch_results(store, analysed_batch(store, upload)).results) == expected


def test_a_channel_that_arrives_late_joins_its_image(store, few):
    Image.open(io.BytesIO(next(iter(few.values())))).convert("L").save(part := io.BytesIO(), "PNG")
    batch = analysed_batch(store, {"a_ch01.png": part.getvalue()})
    add_files(store, batch, {"a_ch00.png": part.getvalue()})
    analyse_all(store)
    (sample,) = batch_results(store, batch).results.samples
    assert sample.images == 1
    assert "one image from 2 files" in sample.note


def test_a_file_sent_twice_is_stored_once_and_a_namesake_beside_it(store, few):
    one, other, _ = few.values()
    batch = analysed_batch(store, {"a.png": one})
    add_files(store, batch, {"a.png": one})
    add_files(store, batch, {"a.png": other})
    assert sorted(image_names(store, batch)) == ["a (2).png", "a.png"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(["..", ".", "", "/", "\\", "\0", "C:", "样", "a b", "%2e"]), max_size=6
    )
)
def test_a_name_is_never_a_disk_path(store, parts):
    batch = create_batch(store, Settings("", "sperm"))
    add_files(store, batch, {"/".join([*parts, "x.png"]): b"x"})
    assert not list(store.folder.parent.rglob("x.png"))
    assert all(".." not in name.split("/") for name in image_names(store, batch))


def test_a_zip_past_a_limit_or_damaged_is_refused_whole(store, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 3)
    monkeypatch.setattr(archives, "RATIO_FROM_BYTES", 10**6)
    batch = create_batch(store, Settings("", "sperm"))
    for message, content in {
        "limit of 3 files": zipped({f"{n}.png": b"x" for n in range(4)}),
        "over the limit of": zipped({"a.png": bytes(10**7)}, zipfile.ZIP_DEFLATED),
        "damaged or cut short": zipped({"a.png": b"x"})[:-30],
    }.items():
        with pytest.raises(MicrotallyError, match=message):
            add_files(store, batch, {"a.zip": content})
    assert image_names(store, batch) == []
    assert not any(store.files.incoming.iterdir())


def test_a_stopped_analysis_says_what_is_missing_and_resumes(store, few):
    batch = create_batch(store, Settings("", "sperm"))
    add_files(store, batch, few)
    cancel_analysis(store, batch)
    assert batch_state(store, batch).stopped
    assert len(batch_results(store, batch).results.refusals) == 3
    resume_analysis(store, batch)
    analyse_all(store)
    assert len(batch_results(store, batch).images) == 3


def die_of_first_image(task):
    return os._exit(1) if task.image_id == 1 else run_task(task)


def test_an_image_that_keeps_killing_its_process_is_refused_by_name(store, few, monkeypatch):
    batch = create_batch(store, Settings("", "sperm"))
    add_files(store, batch, few)
    assert len(jobs.claim(store, "analyse", 9)) == 3
    jobs.release_running(store, crashed=True)
    monkeypatch.setattr(worker, "run_task", die_of_first_image)
    analyse_all(store)
    found = batch_results(store, batch)
    (refusal,) = found.results.refusals
    assert (refusal.name, refusal.cause) == (next(iter(few)), jobs.CRASH_MESSAGE)
    assert len(found.images) == 2


def test_suspects_come_last_and_alone_and_are_refused_at_the_third_crash(store, few):
    batch, (*early, late) = create_batch(store, Settings("", "sperm")), few.items()
    add_files(store, batch, dict(early))
    assert len(jobs.claim(store, "analyse", 9)) == 2
    jobs.release_running(store, crashed=True)
    add_files(store, batch, dict([late]))
    assert [job.image_id for job in jobs.claim(store, "analyse", 9)] == [3]
    for refused in (0, 1):
        (suspect,) = jobs.claim(store, "analyse", 9)
        jobs.blame(store, suspect.id)
        assert (suspect.image_id, batch_state(store, batch).refused) == (1, refused)


def test_no_number_of_kills_from_outside_gets_a_sound_image_refused(store, few):
    batch = create_batch(store, Settings("", "sperm"))
    add_files(store, batch, few)
    for _ in range(50):
        assert jobs.claim(store, "analyse", 9)
        jobs.release_running(store, crashed=True)
    analyse_all(store)
    expected = batch_results(store, analysed_batch(store, few)).results
    assert OBJECTS.make(batch_results(store, batch).results) == OBJECTS.make(expected)


def test_training_fails_of_three_crashes_only_within_one_run_of_the_app(store):
    def crash(times):
        for _ in range(times):
            assert jobs.claim(store, "train", 1)
            jobs.release_running(store, crashed=True)

    with store.writing() as db:
        db.execute(jobs.jobs.insert().values(kind="train"))
    crash(2)
    with running_worker(store):
        pass
    crash(3)
    assert not jobs.claim(store, "train", 1)


def test_a_label_sent_twice_does_not_undo_a_later_one(store, few):
    batch = analysed_batch(store, few)
    (item,) = gallery_page(batch_results(store, batch), QUEUE, None, 1).items
    first, second = (
        NewLabel(item.image, item.x, item.y, class_ids(store)[name], name)
        for name in ("normal", "abnormal")
    )
    add_labels(store, [first, second, first])
    assert set(batch_results(store, batch).results.objects["label"]) == {"", "abnormal"}


def test_classes_change_without_shifting_labels_or_earlier_batches(store, few):
    earlier, batch = analysed_batch(store, few), analysed_batch(store, few)
    classes.add_class(store, "sperm", "pin", "abnormal")
    label_queue(store, batch, ["pin", "normal", "abnormal", "pin"])
    before, ids = exported(batch_results(store, earlier).results), class_ids(store)
    colour = classes.list_classes(store, "sperm")[ids["normal"]].colour

    def labels():
        return (
            batch_results(store, batch).results.objects["label"].value_counts().drop("").to_dict()
        )

    classes.set_role(store, ids["abnormal"], "ignore", batch)
    assert exported(batch_results(store, earlier).results) == before
    classes.rename_class(store, ids["normal"], "good")
    classes.remove_class(store, ids["pin"])
    assert labels() == {"good": 1, "abnormal": 1}
    assert batch_results(store, batch).results.colours["good"] == colour
    classes.add_class(store, "sperm", "PIN", "abnormal")
    assert labels() == {"good": 1, "abnormal": 1, "pin": 2}


def test_only_the_random_half_of_the_queue_counts_as_random(store, sperm_fields):
    batch = analysed_batch(store, sperm_fields)
    label_queue(store, batch, ["normal"] * 60)
    objects = Objects(batch_results(store, batch))
    random, picked = objects.labelled_at_random(), objects.labelled >= 0
    assert 30 <= random.sum() <= 42
    assert np.median(objects.certainty[picked & ~random]) < np.quantile(objects.certainty, 0.1)


def test_training_makes_a_version_unless_it_is_cancelled(store, few):
    batch = analysed_batch(store, few)
    with pytest.raises(MicrotallyError, match="Nothing is labelled"):
        start_training(store, "sperm", [batch])
    label_queue(store, batch, ["normal", "abnormal"] * 10)
    cancel_training(store, start_training(store, "sperm", [batch], "logistic"))
    assert not train_next(store)
    start_training(store, "sperm", [batch], "logistic")
    train_next(store)
    assert latest_training(store, "sperm").state == "done"
    assert [model.name for model in list_models(store, "sperm")] == ["Version 1", "Starter"]


def test_a_moved_data_folder_opens_whole(store, few, tmp_path):
    batch = analysed_batch(store, few)
    label_queue(store, batch, ["abnormal"] * 3)
    before = exported(batch_results(store, batch).results)
    moved = Store(shutil.move(store.folder, tmp_path / "moved"))
    results = batch_results(moved, batch).results
    assert exported(results) == before
    assert results.images[0].read().shape == results.images[0].result.mask.shape


def test_results_are_shared_until_any_process_writes(store, sperm_fields):
    batch = analysed_batch(store, dict(list(sperm_fields.items())[:1]))
    before = batch_results(store, batch)
    assert batch_results(store, batch) is before
    label_queue(Store(store.folder), batch, ["normal"])
    assert batch_results(store, batch) is not before
    shared = batch_results(store, batch)
    add_files(Store(store.folder), batch, dict(list(sperm_fields.items())[1:2]))
    assert (shared.results.samples[0].labelled, len(shared.results.refusals)) == (1, 0)
    assert len(batch_results(store, batch).results.refusals) == 1
