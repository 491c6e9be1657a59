"""A `Setup` from model files and options, as the command line and programs give them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from core.analysis.card import ChannelChoice
from core.analysis.examples import with_expected
from core.analysis.model import Model, read_model
from core.analysis.model_file import MAX_MODEL_BYTES
from core.analysis.pipeline import Setup
from core.analysis.shipped import starter_path
from core.assays.recipe import Assay
from core.errors import MicrotallyError, ModelError

if TYPE_CHECKING:
    from core.analysis.segmenters import SegmenterModel

Loaded = TypeVar("Loaded")


def make_setup(
    assay: Assay,
    classifier: Path | None = None,
    segmenter: Path | None = None,
    normal: Collection[str] = (),
    **options: Any,
) -> Setup:
    """With no `classifier`, the assay's starter is used. `options` are those of `Setup`.

    If classes are named as `normal`, all others that are not ignored are abnormal.
    """
    path, model = classifier or starter_path(assay), None
    if classifier or path.exists():
        model = _load(path, lambda content: read_model(content, assay))
    if normal:
        if model is None:
            raise MicrotallyError("Normal classes were named, but there is no classifier.")
        model = model.with_classes(with_expected(model.card.classes, normal))
    taught = _load(segmenter, lambda content: read_segmenter(content, assay)) if segmenter else None
    options |= model_channels(options, model, taught)
    return Setup(assay, model, taught, allow_grey=classifier is None, **options)


def model_channels(
    given: Mapping[str, Any], classifier: Model | None, segmenter: "SegmenterModel | None"
) -> dict[str, Any]:
    """The channels that the models learnt from, where `given` makes no choice of its own."""
    learnt = classifier.card.chosen if classifier else ChannelChoice()
    channel = given.get("channel") or (segmenter and segmenter.card.channel) or learnt.channel
    # The classes keep their channel when the outlines move to another.
    moved = channel != learnt.channel and not learnt.colours
    wanted = {
        "channel": channel,
        "class_channel": learnt.class_channel or (learnt.channel if moved else None),
        "colours": learnt.colours,
    }
    return {name: value for name, value in wanted.items() if value and not given.get(name)}


def recording_channels(model: Model, setup: Setup) -> Model:
    """A model whose card says which channels its examples were read in."""
    chosen = ChannelChoice(setup.channel, setup.class_channel, setup.colours)
    return replace(model, card=replace(model.card, chosen=chosen))


def read_segmenter(content: bytes, assay: Assay) -> "SegmenterModel":
    """The segmenter in a file's content. One taught for another assay only serves `general`."""
    from core.analysis.segmenters import load_segmenter

    model = load_segmenter(content)
    if "general" not in (assay.name, model.card.assay) and model.card.assay != assay.name:
        raise ModelError(f"it is a model for the {model.card.assay} assay, not for {assay.name}")
    return model


def _load(path: Path, read: Callable[[bytes], Loaded]) -> Loaded:
    with path.open("rb") as stream:
        try:
            return read(stream.read(MAX_MODEL_BYTES + 1))
        except ModelError as error:
            raise ModelError(f"{path.name} cannot be used: {error}.") from error
