from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from flyexpress.catalog.admin.base import ImageRowAdmin, thumbnail
from flyexpress.catalog.admin.forms import BatchForm, ImageForm
from flyexpress.catalog.admin.images import ImageAdmin
from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.models.images import LONGEST_CYCLE
from flyexpress.catalog.moments import temporal_class_name
from flyexpress.catalog.removal import delete_images
from flyexpress.errors import InputError
from staging.cycle14.models import Channel, ConfocalEmbryo, EmbryoQuerySet
from staging.cycle14.services import channels_of


class FilesForm(BatchForm):
    all_embryos = None  # type: ignore[assignment]
    channels = forms.CharField(
        required=False,
        help_text="Their genes in order, such as DAPI, eve, hb, where the files do not name them. "
        "A - leaves one out.",
    )
    eve = forms.CharField(required=False, label="Eve channel", help_text="Only if none is named eve.")
    genotype = forms.CharField(required=False, help_text="By default the file's, or wild type.")
    assay = forms.CharField(required=False, help_text="By default, immunofluorescence.")
    credit = forms.CharField(required=False)
    dry_run = forms.BooleanField(required=False, label="Only check", help_text="Report, but store nothing.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["uploads"].help_text = "Up to 1,000 TIFFs and tables, or zips of them: 4 GB in all."


class EmbryoForm(ImageForm):
    genes = terms = link = None  # type: ignore[assignment]
    curated_minutes = forms.FloatField(
        required=False,
        min_value=0,
        max_value=LONGEST_CYCLE,
        help_text="Into cleavage cycle 14, on the model's clock. Leave it empty to use the predicted age.",
    )

    class Meta:
        model = ConfocalEmbryo
        fields = [
            *("curated_minutes", "curated_class", "curated_stage"),
            *("eve_plane", "curated_flip", "genotype", "collection"),
        ]
        labels = {"eve_plane": "Eve channel"}
        help_texts = {
            "curated_class": "Leave it empty to let the class follow the minutes.",
            "curated_stage": "Cycles 10 to 13 are stage 4, and 14A is stage 5. An age sets it to 5.",
            "eve_plane": "Counted from 1. Leave it empty for the one that is named eve, or looks like it.",
            "curated_flip": "What turns the file's embryo upright. Leave it empty for the model's choice.",
        }

    def edit(self) -> dict[str, Any]:
        given = self.cleaned_data | {"collection": self.cleaned_data["collection"].pk}
        return {name: given[name] for name in self.changed_data if name in self.Meta.fields}


class AgeFilter(admin.SimpleListFilter):
    title = parameter_name = "age"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in ("curated", "predicted", "none")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        uncurated, ageless = Q(curated_minutes=None, curated_class=None), Q(temporal_class=None)
        conditions = {"curated": ~uncurated, "predicted": uncurated & ~ageless, "none": ageless}
        return queryset.filter(conditions.get(self.value() or "", Q()))


@admin.register(ConfocalEmbryo)
class EmbryoAdmin(ImageAdmin):
    form = EmbryoForm
    change_form_template = None  # type: ignore[assignment]
    list_display = ["picture", "__str__", "genes_shown", "age", "predicted", "name", "collection"]
    list_display_links = ["picture", "__str__"]
    list_filter = ["collection", AgeFilter, "temporal_class", "stage"]
    search_help_text = "Part of an embryo's or a file's name."
    actions: list[str] = []
    readonly_fields = ["channels", "predicted"]
    fieldsets = [(None, {"fields": [*readonly_fields, "seen_revision", *EmbryoForm.Meta.fields]})]

    def get_queryset(self, request: HttpRequest) -> EmbryoQuerySet:
        return ConfocalEmbryo.objects.visible_to(request.user).listed()

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        text = search_term.strip()
        return queryset.filter(Q(name__icontains=text) | Q(channel__embryo_name__icontains=text)), False

    @admin.display(description="First channel")
    def picture(self, embryo: ConfocalEmbryo) -> str:
        return thumbnail(embryo.frame_url, f"Frame of {embryo}")

    @admin.display(description="Genes")
    def genes_shown(self, embryo: Any) -> str:
        return format_html("<i>{}</i>{}", ", ".join(embryo.symbols), " (simulated)" * embryo.simulated)

    @admin.display(description="Age in force", ordering="stage_score")
    def age(self, embryo: ConfocalEmbryo) -> str:
        minutes = "" if embryo.minutes is None else f"{embryo.minutes:.1f} min, "
        name = temporal_class_name(embryo.temporal_class)
        return f"{minutes}{name}, {embryo.age_source}" if name else "–"

    @admin.display(ordering="channel__minutes")
    def predicted(self, embryo: ConfocalEmbryo) -> str:
        if (age := embryo.channel.age) is None:
            return embryo.channel.reason
        return f"{age.minutes:.1f} min ({age.low:.1f} to {age.high:.1f}), {age.class_name}"

    @admin.display
    def channels(self, embryo: ConfocalEmbryo) -> str:
        links = (
            (
                reverse("admin:catalog_image_change", args=[image.pk]),
                thumbnail(image.frame_url, ""),
                image.plane,
                ", ".join(map(str, image.genes)) or "no gene",
            )
            for image in channels_of(embryo)
        )
        each = format_html_join("", '<a href="{}">{}<span>{}: <i>{}</i></span></a>', links)
        return format_html('<div class="sheet">{}</div>', each)

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        from staging.cycle14.importer import submit_files  # slow to import

        if not self.has_add_permission(request):
            raise PermissionDenied
        form = FilesForm(request.POST or None, request.FILES or None)
        if form.is_valid():
            try:
                return redirect(submit_files(**form.cleaned_data, user=request.user))
            except InputError as error:
                form.add_error(None, f"Nothing was imported: {error}.")
        context = {"title": "Add confocal embryos", "form": form, "collections": Collection.objects.all()}
        return self._page(request, "admin/confocal_files.html", context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        names, counts, *rest = super().get_deleted_objects(objs, request)
        return names, {"embryos, with all their channels": counts["images"]}, *rest

    def delete_model(self, request: HttpRequest, obj: Image) -> None:
        self.delete_queryset(request, ConfocalEmbryo.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        delete_images(queryset.channels())


@admin.register(Channel)
class ChannelAdmin(ImageRowAdmin):
    list_display = ["__str__", "frame", "nuclei", "minutes", "temporal_class", "reason", "version"]
    list_filter = ["temporal_class", "version"]
    search_fields = ["image__name", "embryo_name"]
