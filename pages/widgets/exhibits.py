"""Tables, pictures and charts on the screen."""

import base64
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import groupby

import streamlit as st

from core.assays.exhibits import Chart, Exhibit, Pictures, Shares, Table
from core.imaging.display import jpeg
from core.records import Array
from pages.widgets.charts import chart_figure, shares_figure
from pages.widgets.words import plain

SMALL_PICTURE_PX, LARGE_PICTURE_PX = 96, 170
#: Given a cell's row and column, the address that it leads to, if any.
Links = Callable[[int, int], str | None]


def show_exhibits(
    exhibits: Sequence[Exhibit | None], colours: Mapping[str, str], key: str = ""
) -> None:
    """Charts that follow each other stand two abreast; those without points are left out."""
    shown = [e for e in exhibits if e and (not isinstance(e, Chart) or e.drawn())]
    for _, run in groupby(enumerate(shown), key=lambda pair: type(pair[1])):
        for place, (number, exhibit) in enumerate(run):
            if isinstance(exhibit, Table):
                show_table(exhibit)
                continue
            if place % 2 == 0 or not isinstance(exhibit, Chart):
                columns = st.columns(2 if isinstance(exhibit, Chart) else 1, gap="large")
            with columns[place % len(columns)]:
                st.markdown(f"**{plain(exhibit.title)}**")
                _draw(exhibit, colours, f"{key}{number}")
                _caption(exhibit)


def show_table(table: Table | None, links: Links | None = None) -> None:
    if table is None:
        return
    kinds = [' class="number"' * numeric for numeric in table.numeric]

    def cell(row: int, column: int) -> str:
        text = escape(table.rows[row][column])
        if target := links and links(row, column):
            text = f'<a href="{escape(target)}" target="_self">{text}</a>'
        return f"<td{kinds[column]}>{text}</td>"

    head = "".join(
        f"<th{kind}>{escape(name)}</th>" for kind, name in zip(kinds, table.header, strict=True)
    )
    body = "".join(
        f"<tr>{''.join(cell(row, column) for column in range(len(kinds)))}</tr>"
        for row in range(len(table.rows))
    )
    st.markdown(f"**{plain(table.title)}**")
    st.html(
        f'<div class="tally-scroll"><table class="tally-table" aria-label="{escape(table.title)}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )
    _caption(table)


def show_figures(figures: Sequence[tuple[str, str]], width: int = SMALL_PICTURE_PX) -> None:
    """Pictures in rows, each given by its address and its caption."""
    html = "".join(
        f'<figure><img src="{escape(source)}" alt="" loading="lazy">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for source, caption in figures
    )
    st.html(f'<div class="tally-pictures" style="--width: {width}px">{html}</div>')


def _draw(exhibit: Chart | Shares | Pictures, colours: Mapping[str, str], key: str) -> None:
    if isinstance(exhibit, Pictures):
        figures = [(_inline(one.pixels), one.caption) for one in exhibit.pictures]
        show_figures(figures, LARGE_PICTURE_PX if exhibit.large else SMALL_PICTURE_PX)
    else:
        figure = (
            shares_figure(exhibit)
            if isinstance(exhibit, Shares)
            else chart_figure(exhibit, colours)
        )
        st.plotly_chart(figure, config={"displayModeBar": False}, key=f"chart-{key}")


def _caption(exhibit: Exhibit) -> None:
    if exhibit.caption:
        st.caption(plain(exhibit.caption))


def _inline(pixels: Array) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(pixels, LARGE_PICTURE_PX)).decode()
