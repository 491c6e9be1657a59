import os
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.harness import DATA

# The first call of a kernel compiles it, so no example has a deadline.
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real, labelled images."""
    if not (DATA / "fields").is_dir():
        pytest.skip("no real images: set MICROTALLY_TEST_DATA")
    return DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one was skipped: {report.longrepr}"
    return report
