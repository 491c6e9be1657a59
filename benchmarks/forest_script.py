"""A folder of fields to fractions with scikit-image and two trained forests, and nothing of ours.

    python -m benchmarks.forest_script FORESTS FOLDER OUT

It writes two tables, but no intervals and no PDF.
"""

import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage import color, io, segmentation

from benchmarks.forest_peer import object_measures

forests, folder, out = map(Path, sys.argv[1:])
segmenter, classifier = pickle.loads(forests.read_bytes())
samples, rows = [], []
for path in sorted(folder.glob("*/*")):
    pixels = io.imread(path)
    labels = segmenter.segment(SimpleNamespace(pixels=pixels, shape=pixels.shape[:2]))
    labels = segmentation.clear_border(labels)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            samples.append(path.parent.name)
            rows.append(object_measures(labels[box] == number, color.rgb2gray(pixels[box])))
objects = pd.DataFrame(rows).assign(sample=samples, kind=classifier.predict(np.array(rows)))
out.mkdir(exist_ok=True)
objects.to_csv(out / "objects.csv")
pd.crosstab(objects["sample"], objects["kind"]).to_csv(out / "samples.csv")
