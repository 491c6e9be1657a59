import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.measure import regionprops

from core.measure.colour import INNER_PIXELS, chromaticity, measure_colours
from core.measure.depth import object_depth
from core.measure.regions import measure_regions
from core.records import Image

Y, X = np.indices((40, 70))
LEFT, RIGHT = np.hypot(X - 20, Y - 20) <= 8, np.hypot(X - 50, Y - 20) <= 8


def measure(pixels, labels):
    regions = measure_regions(labels)
    return measure_colours(Image.from_array(pixels), regions, object_depth(regions.labels))


def two_beads(left, right, background):
    return (LEFT[..., None] * left + RIGHT[..., None] * right + background).astype(np.uint8)


def test_levels_and_shares_by_hand():
    colours = measure(two_beads((200, 50, 0), (0, 30, 60), (10, 20, 5)), LEFT + 2 * RIGHT)
    np.testing.assert_allclose(colours.brightness, [[200, 50, 0, 0], [0, 30, 60, 0]])
    np.testing.assert_allclose(colours.background, [[10, 20, 5, 0]] * 2)
    np.testing.assert_allclose(colours.dyes, [[1, 0.25, 0, 0], [0, 0.5, 1, 0]])
    np.testing.assert_allclose(chromaticity(colours.rgb), [[0.8, 0.2], [0, 1 / 3]], rtol=1e-5)
    assert not colours.pixels[:, INNER_PIXELS:].any()
    assert not colours.saturated.any()


def test_brightness_agrees_with_scikit_image():
    labels = LEFT + 2 * RIGHT
    pixels = np.random.default_rng(0).integers(0, 4000, (40, 70, 3), np.uint16)
    colours = measure(pixels, labels)
    expected = [region.intensity_mean for region in regionprops(labels, pixels)]
    np.testing.assert_allclose((colours.brightness + colours.background)[:, :3], expected)


def test_a_twelve_bit_twin_has_the_same_colours_and_its_own_units():
    pixels = two_beads(
        (200, 50, 0), (0, 30, 60), np.random.default_rng(0).normal(20, 3, (40, 70, 3))
    )
    plain, twin = (measure(p, LEFT + 2 * RIGHT) for p in (pixels, pixels.astype(np.uint16) * 16))
    np.testing.assert_allclose(twin.brightness, 16 * plain.brightness)
    np.testing.assert_allclose(twin.dyes, plain.dyes)
    np.testing.assert_allclose(twin.pixels, plain.pixels)


def test_an_object_of_several_beads_has_the_dyes_of_each_however_dim():
    colours = measure(two_beads((200, 0, 0), (0, 0, 40), 10), LEFT | RIGHT)
    np.testing.assert_allclose(colours.dyes, [[1, 0, 1, 0]])


def test_a_saturated_bead_keeps_its_colour():
    light = gaussian_filter(LEFT * 1.0, 1.5)[..., None] * (800, 160, 0)
    pixels = np.minimum(light, 255).astype(np.uint8)
    colours = measure(pixels, pixels[..., 0] > 127)
    assert colours.saturated[0] == (pixels[..., 0] == 255).sum()
    np.testing.assert_allclose(colours.dyes, [[1, 0.2, 0, 0]], atol=0.02)


def test_an_overlay_on_grey_has_the_colour_it_shows():
    colours = measure(two_beads((100, -150, -150), (-150, 100, -150), 150), LEFT + 2 * RIGHT)
    np.testing.assert_allclose(colours.dyes, [[1, 0, 0, 0], [0, 1, 0, 0]])


@pytest.mark.parametrize("level", [0, 40], ids=["clipped", "whole"])
def test_noise_has_no_dye(level):
    pixels = np.random.default_rng(0).normal(level, 5, (40, 70, 3)).clip(0).astype(np.uint8)
    assert measure(pixels, LEFT + 2 * RIGHT).dyes.max() < 0.2


def test_a_fourth_channel_is_a_dye_of_its_own():
    colours = measure(two_beads((0, 0, 0, 90), (90, 0, 90, 0), 10), LEFT + 2 * RIGHT)
    np.testing.assert_allclose(colours.dyes, [[1, 0, 1, 1], [1, 0, 1, 0]])


def test_black_counts_as_grey():
    np.testing.assert_allclose(chromaticity(np.zeros((1, 3))), [[1 / 3, 1 / 3]])
