"""Outside the checkout, installed from a wheel and from a git URL, the commands work."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from playwright.sync_api import expect

from benchmarks.browser import Server
from benchmarks.harness import ROOT
from tests.helpers import write_files


def call(*command, **options):
    subprocess.run(command, check=True, capture_output=True, **options)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files that are in this checkout now."""
    folder = tmp_path_factory.mktemp("source")
    listed = subprocess.check_output(
        ["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, text=True
    )
    write_files(
        folder,
        {
            name: (ROOT / name).read_bytes()
            for name in listed.split("\0")
            if (ROOT / name).is_file()
        },
    )
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m all"):
        call("git", *step.split(), cwd=folder)
    return folder


@pytest.fixture(params=["wheel", "git"])
def command(request, source, tmp_path):
    """The libraries are borrowed from this environment, and its compiled kernels too."""
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    pip = sys.executable, "-m", "pip"
    target = f"git+{source.as_uri()}"
    if request.param == "wheel":
        call(*pip, "wheel", "--no-deps", "-w", tmp_path, source)
        (target,) = tmp_path.glob("*.whl")
    call(*pip, "--python", home / "bin/python", "install", "--no-deps", target)
    (packages,) = home.glob("lib/*/site-packages")
    assert [path.name for path in packages.iterdir() if "-" not in path.name] == ["core"]
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    for cache in (ROOT / "core").rglob("*.nb[ic]"):
        shutil.copy(cache, packages / cache.relative_to(ROOT))
    for file in (packages / "core").rglob("*.py"):
        if (original := ROOT / file.relative_to(packages)).exists():
            os.utime(file, ns=(original.stat().st_atime_ns, original.stat().st_mtime_ns))
    return home / "bin/microtally"


def test_analyse_and_serve(command, sperm_fields, browser, tmp_path):
    write_files(tmp_path / "in", dict(list(sperm_fields.items())[:2]))
    call(command, "analyse", "sperm", "in", "--out", "out", cwd=tmp_path)
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")

    with Server(tmp_path / "data", [command], tmp_path) as server, browser.new_page() as page:
        page.goto(f"{server.url}/upload")
        page.locator("input[name=folder]").set_input_files(tmp_path / "in")
        expect(page.get_by_role("button", name="See the results")).to_be_visible()
        expect(page.get_by_role("table", name="Samples")).to_contain_text("A/0.png")
