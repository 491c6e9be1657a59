"""What a report says beyond each sample's fraction: verdicts, groups, repeats, drift and misses."""

import numpy as np

from core.analysis.protocol import FRACTION, MEDIAN, figure_words, limit_words, value_words
from core.analysis.results import Results
from core.analysis.sample_result import SampleResult
from core.assays.exhibits import HISTOGRAM_BINS, Chart, Series, Table
from core.estimate.drift import NAMES, watched
from core.estimate.intervals import agree, wilson
from core.report.sections import UNKNOWN, limits, percent

#: For each condition of the drift test: its chart's title, its axis, and whether it is a logarithm.
CONDITION_WORDS = {
    "size": ("Size", "Square root of the area (px)", True),
    "blur": ("Focus", "Width of the edge (px)", True),
    "contrast": ("Contrast", "Difference from the background, as a share", True),
    "noise": ("Noise", "Background noise, as a share of the contrast", True),
    "redness": ("Colour: red", "Red less green, as a share of all light", False),
    "blueness": ("Colour: blue", "Blue less green, as a share of all light", False),
    "certainty": ("Certainty", "The classifier's probability for its answer", False),
}
MOST_DRIFT_CHARTS = 2


def exhibits(results: Results) -> list[Table | None]:
    return [
        *(limited_figures_table(results), repeats_table(results)),
        *(*comparison_tables(results), shares_table(results)),
    ]


def protocol_text(results: Results) -> str:
    if (protocol := results.protocol) is None:
        return ""
    if not protocol.limits:
        return f"Protocol “{protocol.name}”, which sets no limits."
    rules = list(map(limit_words, protocol.limits))
    if protocol.least_count:
        rules.append(f"at least {protocol.least_count:,} objects")
    rests = {
        "interval": "Verdicts rest on the 95% interval: all of it must lie within a limit to "
        "pass, or outside it to fail.",
        "estimate": "Verdicts rest on the estimate alone, not on its interval.",
    }
    return f"Protocol “{protocol.name}”: {'; '.join(rules)}. {rests[protocol.rests_on]}"


def limited_figures_table(results: Results) -> Table | None:
    """The figures that the protocol limits, other than the abnormal fraction."""
    protocol = results.protocol
    figures = (
        [f for f in dict.fromkeys(one.of for one in protocol.limits) if f != FRACTION]
        if protocol
        else []
    )
    if not figures:
        return None
    return Table(
        "Other figures with limits",
        ("Sample", *(_capital(figure_words(figure)) for figure in figures)),
        tuple((s.name, *(_with_limits(s, figure) for figure in figures)) for s in results.samples),
        "Each with its 95% interval.",
    )


def shares_table(results: Results) -> Table | None:
    """Each class's own share, where that says more than the abnormal fraction."""
    names = list(results.samples[0].shares) if results.samples else []
    known = [
        s for s in results.samples if len(names) > 2 and any(f.interval for f in s.shares.values())
    ]
    if not known:
        return None
    return Table(
        "Share of each class",
        ("Sample", *names),
        tuple((s.name, *(_with_limits(s, f"share:{name}") for name in names)) for s in known),
        "Each with its 95% interval, among the objects that are not ignored.",
    )


def comparison_tables(results: Results) -> list[Table]:
    tables = []
    placed = {
        s
        for name, one in results.table.samples.items()
        if one.group
        for s in results.table.slides(name)
    }
    loose = [sample.name for sample in results.samples if sample.name not in placed]
    for figure in dict.fromkeys(row.figure for row in results.comparisons):
        unit = "" if figure.startswith(MEDIAN) else " (points)"
        rows = []
        for row in (row for row in results.comparisons if row.figure == figure):
            cells = [UNKNOWN] * 3
            if found := row.difference:
                cells[0] = _change(figure, found.estimate)
            if found and found.low is not None and found.high is not None and found.p is not None:
                cells[1] = f"{_change(figure, found.low)} to {_change(figure, found.high)}"
                cells[2] = f"{found.p:.3f}" if found.p >= 0.001 else "< 0.001"
            mean = UNKNOWN if row.mean is None else value_words(figure, row.mean)
            note = f"{_capital(row.test)}. {row.note}" if row.test else row.note
            rows.append((row.group, str(row.samples), mean, *cells, note.strip()))
        caption = (
            "The sample is the unit, and its repeat slides are averaged. p is adjusted for the "
            "number of groups (Holm); the intervals are not."
        )
        caption += f" In no group: {'; '.join(loose)}." * bool(loose)
        header = "Group", "Samples", "Mean", f"Difference{unit}", "95% interval", "p", "Note"
        title = f"Groups against {results.table.groups[0]}: {figure_words(figure)}"
        tables.append(Table(title, header, tuple(rows), caption))
    return tables


