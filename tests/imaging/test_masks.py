import io

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

from core.errors import ImageError
from core.imaging import masks
from core.imaging.files import read_image
from core.imaging.masks import read_mask, write_mask
from core.measure.runs import Runs

#: Ids 3 and 200 touch, and id 7 is joined only diagonally.
IDS = np.array([[3, 3, 200, 0, 0], [0, 0, 200, 0, 7], [0, 0, 0, 7, 0]], np.uint8)


def saved(values, kind="PNG", palette=None):
    file = io.BytesIO()
    if kind == "TIFF":
        tifffile.imwrite(file, values, photometric="minisblack")
    else:
        picture = Picture.fromarray(values)
        if palette is not None:
            picture.putpalette(palette)
        picture.save(file, kind)
    return file.getvalue()


def written(mask, **options):
    file = io.BytesIO()
    write_mask(file, mask, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        saved(IDS),
        saved(IDS.astype(np.uint16)),
        saved(IDS, palette=np.random.default_rng(0).bytes(768)),
        saved(np.dstack([IDS] * 3)),
        saved(IDS.astype(np.float32), "TIFF"),
    ],
    ids=["8 bits", "16 bits", "palette", "grey as RGB", "float"],
)
def test_ids_are_kept(content):
    np.testing.assert_array_equal(read_mask(content), IDS)


def test_each_colour_and_each_piece_of_a_binary_mask_is_an_object():
    colours = read_mask(saved(np.dstack([IDS, 0 * IDS, IDS // 2])))
    np.testing.assert_array_equal(colours, np.searchsorted([0, 3, 7, 200], IDS))
    binary = read_mask(saved((IDS > 0) * np.uint8(255) * (np.arange(5) != 2)))
    np.testing.assert_array_equal(binary, (IDS == 3) + 2 * (IDS == 7))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(IDS / np.float32(9), "TIFF"), "fractions"),
        (saved(-IDS.astype(np.int16), "TIFF"), "from -200"),
        (saved(np.stack([IDS] * 5), "TIFF"), "single plane"),
        (saved(IDS)[:45], "damaged|truncated"),
    ],
    ids=["fractions", "negative", "stack", "truncated"],
)
def test_what_is_no_mask_is_refused_with_its_cause(content, message):
    with pytest.raises(ImageError, match=message):
        read_mask(content)


@pytest.mark.parametrize(("count", "dtype"), [(300, np.uint16), (70_000, np.uint32)])
def test_every_id_survives_saving_in_strips(count, dtype, monkeypatch):
    monkeypatch.setattr(masks, "STRIP_PIXELS", 9_000)
    labels = (np.arange(301 * 250) % (count + 1)).reshape(301, 250).astype(np.int32)
    content = written(Runs.from_labels(labels))
    assert content == written(labels)
    np.testing.assert_array_equal(read_mask(content), labels)
    np.testing.assert_array_equal(np.array(Picture.open(io.BytesIO(content))), labels)
    with tifffile.TiffFile(io.BytesIO(content)) as file:  # napari's reader
        np.testing.assert_array_equal(file.asarray(), labels)
        assert file.pages[0].dtype == dtype
        assert not file.pages[0].is_tiled


def test_a_saved_mask_keeps_its_pixel_size_and_a_lone_object_in_pieces():
    labels = np.array([[1, 0, 1], [0, 0, 0]], np.int32)
    content = written(labels, um_per_px=0.25)
    np.testing.assert_array_equal(read_mask(content), labels)
    assert read_image(content).um_per_px == pytest.approx(0.25)
