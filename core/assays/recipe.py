"""What an assay has to say about itself. Everything above this layer is the same for all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from core.assays.exhibits import Exhibit
from core.classify.base import Classifier
from core.measure.regions import Regions
from core.records import Array, Image, ObjectClass

#: A measure that an assay may give: 1 for an object that counts in fractions, but not in sizes.
OBLIQUE = "oblique"


@dataclass(frozen=True, eq=False)
class Description:
    """What an assay measures on the n objects of one image, beyond area, length and width.

    `measures` are (n,) columns of the exported table. `features` are (n,) or (n, ...) inputs of
    classifiers only. A name that ends in `_px` is a length and one in `area_px` an area: these
    are also exported in µm, and rescaled for a model trained at another magnification. Whatever
    else a classifier reads must depend on neither magnification nor intensity scale.
    """

    measures: Mapping[str, Array]
    features: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    """A classifier, and the measures and features that it reads, side by side, as its X.

    `build` is given the classes; the classifier's y are positions in that sequence.
    """

    name: str
    title: str
    reads: tuple[str, ...]
    build: Callable[[Sequence[ObjectClass]], Classifier]
    in_auto: bool = True


@dataclass(frozen=True, eq=False)
class Specimen:
    """One object with its surroundings; `regions` holds it alone."""

    image: Image
    regions: Regions


@dataclass(frozen=True, eq=False)
class Findings:
    """What a panel is drawn from.

    `objects` has the counted objects (at least one), with the columns of `objects.csv`; its
    `class` is a person's label where there is one, and "unclassified" with no classifier.
    `classifiers` are the model's fitted methods, by name, the weightiest first; their y index
    `classes`.
    """

    objects: pd.DataFrame
    classes: Sequence[ObjectClass]
    classifiers: Mapping[str, Classifier]
    specimen: Callable[[int], Specimen]  #: by the index of `objects`; reads the image, so ask few

    @property
    def unit(self) -> str:
        """The suffix of the size columns to show: "um" if all objects have them, else "px"."""
        return "um" if self.objects["length_um"].notna().all() else "px"


@dataclass(frozen=True, eq=False)
class GeneratedField:
    """A drawn image; object i is where `labels == i + 1` and its true class is `classes[i]`."""

    image: Image
    labels: Array
    classes: Sequence[str]


@dataclass(frozen=True)
class Example:
    """Generated slides with known truth. `samples` gives each one's share of every class."""

    classes: tuple[ObjectClass, ...]
    samples: Mapping[str, Mapping[str, float]]
    fields_per_sample: int
    draw: Callable[[np.random.Generator, Mapping[str, float]], GeneratedField]


@dataclass(frozen=True)
class Assay:
    """One recipe."""

    name: str
    title: str
    noun: str
    plural: str
    caveat: str  #: shown beside every fraction: what it does and does not grade
    procedure: str  #: how objects are found and measured, for the report's methods paragraph
    segment: Callable[[Image], Array]  #: needs no training; gives an int32 label image
    outline_crop: Callable[[Image], Array]  #: bool mask of a crop's one object; may be empty
    describe: Callable[[Image, Regions], Description]  #: finite for any object, however small
    methods: tuple[Method, ...]
    panel: Callable[[Findings], list[Exhibit]]
    example: Example
    needs_colour: bool = False  #: its classifiers cannot read a grey image
