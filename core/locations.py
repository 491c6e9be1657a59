"""Where the app's own files and the lab's data are."""

import os
from pathlib import Path

from platformdirs import user_data_path

DATA_VARIABLE = "MICROTALLY_DATA"
SCHEDULER_VARIABLE = "MICROTALLY_SCHEDULER"

_PACKAGE = Path(__file__).parent
#: The folder with `app.py` and `models/`: inside the package when installed, else the checkout.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent


def data_folder() -> Path:
    return Path(os.environ.get(DATA_VARIABLE) or user_data_path("microtally", appauthor=False))
