"""Settings. What a user may change comes from the environment; see docs/server.md."""

import os
from pathlib import Path
from typing import Any

from csp.constants import NONE, SELF
from django.utils.functional import lazy
from platformdirs import user_data_path
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from flyexpress.runtime.home import secret_key
from flyexpress.runtime.postgres import socket_folder

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE / "assets" if (PACKAGE / "assets").is_dir() else PACKAGE.parent  # a wheel, or a checkout

# The demo keeps to a folder and a database of its own, so simulated embryos never join real ones.
FLYEXPRESS_DEMO = os.getenv("FLYEXPRESS_DEMO") == "1"
FLYEXPRESS_HOME = Path(os.getenv("FLYEXPRESS_HOME") or user_data_path("flyexpress")).expanduser().resolve()
if FLYEXPRESS_DEMO:
    FLYEXPRESS_HOME /= "demo"

# What the later apps derive from each image, in order; see flyexpress.catalog.pipeline.
FLYEXPRESS_STEPS = ["staging.steps", "flyexpress.anatomy.steps", "search.steps"]
# The kinds of background job; see flyexpress.catalog.jobs.
FLYEXPRESS_JOBS = {
    "check batch": "flyexpress.catalog.batches.check_batch",
    "import batch": "flyexpress.catalog.batches.import_batch",
    "correct images": "flyexpress.catalog.corrections.correct_in_background",
    "download genes": "flyexpress.catalog.importers.public.download_genes",
    "download ontology": "flyexpress.catalog.importers.public.download_ontology",
    "download bdgp": "flyexpress.catalog.importers.public.download_bdgp",
    "train staging": "staging.versions.train_from_curators",
    "train anatomy": "flyexpress.anatomy.versions.train_from_curators",
    "train eigen": "search.versions.train_from_site",
    "restage": "flyexpress.catalog.pipeline.refresh_outdated",
}
FLYEXPRESS_UPLOAD_HOURS = 24  # how long a visitor's photograph is kept

SECRET_KEY = os.getenv("FLYEXPRESS_SECRET_KEY") or lazy(secret_key, str)(FLYEXPRESS_HOME)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "flyexpress.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "flyexpress.site",
    "search",
    "flyexpress.anatomy",
    "staging",
    "flyexpress.catalog",
    "flyexpress.site.admin_site.CurationConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "rest_framework.authtoken",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "flyexpress.site.middleware.refuse_bad_requests",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "flyexpress.site.context.site",
            ]
        },
    }
]

_outside = "" if FLYEXPRESS_DEMO else os.getenv("DATABASE_URL", "")
_embedded = {
    "host": str(socket_folder(FLYEXPRESS_HOME)),
    "port": 5432,
    "dbname": "postgres",
    "user": "postgres",
}
_database: dict[str, Any] = conninfo_to_dict(_outside) or _embedded
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql" if _outside else "flyexpress.runtime.backend",
        "NAME": _database.get("dbname", ""),
        "OPTIONS": {name: value for name, value in _database.items() if name != "dbname"},
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }
}

CELERY_BROKER_URL = "pgmq://localhost"  # the address that counts is conn_string
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
    "conn_string": make_conninfo(**_database),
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
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Browsers share cookies between ports, so two sites on one machine need two names.
SESSION_COOKIE_NAME = f"{socket_folder(FLYEXPRESS_HOME).name}-session"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "rest_framework.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.DjangoModelPermissionsOrAnonReadOnly"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "flyexpress.site.api.conventions.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "flyexpress.site.api.conventions.handle_error",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "FlyExpress",
    "DESCRIPTION": "Gene expression in fly embryos, by exact developmental stage."
    + (" The collection on this site is simulated." if FLYEXPRESS_DEMO else ""),
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "Stage": "flyexpress.catalog.models.images.STAGE_CHOICES",
        "Flip": "flyexpress.catalog.models.images.FLIP_CHOICES",
    },
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR", "handlers": []}},
}
