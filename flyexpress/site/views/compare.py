"""The page that compares genes."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flyexpress.catalog import genes as resolver
from flyexpress.catalog.models import Gene
from flyexpress.catalog.spelling import LONGEST_NAME
from flyexpress.catalog.stages import View
from flyexpress.errors import InputError
from flyexpress.site import comparison
from flyexpress.site.comparison import COLOURS, MOST_GENES, Cell, Row
from search.maps.periods import FIXED_LEVELS, Level, parse_level
from search.maps.selections import Selection, Strength

SUGGESTIONS = 8
OVERLAPS_SHOWN = 3


@require_safe
def compare(request: HttpRequest) -> HttpResponse:
    typed = [*request.GET.getlist("gene"), request.GET.get("q", "")]
    found, remarks = comparison.find_genes(typed, request.user)
    genes = found[:MOST_GENES]
    # Links and forms carry ids, so that a shared address keeps its genes when they are renamed.
    state = _changed(request.GET, gene=[gene.pk for gene in genes], q=[])
    hidden, chosen = (comparison.ids_in(state.getlist(name)) for name in ("hide", "show"))
    context: dict[str, Any] = {
        "state": state,
        "fields": [(name, value) for name, values in state.lists() for value in values],
        "legend": [_entry(state, gene, colour, hidden) for gene, colour in zip(genes, COLOURS, strict=False)],
        "shared_colour": comparison.SHARED_COLOUR,
        "remarks": remarks,
        "left_out": found[MOST_GENES:],
        "full": len(genes) == MOST_GENES,
        "levels": FIXED_LEVELS,
        "views": [view.value for view in View],
        "strengths": [strength.value for strength in Strength],
    }
    try:
        selection = Selection.parse(state, request.user, private_too=True)
        level = parse_level(state.get("level") or Level.STAGE, FIXED_LEVELS)
    except InputError as error:
        return render(request, "site/compare.html", context | {"error": error}, status=400)
    rows = comparison.compare_genes(genes, selection, level, chosen)
    context |= {
        "selection": selection,
        "level": level,
        "unchosen": _changed(state, show=[]).urlencode(),
        "rows": [_shown(row, selection.stain, hidden, chosen) for row in rows],
        "unpictured": [
            gene for place, gene in enumerate(genes) if not any(row.cells[place].image for row in rows)
        ],
        "never_meet": len(genes) > 1 and all(sum(bool(cell.image) for cell in row.cells) < 2 for row in rows),
    }
    return render(request, "site/compare.html", context)


@require_safe
def suggest(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "").strip()[:LONGEST_NAME]
    context = {
        "matches": resolver.suggest(text, request.user, SUGGESTIONS),
        "state": _changed(request.GET, q=[]),
    }
    return render(request, "site/compare_suggestions.html", context)


def _changed(state: QueryDict, **lists: list[Any]) -> QueryDict:
    changed = state.copy()
    for name, values in lists.items():
        changed.setlist(name, [str(value) for value in values])
        if not values:
            del changed[name]
    return changed


def _entry(state: QueryDict, gene: Gene, colour: str, hidden: set[int]) -> dict[str, Any]:
    others = [pk for pk in state.getlist("gene") if pk != str(gene.pk)]
    return {
        "gene": gene,
        "colour": colour,
        "hidden": gene.pk in hidden,
        "toggled": _changed(state, hide=sorted(hidden ^ {gene.pk})).urlencode(),
        "removed": _changed(state, gene=others, hide=sorted(hidden - {gene.pk})).urlencode(),
    }


def _shown(row: Row, stain: Strength, hidden: set[int], chosen: set[int]) -> dict[str, Any]:
    overlaps = [one for one in row.overlaps if not {one.first.pk, one.second.pk} & hidden]
    return {
        "period": row.period,
        "cells": [
            (cell, colour, _next_image(cell, chosen))
            for cell, colour in zip(row.cells, COLOURS, strict=False)
        ],
        "overlay": row.overlay_query(stain, hidden),
        "overlaps": overlaps[:OVERLAPS_SHOWN],
        "simulated": any(cell.image and cell.image.simulated for cell in row.cells),
    }


def _next_image(cell: Cell, chosen: set[int]) -> str:
    """The `show` parameters that move this cell on, and leave the others as they are."""
    if len(cell.images) < 2:
        return ""
    ids = [*sorted(chosen.difference(cell.images)), cell.images[cell.number % len(cell.images)]]
    return "&".join(f"show={pk}" for pk in ids)
