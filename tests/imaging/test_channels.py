import numpy as np
import pytest

from core.errors import ImageError
from core.imaging.channels import in_colours, pick_channel
from core.records import Image


def numbered(*names):
    """Each channel's level is its number from 1."""
    return Image(np.ones((2, 2, 1), np.uint8) * np.arange(1, len(names) + 1, dtype=np.uint8), names)


def test_a_channel_is_picked_by_name_before_number():
    image = numbered("DAPI", "1", "GFP")
    assert [pick_channel(image, one).pixels[0, 0, 0] for one in (" dapi", "1", "3")] == [1, 2, 3]
    with pytest.raises(ImageError, match="no channel “4”: the image has DAPI, 1, GFP"):
        pick_channel(image, "4")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("channel 1", "channel 2"), [1, 2, 0]),
        (("ch00", "ch01", "ch02", "ch03"), [1, 2, 3, 4]),
        (("Mono", "DAPI", "FITC BP", "TRITC BP"), [4, 3, 2]),
        (("405", "Alexa 488", "Cy5", "mCherry"), [4, 2, 1, 3]),
        (("EGFP", "unknown"), [2, 1, 0]),
    ],
)
def test_usual_colours_go_by_dye_and_then_by_order(names, expected):
    assert in_colours(numbered(*names)).pixels[0, 0].tolist() == expected


def test_chosen_colours_are_used_and_told():
    image = in_colours(numbered("DAPI", "GFP"), ("2", "", "dapi"))
    assert image.pixels[0, 0].tolist() == [2, 0, 1]
    assert image.notes == ("GFP in red, DAPI in blue",)
