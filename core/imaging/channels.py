"""Choosing among an image's channels, and the colours that they stand for."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.errors import ImageError
from core.imaging.lazy import pointwise
from core.records import GREY, RGB, Array, Image

#: The order of the colours in an image of beads.
COLOURS = (*RGB, "far red")
#: The colour of a channel whose name has one of these dyes, lasers or words; the first fit counts.
DYES = {
    "far red": r"far.?red|cy ?[57]|draq|apc|magenta|(?<!\d)6[3-9]\d(?!\d)",
    "red": r"(?<![a-z])red|(ds|tx)red|tritc|rfp|cherry|tomato|cy ?3|rhod|(?<!\d)5[4-9]\d(?!\d)",
    "green": r"green|fitc|[gy]fp|cy ?2|fluorescein|(?<!\d)(4[7-9]|5[01])\d(?!\d)",
    "blue": r"blue|dapi|hoechst|h33|[bc]fp|(?<!\d)(3[4-9]|4[0-4])\d(?!\d)",
}
TRANSMITTED = r"bright|trans|phase|(?<![a-z])(bf|dic|dia|ph|td|mono|gr[ae]y|t.?pmt)(?![a-z])"


def channel_index(image: Image, channel: str) -> int:
    """The position of a channel that is given by name or by number from 1."""
    wanted = channel.strip().casefold()
    numbers = [str(number + 1) for number in range(image.channels)]
    for keys in ([name.casefold() for name in image.channel_names], numbers):
        if wanted in keys:
            return keys.index(wanted)
    if image.channel_names == GREY and wanted in RGB:  # A colour file that happens to be grey.
        return 0
    raise ImageError(f"no channel “{channel}”: the image has {', '.join(image.channel_names)}")


def pick_channel(image: Image, channel: str) -> Image:
    """One channel, by name or by number from 1, as a grey image."""
    return _rearranged(image, [channel_index(image, channel)], GREY)


def usual_colours(names: Sequence[str]) -> list[int | None]:
    """The channel for each of `COLOURS`: by its dye's name, or else the next in order.

    Transmitted light has no colour.
    """
    chosen: dict[str, int] = {}
    unknown = []
    for index, name in enumerate(names):
        colour = next((one for one in DYES if re.search(DYES[one], name, re.I)), None)
        if colour and colour not in chosen:
            chosen[colour] = index
        elif not re.search(TRANSMITTED, name, re.I):
            unknown.append(index)
    chosen.update(zip([one for one in COLOURS if one not in chosen], unknown, strict=False))
    return [chosen.get(colour) for colour in COLOURS]


def in_colours(image: Image, channels: Sequence[str] = ()) -> Image:
    """An image in `COLOURS`, from the `channels` given for them ("" for none) or the usual ones."""
    if not channels and (image.channels == 1 or image.channel_names == RGB):
        return image
    order = [channel_index(image, one) if one.strip() else None for one in channels]
    order = [*order, None, None, None][:4] if channels else usual_colours(image.channel_names)
    order = order[:3] if order[3] is None else order
    shown = [
        f"{image.channel_names[index]} in {colour}"
        for index, colour in zip(order, COLOURS, strict=False)
        if index is not None
    ]
    if not shown:
        return image
    image = _rearranged(image, order, COLOURS[: len(order)])
    return replace(image, notes=(*image.notes, ", ".join(shown)))


def _rearranged(image: Image, order: Sequence[int | None], names: tuple[str, ...]) -> Image:
    def choose(pixels: Array) -> Array:
        chosen = np.zeros((*pixels.shape[:2], len(order)), pixels.dtype)
        for place, index in enumerate(order):
            if index is not None:
                chosen[..., place] = pixels[..., index]
        return chosen

    pixels = pointwise(choose, image.pixels)
    return replace(image, pixels=pixels, channel_names=names, original=image.original or image)
