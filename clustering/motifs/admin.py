from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from clustering.models import Cluster
from clustering.motifs import models
from clustering.motifs.models import Motif, MotifSet, Region, RegionSet
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.sequences.gff import LONGEST_CUT, UPSTREAM_BASES
from clustering.motifs.sequences.species import parse_species, parse_species_list
from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.catalog.admin.forms import ManyFilesField
from flyexpress.errors import InputError


class SequencesForm(forms.Form):
    uploads = ManyFilesField(
        label="Files",
        required=False,
        allow_empty_file=True,
        help_text="FASTA, gapped alignments, a genome with its GFF or GTF, or a table of sets.",
    )
    download = forms.BooleanField(
        required=False,
        label="Or download",
        help_text="The upstream regions of D. melanogaster, cut from UCSC’s dm6 (50 MB).",
    )
    species = forms.CharField(
        required=False,
        help_text="Where the headers name none, such as Dyak. By default from the file’s name, or Dmel.",
    )
    kind = forms.ChoiceField(required=False, choices=[("", "tell from the names"), *models.REGION_KINDS])
    length = forms.IntegerField(
        initial=UPSTREAM_BASES, min_value=1, max_value=LONGEST_CUT, help_text="To cut from a genome."
    )
    replace = forms.BooleanField(required=False, help_text="Let other bases take the place of stored ones.")


class MotifsForm(forms.Form):
    upload = forms.FileField(
        label="File", help_text="From MEME, STREME, DREME, MAST, FIMO, PhyME or JASPAR, or count matrices."
    )
    cluster = forms.ModelChoiceField(
        Cluster.objects.defer("patterns"),
        required=False,
        widget=forms.NumberInput,
        help_text="Its id, as its page shows it. With none, the motifs are public, "
        "and a database such as JASPAR becomes a library of known motifs.",
        error_messages={"invalid_choice": "There is no cluster with this id."},
    )
    known = forms.NullBooleanField(
        required=False,
        widget=forms.Select(choices=[("", "tell from the file"), ("true", "yes"), ("false", "no")]),
        help_text="Whether they are a library that names other motifs.",
    )
    species = forms.CharField(
        required=False, help_text="For PhyME: those that were exported, if not the usual eight."
    )


