"""Starting, repeating and deleting runs. Their results are shown on the site's own pages."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html

from clustering.models import Cluster, Member, Run, Tree
from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.errors import InputError


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "results", "state", "images", "user", "created"]
    list_select_related = ["job", "user"]
    search_fields = ["name"]
    actions = ["repeat"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return Run.objects.visible_to(request.user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("clustering.add_run")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("clustering.delete_run")

    def get_deleted_objects(self, runs: Any, request: HttpRequest) -> Any:
        """Django would list every member, and refuse because nobody may delete one on its own."""
        counts = {"cluster runs": len(runs), "clusters": Cluster.objects.filter(run__in=runs).count()}
        return [f"{run}, with its clusters and their motifs" for run in runs], counts, set(), []

    @admin.display
    def results(self, run: Run) -> str:
        return format_html('<a href="{}">Overview</a>', run.get_absolute_url())

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        from clustering.forms import RunForm  # these load the science, which most commands do not need
        from clustering.runs import new_run, start

        if not self.has_add_permission(request):
            raise PermissionDenied
        form = RunForm(request.POST if request.method == "POST" else None, request.user)
        if form.is_valid():
            try:
                return redirect(start(new_run(form.cleaned_data, user=request.user)))
            except InputError as error:
                form.add_error(None, f"Nothing was started: {error}.")
        context = {**self.admin_site.each_context(request), "opts": self.opts, "title": "Start a cluster run"}
        return render(request, "admin/cluster_run.html", context | {"form": form})

    @admin.action(description="Repeat with the same parameters", permissions=["add"])
    def repeat(self, request: Any, runs: QuerySet[Run]) -> None:
        from clustering.runs import new_repeat, start

        for run in runs:
            try:
                self.message_user(
                    request, f"{start(new_repeat(run, user=request.user))} repeats run {run.pk}."
                )
            except InputError as error:
                self.message_user(request, f"{run} was not repeated: {error}.", messages.ERROR)


@admin.register(Tree)
class TreeAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "genes", "k", "proposed_k", "image_k"]
    search_fields = ["period", "run__name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tree]:
        return Tree.objects.filter(run__in=Run.objects.visible_to(request.user))


@admin.register(Cluster)
class ClusterAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "size", "likeness"]
    list_select_related = ["run"]
    search_fields = ["period", "run__name", "=genes__symbol"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Cluster]:
        return Cluster.objects.visible_to(request.user).defer("patterns")


@admin.register(Member)
class MemberAdmin(ReadOnlyAdmin):
    list_display = ["gene", "cluster", "likeness"]
    list_select_related = ["gene", "cluster"]
    search_fields = ["=gene__symbol", "=gene__fbgn"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Member]:
        return Member.objects.filter(cluster__in=Cluster.objects.visible_to(request.user))
