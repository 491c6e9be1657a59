import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.analysis.groups import read_groups
from core.analysis.naming import Naming, offered_rules
from core.analysis.protocol import Limit, Protocol, dump_protocol, read_protocol
from core.analysis.sample_table import Placing, read_sample_table
from core.analysis.user_tables import read_table
from core.errors import MicrotallyError, TableError

NAMES = st.text('ab0 ,;"é样=-', min_size=1, max_size=6).filter(lambda name: name == name.strip())


@given(
    rows=st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    header=st.sampled_from([("sample", "repeat_of"), ("SAMPLE", " Repeat of ")]),
    title=st.sampled_from([[], [["Study 7"]], [["Study", "7"], []]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_table_reads_the_same_however_excel_saves_it(rows, delimiter, header, title, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([*title, header, ["", ""], *rows, ["", ""]])
    found = read_table(text.getvalue().encode(encoding), "t.csv", ["sample"])
    assert [(row["sample"], row["repeat_of"]) for row in found] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,group\ngröße.png,a".encode("cp1252"), "not UTF-8"),
        (b"name,donor\na.png,1", "columns: file, group"),
        (b"file,group\na.png,1\na.png,2", "line 3: a.png is in two groups"),
        (b"file,group\nb.png,1", "no row for 1 of the files"),
        (b"file,group\na.png,1,5", "line 2: there are more cells"),
        (b"file,group,Group\na.png,1,2", "two columns"),
    ],
)
def test_a_table_that_cannot_be_trusted_names_the_cause(content, message):
    with pytest.raises(TableError, match=message):
        read_groups(content, ["a.png"])


def test_groups_keep_their_order_after_the_control():
    table = read_sample_table(b"sample,group\na,High\nb,Control\nc,low\nd,high.", "t.csv")
    assert table.groups == ["Control", "High", "low"]
    assert table.samples["d"] == Placing("High")


def test_a_sample_that_a_spreadsheet_turned_into_a_number_is_caught():
    table = read_sample_table(b"sample,group\n7,a", "t.csv")
    with pytest.raises(TableError, match="“7”, which is not a sample"):
        table.check(["007/1.png"], ["007"])


def test_rules_and_tables_make_samples():
    paths = ["low/r1/ram3_01.tif", "low/r2/ram4_02.tif", "high/r1/ram3_03.tif"]
    samples = {rule: [Naming("x", rule).sample(p) for p in paths] for rule in offered_rules(paths)}
    assert samples["folder"] == ["low/r1", "low/r2", "high/r1"]
    assert samples["level:1"] == ["low", "low", "high"]
    assert samples["part:1"] == ["ram3", "ram4", "ram3"]
    assert Naming("x", files={"a.tif": "ram"}).sample("a.tif#2", time_point=2) == "ram (time 2)"
    assert Naming("x").sample("A/slide.svs", slide=True) == "A/slide.svs"


def test_a_protocol_survives_its_file():
    limits = Limit(at_most=0.3), Limit("median:length_um", 4, 5.5)
    protocol = Protocol('Ram "A"', "sperm", 0.1, least_count=200, limits=limits)
    assert read_protocol(dump_protocol(protocol), "p.toml") == protocol


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("least_cuont = 200", "unknown field `least_cuont`"),
        ("[[limits]]\nat_most = 30", "30% is written 0.3"),
        ("[[limits]]\nat_least = 0.5\nat_most = 0.2", "in that order"),
        ("sample_rule = 'animal'", "sample_rule"),
    ],
)
def test_a_slip_in_a_protocol_is_refused(line, message):
    with pytest.raises(MicrotallyError, match=message):
        read_protocol(f"name = 'a'\nassay = 'sperm'\n{line}".encode(), "p.toml")
