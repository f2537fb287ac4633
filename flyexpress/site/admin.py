from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.catalog.models import ModelVersion
from flyexpress.site.limits_admin import AllowanceAdmin
from flyexpress.site.model_admin import ModelVersionAdmin
from flyexpress.site.models import Allowance, Upload

admin.site.register(Allowance, AllowanceAdmin)
admin.site.register(ModelVersion, ModelVersionAdmin)


@admin.register(Upload)
class UploadAdmin(ReadOnlyAdmin):
    """Shows that there are uploads, and nothing of them: they are visitors' unpublished work."""

    list_display = ["created"]
    fields = ["created"]
    ordering = ["-created"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).only("created")
