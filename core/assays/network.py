"""The convolutional network as a method of any assay.

A recipe adds `CROP: aligned_crops(image, regions)` to its features and `network_method()` to its
methods.
"""

from core.assays.recipe import Method
from core.classify.crop_network import CropNetwork

CROP = "crop"


def network_method(upright: bool = False) -> Method:
    """`upright` says that the crops were turned by angles that tell an object's two ends apart."""
    title = "Convolutional network on aligned crops"
    return Method("network", title, (CROP, "area_px"), lambda _: CropNetwork(upright))
