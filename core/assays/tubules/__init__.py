"""Seminiferous tubules in sections of testis: findings per tubule, and morphometry."""

from collections.abc import Sequence

from core.assays.network import network_method
from core.assays.recipe import Assay, Method
from core.assays.tubules.description import ALL_MEASURES, describe
from core.assays.tubules.example import EXAMPLE
from core.assays.tubules.panel import panel
from core.classify.findings import FindingsLogistic, findings_of
from core.classify.hyperlayer import HyperlayerNetwork
from core.nn.hyperlayer import PAPER_SHARES, TOP_ONLY
from core.records import ObjectClass
from core.segment.tubules.finding import TubuleSegmenter, outline_tubule


def _paper_network(name: str, title: str, shares: Sequence[float], pretrained: bool) -> Method:
    """Each takes minutes to validate, so `auto` leaves them out."""

    def build(classes: Sequence[ObjectClass]) -> HyperlayerNetwork:
        network = HyperlayerNetwork(findings_of(classes), shares)
        return network if pretrained else network.set_params(pretraining_epochs=0)

    return Method(name, title, ("patch",), build, in_auto=False)


METHODS = (
    Method("logistic", "All measures", ALL_MEASURES, lambda c: FindingsLogistic(findings_of(c))),
    network_method(),
    _paper_network("hyperlayer", "Hyperlayer network", PAPER_SHARES, pretrained=True),
    _paper_network("auto-encoders", "Auto-encoder stack", TOP_ONLY, pretrained=True),
    _paper_network("plain-network", "The paper's plain network", TOP_ONLY, pretrained=False),
)

ASSAY = Assay(
    name="tubules",
    title="Tubules",
    noun="tubule",
    plural="tubules",
    caveat="tubule sections with a finding; stages and interstitium not assessed",
    procedure=(
        "Tubules and their lumens were outlined by a U-Net trained on mink testis (Fakhrzadeh et "
        "al. 2023) and on generated sections. Diameter is the least caliper diameter, and "
        "epithelium height the thickness of an even lining with the epithelium's area. Oblique "
        "cuts were counted in the fraction, but not in these sizes."
    ),
    segment=TubuleSegmenter(),
    outline_crop=outline_tubule,
    describe=describe,
    methods=METHODS,
    panel=panel,
    example=EXAMPLE,
)
