"""Hits as rows, for REST, the command and downloads."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any
from urllib.parse import quote

from django.http import HttpResponse

from flyexpress.catalog.models import Gene
from flyexpress.catalog.moments import temporal_class_name
from flyexpress.catalog.spreadsheets import csv_lines, guard
from flyexpress.catalog.stages import stage_name
from flyexpress.errors import InputError
from search.across_time import Timeline
from search.hits import Hit
from search.options import parse_choice
from search.services import Results

HIT_COLUMNS = [
    *("rank", "name", "gene", "stage", "similarity"),
    *("fbgn", "substage", "stage_source", "stage_range", "view", "genotype", "assay", "id", "simulated"),
    *("temporal_class", "age_source", "other_genes"),
]
FOLLOWER_COLUMNS = ["rank", "gene", "score", "stages", *(c for c in HIT_COLUMNS if c not in ("rank", "gene"))]
MESSAGE_HEADER, MESSAGE_LENGTH = "FlyExpress-Message", 300


class Export(StrEnum):
    NONE = ""
    CSV = "csv"
    GENES = "genes"


def hit_fields(hit: Hit) -> dict[str, Any]:
    image, gene = hit.image, hit.gene
    return {
        "id": image.pk,
        "name": image.name,
        "gene": gene and gene.symbol,
        "fbgn": gene and gene.fbgn,
        "other_genes": [other.symbol for other in hit.genes[1:]],
        "stage": image.stage,
        "stage_source": image.stage_source,
        "substage": image.substage,
        "temporal_class": temporal_class_name(image.temporal_class),
        "age_source": image.age_source,
        "stage_score": image.stage_score and round(image.stage_score, 4),
        "stage_range": image.stage_range,
        "view": image.view,
        "genotype": image.genotype,
        "assay": image.assay,
        "similarity": round(hit.similarity, 4),
        "simulated": image.simulated,
    }


def hit_row(rank: int, hit: Hit) -> dict[str, Any]:
    """For a table that people read."""
    fields, stage = hit_fields(hit), hit.image.stage and stage_name(hit.image.stage)
    return fields | {"rank": rank, "stage": stage, "other_genes": "|".join(fields["other_genes"])}


def genes_of(hits: Iterable[Hit]) -> list[Gene]:
    return list(dict.fromkeys(gene for hit in hits for gene in hit.genes))


def exported(results: Results | Timeline, given: Mapping[str, Any]) -> HttpResponse | None:
    """The hits as a download, if one is asked for. A file has no room for the message, so a header has it."""
    form = parse_choice("export", str(given.get("export") or ""), Export)
    if form is Export.NONE:
        return None
    if results.searched is None:
        raise InputError(results.message)
    if form is Export.GENES:
        name, kind = "genes.txt", "text/plain"
        lines: Iterable[str] = (f"{guard(gene.symbol)}\n" for gene in genes_of(results.hits))
    else:
        name, kind = "hits.csv", "text/csv"
        columns, rows = _table(results)
        lines = csv_lines(columns, ([row[column] for column in columns] for row in rows))
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    if results.message:
        headers[MESSAGE_HEADER] = quote(results.message[:MESSAGE_LENGTH], safe=' ,.:;"()')
    return HttpResponse("".join(lines), f"{kind}; charset=utf-8", headers=headers)


def _table(results: Results | Timeline) -> tuple[list[str], list[dict[str, Any]]]:
    if isinstance(results, Results):
        return HIT_COLUMNS, [hit_row(rank, hit) for rank, hit in enumerate(results.hits, 1)]
    return FOLLOWER_COLUMNS, [
        hit_row(rank, hit) | {"score": round(follower.score, 4), "stages": f"stages {moment.span}"}
        for rank, follower in enumerate(results.followers, 1)
        for moment, hit in zip(results.moments, follower.hits, strict=True)
        if hit
    ]
