from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode

from flyexpress.catalog import exports, genes
from flyexpress.catalog.admin.base import ReadOnlyAdmin, linked_frame, thumbnail
from flyexpress.catalog.admin.filters import DoubtFilter, StageSourceFilter
from flyexpress.catalog.admin.forms import BatchForm, BulkForm, ImageForm
from flyexpress.catalog.batches import submit_batch
from flyexpress.catalog.corrections import correct_images
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Collection, Doubt, File, Image
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.removal import delete_images
from flyexpress.catalog.stages import stage_name
from flyexpress.errors import InputError

MOST_AT_ONCE = 200  # images; a larger correction becomes a job
LISTED_FOR_DELETION = 100
FEW_NAMES = 500


@admin.register(Image)
class ImageAdmin(admin.ModelAdmin):
    form = ImageForm
    change_form_template = "admin/image.html"
    list_display = [
        "frame_picture",
        "pattern_picture",
        "__str__",
        "gene",
        "stage_in_force",
        "stage_range",
        "view",
        "collection",
        "doubt",
    ]
    list_display_links = ["frame_picture", "__str__"]
    list_filter = ["collection", DoubtFilter, StageSourceFilter, "stage", "stage_range", "view", "reviewed"]
    list_per_page = 50
    search_fields = ["name"]
    search_help_text = "Part of a file's name, or any name of a gene."
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    ordering = ["-pk"]
    save_on_top = True
    actions = ["correct", "mark_reviewed", "export_table", "export_zip"]
    readonly_fields = ["metadata"]
    fieldsets = [
        (None, {"fields": ["seen_revision", "curated_stage", "stage_range", "curated_view", "curated_flip"]}),
        ("Pattern", {"fields": ["threshold", "embryo", "plane", "reviewed"]}),
        ("Genes", {"fields": ["genes", "terms", "genotype", "assay", "probe"]}),
        ("Origin", {"fields": ["collection", "source", "link", "credit", "metadata"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> ImageQuerySet:
        return Image.objects.visible_to(request.user).with_genes()

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if not (text := search_term.strip()):
            return queryset, False
        (found,) = genes.resolve([text])
        named = Image.objects.of_genes([match.gene for match in found.matches]).values_list("pk", flat=True)
        by_name = Q(name__icontains=text)
        # A rare name would cost a scan of all images twice: to count them, and to fill the page.
        few = list(Image.objects.filter(by_name).order_by().values_list("pk", flat=True)[:FEW_NAMES])
        return queryset.filter(Q(pk__in=[*named, *few]) | (by_name if len(few) == FEW_NAMES else Q())), False

    @admin.display(description="Frame")
    def frame_picture(self, image: Image) -> str:
        return thumbnail(image.frame_url, f"Frame of {image}")

    @admin.display(description="Pattern")
    def pattern_picture(self, image: Image) -> str:
        return thumbnail(image.pattern_url, f"Pattern of {image}")

    @admin.display
    def gene(self, image: Image) -> str:
        names = ", ".join(str(label.gene or label) for label in image.labels.all())
        return format_html("<i>{}</i>{}", names, " (simulated)" * image.simulated)

    @admin.display(description="Stage", ordering="stage_score")
    def stage_in_force(self, image: Image) -> str:
        return f"{image.substage or stage_name(image.stage)}, {image.stage_source}" if image.stage else "–"

    @admin.display(ordering="urgency")
    def doubt(self, image: Image) -> str:
        return "" if image.reviewed else ", ".join(str(Doubt(doubt).label) for doubt in image.doubts)

    def get_form(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # a new class for each request
        form.user = request.user
        return form

    def save_model(self, request: HttpRequest, obj: Image, form: Any, change: bool) -> None:
        form.apply()

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return redirect(f"{reverse('admin:catalog_change_changelist')}?{urlencode({'image': object_id})}")

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        """Images are added in batches, which are checked first."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = BatchForm(request.POST or None, request.FILES or None)
        if form.is_valid():
            return redirect(submit_batch(**form.cleaned_data, user=request.user, check_only=True))
        context = {"title": "Add images", "form": form, "collections": Collection.objects.all()}
        return self._page(request, "admin/batch.html", context)

    def _page(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        return render(
            request, template, {**self.admin_site.each_context(request), "opts": self.opts, **context}
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Derived rows and history go with their image, and need neither listing nor a permission."""
        count = objs.count() if isinstance(objs, QuerySet) else len(objs)
        return [str(image) for image in objs[:LISTED_FOR_DELETION]], {"images": count}, set(), []

    def delete_model(self, request: HttpRequest, obj: Image) -> None:
        delete_images(Image.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        delete_images(queryset)

    @admin.action(description="Set stage, view, flip, gene or collection…", permissions=["change"])
    def correct(self, request: HttpRequest, images: ImageQuerySet) -> HttpResponse | None:
        form = BulkForm(request.POST if "apply" in request.POST else None)
        if form.is_valid():
            return self._correct(request, images, form.edit())
        selection = [
            (name, value)
            for name in ("_selected_action", "select_across")
            for value in request.POST.getlist(name)
        ]
        return self._page(
            request,
            "admin/bulk.html",
            {"title": f"Correct {images.count():,} images", "form": form, "selection": selection},
        )

    @admin.action(description="Mark as reviewed", permissions=["change"])
    def mark_reviewed(self, request: HttpRequest, images: ImageQuerySet) -> HttpResponse | None:
        return self._correct(request, images, {"reviewed": True})

    def _correct(self, request: Any, images: ImageQuerySet, edit: dict[str, Any]) -> HttpResponse | None:
        ids = list(images.values_list("pk", flat=True))
        if len(ids) > MOST_AT_ONCE:
            return redirect(start_job("correct images", user=request.user, images=ids, edit=edit))
        try:
            changed = correct_images(dict.fromkeys(ids, edit), user=request.user)
            self.message_user(request, f"Changed {changed} of {len(ids)} images.")
        except InputError as error:
            self.message_user(request, f"Nothing was changed: {error}.", messages.ERROR)
        return None

    @admin.action(description="Export as a table", permissions=["view"])
    def export_table(self, request: HttpRequest, images: ImageQuerySet) -> HttpResponseBase:
        return exports.table_response(images)

    @admin.action(description="Export as a zip with a manifest", permissions=["view"])
    def export_zip(self, request: HttpRequest, images: ImageQuerySet) -> HttpResponseBase | None:
        try:
            return exports.zip_response(images)
        except InputError as error:
            self.message_user(request, f"Nothing was exported: {error}.", messages.ERROR)
            return None


@admin.register(File)
class FileAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "frame", "width", "height", "size"]
    fields = ["frame", "sha256", "width", "height", "size"]
    search_fields = ["sha256__startswith"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[File]:
        return super().get_queryset(request).prefetch_related("images")

    @admin.display
    def frame(self, file: File) -> str:
        return next((linked_frame(image) for image in file.images.all()), "")
