"""Ordinary files, each against the plain array that it was written from."""

import csv
import io
import json
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Picture
from PIL import ImageOps

from benchmarks.bench_large import huge_png
from core.cli import main
from core.errors import ImageError
from core.imaging.display import render
from core.imaging.files import open_scenes, read_image
from core.records import GREY, RGB, Image

rng = np.random.default_rng(0)
PLAIN = rng.integers(0, 256, (20, 30), np.uint8)
COLOUR = rng.integers(0, 256, (20, 30, 3), np.uint8)
STACK = rng.integers(0, 4096, (2, 5, 3, 20, 30), np.uint16)  # time, depth, channel
OPAQUE = np.full_like(PLAIN, 255)


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture = Picture.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file, kind, **options)
    return file.getvalue()


def with_palette(indices, palette):
    picture = Picture.fromarray(indices)
    picture.putpalette(palette.astype(np.uint8).tobytes())
    return picture


RAMP = np.arange(256)[:, None] * (0, 1, 0)
GREY_TWINS = {
    "png": saved(PLAIN),
    "bmp": saved(PLAIN, "BMP"),
    "rgb": saved(np.dstack([PLAIN] * 3)),
    "rgba": saved(np.dstack([PLAIN] * 3 + [OPAQUE])),
    "grey and alpha": saved(np.dstack([PLAIN, OPAQUE])),
    "rgba tiff": tiff(np.dstack([PLAIN] * 3 + [OPAQUE])),
    "planar rgb tiff": tiff(np.stack([PLAIN] * 3), photometric="rgb"),
    "min-is-white": tiff(255 - PLAIN, photometric="miniswhite"),
    "big-endian": tiff(PLAIN.astype(">u2"), byteorder=">"),
    "display table": saved(with_palette(PLAIN, RAMP)),
    "tiff display table": tiff(PLAIN, colormap=(RAMP.T * 257).astype(np.uint16)),
    "grey palette": saved(with_palette(255 - PLAIN, np.arange(255, -1, -1).repeat(3))),
}


@pytest.mark.parametrize("kind", GREY_TWINS)
def test_every_way_to_save_a_grey_picture_gives_it_back(kind):
    image = read_image(GREY_TWINS[kind])
    assert image.channel_names == GREY
    assert image.pixels.dtype.isnative
    np.testing.assert_array_equal(image.pixels[..., 0], PLAIN)


@given(
    st.sampled_from(["uint8", "int8", "uint16", "int16", "uint32", "float32", "float64"]),
    st.integers(1, 9),
    st.integers(1, 9),
    st.integers(1, 6),
    st.sampled_from([None, "zlib", "lzw"]),
)
def test_any_depth_and_shape_keeps_its_values(dtype, height, width, channels, compression):
    values = np.arange(channels * height * width).reshape(channels, height, width) % 120
    content = tiff(
        values.astype(dtype),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "CYX"},
        compression=compression,
    )
    np.testing.assert_array_equal(read_image(content).pixels, values.transpose(1, 2, 0))


@pytest.mark.parametrize("write", [tiff, imagecodecs.png_encode])
def test_sixteen_bit_colour_keeps_every_bit(write):
    deep = rng.integers(0, 2**16, (20, 30, 3), np.uint16)
    np.testing.assert_array_equal(read_image(bytes(write(deep))).pixels, deep)


@pytest.mark.parametrize("write", [tiff, saved])
def test_a_fourth_dye_is_not_alpha(write):
    four = np.dstack([COLOUR, PLAIN])
    np.testing.assert_array_equal(read_image(write(four)).pixels, four)
    np.testing.assert_array_equal(read_image(write(np.dstack([COLOUR, OPAQUE]))).pixels, COLOUR)


def test_a_colour_palette_gives_its_colours():
    palette = rng.integers(0, 256, (256, 3))
    for content in (
        saved(with_palette(PLAIN, palette)),
        tiff(PLAIN, colormap=(palette.T * 257).astype(np.uint16)),
    ):
        np.testing.assert_array_equal(read_image(content).pixels, palette[PLAIN])


def test_inks_become_colours():
    content = saved(Picture.fromarray(COLOUR).convert("CMYK"), "TIFF")
    np.testing.assert_array_equal(read_image(content).pixels, COLOUR)