class DeletableAdmin(ReadOnlyAdmin):
    """What hangs on such a row is derived from it, and far too much to list."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return admin.ModelAdmin.has_delete_permission(self, request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [str(row) for row in objs[:100]], {self.opts.verbose_name_plural: len(objs)}, set(), []

    def refuse(self, request: HttpRequest, error: InputError) -> None:
        self.message_user(request, f"Nothing was started: {str(error).rstrip('.')}.", messages.ERROR)


class ImportingAdmin(DeletableAdmin):
    """Adding is importing a file."""

    import_form: type[forms.Form]
    import_title: str

    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        sent = request.POST if request.method == "POST" else None
        form = self.import_form(sent, request.FILES or None, initial=request.GET.dict())
        if form.is_valid():
            try:
                return redirect(self.carry_out(request, form.cleaned_data))
            except InputError as error:
                form.add_error(None, f"Nothing was stored: {str(error).rstrip('.')}.")
        context = {"opts": self.opts, "title": self.import_title, "form": form}
        return render(request, "admin/motif_import.html", self.admin_site.each_context(request) | context)

    def carry_out(self, request: Any, given: dict[str, Any]) -> Any:
        """Import, and return the row whose page tells how it went."""
        raise NotImplementedError


@admin.register(Region)
class RegionAdmin(ImportingAdmin):
    import_form, import_title = SequencesForm, "Import sequences"
    list_display = ["name", "kind", "gene"]
    list_filter = ["kind"]
    list_select_related = ["label__gene"]
    search_fields = ["name", "label__gene__symbol"]

    def carry_out(self, request: Any, given: dict[str, Any]) -> Any:
        from clustering.motifs.jobs import Options, start_sequence_import

        uploads = list(filter(None, given["uploads"]))
        if bool(uploads) == given["download"]:
            raise InputError("choose files or the download, and not both")
        species = given["species"] and parse_species(given["species"])
        options = Options(
            species, Kind(given["kind"]) if given["kind"] else None, given["length"], given["replace"]
        )
        return start_sequence_import(uploads, options, user=request.user)


@admin.register(models.Sequence)
class SequenceAdmin(DeletableAdmin):
    list_display = ["__str__", "species", "length", "contig", "start", "strand"]
    list_filter = ["species", "region__kind"]
    list_select_related = ["region"]
    search_fields = ["region__name", "region__label__gene__symbol"]


@admin.register(RegionSet)
class RegionSetAdmin(DeletableAdmin):
    search_fields = ["name"]
    actions = ["find_motifs"]

    @admin.action(description="Find motifs in the selected sets", permissions=["find"])
    def find_motifs(self, request: Any, queryset: QuerySet[RegionSet]) -> HttpResponse | None:
        from clustering.motifs.finding import set_for
        from clustering.motifs.jobs import start_finding
        from clustering.motifs.sequences.choice import choose

        known, started = Motif.objects.known().exists(), []
        for chosen in queryset:
            try:
                place = set_for(choose(set_name=chosen.name, viewer=request.user), user=request.user)
                start_finding(place, user=request.user, known=known)
                started.append(place)
            except InputError as error:
                self.refuse(request, InputError(f"in {chosen}, {error}"))
        if started and len(started) == len(queryset):
            return redirect(started[0] if len(started) == 1 else "motifs")
        return None

    def has_find_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("motifs.add_motifset")


class ScanningAdmin(DeletableAdmin):
    actions = ["scan"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).visible_to(request.user)  # type: ignore[attr-defined]

    def has_scan_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("motifs.add_scan")

    @admin.action(description="Scan the genome for the selected motifs", permissions=["scan"])
    def scan(self, request: Any, queryset: QuerySet[Any]) -> HttpResponse | None:
        from clustering.motifs.jobs import start_scan

        motifs = queryset if self.model is Motif else Motif.objects.with_matrix().filter(set__in=queryset)
        try:
            if not (sets := MotifSet.objects.filter(motifs__in=motifs).distinct()):
                raise InputError("there is no motif with a matrix to scan for")
            jobs = [start_scan(list(motifs.filter(set=one)), one, user=request.user) for one in sets]
        except InputError as error:
            self.refuse(request, error)
            return None
        return redirect(jobs[-1])


@admin.register(MotifSet)
class MotifSetAdmin(ScanningAdmin, ImportingAdmin):
    import_form, import_title = MotifsForm, "Import motifs"
    list_display = ["name", "origin", "cluster", "format", "user", "created"]
    list_filter = ["origin"]
    list_select_related = ["cluster", "user"]
    search_fields = ["name"]
    exclude = ["regions"]

    def carry_out(self, request: Any, given: dict[str, Any]) -> Any:
        from clustering.motifs.jobs import import_upload
        from clustering.motifs.sequences.choice import find_cluster

        cluster = find_cluster(given["cluster"] and given["cluster"].pk, request.user)
        species = parse_species_list([given["species"]])
        imported = import_upload(
            given["upload"], cluster=cluster, known=given["known"], species=species, user=request.user
        )
        for note in imported.notes:
            if note not in imported.set.notes:  # those are on the set's page
                self.message_user(request, note)
        return imported.set


@admin.register(Motif)
class MotifAdmin(ScanningAdmin):
    list_display = ["name", "factor", "consensus", "set", "p_value", "e_value"]
    list_filter = ["set__origin"]
    list_select_related = ["set"]
    search_fields = ["name", "factor"]


class ResultAdmin(ReadOnlyAdmin):
    """For rows that are as private as the set of motifs that `path` leads to."""

    path = "motif__set"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        visible = MotifSet.objects.visible_to(request.user)
        return super().get_queryset(request).filter(**{f"{self.path}__in": visible})


@admin.register(models.Site)
class SiteAdmin(ResultAdmin):
    list_display = ["motif", "sequence_name", "gene", "start", "end", "strand", "p_value"]
    list_filter = [("gene", admin.EmptyFieldListFilter)]
    list_select_related = ["motif", "gene"]
    search_fields = ["sequence_name", "motif__name"]


@admin.register(models.Resemblance)
class ResemblanceAdmin(ResultAdmin):
    list_display = ["motif", "known", "similarity", "e_value"]
    search_fields = ["motif__name", "known__factor"]


@admin.register(models.Enrichment)
class EnrichmentAdmin(ResultAdmin):
    path = "set"
    list_display = ["known", "set", "genes", "expected", "corrected"]
    search_fields = ["set__name", "known__factor"]


@admin.register(models.Scan)
class ScanAdmin(ResultAdmin, DeletableAdmin):
    list_display = ["motif", "p_value", "regions", "hits", "genes", "created"]
    search_fields = ["motif__name", "motif__factor"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer("packed_hits", "packed_ranking")


@admin.register(models.PatternCheck)
class PatternCheckAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "candidates", "observed", "p_value"]
    list_select_related = ["set"]
    search_fields = ["set__name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return models.PatternCheck.objects.visible_to(request.user)
