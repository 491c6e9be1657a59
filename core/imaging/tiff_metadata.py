"""Pixel size and channel names, as ImageJ, OME, LSM and slide scanners put them into a TIFF."""

import re
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile

from core.imaging.scene import UM_PER_INCH, plausible, tagged_pixel_size

UM_PER_UNIT = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    **{"nm": 1e-3, "mm": 1e3, "m": 1e6},
}
UM_PER_TAG_UNIT: dict[int, float] = {
    RESUNIT.INCH: UM_PER_INCH,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1.0,
}


def ome_pixels(file: TiffFile) -> list[ElementTree.Element]:
    """The `Pixels` element of each OME image that has planes in this file."""
    images = _ome(file).findall("{*}Image/{*}Pixels")
    return [one for one in images if one.find("{*}TiffData") is not None] or images


def own_ome_planes(file: TiffFile) -> str | None:
    """If the file is one part of a set: its OME metadata without the planes of the others."""
    root = _ome(file)
    owners = {one.text for one in root.iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")}
    if len(owners) < 2 or root.get("UUID") not in owners:
        return None
    for pixels in root.iterfind("{*}Image/{*}Pixels"):
        for planes in pixels.findall("{*}TiffData"):
            if planes.findtext("{*}UUID", root.get("UUID")) != root.get("UUID"):
                pixels.remove(planes)
    return ElementTree.tostring(root, "unicode")


def _ome(file: TiffFile) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(file.ome_metadata or "<none/>")
    except ElementTree.ParseError:
        return ElementTree.Element("none")


def pixel_size(
    file: TiffFile, page: Any, ome: ElementTree.Element | None
) -> tuple[float | None, str]:
    """In µm, and where that comes from."""
    if ome is not None and "PhysicalSizeX" in ome.attrib:
        unit = UM_PER_UNIT.get(ome.get("PhysicalSizeXUnit", "µm"), 0.0)
        return plausible(float(ome.attrib["PhysicalSizeX"]) * unit), "OME metadata"
    if file.lsm_metadata:
        return plausible(file.lsm_metadata["VoxelSizeX"] * 1e6), "Zeiss metadata"
    if file.is_svs and (stated := re.search(r"MPP = ([\d.]+)", page.description)):
        return plausible(float(stated[1])), "Aperio metadata"
    per_unit = page.resolution[0]
    unit_name = str((file.imagej_metadata or {}).get("unit", "")).lower()
    if unit_name in UM_PER_UNIT and per_unit > 0:
        return plausible(UM_PER_UNIT[unit_name] / per_unit), "ImageJ calibration"
    um_per_unit = UM_PER_TAG_UNIT.get(page.resolutionunit)
    return tagged_pixel_size(per_unit, um_per_unit) if um_per_unit else None, "resolution tag"


def channel_names(file: TiffFile, ome: ElementTree.Element | None) -> list[str | None]:
    if ome is not None:
        return [one.get("Name") or one.get("Fluor") for one in ome.findall("{*}Channel")]
    if file.lsm_metadata:
        return file.lsm_metadata.get("ChannelColors", {}).get("ColorNames", [])
    imagej = file.imagej_metadata or {}
    # ImageJ labels every plane. The labels name channels only if they repeat with them.
    channels, labels = imagej.get("channels", 1), imagej.get("Labels", [])
    if channels > 1 and labels == labels[:channels] * (len(labels) // channels):
        return [label.partition("\n")[0] for label in labels[:channels]]
    return []
