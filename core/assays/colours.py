"""The colour of each class, from Okabe and Ito's palette for colour-blind readers."""

from collections.abc import Collection, Iterable, Mapping
from itertools import cycle

from core.records import ObjectClass

BLUE, VERMILION, GREY = "#0072b2", "#d55e00", "#8c8c8c"
ORANGE, PURPLE, GREEN, SKY, YELLOW = "#e69f00", "#cc79a7", "#009e73", "#56b4e9", "#d5c711"
#: Paul Tol's muted scheme takes over when the first palette is spent.
FURTHER = ("#882255", "#332288", "#999933", "#44aa99", "#aa4499", "#117733", "#cc6677", "#663300")
SERIES_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, YELLOW, *FURTHER)

BY_ROLE = {"normal": (BLUE, SKY), "abnormal": (VERMILION, ORANGE, PURPLE), "ignore": (GREY,)}
#: A class that is named after a colour would mislead in any other.
BY_NAME = {
    "red": VERMILION,
    "green": GREEN,
    "blue": BLUE,
    "red+green": YELLOW,
    "red+blue": PURPLE,
    "green+blue": SKY,
    "red+green+blue": "#444444",
}


def next_colour(kind: ObjectClass, taken: Collection[str]) -> str:
    """The colour that suits a class best among those not yet taken."""
    wishes = (BY_NAME.get(kind.name), *BY_ROLE[kind.role], *SERIES_COLOURS[1:])
    reused = SERIES_COLOURS[len(taken) % len(SERIES_COLOURS)]
    return next((colour for colour in wishes if colour and colour not in taken), reused)


def class_colours(classes: Iterable[ObjectClass]) -> dict[str, str]:
    colours: dict[str, str] = {}
    for kind in classes:
        colours[kind.name] = next_colour(kind, colours.values())
    return colours


def series_colours(names: Iterable[str], of_classes: Mapping[str, str]) -> dict[str, str]:
    """The colours of a chart's series: a class's own, and for the others those left over."""
    colours = {name: of_classes.get(name, "") for name in names}
    spare = cycle([c for c in SERIES_COLOURS if c not in colours.values()] or SERIES_COLOURS)
    return {name: colour or next(spare) for name, colour in colours.items()}
