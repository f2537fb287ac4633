from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.catalog.batches import apply_batch, can_apply
from flyexpress.catalog.jobs import retry_job
from flyexpress.catalog.models import Image, Job
from flyexpress.errors import InputError

SHOWN_IMAGES = 60


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "state", "progress", "user", "created", "error"]
    list_filter = ["state", "kind"]
    list_select_related = ["user"]
    search_fields = ["kind", "error"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return super().get_queryset(request).defer("parameters", "report")

    @admin.display
    def progress(self, job: Job) -> str:
        return f"{job.done:,} of {job.total:,}" if job.total else ""

    def change_view(self, request: Any, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        """A job's page follows its progress, shows its report, and offers the next step."""
        if not request.user.has_perm("catalog.add_job" if request.method == "POST" else "catalog.view_job"):
            raise PermissionDenied
        job = self.get_object(request, object_id)
        if job is None:
            raise Http404
        if request.method == "POST":
            try:
                if "apply" in request.POST:
                    job = apply_batch(job, user=request.user)
                else:
                    retry_job(job)
            except InputError as error:
                self.message_user(request, f"Nothing was started: {error}.", messages.ERROR)
            return redirect(job)
        ids = job.report.get("images", [])
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": str(job),
            "job": job,
            "can_apply": can_apply(job),
            "image_count": len(ids),
            "images": Image.objects.filter(pk__in=ids[:SHOWN_IMAGES]).order_by("pk"),
        }
        return render(request, "admin/job.html", context)
