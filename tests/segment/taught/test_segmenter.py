from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.matching import dice
from core.errors import Cancelled, ImageError
from core.records import RGB, Image
from core.segment.taught import ink, levels
from core.segment.taught.grid import within
from tests.discs import disc_lesson, f1

METHODS = ("jensen", "perceptron", "unet")
FIELD = disc_lesson(10)
GREY = FIELD.image.pixels[..., 0]


class Reader:
    """Gives windows only, and remembers the largest."""

    def __init__(self, pixels):
        self.pixels, self.shape, self.largest = pixels, pixels.shape, 0

    def __getitem__(self, window):
        self.largest = max(self.largest, self.pixels[window].size)
        return self.pixels[window]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_outlines_a_field_it_has_not_seen(taught, method):
    found = taught(method).segment(FIELD.image)
    assert found.dtype == np.int32
    assert dice(FIELD.mask, found) > 0.95
    if method != "jensen":  # The paper's method parts nothing.
        assert ndimage.label(FIELD.mask)[1] < FIELD.mask.max()
        assert f1(FIELD, found) == 1


@pytest.mark.parametrize(
    ("method", "step"), [("jensen", 1.0), ("perceptron", 1.0), ("perceptron", 1.37), ("unet", 1.0)]
)
def test_tiles_give_the_very_objects_of_the_whole_image(taught, method, step):
    segmenter = replace(taught(method), step=step)
    image = Image.from_array(np.tile(GREY, (4, 4))[7:, 13:].copy())
    whole = segmenter.segment(image)
    seam = round(208 * step)
    assert ((whole[:, seam - 2] == whole[:, seam + 1]) & (whole[:, seam + 1] > 0)).any()
    tiled = segmenter.find(Image(Reader(image.pixels)), threads=2, tile_cells=208)
    np.testing.assert_array_equal(tiled.labels(), whole)

    # Not by luck: the probabilities are the same to the last bit.
    everything, tile = segmenter.whole_maps(image), np.s_[160:192, 176:224]
    part = segmenter.maps(image, everything.grid, everything.levels, tile)
    np.testing.assert_array_equal(part.odds[within(tile, part.cells)], everything.odds[tile])


def test_a_large_image_is_only_read_in_windows(taught, monkeypatch):
    monkeypatch.setattr(ink, "MOST_LETTERED_PX", 100_000)
    monkeypatch.setattr(levels, "READ_PX", 400)
    reader = Reader(np.tile(FIELD.image.pixels, (9, 7, 1)))
    found = taught("perceptron").find(Image(reader), tile_cells=256)
    assert found.table[:, 3].max() == 63 * FIELD.mask.max()
    assert reader.largest < reader.pixels.size / 2


@pytest.mark.parametrize(
    "twin",
    [GREY.astype(np.uint16) * 16, np.dstack([GREY] * 3), GREY / np.float32(256)],
    ids=["12 bits", "grey as RGB", "float"],
)
def test_twins_of_a_file_give_the_same_objects(taught, twin):
    segmenter = taught("perceptron")
    expected = segmenter.segment(FIELD.image)
    np.testing.assert_array_equal(segmenter.segment(Image.from_array(twin)), expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_field_with_nothing_in_it_has_no_objects(taught, method):
    noise = np.random.default_rng(0).normal(30, 4, (150, 200))
    y, x = np.ogrid[-1:1:150j, -1:1:200j]
    for pixels in (0 * noise, 0 * noise + 255, noise, noise + 30 * np.exp(-x * x - y * y)):
        assert not taught(method).segment(Image.from_array(pixels.astype(np.uint8))).any()


def test_a_lone_object_in_a_wide_field_is_found_wherever_it_lies(taught):
    lone = disc_lesson(0, (20, 20), radius=6).image.pixels[..., 0]
    segmenter = replace(taught("perceptron"), object_px=10.0)
    for place in (400, 404, 408):
        pixels = np.random.default_rng(0).normal(25, 4, (900, 900)).astype(np.uint8)
        pixels[place : place + 20, place : place + 20] = lone
        assert segmenter.segment(Image.from_array(pixels)).max() == 1


@pytest.mark.parametrize("channels", [1, 3])
def test_a_scale_bar_is_no_object(taught, channels):
    plain = np.dstack([np.vstack([GREY, np.tile(GREY[:2], (15, 1))])] * channels)
    barred = plain.copy()
    barred[132:140, 90:150] = 255
    expected, found = (taught("perceptron").segment(Image.from_array(p)) for p in (plain, barred))
    assert found.max() == expected.max()
    assert not found[130:].any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (1, 70), (33, 2)])
def test_a_tiny_image_gets_a_mask_of_its_size(taught, method, shape):
    pixels = np.random.default_rng(0).integers(0, 60, shape).astype(np.uint8)
    pixels[:4, :4] = 200
    for step in (1.0, 3.3):
        assert replace(taught(method), step=step).segment(Image.from_array(pixels)).shape == shape


def test_another_magnification_is_allowed_for_or_else_noticed(taught):
    segmenter = replace(taught("perceptron"), um_per_px=0.6)
    close = disc_lesson(4, (300, 300), radius=30)
    known = replace(close.image, um_per_px=0.2)
    assert f1(close, segmenter.segment(known)) == 1


def test_a_grey_image_is_refused_by_a_segmenter_of_colour(taught):
    with pytest.raises(ImageError, match="red, green, blue, but the image has grey"):
        replace(taught("perceptron"), channel_names=RGB).segment(FIELD.image)


def test_finding_can_be_cancelled(taught):
    def cancel(done, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        taught("perceptron").find(FIELD.image, threads=2, progress=cancel, tile_cells=32)
