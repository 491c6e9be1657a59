import io

import numpy as np
import pytest
from PIL import Image as Picture
from PIL import ImageDraw

from core.segment.lettering import erase_lettering

NOISE = np.random.default_rng(0).normal(size=(300, 400))


@pytest.mark.parametrize("size", [10, 18, 36])
@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
@pytest.mark.parametrize(("background", "ink"), [(20, 255), (200, 0)])
def test_bars_and_captions_are_painted_out(size, file_format, background, ink):
    picture, file = Picture.fromarray((background + 2 * NOISE).astype(np.uint8)), io.BytesIO()
    pen = ImageDraw.Draw(picture)
    pen.rectangle((280, 275, 380, 282), ink)
    pen.text((280, 268 - size), "20 um", ink, font_size=size)
    pen.text((10, 10), "Lamin A/C 0.5", ink, font_size=size)
    picture.save(file, file_format)
    clean = erase_lettering(np.array(Picture.open(file), np.float32))
    assert np.abs(clean - background).max() < 0.2 * abs(ink - background)


def test_sharp_objects_and_clipped_noise_are_left_alone():
    y, x = np.indices(NOISE.shape)
    distance = np.hypot(x % 100 - 50, y % 100 - 50)
    for picture in (distance < 15, abs(distance - 14) < 1.5, np.maximum(NOISE + 1, 0)):
        grey = picture.astype(np.float32)
        np.testing.assert_array_equal(erase_lettering(grey), grey)
