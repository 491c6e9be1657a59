"""The untrained segmenter and the crop outliner, on drawn nuclei and on real ones."""

import numpy as np
import pytest
from PIL import Image as Picture
from PIL import ImageDraw
from scipy import ndimage

from benchmarks.bench_nuclei import marked_nuclei
from benchmarks.matching import Matches, dice, load_fields, match_objects
from core.records import Image
from core.segment.nuclei import segment_nuclei
from core.segment.nucleus_crop import outline_nucleus

#: (x, y, radius) in a field of 14 × 10 radii.
APART = [(2, 2, 1), (6, 2.2, 0.9), (11, 2, 1.1), (2.5, 6.5, 1), (7, 6, 1)]


def discs(circles, radius=20, size=(10, 14)):
    """A label image; where discs overlap, each pixel goes to the one that it is deepest in."""
    y, x = np.indices(np.multiply(size, radius)) / radius
    depths = np.array([r - np.hypot(x - cx, y - cy) for cx, cy, r in circles])
    return np.where(depths.max(axis=0) > 0, depths.argmax(axis=0) + 1, 0)


def photograph(stain, noise=2.0, blur=1.0):
    light = 20 + 150 * ndimage.gaussian_filter(stain.astype(float), blur)
    return np.clip(np.random.default_rng(0).normal(light, noise), 0, 255).astype(np.uint8)


def rims(labels, width=3):
    return (labels > 0) & (ndimage.minimum_filter(labels, 2 * width - 1) != labels)


def segment(pixels):
    return segment_nuclei(Image.from_array(pixels))


def outline(pixels):
    return outline_nucleus(Image.from_array(pixels))


def assert_found(truth, found, least_dice=0.93):
    assert match_objects(truth, found, clear_of_edge=False) == Matches(truth.max())
    assert dice(truth, found) > least_dice


@pytest.mark.parametrize("radius", [5, 12, 30, 80])
@pytest.mark.parametrize("dark", [False, True])
def test_finds_the_size_and_polarity_by_itself(radius, dark):
    truth = discs(APART, radius)
    pixels = photograph(truth > 0)
    assert_found(truth, segment(255 - pixels if dark else pixels), 1 - 0.7 / radius)


def test_nuclei_hardly_brighter_than_the_noise():
    truth = discs(APART)
    assert_found(truth, segment(photograph(0.4 + 0.3 * (truth > 0), noise=30)), 0.9)


def test_a_crowded_field():
    grid = [(1 + 2.3 * i + 1.15 * (j % 2), 1 + 2 * j, 1) for i in range(6) for j in range(5)]
    truth = discs(grid, 15)
    assert_found(truth, segment(photograph(truth > 0)))


def test_one_nucleus_that_nearly_fills_the_field():
    truth = discs([(1.5, 1.5, 1)], 50, (3, 3))[15:-15, 15:-15]
    assert_found(truth, segment(photograph(truth > 0)))


def test_a_few_small_nuclei_in_a_large_field():
    truth = discs([(70 + x, 50 + y, r) for x, y, r in APART], 8, (130, 170))
    assert_found(truth, segment(photograph(truth > 0)), 0.9)


def test_dim_nuclei_beside_bright_ones_under_uneven_light():
    truth = discs(APART)
    stain = np.array([0, 1.2, 0.08, 1.2, 0.1, 0.5])[truth] + np.linspace(0, 0.3, truth.shape[1])
    assert_found(truth, segment(photograph(stain, noise=1)))


@pytest.mark.parametrize("size", [0.6, 1.8, 2.4])
def test_a_nucleus_of_another_size_than_the_rest(size):
    others = [(x + dx, y, r) for x, y, r in APART for dx in (0, 13)]
    truth = discs([*others, (12, 11, size)], 15, (15, 27))
    assert_found(truth, segment(photograph(truth > 0)))


@pytest.mark.parametrize("stain", [np.sign, rims])
def test_touching_nuclei_come_apart(stain):
    truth = discs([*APART, (8.85, 6.4, 1)])
    assert_found(truth, segment(photograph(stain(truth))), 0.9)


@pytest.mark.parametrize(("size", "brightness"), [(0.25, 1), (0.5, 1), (0.35, 0.45)])
def test_a_bleb_stays_on_its_nucleus(size, brightness):
    parts = discs([*APART, (8 + 0.7 * size, 6, size)], 30)
    found = segment(photograph(np.where(parts == 6, brightness, parts > 0)))
    assert_found(np.minimum(parts, 5), found)
    assert np.mean(found[parts == 6] == found[180, 210]) > 0.8


def test_nuclei_side_by_side_come_apart_and_a_lobed_one_does_not():
    y, x = np.indices((200, 280)) / 20
    truth = discs([*APART[:3], (2.2, 6.5, 0.72), (3.2, 6.5, 0.72)]).clip(max=4)
    for label, centre in ((5, 8.4), (6, 9.6)):
        truth[(np.hypot((x - centre) / 0.8, (y - 6) / 1.3) < 1) & ((x > 9) == (centre > 9))] = label
    assert_found(truth, segment(photograph(truth > 0)))


