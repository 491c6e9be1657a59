import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

from benchmarks.exact_heads import LOOKS, draw_head, size_errors
from benchmarks.matching import Matches, load_box_fields, load_fields, match_boxes, match_objects
from core.imaging.files import read_image
from core.measure.regions import measure_regions
from core.records import Image
from core.segment.heads import outline_head, segment_heads

TILE_PX = 110


def heads_in(pixels):
    return segment_heads(Image.from_array(pixels))


def bytes_of(levels):
    return np.clip(levels, 0, 255).round().astype(np.uint8)


def through_jpeg(pixels, quality):
    file = io.BytesIO()
    Picture.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Picture.open(file))


def empty_slide(level=220, shape=(TILE_PX, 3 * TILE_PX)):
    return bytes_of(np.random.default_rng(0).normal(level, 2, shape))


@pytest.fixture(scope="module")
def field():
    """Six heads, one near the centre of each tile."""
    tiles = [draw_head(36, 22, 1.1 * i, side=TILE_PX, seed=i) for i in range(6)]
    return np.block([tiles[:3], tiles[3:]])


@pytest.mark.parametrize("look", LOOKS)
def test_sizes_are_within_two_percent_at_any_angle(look):
    assert np.abs(size_errors(45, 24, np.radians(np.arange(0, 360, 25)), look=look)).max() < 0.02


def test_blur_does_not_bias_sizes():
    errors = size_errors(45, 24, np.radians(np.arange(0, 360, 40)), blur=2.0)
    assert np.abs(errors.mean(axis=0)).max() < 0.02


@pytest.mark.parametrize(
    "twin",
    [
        lambda grey: grey.astype(np.uint16) * 16,
        lambda grey: grey.astype(np.uint16) + 30000,
        lambda grey: grey.astype(np.float32) / 256,
        lambda grey: np.dstack([grey] * 3),
        lambda grey: 255 - grey,
    ],
    ids=["12 bits", "offset", "float", "rgb", "negative"],
)
def test_twins_give_the_same_objects(field, twin):
    plain = heads_in(field)
    assert plain.max() == 6
    assert np.sum(heads_in(twin(field)) != plain) <= 2  # Rounding can tip a pixel on an outline.


def test_a_turned_field_gives_the_turned_objects(field):
    assert np.sum((np.rot90(heads_in(field)) > 0) != (heads_in(np.rot90(field)) > 0)) <= 6


def test_a_crop_gives_the_outline_that_its_field_does(field):
    window = np.s_[5:100, TILE_PX + 12 : 2 * TILE_PX]
    assert_array_equal(outline_head(Image.from_array(field[window])), heads_in(field)[window] > 0)


def test_a_head_cut_by_the_edge_is_found_and_reaches_it(field):
    regions = measure_regions(heads_in(field[:, TILE_PX // 2 - 6 :]))
    assert (len(regions), regions.at_edge.sum()) == (6, 2)


def test_heads_side_by_side_come_apart(field):
    head = draw_head(36, 22, 0, side=TILE_PX)
    pair = np.minimum(np.roll(head, 11, axis=0), np.roll(head, -12, axis=0))
    regions = measure_regions(heads_in(np.hstack([field[:TILE_PX], pair])))
    assert regions.area == pytest.approx([np.pi * 18 * 11] * 5, rel=0.1)


def test_more_than_255_heads_have_their_own_ids():
    tile = draw_head(16, 10, 0.5, "fluorescent", side=40)
    assert len(np.unique(heads_in(np.tile(tile, (15, 20))))) == 301


@pytest.mark.parametrize("shape", [(64, 64), (300, 400)])
@pytest.mark.parametrize("seed", range(3))
def test_blank_and_noisy_fields_have_no_objects(shape, seed):
    random = np.random.default_rng(seed)
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1)) - 0.5
    lit, noise = 200 * (1 - x**2 - y**2), random.normal(size=shape)
    speck = 1.0 * (np.hypot(x * shape[1], y * shape[0]) < 9)
    fields = {
        "black": np.zeros(shape, np.uint8),
        "vignette": bytes_of(lit),
        "noise": bytes_of(128 + 40 * noise),
        "jpeg": through_jpeg(bytes_of(lit + 8 * noise), 30),
        "mottled": bytes_of(150 + 60 * gaussian_filter(noise, 3)),
        "photons": random.poisson(0.3, shape).astype(np.uint16),
        "hot pixels": bytes_of(10 + noise + 240 * (random.random(shape) < 1e-3)),
        "dust out of focus": bytes_of(200 + 2 * noise - 15 * gaussian_filter(speck, 3)),
    }
    assert [name for name, pixels in fields.items() if heads_in(pixels).any()] == []


@pytest.mark.parametrize("ink", ["black", "white", "red", "plate"])
@pytest.mark.parametrize(("size", "bold"), [(14, 0), (24, 0), (36, 1)])
@pytest.mark.parametrize("with_heads", [True, False])
def test_a_scale_bar_and_caption_are_no_objects(field, ink, size, bold, with_heads):
    slide = np.vstack([field if with_heads else empty_slide(shape=field.shape), empty_slide()])
    picture = Picture.fromarray(255 - slide if ink == "white" else slide).convert("RGB")
    pen = ImageDraw.Draw(picture)
    if ink == "plate":
        pen.rectangle((30, 235, 50 + 6 * size, 275 + size), "white")
        ink = "black"
    pen.rectangle((40, 245, 40 + 4 * size, 245 + size // 4), ink)
    pen.text((40, 262), "10 um Boar 8", ink, ImageFont.load_default(size), stroke_width=bold)
    for pixels in (np.array(picture), through_jpeg(np.array(picture), 80)):
        labels = heads_in(pixels)
        assert labels.max() == 6 * with_heads
        assert not labels[len(field) :].any()


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (1, 300), (14, 14), (15, 200)])
def test_tiny_images_give_masks_of_their_size(shape):
    image = Image.from_array(empty_slide(shape=shape))
    assert segment_heads(image).shape == outline_head(image).shape == shape
    assert not segment_heads(image).any()


def test_stained_human_fields(data):
    def matches(name, part):
        fields = load_fields(name, data, part)
        return sum((match_objects(truth, segment_heads(i)) for _, i, truth in fields), Matches())

    assert matches("sperm-cpnet", np.s_[::5]).f1 >= 0.97
    assert matches("sperm-scian", np.s_[:]).recall >= 0.95


def test_phase_contrast_fields(data):
    fields = load_box_fields("sperm-bull-phase", data, np.s_[::3])
    assert (
        sum((match_boxes(boxes, segment_heads(i)) for _, i, boxes in fields), Matches()).f1 >= 0.8
    )


def test_boar_heads_come_without_tails(data):
    """A boar head is about twice as long as wide; with its midpiece it would be over four times."""
    for path in sorted((data / "unlabelled" / "sperm-boar").iterdir())[::3]:
        regions = measure_regions(segment_heads(read_image(path)))
        ratios = (regions.length / regions.width)[~regions.at_edge]
        assert 1.7 < np.median(ratios) < 2.2
        assert ratios.max() < 3.5


def test_each_fluorescent_head_is_one_object(data):
    paths = sorted((data / "unlabelled" / "sperm-pig-fluorescence").iterdir())
    assert {segment_heads(read_image(path)).max() for path in paths} == {1}
