from django.contrib import admin

from flyexpress.catalog.admin.base import ImageRowAdmin
from staging.models import Prediction


@admin.register(Prediction)
class PredictionAdmin(ImageRowAdmin):
    list_display = [
        "image",
        "frame",
        "predicted_stage",
        "runner_up",
        "confidence",
        "range_conflict",
        "reason",
    ]
    list_filter = ["predicted_stage", "range_conflict"]
