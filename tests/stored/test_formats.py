"""What any version stored opens whole in this one."""

import io
from pathlib import Path

import pandas as pd
import pytest

from core.analysis.pipeline import analyse_image
from core.analysis.setups import make_setup
from core.assays import get_assay
from core.lab import accounts, protocols, releases
from core.lab.marks import batch_marks
from core.lab.results import batch_results
from core.report.downloads import OBJECTS, PDF, SAMPLES
from core.store.backup import restore
from core.store.database import Store
from tests.stored.make import PASSWORD

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=[folder.name for folder in FORMATS])
def kept(request, tmp_path):
    restore(request.param / "data.zip", tmp_path / "data")
    return request.param, Store(tmp_path / "data")


def test_the_data_folder_gives_the_tables_that_it_released(kept):
    _, store = kept
    results, (release,) = batch_results(store, 1).results, releases.list_releases(store, 1)
    for table in (SAMPLES, OBJECTS):
        then, now = (
            pd.read_csv(release.files[table.file]),
            pd.read_csv(io.BytesIO(table.make(results))),
        )
        pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5)
    assert PDF.make(results).startswith(b"%PDF")
    assert [one.protocol.name for one in protocols.list_protocols(store)] == ["Routine"]
    assert len(batch_marks(store, 1, ["background"])[1]) == 2
    assert accounts.find_actor(store, accounts.log_in(store, "admin", PASSWORD, "")).role == "admin"


def test_the_model_files_answer_as_they_did(kept):
    folder, store = kept
    image = batch_results(store, 1).images[0]
    setup = make_setup(get_assay("sperm"), folder / "classifier.model", folder / "segmenter.model")
    again = analyse_image(image.read(), setup, image.result.mask)
    assert again.probabilities == pytest.approx(image.result.probabilities, abs=0.01)
    outlined = setup.segmenter.segmenter.segment(image.read())
    x, y = image.result.measures[image.marks(image.labels), :2].round().astype(int).T
    assert outlined[y, x].all()