@pytest.mark.parametrize("half_break", [3, 14])
def test_rims_are_filled_also_when_broken(half_break):
    truth = discs(APART, 30)
    stain = rims(truth)
    stain[180 - half_break : 180 + half_break, 225:250] = False
    assert_found(truth, segment(photograph(stain)), 0.9)


def test_a_nucleus_cut_by_the_edge_reaches_it():
    truth = discs([*APART, (13.8, 6, 1), (10, 9.8, 1)], 33)[:-1, :-1]
    found = segment(photograph(truth > 0))
    assert_found(truth, found)
    assert found[:, -1].any()
    assert found[-1].any()


def test_bit_depth_and_grey_as_colour_change_nothing():
    pixels = photograph(discs(APART) > 0)
    for twin in (pixels.astype(np.uint16) * 16, pixels / 256, np.dstack([pixels] * 3)):
        np.testing.assert_array_equal(segment(twin), segment(pixels))


def empty_fields(side):
    rng = np.random.default_rng(side)
    y, x = np.indices((side, side)) / side - 0.5
    noise = rng.normal(size=x.shape)
    yield from (np.zeros_like(x), np.full_like(x, 255), 100 + 8 * noise, 10 + 0.3 * noise)
    yield from (rng.poisson(mean, x.shape) for mean in (0.02, 0.5, 5))
    yield 150 - 120 * (x * x + y * y) + 2 * noise  # A lamp's fall-off
    yield 100 + 60 * x  # Its steps are one level high.
    yield 100 + 30 * ndimage.gaussian_filter(noise, 1.5)  # Noise after demosaicing
    yield 10 + noise + 200 * (rng.random(x.shape) < 2e-4)  # Hot pixels


@pytest.mark.parametrize("side", [64, 400])
def test_blank_and_noisy_fields_have_no_nuclei(side):
    counts = [segment(field.astype(np.uint8)).max() for field in empty_fields(side)]
    assert counts == [0] * len(counts)


@pytest.mark.parametrize("nuclei", [0, 5])
@pytest.mark.parametrize("dark", [False, True])
def test_a_scale_bar_and_caption_are_no_nuclei(nuclei, dark):
    truth = discs(APART, 30) * (nuclei > 0)
    picture = Picture.fromarray(photograph(truth > 0))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((300, 275, 400, 284), 255)
    pen.text((315, 245), "20 um", 255, font_size=24)
    found = segment(255 - np.array(picture) if dark else np.array(picture))
    assert_found(truth, found)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (2, 2), (7, 9), (900, 3)])
def test_tiny_images_give_masks_of_their_size(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert segment(pixels).shape == outline(pixels).shape == shape


def test_more_than_255_nuclei():
    truth = np.tile(discs([(1.5, 1.5, 1)], 6, (3, 3)), (18, 18))
    assert np.array_equal(np.unique(segment(photograph(truth))), np.arange(18 * 18 + 1))


@pytest.mark.parametrize("stain", [np.sign, rims])
@pytest.mark.parametrize("radius", [12, 70])
def test_a_crop_gives_its_central_nucleus_without_the_neighbour(stain, radius):
    truth = discs([(2, 2, 1), (3.9, 2.4, 1)], radius, (4, 4))
    pixels = photograph(stain(truth))
    for picture in (pixels, 255 - pixels):
        assert dice(truth == 1, outline(picture)) > min(0.9, 1 - 2 / radius)


@pytest.mark.parametrize("centre", [(1.1, 1.1), (1.4, 1.1), (1.5, 1.5)])
def test_a_rim_that_fills_or_overflows_its_crop_is_filled(centre):
    truth = discs([(*centre, 1)], 50, (3, 3))
    crop = np.s_[:110, :110]
    assert dice(truth[crop], outline(photograph(rims(truth))[crop])) > 0.93


def test_a_crop_keeps_a_dim_bleb():
    parts = discs([(1.6, 1.6, 1), (2.8, 1.6, 0.35)], 50, (3, 4))
    assert outline(photograph(np.array([0, 1, 0.45])[parts]))[parts == 2].mean() > 0.8


def test_an_empty_crop_has_no_outline():
    assert not outline(photograph(np.zeros((64, 64)))).any()


def test_real_blebbed_nuclei(data):
    fields = load_fields("nuclei-blend", data, slice(None, None, 3))
    marked = [
        one for _, image, truth in fields for one in marked_nuclei(truth, segment_nuclei(image))
    ]
    assert np.mean([overlap for overlap, _ in marked]) >= 0.95
    assert np.mean([attached for _, blebs in marked for attached in blebs]) >= 0.85


@pytest.mark.parametrize(
    ("name", "f1"), [("nuclei-nih3t3", 0.92), ("nuclei-dsb-fluorescence", 0.87)]
)
def test_real_fields(data, name, f1):
    fields = load_fields(name, data, slice(None, None, 3))
    matches = (match_objects(truth, segment_nuclei(image), False) for _, image, truth in fields)
    assert sum(matches, Matches()).f1 >= f1
