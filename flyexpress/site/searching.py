"""What pages and REST share around a query: reshaping it, exporting its hits, and its terms' evidence."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any
from urllib.parse import quote

import numpy as np
from django.http import HttpResponse
from numpy.typing import NDArray

from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.models import Gene
from flyexpress.catalog.moments import temporal_class_name
from flyexpress.catalog.spreadsheets import csv_lines, guard
from flyexpress.catalog.stages import stage_name
from flyexpress.errors import InputError
from search.across_time import Timeline
from search.bits import unpack_mask
from search.hits import Hit
from search.options import parse_choice, parse_switch
from search.queries import Query, Source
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


def reshaped(query: Query, given: Mapping[str, Any]) -> Query:
    """The query's complement, or one region of it, if either is asked for."""
    if parse_switch("complement", given.get("complement")):
        query = query.complement()
    region = unpack_mask("region", str(given.get("region") or ""))
    return query.within(region) if region.any() else query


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


def evidence_for(
    names: list[str], source: Source | None, stages: tuple[int, ...]
) -> dict[str, NDArray[np.float32]]:
    """Where in the embryo the evidence for each term lies, for those that the model in use knows."""
    annotator = ANATOMY.active()
    names = [name for name in names if name in annotator.terms]
    if not (names and source):
        return {}
    return dict(zip(names, annotator.evidence(source.frame(), source.stain(), stages, names), strict=True))
