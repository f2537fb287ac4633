"""What differs between one machine and several: the key, the address, the broker and the files."""

import os
import socket
from typing import Any
from urllib.parse import urlsplit

from django.utils.functional import lazy
from psycopg.conninfo import make_conninfo

from flyexpress.runtime.home import secret_key
from flyexpress.settings.database import FLYEXPRESS_POSTGRES
from flyexpress.settings.folders import FLYEXPRESS_DEMO, FLYEXPRESS_HOME

SECRET_KEY = os.getenv("FLYEXPRESS_SECRET_KEY") or lazy(secret_key, str)(FLYEXPRESS_HOME)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]

# The address that visitors use, when a proxy stands before the site.
FLYEXPRESS_URL = os.getenv("FLYEXPRESS_URL", "").strip().rstrip("/").lower()
if FLYEXPRESS_URL:
    _public = urlsplit(FLYEXPRESS_URL)
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        raise SystemExit("Error: FLYEXPRESS_URL must be like https://fly.example.org, with no path")
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [FLYEXPRESS_URL]
if FLYEXPRESS_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^api/v1/health/$"]  # a load balancer asks each machine directly
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# How many proxies stand before the web server, each adding its client to X-Forwarded-For. TLS implies one.
FLYEXPRESS_PROXIES = int(os.getenv("FLYEXPRESS_PROXIES") or FLYEXPRESS_URL.startswith("https:"))
FLYEXPRESS_WORKER_NAME = os.getenv("FLYEXPRESS_WORKER_NAME") or socket.gethostname()

CELERY_BROKER_URL = "pgmq://localhost"  # the address that counts is conn_string
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
    "conn_string": make_conninfo(**FLYEXPRESS_POSTGRES),
    "init_extension": False,
    "pool_size": 4,
    "pool_timeout": 3,
    "wait_time_seconds": 1,
    "polling_interval": 0.1,
}
if FLYEXPRESS_DEMO:
    os.environ.pop("CELERY_BROKER_URL", None)  # Celery reads this variable itself
elif os.getenv("CELERY_BROKER_URL"):
    CELERY_BROKER_URL = os.environ["CELERY_BROKER_URL"]
    CELERY_BROKER_TRANSPORT_OPTIONS = {}
# A message only wakes a worker. A job's row and lock say what is to be done, so a message may be lost, or
# come again after a broker's visibility timeout; see flyexpress.catalog.jobs.
CELERY_TASK_ACKS_LATE = True  # so that a busy worker holds back no message from an idle one
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BEAT_SCHEDULE = {
    "refresh maps": {"task": "search.tasks.refresh_stored_maps", "schedule": 30, "options": {"expires": 30}},
    "delete old uploads": {"task": "flyexpress.site.tasks.delete_old_uploads", "schedule": 600},
}

STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "flyexpress.runtime.stores.disk.DiskStorage",
        "OPTIONS": {"location": FLYEXPRESS_HOME / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if os.getenv("FLYEXPRESS_S3_BUCKET") and not FLYEXPRESS_DEMO:
    _bucket, _, _prefix = os.environ["FLYEXPRESS_S3_BUCKET"].removeprefix("s3://").strip("/").partition("/")
    STORAGES["default"] = {
        "BACKEND": "flyexpress.runtime.stores.bucket.BucketStorage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "location": _prefix,
            "endpoint_url": os.getenv("FLYEXPRESS_S3_ENDPOINT") or None,
        },
    }

# What no backup takes: sign-ins, and visitors' photographs, which are promised to expire.
FLYEXPRESS_TRANSIENT_TABLES = ["django_session", "site_allowance", "site_upload"]
FLYEXPRESS_TRANSIENT_FOLDERS = ["uploads"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR", "handlers": []}},
}
