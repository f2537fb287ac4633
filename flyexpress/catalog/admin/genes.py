"""Genes, and the page where a curator settles a name that is unknown or ambiguous."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AutocompleteSelect
from django.contrib.auth.models import User
from django.db.models import Case, Model, Q, QuerySet, When
from django.db.models.functions import Length
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from flyexpress.catalog import genes
from flyexpress.catalog.admin.base import ReadOnlyAdmin, count_of
from flyexpress.catalog.models import Annotation, Gene, GeneLabel, GeneName, Image
from flyexpress.catalog.spelling import gene_key, plain_name


def names_beginning(text: str) -> QuerySet[GeneName]:
    return GeneName.objects.filter(key__startswith=gene_key(text))


def labels_matching(text: str) -> QuerySet[GeneLabel]:
    """Those written with this text in them, and those of the genes that it names."""
    named = [match.gene for match in genes.resolve([text])[0].matches]
    written = text.replace("\0", "").strip()
    return GeneLabel.objects.filter(
        Q(text__icontains=written) | Q(identifier__iexact=written) | Q(gene__in=named)
    )


class OriginFilter(admin.SimpleListFilter):
    title = parameter_name = "origin"

    def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, str]]:
        return [("flybase", "FlyBase"), ("provisional", "provisional")]

    def queryset(self, request: HttpRequest, queryset: Any) -> QuerySet[Gene]:
        if self.value() == "provisional":
            return queryset.provisional()
        return queryset.of_flybase() if self.value() else queryset


@admin.register(Gene)
class GeneAdmin(ReadOnlyAdmin):
    list_display = ["symbol", "name", "fbgn", "cg"]
    list_filter = [OriginFilter]
    search_fields = ["symbol"]
    search_help_text = "Any name or id, or its beginning."
    fields = ["symbol", "name", "fbgn", "cg", "known_as"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Gene]:
        return Gene.objects.visible_to(request.user)

    @admin.display(description="known as")
    def known_as(self, gene: Gene) -> str:
        names = gene.names.order_by("kind", "key")
        return format_html_join(", ", "{} ({})", ((name.text, name.get_kind_display()) for name in names))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Gene], search_term: str
    ) -> tuple[QuerySet[Gene], bool]:
        if not search_term.strip():
            return queryset, False
        meant = [match.gene.pk for match in genes.resolve([search_term])[0].matches]
        found = queryset.filter(
            pk__in=names_beginning(search_term)
            .values("gene")
            .union(Gene.objects.filter(pk__in=meant).order_by().values("pk"))
        )
        if "o" in request.GET:  # the curator sorts by a column
            return found, False
        rank = Case(
            When(pk__in=meant, then=0), When(symbol__istartswith=plain_name(search_term), then=1), default=2
        )
        return found.order_by(rank, Length("symbol"), "symbol", "pk"), False


@admin.register(GeneName)
class GeneNameAdmin(ReadOnlyAdmin):
    list_display = ["text", "kind", "gene", "source"]
    list_filter = ["kind", "source"]
    list_select_related = ["gene"]
    ordering = ["key", "pk"]
    search_fields = ["key"]
    search_help_text = "A name or its beginning."
    fields = ["text", "kind", "gene", "source"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[GeneName]:
        return GeneName.objects.exclude(source=GeneName.Source.LABEL)  # those only repeat the labels

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[GeneName], search_term: str
    ) -> tuple[QuerySet[GeneName], bool]:
        return queryset & names_beginning(search_term), False


class SettleForm(forms.ModelForm):
    candidate = forms.ModelChoiceField(
        Gene.objects.none(), required=False, widget=forms.RadioSelect, label="It means"
    )
    other = forms.ModelChoiceField(
        Gene.objects.all(),
        required=False,
        label="Or another gene",
        help_text="Search by any name or id.",
        widget=AutocompleteSelect(GeneLabel._meta.get_field("gene"), admin.site),
    )

    class Meta:
        model = GeneLabel
        fields: list[str] = []

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        label = self.instance
        reasons = {match.gene.pk: f"by its {match.matched_by}" for match in genes.explain(label).matches}
        if label.gene and label.gene.provisional:
            reasons[label.gene.pk] = (
                "keep the name, for a reporter or anything else that FlyBase does not list"
            )
        elif label.gene:
            reasons.setdefault(label.gene.pk, "the present choice")
        field = cast("forms.ModelChoiceField[Gene]", self.fields["candidate"])
        field.queryset = Gene.objects.filter(pk__in=reasons).order_by(
            Case(When(fbgn="", then=1), default=0), "symbol"
        )
        field.label_from_instance = lambda gene: _describe(gene, reasons[gene.pk])  # type: ignore[method-assign,assignment]
        if label.status not in GeneLabel.WAITING:
            field.initial = label.gene_id

    def clean(self) -> dict[str, Any]:
        self.cleaned_data["chosen"] = self.cleaned_data.get("other") or self.cleaned_data.get("candidate")
        if not self.cleaned_data["chosen"] and not self.errors:
            raise forms.ValidationError("Choose one of the candidates, or search for another gene.")
        return self.cleaned_data


def _describe(gene: Gene, reason: str) -> str:
    details = ", ".join(filter(None, (gene.name, gene.fbgn, gene.cg))) or "provisional"
    return format_html("<i>{}</i> ({}): {}", gene.symbol, details, reason)


class WaitingFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, Any]]:
        return [("waiting", "waiting for a curator"), *GeneLabel.Status.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[GeneLabel]) -> QuerySet[GeneLabel]:
        if not (status := self.value()):
            return queryset
        return queryset.filter(status__in=GeneLabel.WAITING if status == "waiting" else [status])


@admin.register(GeneLabel)
class GeneLabelAdmin(ReadOnlyAdmin):
    form = SettleForm
    list_display = ["text", "identifier", "gene", "status", "image_count", "annotation_count"]
    list_filter = [WaitingFilter]
    list_select_related = ["gene"]
    search_fields = ["text"]
    search_help_text = "A name as it was written, or any name of its gene."
    readonly_fields = ["text", "identifier", "gene", "status", "finding", "used_by"]
    actions = ["keep_names", "leave_to_resolver"]

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return admin.ModelAdmin.has_change_permission(self, request, obj)

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> list[Any]:
        choices = ["candidate", "other"] if self.has_change_permission(request, obj) else []
        return [*self.readonly_fields, *choices]

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return [Case(When(status__in=GeneLabel.WAITING, then=0), default=1).asc(), "text", "pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[GeneLabel]:
        return (
            super()
            .get_queryset(request)
            .visible_to(request.user)  # type: ignore[attr-defined]
            .annotate(
                image_count=count_of(Image.labels.through.objects.all(), "genelabel"),
                annotation_count=count_of(Annotation.objects.live(), "label"),
            )
        )

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[GeneLabel], search_term: str
    ) -> tuple[QuerySet[GeneLabel], bool]:
        return (queryset.filter(pk__in=labels_matching(search_term)) if search_term else queryset), False

    @admin.display(description="images")
    def image_count(self, label: Any) -> int:
        return label.image_count

    @admin.display(description="annotations")
    def annotation_count(self, label: Any) -> int:
        return label.annotation_count

    @admin.display(description="the resolver says")
    def finding(self, label: GeneLabel) -> str:
        resolution = genes.explain(label)
        return resolution.message or f"{resolution.gene}, by its {resolution.matches[0].matched_by}."

    @admin.display(description="used by")
    def used_by(self, label: Any) -> str:
        annotations = f"{reverse('admin:catalog_annotation_changelist')}?label__id__exact={label.pk}"
        return format_html(
            '{} image(s) and <a href="{}">{} annotation(s)</a>',
            label.image_count,
            annotations,
            label.annotation_count,
        )

    def save_model(self, request: HttpRequest, obj: GeneLabel, form: SettleForm, change: bool) -> None:
        genes.settle(obj, form.cleaned_data["chosen"], user=cast(User, request.user))

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        """`settle` has logged the choice."""

    @admin.action(description="Keep the selected waiting names as they are written", permissions=["change"])
    def keep_names(self, request: HttpRequest, queryset: QuerySet[GeneLabel]) -> None:
        labels = list(
            queryset.filter(status__in=GeneLabel.WAITING, gene__isnull=False).select_related("gene")
        )
        for label in labels:
            genes.settle(label, cast(Gene, label.gene), user=cast(User, request.user))
        self._tell(request, len(labels), "kept as written")

    @admin.action(
        description="Take back the curators' choices for the selected names", permissions=["change"]
    )
    def leave_to_resolver(self, request: HttpRequest, queryset: QuerySet[GeneLabel]) -> None:
        labels = list(queryset.filter(status=GeneLabel.Status.CURATED))
        for label in labels:
            genes.unsettle(label, user=cast(User, request.user))
        self._tell(request, len(labels), "left to the resolver again")

    def _tell(self, request: HttpRequest, count: int, what: str) -> None:
        self.message_user(
            request, f"Names {what}: {count:,}.", messages.SUCCESS if count else messages.WARNING
        )
