from django.contrib import admin

from flyexpress.anatomy.models import TermPrediction
from flyexpress.catalog.admin.base import ImageRowAdmin


@admin.register(TermPrediction)
class TermPredictionAdmin(ImageRowAdmin):
    list_display = ["image", "frame", "likely", "version"]
