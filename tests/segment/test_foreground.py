import numpy as np
import pytest
from scipy import ndimage

from benchmarks.matching import dice, load_fields, match_objects
from core.records import Image
from core.segment.foreground import ForegroundSegmenter, choose_rule

segment = ForegroundSegmenter()
Y, X = np.mgrid[:240, :320]
LAMP = np.exp(-0.15 * ((X / 160 - 0.9) ** 2 + (Y / 120 - 1) ** 2))
#: The last two overlap.
CENTRES = [(40, 40), (150, 60), (270, 50), (60, 170), (260, 190), (150, 150), (176, 150)]
DISTANCES = np.array([np.hypot(X - x, Y - y) for x, y in CENTRES])
DISCS = (DISTANCES.argmin(axis=0) + 1) * (DISTANCES.min(axis=0) < 15)


def taken(light, noise=2.0):
    blurred = LAMP * ndimage.gaussian_filter(light.astype(float), 1)
    return Image.from_array(np.random.default_rng(0).normal(blurred, noise).astype(np.float32))


@pytest.mark.parametrize(
    ("kind", "light"), [("bright", 20 + 90 * (DISCS > 0)), ("dark", 200 - 90 * (DISCS > 0))]
)
@pytest.mark.parametrize("gain", [1e-3, 1, 300])
def test_discs_under_uneven_light_at_any_exposure(kind, light, gain):
    image = Image.from_array(taken(light).pixels * np.float32(gain))
    assert choose_rule(image).kind == kind
    labels = segment(image)
    assert (labels.dtype, labels.max(), match_objects(DISCS, labels).f1) == (np.int32, 7, 1)
    assert dice(DISCS, labels) > 0.97


@pytest.mark.parametrize("half_width", [20, 60, 120])
def test_a_wound_in_a_sheet_of_the_same_mean_level(half_width):
    sheet = abs(X - 160 + 10 * np.sin(Y / 30)) > half_width
    image = taken(130 + 60 * sheet * np.random.default_rng(1).normal(size=X.shape))
    assert choose_rule(image).kind == "textured"
    labels = segment(image)
    assert labels.max() == 2
    assert np.mean(labels > 0) == pytest.approx(sheet.mean(), abs=0.04)


def test_a_fibre_stays_whole():
    fibre = (abs(Y - 120 - 40 * np.sin(X / 50)) < 4 + 2 * np.sin(X / 9)) & (abs(X - 160) < 140)
    assert segment(taken(20 + 100 * fibre)).max() == 1


@pytest.mark.parametrize("level", [0, 3, 120, 255])
@pytest.mark.parametrize("noise", [0, 0.3, 1, 8])
def test_a_blank_field_with_or_without_a_scale_bar_is_empty(level, noise):
    pixels = taken(np.full(X.shape, level), noise).pixels.round().clip(0, 255).astype(np.uint8)
    assert not segment(Image.from_array(pixels)).any()
    pixels[215:221, 230:300] = 255 * (level < 128)
    assert not segment(Image.from_array(pixels)).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (2, 2), (7, 9), (900, 3)])
def test_a_tiny_image_gets_a_mask_of_its_size(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert segment(Image.from_array(pixels)).shape == shape


@pytest.mark.parametrize(
    ("name", "kind", "least_dice"),
    [
        ("wound-dic", "textured", 0.9),
        ("nuclei-dsb-fluorescence", "bright", 0.85),
        ("nuclei-dsb-stained", "dark", 0.7),
    ],
)
def test_real_fields(data, name, kind, least_dice):
    fields = list(load_fields(name, data, slice(3)))
    assert {choose_rule(image).kind for _, image, _ in fields} == {kind}
    assert np.mean([dice(mask, segment(image)) for _, image, mask in fields]) > least_dice
