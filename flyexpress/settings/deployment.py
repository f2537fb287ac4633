"""What differs between one machine and several: the key, the address, the broker and the files."""

import os
from typing import Any

from django.utils.functional import lazy
from psycopg.conninfo import make_conninfo

from flyexpress.runtime.home import secret_key
from flyexpress.settings.database import FLYEXPRESS_POSTGRES
from flyexpress.settings.folders import FLYEXPRESS_DEMO, FLYEXPRESS_HOME

SECRET_KEY = os.getenv("FLYEXPRESS_SECRET_KEY") or lazy(secret_key, str)(FLYEXPRESS_HOME)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
# How many proxies stand before the web server, each adding its client to X-Forwarded-For.
FLYEXPRESS_PROXIES = int(os.getenv("FLYEXPRESS_PROXIES") or 0)

CELERY_BROKER_URL = "pgmq://localhost"  # the address that counts is conn_string
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
    "conn_string": make_conninfo(**FLYEXPRESS_POSTGRES),
    "init_extension": False,
    "pool_size": 4,
    "wait_time_seconds": 1,
    "polling_interval": 0.1,
}
if FLYEXPRESS_DEMO:
    os.environ.pop("CELERY_BROKER_URL", None)  # Celery reads this variable itself
elif os.getenv("CELERY_BROKER_URL"):
    CELERY_BROKER_URL = os.environ["CELERY_BROKER_URL"]
    CELERY_BROKER_TRANSPORT_OPTIONS = {}
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_REJECT_ON_WORKER_LOST = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BEAT_SCHEDULE = {
    "refresh maps": {"task": "search.tasks.refresh_stored_maps", "schedule": 30, "options": {"expires": 30}},
    "delete old uploads": {"task": "flyexpress.site.tasks.delete_old_uploads", "schedule": 600},
}

STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {
            "location": FLYEXPRESS_HOME / "files",
            "allow_overwrite": True,
            "file_permissions_mode": 0o600,
            "directory_permissions_mode": 0o700,
        },
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR", "handlers": []}},
}