def test_one_bit_and_not_a_number():
    bits = tiff(PLAIN < 99, photometric="miniswhite")
    np.testing.assert_array_equal(read_image(bits).pixels[..., 0], PLAIN >= 99)
    holed = np.array([[np.nan, 2], [np.inf, -1]], np.float32)
    assert read_image(tiff(holed)).pixels.ravel().tolist() == [0, 2, 0, -1]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_exif_turns_a_picture_once_as_pillow_does(kind, orientation):
    exif = Picture.Exif()
    exif[274] = orientation
    content = saved(COLOUR, kind, exif=exif)
    upright = np.array(ImageOps.exif_transpose(Picture.open(io.BytesIO(content))))
    np.testing.assert_array_equal(read_image(content).pixels, upright)
    with open_scenes(content) as (scene,):
        assert (scene.height, scene.width) == upright.shape[:2]


@pytest.mark.parametrize("dpi", [72, 96, 300, 1200])
def test_a_print_size_is_no_calibration(dpi):
    for kind in ("TIFF", "PNG", "JPEG", "BMP"):
        assert read_image(saved(PLAIN, kind, dpi=(dpi, dpi))).um_per_px is None


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("resolution tag", {"resolution": (40_000, 40_000), "resolutionunit": "CENTIMETER"}),
        ("ImageJ calibration", {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}),
        (
            "OME metadata",
            {"ome": True, "metadata": {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}},
        ),
    ],
)
def test_a_calibration_comes_with_its_source(source, options):
    image = read_image(tiff(PLAIN, **options))
    assert (image.um_per_px, image.pixel_size_source) == (pytest.approx(0.25), source)


def test_twelve_bits_show_at_full_contrast_like_eight():
    eight, twelve = Image.from_array(PLAIN), Image.from_array(PLAIN.astype(np.uint16) * 16)
    shown = [render(one, (0, 0, 20, 30), (20, 30)).astype(int) for one in (eight, twelve)]
    assert abs(shown[0] - shown[1]).max() <= 1
    assert (shown[1].min(), shown[1].max(), twelve.white) == (0, 255, 4095)


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {}]
)
def test_time_points_are_images_and_depths_are_projected(options):
    content = tiff(STACK, photometric="minisblack", metadata={"axes": "TZCYX"}, **options)
    with open_scenes(content) as (scene,):
        assert (scene.channels, scene.planes, scene.frames) == (3, 10, 2)
    for frame in range(2):
        image = read_image(content, frame)
        np.testing.assert_array_equal(image.pixels, STACK[frame].max(axis=0).transpose(1, 2, 0))
        assert "the maximum projection of 5 planes" in image.notes


def test_channels_have_their_names_and_no_name_twice():
    def names(**options):
        return read_image(tiff(STACK[0, 0], photometric="minisblack", **options)).channel_names

    named = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP", "GFP"]}}
    assert names(ome=True, metadata=named) == ("DAPI", "GFP 2", "GFP 3")
    assert names(imagej=True, metadata={"axes": "CYX", "Labels": list("abc")}) == ("a", "b", "c")
    assert read_image(saved(COLOUR)).channel_names == RGB


def test_a_thumbnail_is_no_scene_but_a_second_image_is():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for pixels in (PLAIN, PLAIN[::5, ::5], PLAIN[:, :25]):
            writer.write(pixels, metadata=None)
    with open_scenes(file.getvalue()) as scenes:
        assert [scene.width for scene in scenes] == [30, 25]


@pytest.mark.parametrize("own", [0, 1])
def test_one_renamed_file_of_an_ome_set_gives_its_own_pixels(tmp_path, own):
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    for c in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" '
            'Type="uint8" SizeX="30" SizeY="20" SizeC="2" SizeZ="1" SizeT="1" PhysicalSizeX="0.5">'
            '<Channel ID="Channel:0" Name="DAPI"/><Channel ID="Channel:1" Name="GFP"/>'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"{c}.ome.tif", COLOUR[..., c], description=xml, metadata=None)
    image = read_image((tmp_path / f"{own}.ome.tif").rename(tmp_path / "3f9a"))
    np.testing.assert_array_equal(image.pixels, COLOUR[..., [own]])
    assert (image.channel_names, image.um_per_px) == ((("DAPI", "GFP")[own],), 0.5)
    assert image.notes == (f"one part of a set, without channel {2 - own}",)


