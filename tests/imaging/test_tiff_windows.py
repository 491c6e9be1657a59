"""Lazy pixels against the arrays that were written, and against tifffile's decoding."""

import io
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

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


def write_ndpi(path, pixels, first_page):
    """As Hamamatsu lays it out: one JPEG with restart marks, its index, and 8-byte offsets."""
    file = io.BytesIO()
    Picture.fromarray(pixels).save(file, "JPEG", subsampling=0, restart_marker_blocks=8)
    jpeg, (height, width, _) = file.getvalue(), pixels.shape
    scan = jpeg.index(b"\xff\xda") + 14
    starts = [scan] + [scan + mark.end() for mark in re.finditer(b"\xff[\xd0-\xd7]", jpeg[scan:])]
    extras = struct.pack(f"<3H2I10s{len(starts)}I", 8, 8, 8, 20_000, 1, b"Hamamatsu", *starts)
    short, long, rational, text = 3, 4, 5, 2
    tags = [
        *((256, long, 1, width), (257, long, 1, height), (258, short, 3, 12), (259, short, 1, 7)),
        *((262, short, 1, 6), (271, text, 10, 26), (273, long, 1, 12 + len(extras))),
        *((277, short, 1, 3), (278, long, 1, height), (279, long, 1, len(jpeg))),
        *((282, rational, 1, 18), (283, rational, 1, 18), (296, short, 1, 3)),
        *((530, short, 2, 0x10001), (65420, long, 1, 1), (65426, long, len(starts), 36)),
    ]
    with path.open("wb") as stream:
        stream.write(struct.pack("<4sQ", b"II*\0", first_page) + extras + jpeg)
        stream.seek(first_page)
        stream.write(struct.pack("<H", len(tags)))
        stream.write(b"".join(struct.pack("<HHII", *tag) for tag in tags))
        stream.write(bytes(8 + 4 * len(tags)))
    return np.array(Picture.open(file))


@pytest.mark.parametrize("first_page", [200_000, 2**32 + 200_000])
def test_a_renamed_hamamatsu_slide_even_beyond_four_gigabytes(tmp_path, first_page):
    expected = write_ndpi(tmp_path / "a", (PIXELS[:128, :192] // 16).astype(np.uint8), first_page)
    image = read_image(tmp_path / "a")
    assert (type(image.pixels), image.um_per_px) == (LazyPixels, 0.5)
    np.testing.assert_allclose(image.pixels[30:99, 50:150], expected[30:99, 50:150], atol=1)
    (tmp_path / "a").unlink()
