"""One recipe per assay, each the `ASSAY` of the subpackage with its name."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from core.assays.recipe import Assay

ASSAY_NAMES = ("sperm", "nuclei", "fluorospheres", "tubules", "general")


def get_assay(name: str) -> "Assay":
    """The recipe of that name. Only its own code is imported, which keeps commands quick."""
    if name not in ASSAY_NAMES:
        raise ValueError(f"assay must be one of {', '.join(ASSAY_NAMES)}; got {name!r}")
    return import_module(f"core.assays.{name}").ASSAY
