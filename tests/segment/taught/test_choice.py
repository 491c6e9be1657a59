from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from core.errors import TrainingError
from core.measure.runs import Runs
from core.segment.taught import choice
from tests.discs import disc_lesson

LESSONS = [disc_lesson(seed, (200, 200), 6, group=f"donor {seed // 2}") for seed in range(16)]


def test_each_group_is_held_out_whole_and_once():
    seen = []
    for fold in range(choice.FOLDS):
        taught, held = choice.hold_out(LESSONS, 0, fold)
        seen += [lesson for group in held for lesson in group]
        assert not {lesson.group for lesson in taught} & {group[0].group for group in held}
    assert len(seen) == len(set(seen)) == len(LESSONS)


@pytest.mark.parametrize(
    ("misses", "expected"),
    [((0, 0, 0, 0), 0), ((9, 5, 4, 4), 1), ((9, 9, 2, 1), 2), ((9, 9, 9, 3), 3)],
)
def test_auto_takes_the_fastest_within_a_hundredth_of_the_best(misses, expected, monkeypatch):
    """Each candidate is a stand-in that misses so many of a field's 70 or so objects."""
    truths = {lesson.image: lesson.mask for lesson in LESSONS}

    def train(lessons, candidate, seed, progress):
        def find(image):
            assert all(image is not lesson.image for lesson in lessons)
            missed = misses[choice.CANDIDATES.index(candidate)]
            return Runs.from_labels(np.maximum(truths[image] - missed, 0))

        progress(1.0, "")
        return SimpleNamespace(find=find, regions=False, step=1.0, given=(candidate, len(lessons)))

    monkeypatch.setattr(choice, "train", train)
    shares = []
    segmenter, result = choice.fit_and_validate(LESSONS, progress=lambda d, _: shares.append(d))
    assert segmenter.given == (choice.CANDIDATES[expected], 16)
    assert (result.images, result.groups, result.flattered) == (4, 2, False)
    assert result.f1 == pytest.approx(result.trials[expected].f1)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)


def test_one_group_cannot_be_held_out():
    assert choice.hold_out([replace(lesson, group="one") for lesson in LESSONS[:2]], 0)[1] == []


def test_an_unknown_method_is_named_beside_the_known():
    with pytest.raises(TrainingError, match=r"“forest”.*auto, jensen, perceptron, unet"):
        choice.fit_segmenter(LESSONS, "forest")
