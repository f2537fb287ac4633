"""What the benchmarks of the whole product share."""

import os

import django


def setup() -> None:
    """Open the data folder that FLYEXPRESS_HOME names. A benchmark never works on the default one."""
    if not os.environ.get("FLYEXPRESS_HOME"):
        raise SystemExit("Set FLYEXPRESS_HOME to a folder for the benchmark.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "flyexpress.settings"
    django.setup()
    from flyexpress.runtime.database import prepare_database

    prepare_database()
