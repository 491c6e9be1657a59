"""Start Microtally from a checkout, with nothing installed but Python.

python run.py [OPTIONS]        the app; OPTIONS are those of `microtally serve`
python run.py test [OPTIONS]   the tests; OPTIONS are pytest's
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parent.resolve()
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
IN_PARALLEL = ("--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile")
OLDEST_PYTHON = (3, 11)


def python(*arguments: str) -> None:
    """Run the environment's Python. If that fails, so does this script."""
    if status := subprocess.call([PYTHON, *arguments], cwd=ROOT):
        sys.exit(status)


def set_up(requirements: str) -> None:
    """Install the pins and compile the kernels, unless that was done for these very pins."""
    pins = "".join(path.read_text() for path in sorted(ROOT.glob("requirements*.txt")))
    done = ENVIRONMENT / f"installed-{requirements}"
    if done.exists() and done.read_text() == pins:
        return
    print("Setting up Microtally. This happens once and takes a few minutes.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    python("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", requirements)
    python("-m", "core.cli", "set-up")
    done.write_text(pins)


def main(arguments: list[str]) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Microtally needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        set_up("requirements-dev.txt")
        python("-m", "pytest", *IN_PARALLEL, *arguments[1:])
    else:
        set_up("requirements.txt")
        # From the caller's folder, so that a relative --data means what they expect.
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        sys.exit(subprocess.call([PYTHON, "-m", "core.cli", "serve", *arguments], env=environment))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
