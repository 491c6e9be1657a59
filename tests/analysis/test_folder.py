"""From a folder of ordinary files to the objects' table."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

from core.analysis.folder import analyse_folder, save_masks
from core.analysis.pipeline import Setup, analyse_image
from core.analysis.setups import make_setup
from core.assays import ASSAY_NAMES, get_assay
from core.measure.runs import Runs
from core.records import Image

GENERAL = Setup(get_assay("general"))
Y, X = np.mgrid[:90, :120]
#: Three whole discs, and one that the edge cuts.
DISCS = sum(
    number * (np.hypot(X - x, Y - y) < 9)
    for number, (x, y) in enumerate([(25, 20), (80, 40), (40, 65), (118, 75)], 1)
)


def field(seed=0, heights=(0, 120, 120, 120, 120)):
    return np.random.default_rng(seed).normal(30 + np.take(heights, DISCS), 2).astype(np.uint8)


def write(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        tifffile.imwrite(path, pixels, **options)
    else:
        Picture.fromarray(pixels).save(path)


def run(folder, setup=GENERAL, **options):
    return analyse_folder(folder, setup, jobs=1, **options)


def counts(results):
    return {one.name: (one.images, one.counted, one.excluded) for one in results.samples}


def test_names_copies_and_clutter(tmp_path):
    folder = tmp_path / "batch"
    for seed, name in enumerate(["A/1.tif", "A/1.png", "样本/rep 1/größe é.tif", "loose.png"]):
        write(folder / name, field(seed))
    for copy in ("A/copy.tif", "B/1.tif", "A/._1.tif", "__MACOSX/A/1.tif", ".git/1.tif"):
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "A/1.tif", folder / copy)
    for name in ("A/Thumbs.db", ".DS_Store", "B/notes.txt"):
        (folder / name).write_text("no image")
    (folder / "B/cut.png").write_bytes((folder / "loose.png").read_bytes()[:900])
    results = run(folder)
    assert counts(results) == {
        "A": (2, 6, 2),
        **dict.fromkeys(["B", "batch", "样本/rep 1"], (1, 3, 1)),
    }
    assert [(one.name, one.original) for one in results.duplicates] == [("A/copy.tif", "A/1.tif")]
    causes = {one.name: one.cause for one in results.refusals}
    assert causes.keys() == {"B/notes.txt", "B/cut.png"}
    assert "truncated" in causes["B/cut.png"]
    assert "样本/rep 1/größe é.tif" in set(results.objects["image"])
    assert results.samples[1].covered == pytest.approx(np.mean(DISCS > 0), rel=0.05)
    save_masks(results, tmp_path / "masks", 1)
    saved = {path.name for path in (tmp_path / "masks/A").iterdir()}
    assert saved == {"1.tif.tif", "1.png.tif", "copy.tif.tif"}


def test_twelve_bits_give_the_same_objects_in_their_own_units(tmp_path):
    write(tmp_path / "8/a.tif", field())
    write(tmp_path / "12/a.tif", field().astype(np.uint16) * 16)
    eight, twelve = (rows for _, rows in run(tmp_path).objects.groupby("sample", sort=False))
    sizes = ["x", "y", "area_px", "length_px"]
    np.testing.assert_array_equal(eight[sizes], twelve[sizes])
    np.testing.assert_allclose(eight["intensity_grey_mean"], 120, rtol=0.04)
    np.testing.assert_allclose(twelve["intensity_grey_total"], 16 * eight["intensity_grey_total"])


def test_time_points_and_slides_are_samples_of_their_own(tmp_path):
    write(
        tmp_path / "A/t.tif", np.stack([field(), field(1)]), imagej=True, metadata={"axes": "TYX"}
    )
    with tifffile.TiffWriter(tmp_path / "A/slide.tif") as writer:
        writer.write(field(), tile=(32, 32), subifds=1)
        writer.write(field()[::2, ::2], tile=(32, 32), subfiletype=1)
    images = {image.name: image.sample for image in run(tmp_path).images}
    assert images == {
        "A/slide.tif": "A/slide.tif",
        "A/t.tif#1": "A (time 1)",
        "A/t.tif#2": "A (time 2)",
    }


def test_a_file_per_channel_counts_each_object_once(tmp_path):
    write(tmp_path / "A/s_ch00.tif", field())
    write(tmp_path / "A/s_ch01.tif", field(1, (0, 10, 50, 90, 0)))
    results = run(tmp_path, Setup(GENERAL.assay, channel="ch00"))
    assert counts(results) == {"A": (1, 3, 1)}
    assert "one image from 2 files" in results.samples[0].note
    np.testing.assert_allclose(results.objects["intensity_ch01_mean"], [10, 50, 90, 0], atol=3)
    assert len(run(tmp_path, Setup(GENERAL.assay, crops=True)).objects) == 2


def test_a_pixel_size_can_be_overridden(tmp_path):
    write(tmp_path / "a.tif", field(), imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    for given, size, source in ((None, 0.5, "ImageJ calibration"), (3.0, 3.0, "the user")):
        results = run(tmp_path, Setup(GENERAL.assay, um_per_px=given))
        assert results.images[0].result.pixel_size_source == source
        np.testing.assert_allclose(
            results.objects["area_um2"], results.objects["area_px"] * size**2
        )


def test_an_imported_mask_keeps_its_ids(tmp_path):
    mask = np.zeros(DISCS.shape, np.uint8)
    mask[10:20, 10:20], mask[10:20, 20:25], mask[40:44, 40:44], mask[44:48, 44:48] = 3, 200, 7, 7
    for name in ("a", "b", "c"):
        write(tmp_path / f"in/A/{name}.png", field(ord(name)))
    write(tmp_path / "masks/A/a.png", mask)
    write(tmp_path / "masks/A/b.png.tif", mask[:50])
    results = run(tmp_path / "in", masks=tmp_path / "masks")
    assert results.objects[["object", "area_px"]].to_numpy().tolist() == [
        [3, 100],
        [7, 32],
        [200, 50],
    ]
    assert [one.cause for one in results.refusals] == [
        "the image is 120 × 90 pixels, but its mask is 120 × 50",
        "expected one mask, A/c.png.tif; found none",
    ]


@pytest.mark.parametrize("side", [17, 257])
def test_many_objects_keep_their_ids_through_saved_masks(tmp_path, side):
    mask = np.zeros((2 * side + 1, 2 * side + 1), np.uint32)
    mask[1::2, 1::2] = np.arange(1, side**2 + 1).reshape(side, side)
    write(tmp_path / "in/a.png", (mask > 0).astype(np.uint8))
    write(tmp_path / "masks/a.png.tif", mask)
    results = run(tmp_path / "in", masks=tmp_path / "masks")
    assert results.objects["object"].tolist() == list(range(1, side**2 + 1))
    assert results.samples[0].counted == side**2
    save_masks(results, tmp_path / "saved", 1)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "saved/a.png.tif"), mask)


def test_saved_masks_give_the_same_table_again(tmp_path):
    write(
        tmp_path / "in/t.tif", np.stack([field(), field(1)]), imagej=True, metadata={"axes": "TYX"}
    )
    write(tmp_path / "in/blank.png", field(0, [0] * 5))
    first = run(tmp_path / "in")
    save_masks(first, tmp_path / "masks", 1)
    again = run(tmp_path / "in", masks=tmp_path / "masks")
    assert (len(first.objects), again.refusals) == (8, [])
    assert again.objects.equals(first.objects)


@pytest.mark.parametrize("name", ASSAY_NAMES)
def test_every_assay_exports_every_channel_and_measures_the_chosen_one(tmp_path, name):
    planes = np.stack([field(), field(1, (0, 10, 50, 90, 0))])
    names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    write(tmp_path / "a.tif", planes, ome=True, metadata=names)
    setup, outlines = (
        Setup(get_assay(name), channel="DAPI", class_channel="2"),
        Runs.from_labels(DISCS),
    )
    image = setup.read(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.pixels[..., 0], planes[0])
    result = analyse_image(image, setup, outlines)
    found = dict(zip(result.columns, result.measures.T, strict=True))
    np.testing.assert_allclose(found["intensity_DAPI_mean"], 120, atol=1)
    np.testing.assert_allclose(
        found["intensity_GFP_total"] / found["area_px"], [10, 50, 90, 0], atol=1
    )
    alone = analyse_image(Image.from_array(planes[1]), Setup(setup.assay), outlines)
    np.testing.assert_array_equal(result.measures[:, :-4], alone.measures[:, :-2])
    np.testing.assert_array_equal(result.conditions, alone.conditions)


def test_beads_take_their_colours_from_dyes_or_from_the_user(tmp_path):
    planes = np.stack([field(0, (0, 150, 0, 150, 0)), field(1, (0, 0, 150, 0, 0))])
    write(
        tmp_path / "a.tif",
        planes,
        ome=True,
        metadata={"axes": "CYX", "Channel": {"Name": ["FITC", "Cy3"]}},
    )
    beads = get_assay("fluorospheres")
    for colours, expected in (
        ((), ["green", "red", "green"]),
        (("1", "", "2"), ["red", "blue", "red"]),
    ):
        objects = run(tmp_path, make_setup(beads, colours=colours)).objects
        assert objects.sort_values("y")["class"].tolist() == expected


def test_every_real_format_is_analysed(data):
    results = run(data / "formats")
    assert [one.name for one in results.refusals] == ["manifest.csv"]
    assert len({image.name.partition("#")[0] for image in results.images}) == 24
