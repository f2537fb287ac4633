"""The admin page on which the site's owner sees who is near a rate limit, and lifts it."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from flyexpress.catalog.admin.base import ReadOnlyAdmin


class AllowanceAdmin(ReadOnlyAdmin):
    list_display = ["key", "whole_again"]
    search_fields = ["key"]
    ordering = ["-whole_again"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return admin.ModelAdmin.has_delete_permission(self, request, obj)
