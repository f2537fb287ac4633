from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from flyexpress.catalog.admin.base import count_of
from flyexpress.catalog.models import Collection, Image


@admin.register(Collection)
class CollectionAdmin(admin.ModelAdmin):
    list_display = ["name", "public", "size"]
    list_filter = ["public"]
    search_fields = ["name"]
    filter_horizontal = ["users", "groups"]
    actions = ["publish", "withdraw"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Collection]:
        images = count_of(Image.objects.order_by(), "collection")
        return super().get_queryset(request).annotate(image_count=images).order_by("name")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every derived row, and ask for a permission to delete each kind."""
        listed = [f"{one}, with its terms and the cluster runs that used it" for one in objs]
        filled = [f"The images of {one}: delete or move them first" for one in objs if one.images.exists()]
        return listed, {"collections": len(listed)}, set(), filled

    @admin.display(description="Images", ordering="image_count")
    def size(self, collection: Any) -> str:
        images = reverse("admin:catalog_image_changelist")
        return format_html(
            '<a href="{}?collection__id__exact={}">{}</a>',
            images,
            collection.pk,
            f"{collection.image_count:,}",
        )

    @admin.action(description="Publish: let everyone see them", permissions=["change"])
    def publish(self, request: HttpRequest, collections: QuerySet[Collection]) -> None:
        self._set_public(request, collections, True)

    @admin.action(description="Make private", permissions=["change"])
    def withdraw(self, request: HttpRequest, collections: QuerySet[Collection]) -> None:
        self._set_public(request, collections, False)

    def _set_public(self, request: HttpRequest, collections: QuerySet[Collection], public: bool) -> None:
        for collection in collections:
            collection.public = public
            collection.save(update_fields=["public"])
            self.log_change(request, collection, "Published." if public else "Made private.")
            self.message_user(request, f"“{collection}” is now {'public' if public else 'private'}.")
