import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from benchmarks.harness import DATA
from core.assays import get_assay
from core.imaging.pictures import generated_png
from core.store.database import Store
from tests.helpers import write_files

# The first call of a kernel compiles it, so no example has a deadline.
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real, labelled images."""
    if not (DATA / "fields").is_dir():
        pytest.skip("no real images: set MICROTALLY_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def study(data, tmp_path_factory) -> Path:
    """Real fields in two samples, with a file that was cut short and a system's clutter."""
    sets = {"human": data / "fields/sperm-cpnet/images", "boar": data / "unlabelled/sperm-boar"}
    files = {
        f"{sample}/{path.name}": path.read_bytes()
        for sample, folder in sets.items()
        for path in sorted(folder.iterdir())[:3]
    }
    files |= {"human/cut.jpg": next(iter(files.values()))[:5000], "boar/.DS_Store": b"x"}
    return write_files(tmp_path_factory.mktemp("real") / "study", files)


@pytest.fixture(scope="session")
def sperm_fields() -> dict[str, bytes]:
    """Generated fields of about 30 heads as PNG files by path: four each in three samples."""
    example = get_assay("sperm").example
    return {
        f"{sample}/{field}.png": generated_png(
            example.draw(np.random.default_rng([99, number, field]), shares).image
        )
        for number, (sample, shares) in enumerate(zip("ABC", example.samples.values(), strict=True))
        for field in range(4)
    }


@pytest.fixture
def store(tmp_path) -> Store:
    return Store(tmp_path / "data")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one was skipped: {report.longrepr}"
    return report
