"""The Celery app."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flyexpress.settings")

app = Celery("flyexpress")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
