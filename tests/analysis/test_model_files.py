"""Labs swap model files, so one may hold anything."""

import io
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from core.analysis.card import Card
from core.analysis.model import read_model
from core.analysis.model_file import pack, save_model_file, unpack
from core.analysis.shipped import MODELS_FOLDER, example_path, starter_path
from core.analysis.warm_up import try_model
from core.assays import ASSAY_NAMES, get_assay
from core.errors import ModelError

SPERM = get_assay("sperm")
SHIPPED = [
    (assay, path)
    for assay in map(get_assay, ASSAY_NAMES)
    for path in (starter_path(assay), example_path(assay))
    if path.exists()
]


@pytest.fixture(scope="module")
def content():
    return starter_path(SPERM).read_bytes()


@pytest.mark.parametrize(("assay", "path"), SHIPPED, ids=[path.stem for _, path in SHIPPED])
def test_shipped_models_fit_their_assay_and_say_what_they_rest_on(assay, path):
    model = read_model(path.read_bytes(), assay)
    try_model(assay, model)
    assert path.parent == MODELS_FOLDER
    assert model.card.generated == ("Generated" in model.card.origin)
    assert model.to_bytes() == path.read_bytes()


def test_joblib_reads_it_as_plain_values(content):
    plain = joblib.load(io.BytesIO(content))
    assert plain["format"] == 1
    assert "SMIDS" in plain["card"]["origin"]


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    trap = pickle.dumps({"program": "Microtally", "card": Trap()})
    archive = io.BytesIO()
    np.savez(archive, weights=np.array([Trap()]))
    plain = joblib.load(starter_path(SPERM)) | {"arrays": archive.getvalue()}
    for hostile in (trap, pickle.dumps(plain)):
        with pytest.raises(ModelError):
            read_model(hostile, SPERM)
    assert not (tmp_path / "ran").exists()


def test_each_wrong_file_is_told_apart(content):
    newer = pickle.dumps(pickle.loads(content) | {"format": 99})
    for message, wrong in {
        "Models from other programs": pickle.dumps(LogisticRegression()),
        "cut short": content[:-100],
        "newer Microtally": newer,
        "for the nuclei assay, not for sperm": starter_path(get_assay("nuclei")).read_bytes(),
        "it is a segmenter": pack("segmenter", {}, {}),
    }.items():
        with pytest.raises(ModelError, match=message):
            read_model(wrong, SPERM)


@given(st.data())
def test_a_spoilt_array_never_reaches_a_kernel(content, choices):
    card, arrays = unpack(content, "classifier", Card)
    name = choices.draw(st.sampled_from(sorted(arrays)))
    array = arrays[name]
    spoilt = [array[None], np.full(array.shape, np.nan), np.full(array.shape, "x")]
    arrays[name] = choices.draw(st.sampled_from(spoilt))
    with pytest.raises(ModelError, match="damaged"):
        read_model(pack("classifier", card, arrays), SPERM)


def test_a_card_that_contradicts_itself_is_refused(content):
    card, arrays = unpack(content, "classifier", Card)
    for wrong in (replace(card, classes=card.classes[:2]), replace(card, members=())):
        with pytest.raises(ModelError, match="damaged"):
            read_model(pack("classifier", wrong, arrays), SPERM)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "a.model").write_bytes(b"earlier")
    with pytest.raises(TypeError):
        save_model_file(path, "not bytes")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
