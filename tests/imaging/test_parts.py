import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ImageError
from core.imaging.parts import group_parts, read_parts

STACK = np.random.default_rng(0).integers(0, 256, (2, 3, 8, 9), np.uint8)  # channel, plane


@pytest.mark.parametrize(
    "names",
    [
        ["a_ch00.tif", "a_ch01.tif"],
        ["A/s_z2.png", "A/s_z10.png"],
        ["s_z00_ch00.tif", "s_z01_ch00.tif", "s_z00_ch01.tif", "s_z01_ch01.tif"],
        ["s_z1c1.tif", "s_z1c2.tif"],
        ["CH1.bmp", "CH2.bmp"],
        ["r01c02f01-ch1sk1.tiff", "r01c02f01-ch2sk1.tiff"],
    ],
)
def test_names_that_make_one_image(names):
    assert group_parts(reversed(names)) == {names[0]: tuple(names)}


@pytest.mark.parametrize(
    "names",
    [
        ["A/a_ch00.tif", "B/a_ch01.tif"],
        ["a_ch00.tif", "b_ch01.tif", "a_ch01.png", "a.tif"],
        ["batch1.tif", "batch2.tif", "scratch01.tif", "scratch02.tif"],
        ["plate_C01.tif", "plate_C02.tif", "quiz1.tif", "quiz2.tif"],
        ["ch1/a.tif", "ch2/a.tif", "a_ch1.tif", "a_ch01.tif"],
        ["3z9f.png", "3z8f.png", "3z9.png", "3z8.png"],
    ],
)
def test_names_that_stay_apart(names):
    assert group_parts(names) == {name: (name,) for name in names}


PIECES = st.lists(st.sampled_from(["_ch", "_z", "c", "0", "1", "/", "é"]), max_size=5)


@given(st.lists(PIECES.map("".join), max_size=12).map(set))
def test_every_file_is_in_exactly_one_image(names):
    assert sorted(part for parts in group_parts(names).values() for part in parts) == sorted(names)


@pytest.fixture
def files(tmp_path):
    """Stored under other names than their own."""
    paths = {}
    for channel, plane in np.ndindex(2, 3):
        path = paths[f"s_z{plane}_ch0{channel}.tif"] = tmp_path / str(len(paths))
        in_false_colour = STACK[channel, plane, ..., None] * np.eye(3, dtype=np.uint8)[channel]
        tifffile.imwrite(path, in_false_colour)
    return paths


def test_channels_are_stacked_and_planes_projected(files):
    image = read_parts(files)
    np.testing.assert_array_equal(image.pixels, STACK.max(axis=1).transpose(1, 2, 0))
    assert image.channel_names == ("ch00", "ch01")
    assert image.notes[0] == "one image from 6 files, one for each channel and plane"


def test_a_faulty_part_is_named(files):
    last = "s_z2_ch01.tif"
    tifffile.imwrite(files[last], STACK[0, 0, :5])
    with pytest.raises(ImageError, match=f"{last} .* 9 × 8 and 9 × 5"):
        read_parts(files)
    with pytest.raises(ImageError, match=f"{last}: the file is empty"):
        read_parts(files | {last: b""})
    del files[last]
    with pytest.raises(ImageError, match="plane 2 of channel 1"):
        read_parts(files)
