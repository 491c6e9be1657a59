from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.matching import dice, load_fields, match_objects
from benchmarks.scribbles import BRUSH_RADIUS_PX, scribble
from core.errors import Cancelled, TrainingError
from core.records import Image
from core.segment.taught import (
    BACKGROUND,
    BOUNDARY,
    OBJECT,
    UNKNOWN,
    Lesson,
    Stroke,
    fit_segmenter,
    paint_strokes,
    perceptron,
    unet,
)
from core.segment.taught.collage import collage
from core.segment.taught.network import Sheet
from core.segment.taught.warm_up import warm_up_networks
from tests.discs import disc_lesson, f1


def painted(seeds, boundary, **field):
    rng = np.random.default_rng(0)
    return [scribble(disc_lesson(seed, (200, 240), **field), rng, boundary) for seed in seeds]


def stray_share(field, labels):
    """Wrong pixels beyond a brush's reach of the true outlines, over the objects' area.

    Strokes cannot say where in a boundary stroke the outline lies.
    """
    inside, brush = field.mask > 0, 2 * BRUSH_RADIUS_PX + 1
    near = ndimage.maximum_filter(inside, brush) != ndimage.minimum_filter(inside, brush)
    return (((labels > 0) != inside) & ~near).sum() / inside.sum()


def test_a_stroke_is_the_pixels_within_its_radius_and_the_eraser_clears_them():
    line = Stroke(OBJECT, 2, ((-5, 4), (12, 4), (12, 30)))
    path = np.zeros((12, 20), bool)
    path[4, :13] = path[4:, 12] = True
    expected = OBJECT * (ndimage.distance_transform_edt(~path) <= 2)
    np.testing.assert_array_equal(paint_strokes(path.shape, [line]), expected)
    assert not paint_strokes(path.shape, [line, replace(line, code=UNKNOWN)]).any()
    assert paint_strokes(path.shape, [Stroke(OBJECT, 0, ((3.5, 3.5),))]).any()


@pytest.mark.parametrize("boundary", [False, True])
@pytest.mark.parametrize("radius", [8, 24])
def test_a_few_strokes_teach_the_objects_and_their_size(boundary, radius):
    segmenter = fit_segmenter(painted(range(3), boundary, radius=radius))
    field = disc_lesson(10, (200, 240), radius)
    labels = segmenter.segment(field.image)
    assert segmenter.object_px == pytest.approx(2 * radius, rel=0.2)
    assert stray_share(field, labels) < 0.05
    assert f1(field, labels) > 0.9


def test_the_unet_learns_from_strokes(monkeypatch):
    monkeypatch.setattr(unet, "MOST_STEPS", 60)
    field = disc_lesson(10)
    labels = fit_segmenter(painted([0], boundary=True), "unet").segment(field.image)
    assert stray_share(field, labels) < 0.05


def test_one_seed_gives_one_segmenter():
    lessons = painted([0], boundary=True)
    first, second = (fit_segmenter(lessons) for _ in range(2))
    assert all(map(np.array_equal, first.weights, second.weights))


def test_colour_tells_objects_of_one_brightness_apart():
    def stained(seed):
        lesson = disc_lesson(seed)
        depth = ndimage.gaussian_filter((lesson.mask > 0) * 1.0, 0.7)[..., None]
        wanted = lesson.mask % 2 == 1
        near = ndimage.binary_dilation(wanted)[..., None]
        pixels = 230 - depth * np.where(near, (60, 140, 100), (140, 60, 100))
        return Lesson(Image.from_array(pixels.astype(np.uint8)), mask=lesson.mask * wanted)

    segmenter, field = fit_segmenter([stained(0), stained(1)], "jensen"), stained(2)
    assert not segmenter.dark_field
    assert dice(field.mask, segmenter.segment(field.image)) > 0.93


@pytest.mark.parametrize("look", ["texture", "brightness"])
def test_a_region_is_learned_as_one(look, monkeypatch):
    monkeypatch.setattr(perceptron, "FROM_MASKS", (30_000, 300, 512))

    def wound(seed):
        rng, (y, x) = np.random.default_rng(seed), np.indices((200, 200))
        cells = np.abs(x - 100 - 15 * np.sin(y / 25 + seed)) > 30
        grain = ndimage.gaussian_filter(rng.normal(0, 80, x.shape), 1) if look == "texture" else 70
        pixels = 110 + cells * grain + rng.normal(0, 2, x.shape)
        return Lesson(Image.from_array(pixels.clip(0, 255).astype(np.uint8)), mask=cells)

    segmenter, field = fit_segmenter([wound(0), wound(1)]), wound(3)
    labels = segmenter.segment(field.image)
    assert segmenter.regions
    assert labels.max() == 2
    assert dice(field.mask, labels) > 0.98


def test_a_collage_keeps_a_bright_region_bright():
    inside = np.indices((96, 96), np.float32)[1] // 48
    shares = np.stack([1 - inside, inside, 0 * inside])
    mixed = collage(Sheet(0.2 + 0.6 * inside[None], shares, 1), np.random.default_rng(0))
    assert (mixed.shares != shares).any()
    np.testing.assert_allclose(mixed.planes[0], 0.2 + 0.6 * mixed.shares[1], atol=1e-3)


def test_a_bleb_gets_no_core_of_its_own():
    y, x = np.indices((60, 90))
    mask = (np.hypot(y - 30, x - 30) < 20) | (np.hypot(y - 30, x - 60) < 11)
    codes = Lesson(Image.from_array(np.zeros(mask.shape, np.uint8)), mask=mask).codes
    np.testing.assert_array_equal(codes > BACKGROUND, mask)
    assert (codes[30, 30], codes[30, 60]) == (OBJECT, BOUNDARY)


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("paint", UNKNOWN, "Nothing is painted"),
        ("paint", OBJECT, "no background stroke"),
        ("paint", BACKGROUND, "no object stroke"),
        ("mask", 0, "no object"),
        ("mask", 1, "no background"),
    ],
)
def test_training_says_what_is_missing(kind, value, message):
    image = disc_lesson(0).image
    with pytest.raises(TrainingError, match=message):
        fit_segmenter([Lesson(image, **{kind: np.full(image.shape, value, np.uint8)})])


@pytest.mark.parametrize("shape", [(15, 19), (120, 160)])
def test_two_dots_are_enough_and_other_lessons_may_hold_one_kind_only(shape):
    pixels = np.full(shape, 20, np.uint8)
    pixels[1:5, 1:5] = 200
    dots, edge = np.zeros((2, *shape), np.uint8)
    dots[2, 2], dots[-1, -1], edge[0, 0] = OBJECT, BACKGROUND, BOUNDARY
    image = Image.from_array(pixels)
    labels = fit_segmenter([Lesson(image, dots), Lesson(image, edge)]).segment(image)
    assert labels[2, 2] > 0 == labels[-1, -1]


@pytest.mark.parametrize("method", ["jensen", "perceptron", "unet", "auto"])
def test_training_can_be_cancelled(method):
    def cancel(done, step):
        if done > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_segmenter([disc_lesson(0), disc_lesson(1)], method, progress=cancel)


def test_warming_up_reaches_the_unets_kernels():
    warm_up_networks()
    assert unet._cut.signatures


def test_real_nuclei_are_taught_by_strokes(data):
    fields = list(load_fields("nuclei-nih3t3", data, slice(4)))
    rng = np.random.default_rng(0)
    lessons = [scribble(Lesson(image, mask=mask), rng, False) for _, image, mask in fields[:3]]
    _, image, mask = fields[3]
    assert match_objects(mask, fit_segmenter(lessons).segment(image)).f1 > 0.75
