"""Expected shapes come from the geometry of discs."""

import numpy as np
import pytest
from scipy import ndimage

from core.analysis.corrections import anchored, corrected
from core.analysis.drawn_regions import region_names, with_left_out
from core.analysis.marks import Mark
from core.analysis.pipeline import INCLUDED, LEFT_OUT, LeftOut, Setup, analyse_image
from core.assays import get_assay
from core.errors import MicrotallyError
from core.measure.runs import Runs
from core.records import Image

Y, X = np.mgrid[:80, :120]
CUT = Mark("split", ((49.5, 25), (49.5, 55)))


def disc(x, y, radius=12):
    return np.hypot(X - x, Y - y) <= radius


def ring(x, y, radius):
    turns = np.linspace(0, 2 * np.pi, 60)
    return tuple(zip(x + radius * np.cos(turns), y + radius * np.sin(turns), strict=True))


def apply(mark, drawn_on, later=None):
    mark = anchored(mark, Runs.from_labels(drawn_on))
    return corrected(Runs.from_labels(drawn_on if later is None else later), [mark]).labels()


def test_a_click_on_the_rim_still_removes_the_object_once_it_is_smaller_and_renumbered():
    before, later = disc(30, 40) + 2 * disc(90, 40), 7 * disc(31, 41, 8) + disc(90, 40)
    assert (apply(Mark("remove", ((19, 40),)), before, later) == disc(90, 40)).all()


def test_drawing_round_an_object_replaces_it_and_leaves_no_rim():
    after = apply(Mark("add", ring(30, 40, 10)), disc(30, 40) + 2 * disc(90, 40))
    assert set(np.unique(after)) == {0, 2, 3}
    assert (after == 3).sum() == pytest.approx(np.pi * 10**2, rel=0.03)


def test_drawing_round_one_of_two_fused_objects_keeps_the_other():
    after = apply(Mark("add", ring(40, 40, 13)), 1 * (disc(40, 40) | disc(60, 40)))
    assert (after[40, 40], after[40, 60]) == (2, 1)


@pytest.mark.parametrize("reach", [15, 3], ids=["right across", "stopping short"])
def test_a_split_follows_the_line_and_loses_no_pixel(reach):
    fused = disc(40, 40) | disc(60, 40)
    after = apply(Mark("split", ((49.6, 40 - reach), (49.6, 40 + reach))), 1 * fused)
    assert ((after > 0) == fused).all()
    assert {*after[fused & (X < 50)]} ^ {*after[fused & (X > 50)]} == {1, 2}


def test_a_split_holds_on_larger_outlines_and_leaves_alone_those_already_parted():
    fused = 1 * (disc(40, 40) | disc(60, 40))
    after = apply(CUT, fused, 1 * (disc(40, 40, 22) | disc(60, 40, 22)))
    assert {after[40, 25], after[40, 75]} == {1, 2}
    parted = fused * (1 + (X > 52))
    assert (apply(CUT, fused, parted) == parted).all()


@pytest.mark.parametrize("gap", [0, 1, 9])
def test_merged_objects_are_one_piece(gap):
    before = disc(30, 40) + 2 * disc(55 + gap, 40) + 3 * disc(100, 20)
    after = apply(Mark("merge", ((30, 40), (55 + gap, 40))), before)
    assert (after[before > 0] == np.where(before == 3, 3, 1)[before > 0]).all()
    assert ndimage.label(after == 1)[1] == 1
    between = (abs(Y - 40) < 8) & (X > 30) & (55 + gap > X)
    assert (after[~between] > 0).sum() == (before[~between] > 0).sum()


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        (Mark("remove", ((100, 5),)), "no object there"),
        (Mark("merge", ((30, 40), (100, 5))), "from one into the other"),
        (Mark("split", ((30, 40),)), "right across"),
        (Mark("add", ((5, 5), (9, 9))), "encloses nothing"),
        (Mark("leave region", ring(-50, -50, 9)), "encloses nothing"),
    ],
)
def test_a_mark_that_would_do_nothing_says_so(mark, words):
    with pytest.raises(MicrotallyError, match=words):
        anchored(mark, Runs.from_labels(disc(30, 40)))


def test_regions_take_objects_by_their_centres_and_overlaps_count_once():
    labels = disc(20, 40) + 2 * disc(55, 40) + 3 * disc(100, 40)
    image = Image.from_array((200 * (labels > 0) + 10).astype(np.uint8))
    result = analyse_image(image, Setup(get_assay("sperm")), Runs.from_labels(labels))

    def band(kind, right, text):
        return Mark(kind, ((-9, -9), (right, -9), (right, 99), (-9, 99)), text=text)

    less = with_left_out(result, [band("leave region", 30, "a"), band("leave region", 60, "b")])
    assert less.exclusions.tolist() == [LEFT_OUT, LEFT_OUT, INCLUDED]
    assert less.left_out == (LeftOut("a", False, 1), LeftOut("b", False, 1))
    assert (less.field_px, less.covered_px) == (60 * 80, np.count_nonzero(labels[:, 60:]))
    none = with_left_out(result, [Mark("leave field", text="blurred")])
    assert (none.field_px, none.covered_px, none.left_out[0].objects) == (0, 0, 3)
    samples = [band("sample", 30, "left"), band("sample", 60, "middle")]
    assert region_names(result, samples).tolist() == ["left", "middle", ""]
