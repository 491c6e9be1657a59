"""The methods that suit any assay: the convolutional network, and likeness of measures.

For the network, a recipe adds `CROP: aligned_crops(image, regions)` to its features and
`network_method()` to its methods.
"""

from core.assays.recipe import Method
from core.classify.crop_network import CropNetwork
from core.classify.kernel_ridge import KernelRidge

CROP = "crop"


def kernel_method(
    measures: tuple[str, ...], name: str = "kernel", what: str = "all measures"
) -> Method:
    return Method(name, f"Kernel ridge regression on {what}", measures, lambda _: KernelRidge())


def network_method(upright: bool = False) -> Method:
    """`upright` says that the crops were turned by angles that tell an object's two ends apart."""
    title = "Convolutional network on aligned crops"
    return Method("network", title, (CROP, "area_px"), lambda _: CropNetwork(upright))
