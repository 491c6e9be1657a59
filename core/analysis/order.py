"""All that one run over a folder is told, by options or by a protocol; and carrying it out."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from core.analysis.folder import analyse_folder
from core.analysis.label_table import read_labels, with_labels
from core.analysis.naming import Naming
from core.analysis.parallel import ALL_CORES
from core.analysis.protocol import Protocol, departed, read_protocol
from core.analysis.results import Heading, Results
from core.analysis.sample_table import SampleTable, read_sample_table
from core.analysis.setups import make_setup
from core.analysis.sharing import cluster_at
from core.assays import get_assay
from core.errors import MicrotallyError
from core.records import Progress, no_progress

#: What a protocol sets, unless an option does.
SETTINGS = (
    *("classifier", "segmenter", "normal", "crops"),
    *("um_per_px", "channel", "class_channel", "colours"),
)


@dataclass(frozen=True)
class Order:
    """The options of `microtally analyse`, under the same names."""

    assay: str
    folder: Path
    classifier: Path | None = None
    segmenter: Path | None = None
    masks: Path | None = None
    crops: bool = False
    um_per_px: float | None = None
    channel: str | None = None
    class_channel: str | None = None
    colours: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    labels: Path | None = None
    samples: Path | None = None
    protocol: Path | None = None
    lab: str = ""
    operator: str = ""
    scheduler: str | None = None
    out: Path | None = None  #: only so that nothing in it is taken for an input


def carry_out(order: Order, jobs: int = ALL_CORES, progress: Progress = no_progress) -> Results:
    """Every file that is named is read, and checked as far as it can be, before any image is."""
    order, protocol = _with_protocol(order)
    if sum(map(bool, (order.segmenter, order.masks, order.crops))) > 1:
        raise MicrotallyError("Give only one of --segmenter, --masks and --crops.")
    setup = make_setup(get_assay(order.assay), **{name: getattr(order, name) for name in SETTINGS})
    table, labels = SampleTable(), []
    if order.samples:
        table = read_sample_table(order.samples.read_bytes(), order.samples.name)
    if order.labels:
        labels = read_labels(order.labels.read_bytes(), order.labels.name)
    naming = Naming(order.folder.resolve().name, files=table.files)
    named = (
        order.out,
        order.labels,
        order.samples,
        order.protocol,
        order.classifier,
        order.segmenter,
    )
    with ExitStack() as stack:
        cluster = None
        if order.scheduler:
            cluster = stack.enter_context(closing(cluster_at(order.scheduler)))
            cluster.connect()
        results = analyse_folder(
            order.folder,
            setup,
            masks=order.masks,
            skip=[path for path in named if path],
            naming=replace(naming, rule=protocol.sample_rule) if protocol else naming,
            table=table,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    results = replace(
        results,
        classifier_name=order.classifier.name if order.classifier else "Starter",
        segmenter_name=order.segmenter.name if order.segmenter else "",
        imported_masks=bool(order.masks),
        protocol=protocol,
        heading=Heading(order.lab, order.operator),
    )
    return with_labels(results, labels) if labels else results


def _with_protocol(order: Order) -> tuple[Order, Protocol | None]:
    """An option overrules the protocol, whose name then says so wherever it is shown."""
    if (path := order.protocol) is None:
        return order, None
    protocol = read_protocol(path.read_bytes(), path.name)
    if protocol.assay != order.assay:
        raise MicrotallyError(
            f"{path.name} is for the {protocol.assay} assay, not for {order.assay}."
        )
    saved: dict[str, Any] = {name: value for name in SETTINGS if (value := getattr(protocol, name))}
    saved |= {name: path.parent / saved[name] for name in SETTINGS[:2] if name in saved}
    given = {name: value for name in saved if (value := getattr(order, name))}
    changed = [name for name, value in given.items() if value != saved[name]]
    return replace(order, **saved | given), departed(protocol, changed)
