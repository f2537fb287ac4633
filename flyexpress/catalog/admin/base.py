"""What the admin pages of all apps share."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils.html import format_html

from flyexpress.catalog.models import Image


def thumbnail(url: str, alt: str) -> str:
    return format_html(
        '<img class="thumbnail" src="{}" alt="{}" width="160" height="64" loading="lazy">', url, alt
    )


def linked_frame(image: Image) -> str:
    return format_html(
        '<a href="{}">{}</a>', image.get_absolute_url(), thumbnail(image.frame_url, str(image))
    )


def count_of(rows: QuerySet[Any], field: str) -> Coalesce:
    """Counted for the rows on the page only, as a join and a grouping would not be."""
    counts = rows.filter(**{field: OuterRef("pk")}).values(field).annotate(count=Count("*"))
    return Coalesce(Subquery(counts.values("count")), 0)


class ReadOnlyAdmin(admin.ModelAdmin):
    """For rows that the product writes itself."""

    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ImageRowAdmin(ReadOnlyAdmin):
    """For rows that belong to one image."""

    list_select_related = ["image"]
    search_fields = ["image__name"]

    @admin.display(description="Frame")
    def frame(self, row: Any) -> str:
        return linked_frame(row.image)
