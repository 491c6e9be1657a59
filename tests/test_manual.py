"""The manual's examples work, and its links lead somewhere."""

import re
import shlex

import pandas as pd
import pytest

from benchmarks.harness import ROOT
from core.analysis.protocol import read_protocol
from core.analysis.sample_table import read_sample_table
from core.assays import ASSAY_NAMES
from tests.helpers import run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def block(page, language):
    return blocks(page, language)[0]


def test_the_commands_and_the_program(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in block("command-line.md", "sh").splitlines():
        assert run(*shlex.split(line)[1:]).exit_code == 0
    by_command = (tmp_path / "report/samples.csv").read_bytes()
    exec(block("command-line.md", "python"), {})
    assert "Donor A model" in capsys.readouterr().out
    assert (tmp_path / "report/samples.csv").read_bytes() == by_command


@pytest.mark.parametrize("assay", ASSAY_NAMES)
def test_each_tutorial(assay, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (commands,) = [one for one in blocks("tutorials.md", "sh") if f"example {assay} " in one]
    for line in commands.splitlines():
        assert run(*shlex.split(line)[1:]).exit_code == 0
    assert (pd.read_csv("report/samples.csv")["counted"] > 50).all()


def test_the_protocol_and_the_sample_table():
    assert len(read_protocol(block("fraction.md", "toml").encode(), "p").limits) == 2
    assert read_sample_table(block("fraction.md", "csv").encode(), "t").groups == [
        "control",
        "low dose",
    ]


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
