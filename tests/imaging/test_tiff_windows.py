"""Lazy pixels against the arrays that were written, and against tifffile's decoding."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from core.errors import ImageError
from core.imaging import lazy, tiff, tiff_windows
from core.imaging.channels import pick_channel
from core.imaging.display import render
from core.imaging.files import open_scenes, read_image
from core.imaging.lazy import LazyPixels

rng = np.random.default_rng(0)
PIXELS = rng.integers(0, 4096, (150, 203, 3), np.uint16)
PLANES = PIXELS.transpose(2, 0, 1)
STACK = {"photometric": "minisblack", "metadata": {"axes": "ZYX"}}
CHANNELS = {"photometric": "minisblack", "metadata": {"axes": "CYX"}}
LAYOUTS = {
    "one strip": (PIXELS, {}, PIXELS),
    "big-endian": (PIXELS, {"byteorder": ">", "rowsperstrip": 7}, PIXELS),
    "strips": (PIXELS, {"rowsperstrip": 16, "compression": "lzw", "predictor": True}, PIXELS),
    "tiles": (PIXELS, {"tile": (32, 48), "compression": "zlib", "bigtiff": True}, PIXELS),
    "plain tiles": (PIXELS, {"tile": (32, 48)}, PIXELS),
    "planar": (PLANES, {"photometric": "rgb"}, PIXELS),
    "planar tiles": (PLANES, {"photometric": "rgb", "tile": (32, 32)}, PIXELS),
    "channels": (PLANES, {"ome": True, "tile": (32, 32), **CHANNELS}, PIXELS),
    "imagej": (PLANES, {"imagej": True, "truncate": True, **CHANNELS}, PIXELS),
    "stack": (PLANES, STACK, PIXELS.max(axis=2, keepdims=True)),
    "grey as rgb": (PIXELS[..., [0, 0, 0]], {"tile": (32, 32)}, PIXELS[..., :1]),
    "min-is-white": (~PLANES[0], {"photometric": "miniswhite"}, PIXELS[..., :1]),
}


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(tiff, "LARGE_PX", 10_000)
    monkeypatch.setattr(tiff_windows, "PLAIN_BYTES", 9_000)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_window_from_any_thread(tmp_path, layout):
    written, options, expected = LAYOUTS[layout]
    tifffile.imwrite(tmp_path / "a", written, **options)
    pixels = read_image(tmp_path / "a").pixels
    assert isinstance(pixels, LazyPixels)
    assert (pixels.shape, pixels.dtype, pixels.max()) == (expected.shape, "u2", expected.max())
    corners = np.random.default_rng(1).integers(0, [150, 203, 90, 90, 4], (40, 5))
    windows = [np.s_[y : y + h : s + 1, x : x + w : s + 1] for y, x, h, w, s in corners]
    windows += [np.s_[:], np.s_[-9:, -9:, 0], np.s_[5:5]]
    with ThreadPoolExecutor(4) as pool:
        for window, found in zip(windows, pool.map(pixels.__getitem__, windows), strict=True):
            np.testing.assert_array_equal(found, expected[window], strict=True)


def test_a_chosen_channel_stays_on_disk(tmp_path):
    tifffile.imwrite(tmp_path / "a", PIXELS)
    green = pick_channel(read_image(tmp_path / "a"), "green").pixels
    assert isinstance(green, LazyPixels)
    np.testing.assert_array_equal(green[9:40, 50:], PIXELS[9:40, 50:, [1]])


def test_stepped_reads_use_the_pyramid(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "OVERVIEW_PX", 32)
    with tifffile.TiffWriter(tmp_path / "a", ome=True) as writer:
        writer.write(np.full((256, 256), 1, np.uint8), tile=(32, 32), subifds=2)
        for factor in (2, 4):
            side = 256 // factor
            writer.write(np.full((side, side), factor, np.uint8), tile=(32, 32), subfiletype=1)
    pixels = read_image(tmp_path / "a").pixels
    levels = [np.unique(pixels[::step, ::step]).tolist() for step in (1, 2, 3, 4, 20)]
    assert levels == [[1], [2], [2], [4], [4]]
    assert pixels[::20, ::20].shape == (13, 13, 1)
    with open_scenes(tmp_path / "a") as (scene,):
        assert scene.slide


def test_a_cut_file_is_refused_at_once_and_a_damaged_tile_when_read(tmp_path):
    tifffile.imwrite(tmp_path / "a", PLANES[0], tile=(32, 32), compression="zlib")
    content = (tmp_path / "a").read_bytes()
    (tmp_path / "cut").write_bytes(content[:-500])
    with pytest.raises(ImageError, match="truncated"):
        read_image(tmp_path / "cut")
    (tmp_path / "damaged").write_bytes(content[:-500] + bytes(500))
    pixels = read_image(tmp_path / "damaged").pixels
    np.testing.assert_array_equal(pixels[:32, :32, 0], PLANES[0, :32, :32])
    with pytest.raises(ImageError, match="damaged"):
        pixels[-9:]


def test_a_real_slide_reads_and_shows_as_if_decoded_whole(data):
    path = data / "formats" / "aperio_small.svs"
    on_disk, whole = read_image(path), read_image(path.read_bytes())
    assert isinstance(on_disk.pixels, LazyPixels)
    np.testing.assert_array_equal(on_disk.pixels[1000:1700, 900:], whole.pixels[1000:1700, 900:])
    shown = [render(one, (0, 0, *one.shape), (300, 224)).astype(int) for one in (on_disk, whole)]
    assert abs(shown[0] - shown[1]).mean() < 3
