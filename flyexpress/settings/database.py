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
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql" if _outside else "flyexpress.runtime.backend",
        "NAME": FLYEXPRESS_POSTGRES.get("dbname", ""),
        "OPTIONS": {name: value for name, value in FLYEXPRESS_POSTGRES.items() if name != "dbname"},
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }
}
