import io

import numpy as np
from PIL import Image as Picture

from core.analysis import painting
from core.analysis.areas import ids_at
from core.analysis.marks import Mark
from core.analysis.overlay import overlay_png
from core.analysis.pictures import EXCLUDED_COLOUR
from core.measure.runs import Runs
from core.records import Image
from core.segment.taught import BACKGROUND, OBJECT, UNKNOWN, fit_segmenter


class Slide:
    """Ten gigapixels that exist only where they are sliced: a disc every 100 pixels."""

    shape = 100_000, 100_000, 1
    most_read = 0

    def __getitem__(self, window):
        y, x = (np.arange(side.start, side.stop) % 100 - 50 for side in window)
        self.most_read = max(self.most_read, len(y) * len(x))
        return np.where(np.hypot(y[:, None], x) < 20, 200, 20).astype(np.uint8)[..., None]


def test_a_slide_teaches_and_is_previewed_through_windows():
    image = Image(Slide())
    marks = [
        Mark("object", ((70_040, 30_050), (70_060, 30_050)), 4),
        Mark("background", ((0, 0), (99_999, 0)), 4),
        Mark("background", ((510, 90_080), (590, 90_080)), 4),
    ]
    lesson = painting.painted_lesson(image, marks)
    assert lesson.paint.size == painting.MOST_WINDOWS * painting.WINDOW_PX**2
    assert set(lesson.image.grey[lesson.paint == OBJECT]) == {200}
    assert set(lesson.image.grey[lesson.paint == BACKGROUND]) == {20}
    box = painting.preview_box(image.shape, 99_990, 50_000)
    found = painting.find_within(fit_segmenter([lesson]), image, box)
    one, other, between = ids_at(found, [(99_850, 50_050), (99_750, 50_050), (99_800, 50_050)])
    assert 0 != one != other != 0 == between
    assert image.pixels.most_read <= (painting.PREVIEW_PX + 2 * painting.MARGIN_PX) ** 2


def test_the_eraser_rubs_out_earlier_strokes_and_corrections_paint_nothing():
    marks = [
        Mark("object", ((0, 5), (19, 5)), 1),
        Mark("erase", ((15, 5),), 3),
        Mark("split", ((0, 0), (19, 9))),
    ]
    paint = painting.painted_lesson(Image.from_array(np.zeros((10, 20), np.uint8)), marks).paint
    assert (paint[5, 5], paint[5, 15], paint[0, 0]) == (OBJECT, UNKNOWN, UNKNOWN)


def test_an_overlay_has_solid_lines_in_class_colours_and_dashes_for_the_excluded():
    labels = np.zeros((40, 80), int)
    labels[10:30, 10:30], labels[10:30, 50:70] = 1, 2
    colours = {1: "#0072b2", 2: EXCLUDED_COLOUR}
    content = overlay_png(Runs.from_labels(labels), colours, (0, 0, 40, 80), (80, 160))
    picture = np.array(Picture.open(io.BytesIO(content)))
    assert (picture[20, 20:60] == (0, 0x72, 0xB2, 255)).all()
    assert len(np.unique(picture[20, 100:140], axis=0)) == 2
    assert picture[40, 40, 3] == picture[0, 0, 3] == 0
