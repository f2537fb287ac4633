"""The web application, with its pages and shipped models loaded before the first request."""

import gc
import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flyexpress.settings")

application = get_wsgi_application()
import_module("flyexpress.urls")
for family in import_module("flyexpress.site.model_admin").FAMILIES.values():
    family.shipped.version  # noqa: B018
gc.freeze()  # no collection then stops a request to walk through all of this
gc.set_threshold(20_000)  # a request frees its own rows, so looking for cycles among them is wasted
