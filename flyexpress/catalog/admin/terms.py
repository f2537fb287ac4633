"""Terms and their links, which imports write, and annotations, which curators add and withdraw."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join

from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.catalog.admin.genes import labels_matching
from flyexpress.catalog.models import Annotation, Term, TermLink
from flyexpress.catalog.terms import matching_terms

MOST_LINKS = 100  # shown on a term's page; "neuron" has thousands


def _terms_matching(text: str) -> QuerySet[Term]:
    return matching_terms(text, None, flags=True).order_by()


@admin.register(Term)
class TermAdmin(ReadOnlyAdmin):
    list_display = ["name", "kind", "fbbt"]
    list_filter = ["kind", ("fbbt", admin.EmptyFieldListFilter)]
    search_fields = ["key"]
    search_help_text = "Words of the name, a synonym or an FBbt id."
    fields = ["name", "kind", "fbbt", "definition", "synonyms", "above", "below"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Term]:
        return Term.objects.visible_to(request.user)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Term], search_term: str
    ) -> tuple[QuerySet[Term], bool]:
        if not search_term.strip():
            return queryset, False
        found = matching_terms(search_term, request.user, flags=True)
        order = (queryset if "o" in request.GET else found).query.order_by  # "o" is a column to sort by
        return found.filter(pk__in=queryset.values("pk")).order_by(*order), False

    def above(self, term: Term) -> str:
        return _linked(term.links_up.all(), "parent")

    def below(self, term: Term) -> str:
        return _linked(term.links_down.all(), "child")


def _linked(links: QuerySet[TermLink], end: str) -> str:
    shown = links.select_related("child", "parent").order_by(end)[:MOST_LINKS]
    rows = ((reverse("admin:catalog_term_change", args=[getattr(link, end).pk]), link) for link in shown)
    return format_html_join("", '<a href="{}">{}</a><br>', rows)


@admin.register(TermLink)
class TermLinkAdmin(ReadOnlyAdmin):
    list_display = ["child", "relation", "parent"]
    list_filter = ["relation"]
    list_select_related = ["child", "parent"]
    search_fields = ["child__key"]
    search_help_text = "A term at either end."

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[TermLink], search_term: str
    ) -> tuple[QuerySet[TermLink], bool]:
        if not search_term.strip():
            return queryset, False
        terms = _terms_matching(search_term)
        return queryset.filter(Q(child__in=terms) | Q(parent__in=terms)), False


@admin.register(Annotation)
class AnnotationAdmin(admin.ModelAdmin):
    """An annotation is withdrawn, and never deleted or rewritten, or the next import would bring it back."""

    list_display = ["label", "gene", "stage_range", "term", "collection", "withdrawn"]
    list_filter = ["stage_range", "term__kind", "withdrawn", "collection"]
    list_select_related = ["label__gene", "term", "collection"]
    search_fields = ["label__text"]
    search_help_text = "A gene by any name, or words of a term."
    autocomplete_fields = ["label", "term"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    actions = ["withdraw", "restore"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Annotation]:
        return Annotation.objects.visible_to(request.user)

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[Any]:
        return ["label", "stage_range", "term", "collection"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """They still go with their collection, whose own page asks here."""
        here = request.resolver_match and str(request.resolver_match.url_name).startswith(
            "catalog_annotation_"
        )
        return not here and super().has_delete_permission(request, obj)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Annotation], search_term: str
    ) -> tuple[QuerySet[Annotation], bool]:
        if not search_term.strip():
            return queryset, False
        found = Q(label__in=labels_matching(search_term)) | Q(term__in=_terms_matching(search_term))
        return queryset.filter(found), False

    @admin.display(ordering="label__gene__symbol")
    def gene(self, annotation: Annotation) -> object:
        return annotation.label.gene

    @admin.action(description="Withdraw the selected annotations", permissions=["change"])
    def withdraw(self, request: HttpRequest, queryset: QuerySet[Annotation]) -> None:
        self._set_withdrawn(request, queryset, True, "Withdrawn")

    @admin.action(description="Restore the selected annotations", permissions=["change"])
    def restore(self, request: HttpRequest, queryset: QuerySet[Annotation]) -> None:
        self._set_withdrawn(request, queryset, False, "Restored")

    @transaction.atomic
    def _set_withdrawn(
        self, request: HttpRequest, queryset: QuerySet[Annotation], state: bool, verb: str
    ) -> None:
        changing = queryset.exclude(withdrawn=state)
        LogEntry.objects.log_actions(
            cast(int, request.user.pk), changing.select_related("label", "term"), CHANGE, f"{verb}."
        )
        self.message_user(request, f"{verb}: {changing.update(withdrawn=state):,}.")
