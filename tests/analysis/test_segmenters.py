from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Picture

from benchmarks.scribbles import scribble
from core.analysis.segmenters import dump_segmenter, load_segmenter, read_lessons, train_segmenter
from core.errors import ModelError, TrainingError
from core.segment.taught import INSTANT, Lesson, fit_segmenter, perceptron
from core.segment.taught.segmenter import Outlining
from tests.discs import disc_lesson

LESSONS = [disc_lesson(seed) for seed in range(4)]
PAINTED = [scribble(LESSONS[0], np.random.default_rng(0))]


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(perceptron, "FROM_MASKS", (30_000, 300, 512))


@pytest.fixture
def folder(tmp_path):
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
    for number, lesson in enumerate(LESSONS):
        Picture.fromarray(lesson.image.pixels[..., 0]).save(tmp_path / f"images/{number}.png")
        name = f"{number}.png.tif" if number % 2 else f"{number}.tif"
        Picture.fromarray(lesson.mask.astype(np.uint8)).save(tmp_path / "masks" / name)
    return tmp_path


@pytest.fixture(scope="module")
def model():
    return train_segmenter("general", PAINTED, "strokes", INSTANT)


def test_a_folder_is_taught_and_judged_on_a_group_held_out(folder):
    rows = "".join(f"images/{number}.png,{'aabb'[number]}\n" for number in range(4))
    (folder / "groups.csv").write_text(f"file,group\n{rows}")
    lessons = read_lessons(folder)
    assert all(np.array_equal(a.mask, b.mask) for a, b in zip(lessons, LESSONS, strict=True))
    card = train_segmenter("nuclei", lessons, "discs", "perceptron").card
    assert (card.images, card.objects) == (4, sum(lesson.mask.max() for lesson in LESSONS))
    assert card.validation.f1 > 0.9
    assert card.verdict.startswith("On 2 images that it had not seen, it reached object F1")
    assert card.cautions == []


def test_masks_of_other_images_get_a_warning():
    mixed = [Lesson(a.image, mask=disc_lesson(20 + n).mask) for n, a in enumerate(LESSONS)]
    card = train_segmenter("nuclei", mixed, "discs", "perceptron").card
    assert "too poor to use" in card.cautions[0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda mask: mask.unlink(), "no mask, such as images/0.png"),
        (lambda mask: mask.write_bytes(b"text"), "masks/0.tif: not an image"),
        (
            lambda mask: Picture.new("L", (9, 7)).save(mask),
            "160 × 120 pixels, but its mask is 9 × 7",
        ),
        (lambda mask: mask.with_suffix(".png").write_bytes(mask.read_bytes()), "Rename one"),
    ],
)
def test_a_fault_in_the_folder_is_named(folder, spoil, message):
    spoil(folder / "masks" / "0.tif")
    with pytest.raises(TrainingError, match=message):
        read_lessons(folder)


def test_the_saved_segmenter_is_the_previews(model):
    loaded, image = load_segmenter(dump_segmenter(model)), LESSONS[1].image
    assert loaded.card == model.card
    assert "accuracy is unknown" in loaded.card.verdict
    expected = fit_segmenter(PAINTED).segment(image)
    assert expected.any()
    np.testing.assert_array_equal(loaded.segmenter.segment(image), expected)


@pytest.mark.parametrize(
    "damage",
    [
        lambda one: {"weights": one.weights[:-1]},
        lambda one: {"weights": (one.weights[0][:, 1:], *one.weights[1:])},
        lambda one: {"gains": one.gains * np.nan},
        lambda one: {"step": 0.0},
        lambda one: {"outlining": Outlining(smoothing=1e9)},
        lambda one: {"method": "forest"},
    ],
)
def test_a_damaged_file_is_refused_before_a_kernel_sees_it(model, damage):
    damaged = replace(model, segmenter=replace(model.segmenter, **damage(model.segmenter)))
    with pytest.raises(ModelError):
        load_segmenter(dump_segmenter(damaged))
