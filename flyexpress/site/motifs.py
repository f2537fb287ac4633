"""What the pages, routes and command for motifs share: motifs with their known factors, and downloads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from clustering.motifs.factors import factor_names
from clustering.motifs.hits import Ranked
from clustering.motifs.models import Enrichment, Motif, MotifSet, PatternCheck, Resemblance
from clustering.motifs.sequences.export import FILES, Export, Tool
from search.options import parse_choice

Option = TypeVar("Option", bound=StrEnum)

SIGNIFICANT = 0.05
RANKING_COLUMNS = ["rank", "id", "name", "fbgn", "sites", "expected", "p_value"]


@dataclass(frozen=True)
class Named:
    """A motif, with the factor that it is a known motif of or, failing that, the known ones nearest to it."""

    motif: Motif
    own: str
    nearest: list[tuple[Resemblance, str]]

    @property
    def factor(self) -> str:
        """Empty where no known motif is significantly near."""
        return self.own or next((name for match, name in self.nearest if match.significant), "")

    def row(self) -> dict[str, Any]:
        motif = self.motif
        match = next((match for match, _ in self.nearest if match.significant), None)
        return {
            "id": motif.pk,
            "set": motif.set_id,
            "name": motif.name,
            "consensus": motif.consensus,
            "factor": self.factor or None,
            "known": match and match.known.name,
            "known_e_value": match and short(match.e_value),
            "p_value": short(motif.p_value),
            "e_value": short(motif.e_value),
            "genes": motif.genes,
            "expected": short(motif.expected),
            "species": motif.species,
            "word": motif.word or None,
            "copies": motif.copies,
            "mismatches": motif.mismatches,
        }


def named(motifs: Iterable[Motif]) -> list[Named]:
    motifs = list(motifs)
    nearest = Prefetch("resemblances", Resemblance.objects.select_related("known"))
    prefetch_related_objects(motifs, "set", nearest)
    known = [motif for motif in motifs if motif.set.origin == MotifSet.Origin.LIBRARY]
    names = factor_names([*known, *(match.known for motif in motifs for match in motif.resemblances.all())])
    return [
        Named(
            one, names.get(one.pk, ""), [(match, names[match.known_id]) for match in one.resemblances.all()]
        )
        for one in motifs
    ]


def enrichment_rows(enrichments: Iterable[Enrichment]) -> list[dict[str, Any]]:
    enrichments = list(enrichments)
    names = factor_names([one.known for one in enrichments])
    return [
        {
            "id": one.known.pk,
            "name": one.known.name,
            "factor": names[one.known.pk],
            "consensus": one.known.consensus,
            "genes": one.genes,
            "expected": short(one.expected),
            "species": one.species,
            "copies": one.copies,
            "p_value": short(one.p_value),
            "corrected": short(one.corrected),
        }
        for one in enrichments
    ]


def ranking_row(ranked: Ranked) -> dict[str, Any]:
    gene = ranked.region.gene
    named = (gene.pk if gene else None, ranked.region.title, gene.fbgn if gene else "")
    values = (ranked.rank, *named, ranked.sites, short(ranked.expected), short(ranked.p_value))
    return dict(zip(RANKING_COLUMNS, values, strict=True))


def check_row(check: PatternCheck) -> dict[str, Any]:
    return {
        "motif": check.scan_id,
        "set": check.set_id,
        "measure": check.measure,
        "own": len(check.own),
        "candidates": check.candidates,
        "retrieved": len(check.retrieved),
        "closeness": short(check.observed),
        "random": None if check.expected is None else round(check.expected, 4) + 0.0,
        "p_value": short(check.p_value),
    }


def optional_choice(given: Mapping[str, Any], name: str, choices: type[Option]) -> Option | None:
    return parse_choice(name, given[name], choices) if given.get(name) else None


def short(value: float | None) -> float | None:
    """To three significant figures."""
    return None if value is None else float(f"{value:.3g}")


def attachment(
    content: bytes | str, name: str, content_type: str = "text/plain; charset=utf-8"
) -> HttpResponse:
    disposition = str(content_disposition_header(True, name))
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})


def sequence_file(export: Export, tool: Tool) -> HttpResponse:
    return attachment(export.write(tool), *FILES[tool])
