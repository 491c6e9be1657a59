"""A lab's saved routine for an assay, and its TOML file."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from core.analysis.naming import BY_FOLDER, RULE_PATTERN
from core.errors import MicrotallyError

FRACTION = "abnormal_fraction"
SHARE, MEDIAN = "share:", "median:"
#: The abnormal fraction, a class's share, or the median of a column of `objects.csv`.
Figure = Annotated[str, Meta(pattern=rf"^({FRACTION}|{SHARE}.+|{MEDIAN}.+)$")]
Count = Annotated[int, Meta(ge=0)]


class Limit(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    of: Figure = FRACTION
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        ends = [end for end in (self.at_least, self.at_most) if end is not None]
        if not ends or not ends[0] <= ends[-1]:
            raise ValueError("a limit needs at_least, at_most, or both in that order")
        if not self.of.startswith(MEDIAN) and not all(0 <= end <= 1 for end in ends):
            raise ValueError("shares run from 0 to 1, so 30% is written 0.3")


class Protocol(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """In a file, `classifier` and `segmenter` are paths from the file's own folder."""

    name: str
    assay: str
    um_per_px: float | None = None
    channel: str | None = None
    class_channel: str | None = None
    colours: tuple[str, ...] = ()
    crops: bool = False
    sample_rule: Annotated[str, Meta(pattern=RULE_PATTERN)] = BY_FOLDER
    classifier: str | None = None
    segmenter: str | None = None
    normal: tuple[str, ...] = ()
    least_count: Count = 0  #: of a sample's objects that are not ignored
    spot_check: Count = 0  #: the size that a spot check must reach
    rests_on: Literal["interval", "estimate"] = "interval"
    repeats_must_agree: bool = True
    compare: tuple[Figure, ...] = ()  #: between groups, besides the usual figures
    limits: tuple[Limit, ...] = ()


def read_protocol(content: bytes, name: str) -> Protocol:
    try:
        return msgspec.toml.decode(content.decode("utf-8-sig"), type=Protocol)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MicrotallyError(f"{name} is not a usable protocol: {error}.") from error


def dump_protocol(protocol: Protocol) -> bytes:
    return msgspec.toml.encode(protocol)


def figure_words(figure: str) -> str:
    kind, _, name = figure.partition(":")
    return {"share": f"share of {name}", "median": f"median {name}"}.get(kind, "abnormal fraction")


def value_words(figure: str, value: float) -> str:
    if not figure.startswith(MEDIAN):
        return f"{value:.1%}"
    return np.format_float_positional(value, 4, fractional=False, trim="-")


def limit_words(limit: Limit) -> str:
    ends = {"at least": limit.at_least, "at most": limit.at_most}
    words = [
        f"{name} {value_words(limit.of, end)}" for name, end in ends.items() if end is not None
    ]
    return f"{figure_words(limit.of)} {' and '.join(words)}"


def departed(protocol: Protocol, settings: Sequence[str]) -> Protocol:
    """The protocol under a name that tells which of its settings were not followed."""
    name = f"{protocol.name}, with another {' and '.join(settings)}"
    return msgspec.structs.replace(protocol, name=name) if settings else protocol
