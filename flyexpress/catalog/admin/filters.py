from typing import Any

from django.contrib import admin

from flyexpress.catalog.models import Doubt


class DoubtFilter(admin.SimpleListFilter):
    title = parameter_name = "doubt"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, Any]]:
        return [("any", "Any doubt"), *Doubt.choices]

    def queryset(self, request: Any, queryset: Any) -> Any:
        value = self.value()
        return queryset.in_doubt("" if value == "any" else value) if value else queryset


class StageSourceFilter(admin.SimpleListFilter):
    title = "source of the stage"
    parameter_name = "stage_source"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [("curated", "Curated"), ("predicted", "Predicted"), ("none", "No stage")]

    def queryset(self, request: Any, queryset: Any) -> Any:
        conditions: dict[str, dict[str, Any]] = {
            "curated": {"curated_stage__isnull": False},
            "predicted": {"curated_stage": None, "stage__isnull": False},
            "none": {"stage": None},
        }
        return queryset.filter(**conditions.get(self.value() or "", {}))
