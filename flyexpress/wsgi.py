"""The web application, with its pages loaded before the first request."""

import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flyexpress.settings")

application = get_wsgi_application()
import_module("flyexpress.urls")
