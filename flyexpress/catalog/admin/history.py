from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from flyexpress.catalog.admin.base import ImageRowAdmin
from flyexpress.catalog.corrections import revert
from flyexpress.catalog.models import Change
from flyexpress.errors import InputError


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(item[0] if isinstance(item, list) else item for item in value) or "–"
    return "–" if value in (None, "") else str(value)


@admin.register(Change)
class ChangeAdmin(ImageRowAdmin):
    list_display = ["time", "frame", "image", "what", "was", "became", "who", "undo"]
    list_display_links = None
    list_select_related = ["image", "user"]
    list_filter = [("user", admin.RelatedOnlyFieldListFilter), "field"]
    actions = ["revert_selected"]

    @admin.display(ordering="field")
    def what(self, change: Change) -> str:
        return change.field_name

    @admin.display
    def was(self, change: Change) -> str:
        return _shown(change.before)

    @admin.display
    def became(self, change: Change) -> str:
        return _shown(change.after)

    @admin.display(ordering="user")
    def who(self, change: Change) -> str:
        return str(change.user or "an import")

    @admin.display(description="")
    def undo(self, change: Change) -> str:
        address = reverse("admin:catalog_change_revert", args=[change.pk])
        return format_html('<button class="button" formaction="{}">Revert</button>', address)

    def has_revert_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.change_image")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.revert_view))
        return [path("<int:pk>/revert/", view, name="catalog_change_revert"), *super().get_urls()]

    def revert_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_revert_permission(request):
            raise PermissionDenied
        change = get_object_or_404(Change, pk=pk)
        self.revert_selected(request, Change.objects.filter(pk=pk))
        return redirect("admin:catalog_image_history", change.image_id)

    @admin.action(description="Revert the selected changes", permissions=["revert"])
    def revert_selected(self, request: Any, changes: QuerySet[Change]) -> None:
        reverted = 0
        for change in changes.order_by("-pk"):
            try:
                revert(change, user=request.user)
                reverted += 1
            except InputError as error:
                self.message_user(request, f"Not reverted: {error}.", messages.ERROR)
        if reverted:
            self.message_user(request, f"Reverted {reverted} change{'s' * (reverted > 1)}.")
