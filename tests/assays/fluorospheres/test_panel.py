import numpy as np
import pandas as pd

from core.assays.fluorospheres import STARTER_CLASSES
from core.assays.fluorospheres.panel import panel
from core.assays.recipe import Findings
from core.classify.major_colours import ClusterMeanNetwork

OBJECTS = pd.DataFrame(
    {
        "sample": "007",
        "class": ["green", "red", "red", "red", "background"],
        "length_um": 1.0,
        "diameter_um": [4.0, 9, 10, 11, 2],
        "diameter_px": [8.0, 18, 20, 22, 4],
        "brightness": [50.0, 1000, 2000, 3000, 0],
        "clumped": [0, 1, 1, 0, 0],
        "saturated": [0, 0, 0, 1, 0],
        "chromaticity_r": [0.1, 0.8, 0.8, 0.9, 0.3],
        "chromaticity_g": [0.8, 0.1, 0.1, 0.1, 0.3],
    }
)


def exhibits(objects, classes=STARTER_CLASSES, **classifiers):
    return {one.title: one for one in panel(Findings(objects, classes, classifiers, None))}


def test_results_per_colour_by_hand():
    table = exhibits(OBJECTS)["Beads by colour"]
    assert "Diameter, µm (CV)" in table.header
    assert table.rows == (
        ("007", "red", "3", "75.0%", "10 (10.0%)", "2000 (50.0%)", "66.7%", "33.3%"),
        ("007", "green", "1", "25.0%", "4 (–)", "50 (–)", "0.0%", "0.0%"),
        ("007", "background", "1", "–", "2 (–)", "0 (–)", "0.0%", "0.0%"),
    )


def test_swatches_show_the_major_colours():
    X = np.array([[1, 0.2, 0], [0, 0.5, 0]] * 2)
    shown = exhibits(OBJECTS, **{"cluster-mean": ClusterMeanNetwork().fit(X, [0, 1, 0, 1])})
    swatches = shown["Major colours (cluster mean)"].pictures
    assert [one.pixels[0, 0].tolist() for one in swatches] == [[255, 51, 0], [0, 255, 0], [0, 0, 0]]
    assert sum(len(series.x) for series in shown["Chromaticity"].series) == len(OBJECTS)


def test_grey_uncalibrated_images_give_the_results_without_colours():
    grey = OBJECTS.drop(columns=["chromaticity_r", "chromaticity_g"])
    grey = grey.assign(length_um=np.nan, **{"class": "unclassified"})
    network = ClusterMeanNetwork().fit(np.eye(3), np.arange(3))
    shown = exhibits(grey, **{"cluster-mean": network})
    assert list(shown) == ["Beads by colour", "Bead size", "Bead brightness"]
    assert "Diameter, px (CV)" in shown["Beads by colour"].header
    assert shown["Beads by colour"].rows[0][1:5] == ("unclassified", "5", "100.0%", "14.4 (55.0%)")
