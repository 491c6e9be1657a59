import numpy as np
import pytest

from core.segment.blobs import find_blobs, rank_blobs

Y, X = np.mgrid[:200, :260]


def strongest(picture):
    """x, y, radius and contrast of the blob of the greatest contrast."""
    blobs = rank_blobs(find_blobs(picture.astype(np.float32)))
    return blobs[:4, np.abs(blobs[3]).argmax()]


@pytest.mark.parametrize("radius", [5, 10, 20])
@pytest.mark.parametrize("contrast", [60, -60])
def test_a_disc_gives_its_place_size_and_contrast(radius, contrast):
    x, y, size, level = strongest(100 + contrast * (np.hypot(X - 150, Y - 90) < radius))
    assert np.hypot(x - 150, y - 90) < radius / 2
    assert 2**-0.5 < size / radius < 2**0.5
    assert level == pytest.approx(contrast, rel=0.2)


def test_a_half_disc_at_the_edge_is_a_blob():
    x, y, _, level = strongest(60 * (np.hypot(X, Y - 90) < 10))
    assert np.hypot(x, y - 90) < 5
    assert level > 30


def test_a_line_is_no_blob():
    for blobs in find_blobs(np.float32(60) * (np.abs(Y - 90) < 3)):
        assert np.abs(blobs.contrasts).max(initial=0) < 1