def repeats_table(results: Results) -> Table | None:
    found = {sample.name: sample.fraction.interval for sample in results.samples}
    rows = []
    for name, placing in results.table.samples.items():
        if placing.repeat_of:
            first, repeat = found.get(placing.repeat_of), found.get(name)
            estimates = [percent(one.estimate if one else None) for one in (first, repeat)]
            mean = (first.estimate + repeat.estimate) / 2 if first and repeat else None
            same = ("yes" if agree(first, repeat) else "no") if first and repeat else "unknown"
            rows.append((placing.repeat_of, name, *estimates, percent(mean), same))
    header = "Sample", "Repeat", "First slide", "Repeat slide", "Mean", "They agree"
    caption = "Two slides agree if the 95% interval of their difference includes zero."
    return Table("Repeat slides", header, tuple(rows), caption) if rows else None


def spot_check_text(results: Results) -> str:
    sizes = sorted({len(s.drawn) for s in results.samples if s.estimator.basis == "spot check"})
    if not sizes or (check := results.spot_check) is None:
        return ""
    span = " to ".join(dict.fromkeys(map(str, (sizes[0], sizes[-1]))))
    text = f"Spot check: {span} objects per sample were drawn at random and labelled blind."
    if check.extensions:
        times = "once" if check.extensions == 1 else f"{check.extensions} times"
        text += f" It was enlarged {times} after a result had been seen."
    if check.outlined is None:
        return f"{text} No field was searched for objects that were never outlined."
    text += f" In random fields, {check.outlined} objects were outlined and {check.missed} missed"
    if not (total := check.outlined + check.missed):
        return f"{text}."
    share = wilson(check.missed / total, total)
    return (
        f"{text} ({percent(share.estimate)}; {limits(share)}). Missed objects are in no fraction."
    )


def drift_charts(results: Results, samples: list[SampleResult]) -> list[Chart]:
    """Where the samples differ most from the classifier's training data, beside that data."""
    model = results.setup.classifier
    if model is None or model.reference is None:
        return []
    shifts = [shift for sample in samples for shift in sample.estimator.drift]
    worst = dict.fromkeys(shift.condition for shift in sorted(shifts, key=lambda s: -s.excess))
    training = watched(model.reference.conditions, model.reference.probabilities)
    charts = []
    for name in list(worst)[:MOST_DRIFT_CHARTS]:
        title, axis, logarithm = CONDITION_WORDS[name]
        tripped = [
            s for s in samples if any(shift.condition == name for shift in s.estimator.drift)
        ]
        here = np.vstack([watched(s.objects.conditions, s.objects.probabilities) for s in tripped])
        label = tripped[0].name if len(tripped) == 1 else f"The {len(tripped)} samples that differ"
        columns = [table[:, NAMES.index(name)].astype(float) for table in (training, here)]
        columns = [np.exp(column) if logarithm else column for column in columns]
        ends = np.array([np.quantile(column, [0.01, 0.99]) for column in columns])
        edges = np.histogram_bin_edges(ends, HISTOGRAM_BINS)
        series = tuple(
            Series(words, edges, 100 * np.histogram(column, edges)[0] / len(column))
            for words, column in zip(("Training data", label), columns, strict=True)
        )
        charts.append(
            Chart(f"{title}, beside the training data", "steps", axis, "Objects (%)", series)
        )
    return charts


def _with_limits(sample: SampleResult, figure: str) -> str:
    if (interval := sample.figure(figure)) is None:
        return UNKNOWN
    return "{} ({} to {})".format(
        *(value_words(figure, value) for value in vars(interval).values())
    )


def _capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def _change(figure: str, value: float) -> str:
    return "+" * (value > 0) + value_words(figure, value).removesuffix("%")
