import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.exact_heads import LOOKS, draw_head
from core.measure.alignment import ELLIPSE, align_heads, quantiles
from core.measure.regions import measure_regions
from core.records import Image
from core.segment.heads import outline_head


def aligned(pixels):
    image = Image.from_array(pixels)
    return align_heads(image.grey, measure_regions(outline_head(image)))


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize(("length", "degrees"), [(45, 0), (45, 130), (60, 200), (90, 270)])
def test_any_angle_and_size_give_the_same_pictures(look, length, degrees):
    upright = aligned(draw_head(45, 27, np.pi / 2, look, noise=0))
    turned = aligned(draw_head(length, 0.6 * length, np.radians(degrees), look, length / 45, 0))
    assert np.corrcoef(upright.portraits.ravel(), turned.portraits.ravel())[0, 1] > 0.98
    assert np.cos(turned.angles - np.radians(degrees)) > np.cos(np.radians(2))
    assert turned.density[0, -5:].max(axis=1).mean() > 0.15  # The tail is down.
    assert turned.density[0, :5].max() < 0.05


def test_the_papers_picture():
    (picture,) = aligned(draw_head(45, 27, 1.0)).ellipse_pictures
    assert picture.shape == (35, 19)
    assert (picture[~ELLIPSE] == 100).all()
    assert picture[ELLIPSE].mean() == pytest.approx(100, abs=0.01)
    assert picture[ELLIPSE].std() == pytest.approx(8, abs=0.4)
    assert picture[9, 9] > 100 > picture[25, 9]  # The pale acrosome is above the nucleus.


def test_a_bite_out_of_the_ellipse_is_filled_with_the_mean():
    image = Image.from_array(draw_head(60, 36, np.pi / 2))
    mask = outline_head(image)
    mask[84:96, 84:96] = False
    assert align_heads(image.grey, measure_regions(mask)).ellipse_pictures[0, 17, 9] == 100


def test_lighting_and_polarity_leave_no_trace():
    pixels = draw_head(45, 27, 1.0).astype(np.float32)
    for twin in (0.3 * pixels + 500, 255 - pixels):
        assert_allclose(aligned(twin).portraits, aligned(pixels).portraits, atol=0.01)


def test_a_mirror_image_has_the_same_portrait():
    pixels = draw_head(45, 27, np.pi / 2)
    pixels[54:60, 70:76] = 200  # a vacuole to one side
    assert_allclose(aligned(pixels[:, ::-1]).portraits, aligned(pixels).portraits, atol=0.01)


def test_quantiles_match_numpy():
    rows, shares = np.random.default_rng(0).random((4, 37)), [0, 0.05, 0.5, 0.95, 1]
    assert_allclose(quantiles(rows, shares), np.quantile(rows, shares, 1, method="nearest").T)
