"""Requests: middleware, templates, sign-in, the content security policy and REST."""

import os

from csp.constants import NONE, SELF

from flyexpress.runtime.postgres import socket_folder
from flyexpress.settings.deployment import FLYEXPRESS_URL
from flyexpress.settings.folders import ASSETS, FLYEXPRESS_DEMO, FLYEXPRESS_HOME

ROOT_URLCONF = "flyexpress.urls"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "flyexpress.site.middleware.Caching",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "flyexpress.site.middleware.Slashes",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "flyexpress.site.middleware.Limits",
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

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
DATA_UPLOAD_MAX_MEMORY_SIZE = 5 * 10**6  # of a body without its files
FLYEXPRESS_UPLOADS_A_MINUTE = max(1, int(os.getenv("FLYEXPRESS_UPLOADS_A_MINUTE") or 300))  # of one address
CSRF_FAILURE_VIEW = "flyexpress.site.views.errors.stale_form"

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Browsers share cookies between ports, so two sites on one machine need two names, unless behind one address.
SESSION_COOKIE_NAME = f"{'flyexpress' if FLYEXPRESS_URL else socket_folder(FLYEXPRESS_HOME).name}-session"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "connect-src": [SELF],
        "img-src": [SELF, "data:"],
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
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "flyexpress.site.api.conventions.Negotiation",
    "DEFAULT_PAGINATION_CLASS": "flyexpress.site.api.conventions.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "flyexpress.site.api.conventions.handle_error",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "FlyExpress",
    "DESCRIPTION": "Gene expression in fly embryos, by exact developmental stage."
    + (" The collection on this site is simulated." if FLYEXPRESS_DEMO else ""),
    "VERSION": "1",
    "DEFAULT_GENERATOR_CLASS": "flyexpress.site.api.schema.Generator",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "Stage": "flyexpress.catalog.models.images.STAGE_CHOICES",
        "Flip": "flyexpress.catalog.models.images.FLIP_CHOICES",
    },
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "flyexpress.site.api.schema.add_errors",
    ],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
