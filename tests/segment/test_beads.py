import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter, label

from core.imaging.files import read_image
from core.measure.regions import measure_regions
from core.records import Image
from core.segment.beads import outline_beads, segment_beads

RED, GREEN = (1, 0.1, 0.05), (0.1, 1, 0.1)
#: Sixteen centres (x, y), in radii, in the upper part of a picture 24 radii wide.
GRID = [(3.1 + 5.53 * i, 3.2 + 4.07 * j) for i in range(4) for j in range(4)]


def draw(centres, radius=6, peaks=180, colours=(RED,), blur=1.0, noise=3, background=10, hollow=0):
    """Flat discs, drawn without the assay's own generator. Overlaps hide each other."""
    y, x = np.indices((int(24 * radius) + 40,) * 2)
    light = np.zeros((*y.shape, 3))
    for i, (centre, peak) in enumerate(zip(centres, np.resize(peaks, len(centres)), strict=True)):
        distance = np.hypot(x - centre[0] * radius, y - centre[1] * radius)
        disc = np.clip(radius + 0.5 - distance, 0, 1) * (1 - hollow * (distance < 0.7 * radius))
        light = np.maximum(light, peak * disc[..., None] * colours[i % len(colours)])
    light = gaussian_filter(light, blur, axes=(0, 1)) + np.atleast_3d(background)
    return eight_bit(np.random.default_rng(0).normal(light, noise))


def eight_bit(levels):
    return np.clip(np.rint(levels), 0, 255).astype(np.uint8)


def as_jpeg(pixels, quality=70):
    file = io.BytesIO()
    Picture.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Picture.open(file))


def segment(pixels):
    return segment_beads(Image.from_array(pixels))


def assert_finds(pixels, centres, radius=6):
    """Each centre has an object of its own, and there is no other."""
    labels = segment(pixels)
    x, y = np.rint(np.array(centres) * radius).astype(int).T
    assert sorted(labels[y, x]) == list(range(1, len(centres) + 1))
    assert labels.max() == len(centres)


@pytest.mark.parametrize("radius", [4, 9, 25])
def test_outlines_have_the_place_and_area_of_the_discs(radius):
    regions = measure_regions(segment(draw(GRID, radius, colours=(RED, GREEN))))
    found = sorted(map(tuple, regions.centroids), key=lambda xy: (xy[0] // (5 * radius), xy[1]))
    np.testing.assert_allclose(found, np.array(GRID) * radius, atol=0.4)
    # Blur moves the half-peak level of a disc inwards by about σ² / 2r.
    np.testing.assert_allclose(np.sqrt(regions.area / np.pi), radius, atol=0.4)


@pytest.mark.parametrize(
    "look",
    [
        {"peaks": 20},
        {"peaks": 900},
        {"peaks": (60, 220)},
        {"blur": 4},
        {"blur": 0, "noise": 0, "background": 0},
        {"hollow": 0.9},
        {"background": 10 + 50 * np.outer(np.hanning(184), np.hanning(184))},
    ],
    ids=["dim", "saturated", "unequal", "defocused", "drawn", "rings", "uneven light"],
)
def test_each_bead_is_one_object(look):
    assert_finds(draw(GRID, **look), GRID)


def test_beads_three_pixels_wide():
    centres = np.array(GRID) * 2
    assert_finds(draw(centres, 1.5, blur=0.5), centres, 1.5)


@pytest.mark.parametrize(
    ("apart", "look"),
    [(2, {}), (2, {"blur": 2.5}), (2, {"peaks": 900}), (1.2, {}), (2, {"peaks": (60, 200)})],
    ids=["sharp", "defocused", "saturated", "overlapping", "dim beside bright"],
)
def test_touching_beads_come_apart(apart, look):
    centres = list(GRID)
    for x, angle in ((3, 0), (10, 0.4), (17, np.pi / 4)):
        centres += [(x, 21), (x + apart * np.cos(angle), 21 + apart * np.sin(angle))]
    assert_finds(draw(centres, 8, **look), centres, 8)


def test_beads_that_are_all_drawn_out_by_drift_are_not_halved():
    assert segment(draw(GRID, blur=(5, 1))).max() == len(GRID)


def test_jpeg_colour_fringes_are_no_beads():
    assert_finds(as_jpeg(draw(GRID)), GRID)


def test_a_channel_ten_times_dimmer_keeps_its_beads():
    assert_finds(draw(GRID, 12, (240, 24), (RED, GREEN), noise=1), GRID, 12)


def test_bright_debris_does_not_hide_dim_beads():
    pixels = np.maximum(draw(GRID, peaks=42), draw([(11, 11)], 14, 240, noise=0)[:184, :184])
    assert segment(pixels).max() == len(GRID) + 1


def test_a_bead_at_the_edge_is_found_if_its_centre_is_in_the_field():
    regions = measure_regions(segment(draw([*GRID, (0.2, 21), (-0.6, 25)], 8)))
    assert len(regions) == len(GRID) + 1
    assert regions.centroids[regions.at_edge, 1] == pytest.approx([21 * 8], abs=0.5)


def test_twins_give_the_same_objects():
    pixels = draw(GRID)
    labels = segment(pixels)
    np.testing.assert_array_equal(segment(pixels.astype(np.uint16) * 16), labels)
    np.testing.assert_array_equal(segment(pixels.astype(np.float32) / 256), labels)
    np.testing.assert_array_equal(segment(pixels[..., ::-1]), labels)
    np.testing.assert_array_equal(segment(pixels[..., [0, 0, 0]]), segment(pixels[..., 0]))


BLANKS = {
    "black": lambda rng, shape: np.zeros(shape),
    "white": lambda rng, shape: np.full(shape, 255),
    "noise": lambda rng, shape: rng.normal(30, 5, shape),
    "uniform noise": lambda rng, shape: rng.uniform(0, 255, shape),
    "clipped noise": lambda rng, shape: rng.normal(-5, 10, shape),
    "rounded noise": lambda rng, shape: rng.normal(30, 0.2, shape),
    "photons": lambda rng, shape: rng.poisson(0.05, shape),
    "long-tailed noise": lambda rng, shape: rng.exponential(5, shape),
    "hot pixels": lambda rng, shape: rng.normal(10, 2, shape) + 200 * (rng.random(shape) < 1e-4),
    "jpeg": lambda rng, shape: as_jpeg(eight_bit(rng.normal(10, 3, shape))),
}


@pytest.mark.parametrize("shape", [(300, 400), (300, 400, 3)], ids=["grey", "colour"])
@pytest.mark.parametrize("kind", BLANKS)
def test_a_blank_field_has_no_objects(kind, shape):
    pixels = eight_bit(BLANKS[kind](np.random.default_rng(1), shape))
    assert not segment(pixels).any()
    if kind != "jpeg":  # No 12-bit camera gives its blocks.
        assert not segment(pixels.astype(np.uint16) * 16).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (7, 9), (7, 9, 3), (70, 64, 2)])
