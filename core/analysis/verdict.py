"""A sample against a protocol's limits: pass, fail, or what it would take to tell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from core.analysis.protocol import MEDIAN, Limit, Protocol, figure_words, limit_words, value_words
from core.analysis.sample_result import SampleResult
from core.estimate.intervals import Interval, agree, wilson_count

Outcome = Literal["pass", "fail", "inconclusive", ""]
#: No lab will count more objects than this to settle one sample.
MOST_OBJECTS = 20_000
#: What is asked for is the bare need and this much more, as the estimate will move a little.
MARGIN = 1.1


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome = ""
    reason: str = ""


def judge(
    sample: SampleResult, protocol: Protocol | None, repeats: Sequence[SampleResult]
) -> Verdict:
    """`repeats` are the sample's other slides. Without a figure to judge there is no verdict."""
    if protocol is None or not protocol.limits:
        return Verdict()
    figures = {limit.of: sample.figure(limit.of) for limit in protocol.limits}
    if missing := [figure for figure, interval in figures.items() if interval is None]:
        return Verdict("", f"No verdict, as there is no {figure_words(missing[0])}.")
    if len(sample.waiting):
        return Verdict("", "No verdict until the spot check is finished.")
    if (
        sample.estimator.basis == "spot check"
        and (short := protocol.spot_check - len(sample.drawn)) > 0
    ):
        return Verdict("", f"No verdict until the spot check has {short} more labels.")
    if (short := protocol.least_count - sample.judged) > 0:
        return Verdict(
            "inconclusive", f"Count {short} more objects to reach {protocol.least_count}."
        )
    known = {figure: interval for figure, interval in figures.items() if interval}
    for repeat in repeats if protocol.repeats_must_agree else ():
        for figure, interval in known.items():
            if (other := repeat.figure(figure)) is None:
                return Verdict(
                    "inconclusive", f"Its repeat {repeat.name} has no {figure_words(figure)}."
                )
            if not agree(interval, other):
                return Verdict(
                    "inconclusive",
                    f"Its {figure_words(figure)} differs from that of {repeat.name} by more than "
                    "chance. Prepare and count two new slides.",
                )
    verdicts = [_against(sample, known[limit.of], limit, protocol) for limit in protocol.limits]
    for outcome in ("fail", "inconclusive"):
        if reasons := [verdict.reason for verdict in verdicts if verdict.outcome == outcome]:
            return Verdict(outcome, " ".join(reasons))
    return Verdict("pass")


def _against(sample: SampleResult, figure: Interval, limit: Limit, protocol: Protocol) -> Verdict:
    low, high = figure.low, figure.high
    if protocol.rests_on == "estimate":
        low = high = figure.estimate
    least = -math.inf if limit.at_least is None else limit.at_least
    most = math.inf if limit.at_most is None else limit.at_most
    if least <= low and high <= most:
        return Verdict("pass")
    if high < least or low > most:
        return Verdict("fail", f"Outside the limit: {limit_words(limit)}.")
    end = min(
        (e for e in (least, most) if low <= e <= high), key=lambda e: abs(e - figure.estimate)
    )
    spans = f"The interval of the {figure_words(limit.of)} spans {value_words(limit.of, end)}."
    return Verdict("inconclusive", f"{spans} {_to_settle(sample, figure, end, limit.of)}")


def _to_settle(sample: SampleResult, figure: Interval, end: float, name: str) -> str:
    """What would move the interval clear of `end`, if the estimate stays where it is."""
    estimate, count = figure.estimate, sample.counted
    bound = figure.high if end > estimate else figure.low
    if name.startswith(MEDIAN):
        growth = ((bound - estimate) / (end - estimate)) ** 2 if end != estimate else math.inf
        return _more_objects(MARGIN * growth * count, count, "")
    # Counts are of all objects, debris too, so that they say how many to label.
    gross = count / max(sample.judged, 1)
    now, needed = (
        gross * wilson_count(estimate, bound),
        MARGIN * gross * wilson_count(estimate, end),
    )
    basis, drawn = sample.estimator.basis, len(sample.drawn)
    if basis == "count":
        return _more_objects(count * needed / now, count, ", labelled too,")
    if not 0 < needed < count:
        return _more_objects(needed, count, ", with every object labelled,")
    if basis == "model":
        return f"A spot check of about {math.ceil(needed)} objects should settle it."
    # 1 / size runs in a straight line with 1 / labels, down to 1 / count when all have one.
    left = (1 / needed - 1 / count) / max(1 / now - 1 / count, 1e-12)
    labels = 1 / (1 / count + left * (1 / drawn - 1 / count))
    return f"About {max(math.ceil(labels) - drawn, 1)} more spot-check labels should settle it."


def _more_objects(needed: float, count: int, how: str) -> str:
    if not 0 < needed <= max(MOST_OBJECTS, 2 * count):
        return (
            f"It lies so near that over {MOST_OBJECTS:,} more objects would be needed to settle it."
        )
    return f"About {max(math.ceil(needed) - count, 1):,} more objects{how} should settle it."
