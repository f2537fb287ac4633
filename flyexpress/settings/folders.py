"""Where the product's own files and the user's data are."""

import os
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).resolve().parent.parent
ASSETS = PACKAGE / "assets" if (PACKAGE / "assets").is_dir() else PACKAGE.parent  # a wheel, or a checkout

# The demo keeps to a folder and a database of its own, so simulated embryos never join real ones.
FLYEXPRESS_DEMO = os.getenv("FLYEXPRESS_DEMO") == "1"
FLYEXPRESS_HOME = Path(os.getenv("FLYEXPRESS_HOME") or user_data_path("flyexpress")).expanduser().resolve()
if FLYEXPRESS_DEMO:
    FLYEXPRESS_HOME /= "demo"
