"""Charts as Plotly figures."""

from collections.abc import Mapping
from html import escape

import numpy as np
import plotly.graph_objects as go

from core.assays.colours import BLUE, GREY, series_colours
from core.assays.exhibits import Chart, Shares

ROW_PX = 26
LONGEST_TICK = 40
LAYOUT = {
    "margin": {"l": 0, "r": 10, "t": 30, "b": 0},
    "legend": {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0},
    "showlegend": True,
}


def chart_figure(chart: Chart, class_colours: Mapping[str, str]) -> go.Figure:
    drawn = chart.drawn()
    colours = series_colours([series.name for series in drawn], class_colours)
    traces = []
    for series in drawn:
        x, y, colour = series.x, series.y, colours[series.name]
        if chart.kind == "steps":
            x, y = np.repeat(x, 2), np.r_[0, np.repeat(y, 2), 0]
        traces.append(
            go.Scatter(
                x=x,
                y=y,
                name=_text(series.name),
                mode="markers" if chart.kind == "points" else "lines",
                marker={"color": colour, "size": 5, "opacity": 0.7},
                line={"color": colour},
            )
        )
    axes = {"xaxis_title": _text(chart.x_title), "yaxis_title": _text(chart.y_title)}
    return go.Figure(traces, LAYOUT).update_layout(height=300, **axes)


def shares_figure(shares: Shares) -> go.Figure:
    """Samples go by number along the axis, so that one named 007 is not taken for seven."""
    rows = list(range(len(shares.samples)))
    known = [(row, one) for row, one in zip(rows, shares.estimates, strict=True) if one]
    raw = go.Scatter(
        x=shares.raw,
        y=rows,
        name="Uncorrected",
        mode="markers",
        marker={"symbol": "line-ns-open", "size": 14, "color": GREY, "line": {"width": 2}},
        hovertemplate="%{x:.1%}",
    )
    estimates = go.Scatter(
        x=[one.estimate for _, one in known],
        y=[row for row, _ in known],
        error_x={
            "array": [one.high - one.estimate for _, one in known],
            "arrayminus": [one.estimate - one.low for _, one in known],
            "width": 0,
        },
        name="Estimate and 95% interval",
        mode="markers",
        marker={"color": BLUE, "size": 10},
        hovertemplate="%{x:.1%}",
    )
    names = [
        _text(name if len(name) <= LONGEST_TICK else f"…{name[-LONGEST_TICK:]}")
        for name in shares.samples
    ]
    return go.Figure([estimates, raw], LAYOUT).update_layout(
        height=80 + ROW_PX * max(len(rows), 2),  # Any lower, and the tick labels are cut off.
        xaxis={"tickformat": ".0%", "range": [-0.005, 1.03 * shares.highest], "showgrid": True},
        yaxis={
            "tickvals": rows,
            "ticktext": names,
            "range": [len(rows) - 0.5, -0.5],
            "zeroline": False,
        },
    )


def _text(text: str) -> str:
    """Plotly reads tags in labels."""
    return escape(text, quote=False)