WHOLE = {
    **{kind: saved(COLOUR, kind) for kind in ("PNG", "JPEG", "BMP", "TIFF")},
    "deep png": bytes(imagecodecs.png_encode(STACK[0, 0, 0])),
    "zlib": tiff(COLOUR, compression="zlib"),
    "pages": tiff(STACK[0, :, 0], metadata=None, compression="zlib"),
    "stack": tiff(STACK[0, :, 0]),
    "imagej": tiff(STACK[0, :, 0], imagej=True, metadata={"axes": "ZYX"}),
    "ome": tiff(STACK[0, :, 0], ome=True, metadata={"axes": "ZYX"}),
}


@pytest.mark.parametrize("kind", WHOLE)
@pytest.mark.parametrize("share", [0.1, 0.5, 0.75])
def test_a_truncated_file_is_refused(kind, share):
    with pytest.raises(ImageError, match=r"truncated|cut short"):
        read_image(WHOLE[kind][: int(share * len(WHOLE[kind]))])


def test_what_is_no_image_says_so(tmp_path):
    for source, cause in ((b"", "empty"), (b"a,b\n", "not an image"), (tmp_path / "x", "opened")):
        with pytest.raises(ImageError, match=cause):
            read_image(source)


def test_an_image_over_the_limit_is_refused_on_its_header(tmp_path):
    with pytest.raises(ImageError, match=r"100,000 × 100,000 .* over the limit"):
        read_image(huge_png(100_000, 100_000))
    path, side = tmp_path / "vast.tif", 300_000
    empty = (zlib.compress(b"") for _ in range((side // 4000) ** 2))
    tifffile.imwrite(path, empty, shape=(side, side), dtype="u1", tile=(4000, 4000), compression=8)
    with pytest.raises(ImageError, match="300,000 × 300,000 pixels is over the limit"):
        read_image(path)


def test_real_files_agree_with_their_reference_readers(data):
    folder = data / "formats"
    rows = list(csv.DictReader((folder / "manifest.csv").read_text("utf-8").splitlines()))
    assert len(rows) == 24
    for row in rows:
        found = json.loads(CliRunner().invoke(main, ["inspect", str(folder / row["file"])]).output)[
            0
        ]
        size = float(row["um_per_px"]) if row["um_per_px"] else None
        assert found.pop("um_per_px") == (size and pytest.approx(size, rel=1e-5)), row["file"]
        assert {fact: str(value) for fact, value in found.items()}.items() <= row.items()
        # A projection keeps the highest level. Bytes are read as a stored file is: nameless.
        assert read_image((folder / row["file"]).read_bytes()).pixels.max() == int(row["max"])


def test_real_channels_and_scenes(data):
    folder = data / "formats"
    nikon = read_image(folder / "nikon_multichannel.nd2")
    assert nikon.channel_names == ("Mono", "DAPI", "FITC BP", "TRITC BP")
    for name, frames in (("zeiss_two_scenes.czi", [1, 1]), ("leica_lambda.lif", [1, 1, 2])):
        with open_scenes(folder / name) as scenes:
            assert [scene.frames for scene in scenes] == frames


def test_vendor_files_equal_their_readers_whole_arrays(data):
    import czifile
    import liffile
    import nd2

    folder = data / "formats"
    for name, index, expected in (
        ("zeiss_rgb.czi", 0, lambda path: czifile.imread(path)[0]),
        ("zeiss_two_scenes.czi", 1, lambda path: czifile.imread(path)[0, 0, 1, 0, 0].max(axis=0)),
        ("nikon_multichannel.nd2", 0, lambda path: nd2.imread(path).transpose(1, 2, 0)),
        (
            "leica_lambda.lif",
            3,
            lambda path: liffile.imread(path, 2)[1].max(axis=(0, 1))[..., None],
        ),
    ):
        np.testing.assert_array_equal(
            read_image(folder / name, index).pixels, expected(folder / name)
        )
        content = (folder / name).read_bytes()
        with pytest.raises(ImageError):
            read_image(content[: len(content) // 50], index)


def test_a_compressed_czi_mosaic():
    # Zeiss's own library wrote these numbers, each plane as two tiles: scene, time, depth, channel.
    written = (np.arange(640) * 37 % 4096).reshape(2, 2, 2, 2, 4, 10)
    for index, stack in enumerate(written.reshape(4, 2, 2, 4, 10)):
        image = read_image(Path(__file__).with_name("generated_mosaic.czi"), index)
        np.testing.assert_array_equal(image.pixels, stack.max(axis=0).transpose(1, 2, 0))
        assert (image.channel_names, image.um_per_px) == (("DAPI", "GFP"), pytest.approx(0.2))
