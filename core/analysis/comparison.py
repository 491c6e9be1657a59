"""Each group against the control, sample by sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from core.analysis.protocol import figure_words
from core.analysis.sample_result import SampleResult
from core.analysis.sample_table import SampleTable
from core.estimate.differences import Difference, holm, paired, unpaired


@dataclass(frozen=True)
class Comparison:
    """A group's figure: the mean over its samples, and how it differs from the control's.

    `difference.p` is adjusted, by Holm's method, for the number of groups.
    """

    figure: str
    group: str
    samples: int
    mean: float | None
    difference: Difference | None = None
    test: str = ""
    note: str = ""


@dataclass(frozen=True)
class _Group:
    name: str
    values: list[float]
    replicates: list[str]
    lacking: list[str]  #: the samples with no estimate


def compare_groups(
    samples: Mapping[str, SampleResult], table: SampleTable, figure: str
) -> list[Comparison]:
    """The control first. A sample's repeat slides are averaged, and count once."""
    groups = [_group(samples, table, figure, name) for name in table.groups]
    rows = [_compare(group, groups[0], figure) for group in groups]
    tested = {
        n: row.difference
        for n, row in enumerate(rows)
        if row.difference and row.difference.p is not None
    }
    # A blocked comparison still counts, so that blocking one never helps another.
    p = [tested[n].p if n in tested else 1.0 for n in range(1, len(rows))]
    for n, adjusted in enumerate(holm(np.array(p)), 1):
        if n in tested:
            rows[n] = replace(rows[n], difference=replace(tested[n], p=float(adjusted)))
    return rows


def _group(
    samples: Mapping[str, SampleResult], table: SampleTable, figure: str, name: str
) -> _Group:
    group = _Group(name, [], [], [])
    for first, placing in table.samples.items():
        if placing.group == name and not placing.repeat_of:
            found = {
                s: samples[s].figure(figure) if s in samples else None for s in table.slides(first)
            }
            group.lacking.extend(slide for slide, interval in found.items() if interval is None)
            group.values.append(
                float(np.mean([i.estimate if i else np.nan for i in found.values()]))
            )
            group.replicates.append(placing.replicate)
    return group


def _compare(group: _Group, control: _Group, figure: str) -> Comparison:
    mean = None if group.lacking else float(np.mean(group.values))
    row = Comparison(figure, group.name, len(group.values), mean)
    if lacking := list(dict.fromkeys(group.lacking + control.lacking)):
        return replace(row, note=f"Blocked: no {figure_words(figure)} for {'; '.join(lacking)}.")
    if group is control:
        return replace(row, note="Control.")
    ours, theirs = _by_replicate(group), _by_replicate(control)
    shared, note = [name for name in ours if name in theirs], ""
    if shared and "" not in ours and "" not in theirs:
        pairs = np.array([(ours[name], theirs[name]) for name in shared])
        difference, test = paired(*pairs.T), "paired t"
        if alone := sorted(set(ours) ^ set(theirs)):
            note = f"Replicates with no partner, and so in no pair: {'; '.join(alone)}. "
    else:
        difference, test = unpaired(np.array(group.values), np.array(control.values)), "Welch's t"
        if any(ours) or any(theirs):
            note = "Not paired, as the replicates are incomplete or do not match. "
    if difference.p is None:
        test, note = "", note + "No test: it needs two or more samples, or pairs, that vary."
    return replace(row, difference=difference, test=test, note=note.strip())


def _by_replicate(group: _Group) -> dict[str, float]:
    values, replicates = np.array(group.values), np.array(group.replicates)
    return {
        name: float(values[replicates == name].mean()) for name in dict.fromkeys(group.replicates)
    }