def test_a_tiny_image_gives_a_mask_of_its_size(shape):
    image = Image.from_array(eight_bit(np.random.default_rng(0).normal(20, 3, shape)))
    assert segment_beads(image).shape == outline_beads(image).shape == shape[:2]


@pytest.mark.parametrize("peak", [0, 35, 400], ids=["no beads", "dim", "saturated"])
@pytest.mark.parametrize(
    ("bar", "text", "size"),
    [((70, 4), "50 um", 16), ((30, 2), "5 um", 9), ((24, 8), "", 9), (None, "GFP 40x lot 3", 15)],
)
def test_a_scale_bar_or_caption_is_no_object(bar, text, size, peak):
    pixels = draw(GRID, peaks=peak)
    picture = Picture.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    pen.text((60, 160 - size), text, "white", ImageFont.load_default(size))
    if bar:
        pen.rectangle([60, 166, 60 + bar[0], 166 + bar[1]], "white")
    assert segment(np.array(picture)).max() == (len(GRID) if peak else 0)


def test_more_than_65535_beads_are_counted_exactly():
    tile = 200 * (np.hypot(*np.indices((6, 6)) - 3) <= 1.5) + 10
    pixels = np.random.default_rng(0).normal(np.tile(tile, (257, 257)), 2)
    labels = segment(eight_bit(pixels))
    assert labels.max() == len(np.unique(labels[3::6, 3::6])) == 257**2


def test_a_cut_out_holds_all_its_beads_with_seams_between_them():
    pixels = draw([(1.4, 1.4), (3.4, 1.4), (2.4, 4)], 8, colours=(RED, GREEN))[:44, :39]
    mask = outline_beads(Image.from_array(pixels))
    assert label(mask)[1] == 3
    assert mask.sum() == pytest.approx(3 * np.pi * 8**2, rel=0.1)


def test_real_counts_lie_within_the_range_of_five_people(data):
    folder = data / "fields" / "beads" / "counted"
    for name, people in pd.read_csv(folder / "human_counts.csv").groupby("file"):
        counted = (~measure_regions(segment_beads(read_image(folder / name))).at_edge).sum()
        assert people["all_beads"].min() <= counted <= people["all_beads"].max()
