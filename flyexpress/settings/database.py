"""Postgres: the embedded one, or the one that DATABASE_URL names."""

import os
from typing import Any

from psycopg.conninfo import conninfo_to_dict

from flyexpress.runtime.postgres import socket_folder
from flyexpress.settings.folders import FLYEXPRESS_DEMO, FLYEXPRESS_HOME

_outside = "" if FLYEXPRESS_DEMO else os.getenv("DATABASE_URL", "")
_embedded = {
    "host": str(socket_folder(FLYEXPRESS_HOME)),
    "port": 5432,
    "dbname": "postgres",
    "user": "postgres",
}
FLYEXPRESS_POSTGRES: dict[str, Any] = conninfo_to_dict(_outside) or _embedded
# A parallel worker maps every page anew, which pays only where cores are idle.
_tuning = f"-c max_parallel_workers_per_gather={(os.cpu_count() or 1) // 4}"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql" if _outside else "flyexpress.runtime.backend",
        "NAME": FLYEXPRESS_POSTGRES.get("dbname", ""),
        "OPTIONS": {
            **({} if _outside else {"options": _tuning}),
            **{name: value for name, value in FLYEXPRESS_POSTGRES.items() if name != "dbname"},
            "prepare_threshold": 2,  # for search; the ORM's statements are never prepared
        },
        "CONN_MAX_AGE": None,  # a new connection maps the indexes' pages anew, which slows its first searches
        "CONN_HEALTH_CHECKS": True,
    }
}
