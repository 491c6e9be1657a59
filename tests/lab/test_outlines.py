"""Corrections, strokes and segmenters on stored batches."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from core.errors import MicrotallyError, ModelError, TrainingError
from core.lab import brush, canvas, jobs, segmenters
from core.lab.analysing import finish_task, prepare_tasks, run_task
from core.lab.batches import Settings, batch_state, create_batch, get_batch, reanalyse
from core.lab.classes import list_classes
from core.lab.labels import NewLabel, add_labels, lost_labels
from core.lab.marking import add_mark, undo_marks
from core.lab.marks import StoredMark
from core.lab.models import get_model
from core.lab.results import batch_results
from core.lab.training import cancel_training
from core.lab.uploads import load_example
from core.lab.viewing import open_field
from core.lab.worker import train_next
from core.report.sections import left_out_table
from tests.helpers import add_files, analyse_all, analysed_batch
from tests.two_kinds import BRIGHT, DIM, SHAPE, STROKES, field_png, square

TOKENS = map(str, count())


def mark(store, image, kind, *points, **more):
    made = StoredMark(kind, points, token=next(TOKENS), **more)
    add_mark(store, image, made)
    return made


def counted(store, batch):
    return [sample.counted for sample in batch_results(store, batch).results.samples]


def paint(store, image=1, strokes=STROKES):
    return [mark(store, image, kind, *points, radius_px=3.5) for kind, *points in strokes]


def use(store, batch, segmenter):
    reanalyse(store, batch, segmenter_id=segmenter)
    analyse_all(store)


@pytest.fixture
def batch(store):
    """Images 1 and 2, each a sample of eight nuclei."""
    files = {"all/A/1.png": field_png(1), "all/B/2.png": field_png(2)}
    batch = analysed_batch(store, files, "nuclei")
    assert counted(store, batch) == [8, 8]
    return batch


def test_corrections_take_effect_at_once_and_undo_brings_back_the_very_outlines(store, batch):
    before = open_field(store, 1).result.mask.table
    x, y = BRIGHT[1]
    steps = [
        ("remove", [BRIGHT[0]], 7),
        ("add", square(200, 120, 12), 8),
        ("split", [(x, y - 30), (x, y + 30)], 9),
        ("merge", DIM[:2], 8),
    ]
    tokens = []
    for kind, points, expected in steps:
        tokens.append(mark(store, 1, kind, *points).token)
        assert counted(store, batch) == [expected, 8]
    undo_marks(store, 1, tokens[:1])
    assert counted(store, batch) == [9, 8]
    undo_marks(store, 1, tokens)
    assert np.array_equal(open_field(store, 1).result.mask.table, before)


def test_a_mark_sent_again_is_stored_once_and_stays_undone(store, batch):
    removal = mark(store, 1, "remove", BRIGHT[0])
    add_mark(store, 1, removal)
    assert len(open_field(store, 1).marks) == 1
    undo_marks(store, 1, [removal.token])
    add_mark(store, 1, removal)
    assert counted(store, batch) == [8, 8]


def test_a_job_that_began_before_a_correction_cannot_overwrite_it(store, batch):
    reanalyse(store, batch, um_per_px=0.5)
    tasks = prepare_tasks(store, [job.id for job in jobs.claim(store, "analyse", 2)])
    mark(store, 1, "remove", BRIGHT[0])
    for task in tasks:
        finish_task(store, task, run_task(task))
    assert counted(store, batch) == [7, 8]


def test_a_large_image_is_corrected_by_the_worker(store, batch, monkeypatch):
    monkeypatch.setattr("core.analysis.painting.WHOLE_PX", 1000)
    mark(store, 1, "remove", BRIGHT[0])
    assert open_field(store, 1).waiting
    analyse_all(store)
    assert counted(store, batch) == [7, 8]


def test_what_is_left_out_is_reported_with_its_reason(store, batch):
    mark(store, 1, "leave region", *square(*BRIGHT[0], 30), text=" Air  bubble ")
    mark(store, 2, "leave field", text="Out of focus")
    assert counted(store, batch) == [7, 0]
    assert left_out_table(batch_results(store, batch).results).rows == (
        ("A/1.png", "A region", "1", "Air bubble"),
        ("B/2.png", "The field", "8", "Out of focus"),
    )
    assert open_field(store, 1).result.field_px == SHAPE[0] * SHAPE[1] - 60**2
    facts = canvas.object_at(store, open_field(store, 1), *BRIGHT[0])
    assert facts.exclusion == "left out: Air bubble"


def test_a_drawn_sample_names_its_objects(store, batch):
    mark(store, 1, "sample", *square(*DIM[0], 30), text="Section 1")
    field = open_field(store, 1)
    assert [canvas.object_at(store, field, *one).region for one in DIM[:2]] == ["Section 1", ""]
    assert canvas.list_images(store, batch).images[0].samples == ["A", "Section 1"]


def test_corrections_and_labels_outlast_resegmenting_and_rescoring(store, batch):
    kind = next(iter(list_classes(store, "nuclei").values()))
    add_labels(store, [NewLabel(2, *place, kind.id) for place in (BRIGHT[3], DIM[3])])
    mark(store, 2, "remove", BRIGHT[0])
    mark(store, 2, "add", *square(200, 120, 12))
    mark(store, 2, "leave region", *square(*BRIGHT[1], 30), text="Dirt")
    paint(store)

    use(store, batch, brush.save_instant(store, batch))  # It passes over the dim nuclei.
    assert counted(store, batch) == [4, 3]
    image = batch_results(store, batch).images[1]
    assert image.labels == {image.result.mask.at(*BRIGHT[3]): kind.name}
    assert canvas.list_images(store, batch).lost == [canvas.Lost(2, *DIM[3], kind.name)]

    reanalyse(store, batch, classifier_id=None)
    analyse_all(store)
    assert counted(store, batch) == [4, 3]

    use(store, batch, None)
    assert counted(store, batch) == [8, 7]
    assert len(batch_results(store, batch).images[1].labels) == 2
    assert not lost_labels(store, batch)


def test_strokes_on_two_images_teach_one_segmenter_and_the_preview_is_what_is_saved(store, batch):
    whole = (0, 0, *SHAPE)
    paint(store, 1, [one for one in STROKES if one[0] == "object"])
    with pytest.raises(TrainingError, match="no background stroke"):
        brush.preview(store, open_field(store, 1), whole)
    paint(store, 2, [one for one in STROKES if one[0] == "background"])
    shown = brush.preview(store, open_field(store, 1), whole)
    saved = brush.save_instant(store, batch)
    assert brush.save_instant(store, batch) == saved
    use(store, batch, saved)
    assert np.array_equal(open_field(store, 1).result.mask.table, shown.table)
    assert segmenters.open_segmenter(get_model(store, saved)).card.images == 2


def test_the_careful_job_learns_the_strokes_of_its_order_and_can_be_cancelled(
    store, batch, monkeypatch
):
    monkeypatch.setattr(brush, "CAREFUL", "jensen")  # The U-Net's own tests take its minute.
    with pytest.raises(TrainingError, match="Nothing is painted"):
        brush.start_careful(store, batch)
    strokes = paint(store)
    first, report = brush.start_careful(store, batch), jobs.report_progress
    with monkeypatch.context() as patch:
        patch.setattr(
            jobs, "report_progress", lambda *told: (cancel_training(store, first), report(*told))
        )
        assert train_next(store)
    assert brush.latest_careful(store, batch).state == "cancelled"
    assert not segmenters.list_segmenters(store, "nuclei")

    brush.start_careful(store, batch)
    undo_marks(store, 1, [stroke.token for stroke in strokes])
    assert train_next(store)
    job = brush.latest_careful(store, batch)
    assert job.state == "done"
    assert segmenters.open_segmenter(get_model(store, job.model_id)).segmenter.method == "jensen"


def test_segmenter_files_travel_and_a_default_serves_new_real_batches(store, batch):
    paint(store)
    saved = brush.save_instant(store, batch)
    content = get_model(store, saved).path.read_bytes()
    assert segmenters.import_segmenter(store, "nuclei", "own.model", content) == saved
    with pytest.raises(ModelError, match=r"own\.model cannot be used.*nuclei assay"):
        segmenters.import_segmenter(store, "sperm", "own.model", content)
    classifier = get_model(store, get_batch(store, batch).classifier_id).path.read_bytes()
    with pytest.raises(ModelError, match="a segmenter is needed"):
        segmenters.import_segmenter(store, "nuclei", "other.model", classifier)

    segmenters.set_default_segmenter(store, "nuclei", saved)
    assert counted(store, analysed_batch(store, {"3.png": field_png(3)}, "nuclei")) == [4]
    assert get_batch(store, batch).segmenter_id is None
    assert get_batch(store, load_example(store, "nuclei")).segmenter_id is None
    segmenters.set_default_segmenter(store, "nuclei", None)
    assert get_batch(store, create_batch(store, Settings("", "nuclei"))).segmenter_id is None


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"points": ()}, "1 to 5,000 points"),
        ({"points": ((np.nan, 1),)}, "on or near its image"),
        ({"radius_px": 1e30}, "on or near its image"),
        ({"kind": "leave field", "text": "  "}, "Give a reason"),
        ({"kind": "sample"}, "needs a name"),
    ],
)
def test_a_bad_mark_is_refused_and_not_stored(store, batch, changes, words):
    with pytest.raises(MicrotallyError, match=words):
        add_mark(store, 1, replace(StoredMark("object", ((1, 1),), token="t"), **changes))
    assert not open_field(store, 1).marks


def test_an_unreadable_image_shows_its_cause_and_takes_no_strokes(store, batch):
    add_files(store, batch, {"all/B/bad.png": b"no image"})
    analyse_all(store)
    state = canvas.field_state(store, open_field(store, 3))
    assert (state.width, state.counted, batch_state(store, batch).refused) == (0, None, 1)
    assert "not an image" in state.refusal
    with pytest.raises(MicrotallyError, match="not an image"):
        paint(store, 3)


def test_a_crop_can_be_left_out_but_not_redrawn(store):
    batch = analysed_batch(store, {"1.png": field_png(1)}, "nuclei", content="crops")
    with pytest.raises(MicrotallyError, match="as a whole"):
        mark(store, 1, "remove", BRIGHT[0])
    mark(store, 1, "leave field", text="Two cells")
    assert counted(store, batch) == [0]
