"""The page that exports the sequences of a cluster, a named set or a list of genes."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from clustering.motifs.models import REGION_KINDS, Motif, RegionSet, Sequence
from clustering.motifs.sequences.choice import Choice, choose, find_cluster
from clustering.motifs.sequences.export import Export, Tool
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.sequences.species import PENG_SPECIES, by_distance, parse_species_list, species_name
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.numbers import parse_number
from flyexpress.errors import InputError
from flyexpress.site.motifs import optional_choice, sequence_file

SHOWN = 100  # regions in the table


def chosen(given: QueryDict, viewer: Viewer) -> Choice:
    number = parse_number("cluster", given.get("cluster"), 0, 10**18, whole=True)
    return choose(
        cluster=find_cluster(None if number is None else int(number), viewer),
        set_name=given.get("set") or "",
        genes=given.getlist("genes"),
        kind=optional_choice(given, "kind", Kind),
        viewer=viewer,
    )


@csrf_exempt  # it changes nothing, and takes POST only because a list of genes may be long
@require_http_methods(["GET", "HEAD", "POST"])
def sequences(request: HttpRequest, error: InputError | None = None) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    stored = set(Sequence.objects.values_list("species", flat=True).distinct())
    context: dict[str, Any] = {
        "given": given,
        "genes": "\n".join(given.getlist("genes")),
        "kinds": REGION_KINDS,
        "sets": RegionSet.objects.values_list("name", flat=True),
        "stored": stored,
        "species": [(code, species_name(code)) for code in by_distance({*stored, *PENG_SPECIES})],
        "ticked": given.getlist("species") or PENG_SPECIES,
        "error": error,
    }
    try:
        if context["genes"].strip() or given.get("cluster") or given.get("set"):
            context["choice"] = choice = chosen(given, request.user)
            export = Export.of(choice, parse_species_list(given.getlist("species")))
            context |= _overview(export)
            if tool := optional_choice(given, "tool", Tool):
                return sequence_file(export, tool)
    except InputError as refusal:
        context["error"] = refusal
    return render(request, "site/sequences.html", context, status=400 if context["error"] else 200)


def _overview(export: Export) -> dict[str, Any]:
    present = [code for code in export.species if any(code == one for _, one in export.lengths)]
    shown = export.choice.regions[:SHOWN]
    return {
        "export": export,
        "ticked": export.species,
        "bases": sum(export.lengths.values()),
        "columns": [species_name(code) for code in present],
        "rows": [(one, [export.lengths.get((one.pk, code)) for code in present]) for one in shown],
        "has_library": Motif.objects.known().exists(),
    }
