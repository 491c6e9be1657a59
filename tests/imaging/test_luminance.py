import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image as Picture

from core.imaging.luminance import luminance
from core.records import Image

PIXELS = np.random.default_rng(0).integers(256, size=(9, 7, 3), dtype=np.uint8)


def test_luma_matches_pillow():
    expected = np.array(Picture.fromarray(PIXELS).convert("F"))
    assert_allclose(luminance(Image.from_array(PIXELS)), expected, atol=1e-3)


def test_grey_saved_as_rgb_keeps_its_exact_levels():
    assert_array_equal(luminance(Image.from_array(PIXELS[..., [0, 0, 0]])), PIXELS[..., 0])


def test_fluorescence_channels_count_alike():
    image = Image(PIXELS, ("DAPI", "FITC", "Cy5"))
    assert_allclose(luminance(image), PIXELS.mean(axis=2), atol=1e-3)
