"""An image worked through in tiles and windows, against the same image in one piece."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from core import records
from core.analysis import tiles, windows
from core.analysis.folder import analyse_folder, save_masks
from core.analysis.outline_files import read_outlines
from core.analysis.pipeline import Setup, analyse_image, observe_objects
from core.analysis.setups import make_setup
from core.analysis.shipped import draw_fields, example_path
from core.assays import ASSAY_NAMES, get_assay
from core.imaging import lazy, scene, tiff
from core.imaging.lazy import LazyPixels
from core.measure.runs import Runs
from core.records import Image
from core.report.pdf import report_pdf

GENERAL = get_assay("general")


@pytest.fixture
def make_large(monkeypatch):
    """Once called, a field counts as a large image."""

    def shrink_limits():
        for module in (records, scene, tiff):
            monkeypatch.setattr(module, "LARGE_PX", 50_000)
        monkeypatch.setattr(windows, "SQUARE_PX", 256)
        monkeypatch.setattr(lazy, "BAND_PX", 40_000)

    return shrink_limits


def drawn(assay):
    return next(draw_fields(assay, 5))[1]


def pieces(image):
    return ndimage.label(image.pixels[..., 0] > 0)[0]


@pytest.mark.parametrize("name", ASSAY_NAMES)
def test_windows_give_the_measures_and_classes_of_the_whole(tmp_path, make_large, name):
    assay = get_assay(name)
    field, path = drawn(assay), tmp_path / "a.tif"
    tifffile.imwrite(path, field.image.pixels.squeeze(), tile=(128, 128))
    setup = make_setup(assay, example_path(assay))
    # Every window measures all the objects in it, which is slow for tubules.
    outlines = Runs.from_labels(field.labels * (name != "tubules" or field.labels % 6 == 0))
    chosen = outlines.extents.ids[[-1, 0, 2, 0]]
    whole = analyse_image(setup.read(path), setup, outlines)
    seen = observe_objects(setup.read(path), setup, outlines, chosen)
    make_large()
    image = setup.read(path)
    assert isinstance(image.pixels, LazyPixels)
    tiled = analyse_image(image, setup, outlines, threads=2)
    assert tiled.columns == whole.columns
    for part in ("ids", "boxes", "exclusions", "measures", "probabilities", "conditions"):
        np.testing.assert_allclose(
            getattr(tiled, part), getattr(whole, part), 1e-4, 1e-4, err_msg=part
        )
    in_windows = observe_objects(image, setup, outlines, chosen)
    np.testing.assert_array_equal(
        in_windows.values["area_px"], outlines.extents.area[[-1, 0, 2, 0]]
    )
    for feature, values in seen.values.items():
        # The rim of a long tubule's crop lies beyond the greatest margin.
        part = np.s_[:, 8:-8, 8:-8] if (name, feature) == ("tubules", "crop") else np.s_[:]
        found = in_windows.values[feature]
        np.testing.assert_allclose(found[part], values[part], 1e-3, 1e-3, err_msg=feature)


@pytest.mark.parametrize(("grain", "level"), [(2, 1.0), (6, 0.8), (9, 0.0), (12, -0.6), (3, 9.0)])
@pytest.mark.parametrize("tile_px", [50, 130, 400])
def test_tiles_give_the_objects_of_the_whole_from_specks_to_mazes(grain, level, tile_px):
    noise = ndimage.gaussian_filter(np.random.default_rng(grain).normal(size=(310, 420)), grain)
    image = Image.from_array((noise > level * noise.std()).astype(np.uint8))
    found = tiles.segment_in_tiles(pieces, image, tile_px=tile_px, margin_px=16)
    np.testing.assert_array_equal(found.table, Runs.from_labels(pieces(image)).table)


def test_tiles_that_disagree_count_nothing_twice_and_cut_nothing():
    y, x = np.mgrid[:200, :200]
    image = Image.from_array((np.hypot(y % 25 - 12, (x + 12) % 25 - 12) < 8).astype(np.uint8))
    calls = iter(range(99))

    def wavering(part):
        labels = pieces(part)
        return ndimage.grey_dilation(labels, 3) if next(calls) % 2 else labels

    found = tiles.segment_in_tiles(wavering, image, tile_px=50, margin_px=20)
    assert len(found.extents.ids) == pieces(image).max()
    boxes = found.extents.boxes[(found.extents.boxes[:, 1] > 0) & (found.extents.boxes[:, 3] < 200)]
    assert set(map(tuple, boxes[:, 2:] - boxes[:, :2])) == {(15, 15), (17, 17)}


def test_the_general_segmenter_keeps_one_rule_for_all_tiles():
    image = drawn(GENERAL).image
    whole = Runs.from_labels(GENERAL.segment.settled_on(image)(image))
    found = tiles.segment_in_tiles(
        GENERAL.segment.settled_on(image), image, tile_px=200, margin_px=80
    )
    assert len(whole.extents.ids) == 45
    np.testing.assert_array_equal(found.labels() > 0, whole.labels() > 0)
    np.testing.assert_array_equal(np.sort(found.extents.area), np.sort(whole.extents.area))


def test_an_object_too_large_for_a_window_is_measured_coarsely(make_large, monkeypatch):
    y, x = np.mgrid[:600, :700]
    labels = (np.hypot(x - 350, y - 300) < 250).astype(int)
    labels[585, 11:690] = 2
    image, outlines = (
        Image.from_array((20 + 100 * (labels > 0)).astype(np.uint8)),
        Runs.from_labels(labels),
    )
    whole = analyse_image(image, Setup(GENERAL), outlines)
    make_large()
    monkeypatch.setattr(windows, "WINDOW_PX", 250**2)
    coarse = analyse_image(image, Setup(GENERAL), outlines)
    np.testing.assert_array_equal(coarse.measures[:, :3], whole.measures[:, :3])
    np.testing.assert_allclose(coarse.measures[0], whole.measures[0], rtol=0.01, atol=0.1)
    assert np.isfinite(coarse.measures).all()


def test_a_large_image_gets_its_report_and_its_mask_back(tmp_path, make_large):
    make_large()
    (tmp_path / "in").mkdir()
    tifffile.imwrite(
        tmp_path / "in/a.tif", drawn(GENERAL).image.pixels[..., 0], rowsperstrip=50, compression=8
    )
    tifffile.imwrite(tmp_path / "in/blank.tif", np.zeros((300, 300), np.uint8))
    results = analyse_folder(tmp_path / "in", Setup(GENERAL), jobs=2)
    assert [len(image.result.ids) for image in results.images] == [45, 0]
    assert b"DCTDecode" in report_pdf(results)  # It has pictures.
    save_masks(results, tmp_path / "masks")
    again = analyse_folder(tmp_path / "in", Setup(GENERAL), masks=tmp_path / "masks")
    assert again.objects.equals(results.objects)
    mask = results.images[0].result.mask
    tifffile.imwrite(tmp_path / "binary.tif", (mask.labels() > 0).astype(np.uint8) * 255)
    np.testing.assert_array_equal(read_outlines(tmp_path / "binary.tif").table, mask.table)
