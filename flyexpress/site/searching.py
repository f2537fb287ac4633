"""What pages and REST share around a query: reshaping it, exporting its hits, and its terms' evidence."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import numpy as np
from django.http import HttpResponse
from numpy.typing import NDArray

from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.moments import temporal_class_name
from flyexpress.catalog.spreadsheets import csv_lines, guard
from flyexpress.catalog.stages import stage_name
from search.bits import unpack_mask
from search.hits import Hit
from search.options import parse_choice, parse_switch
from search.queries import Query, Source
from search.services import Results

HIT_COLUMNS = [
    *("rank", "name", "gene", "stage", "similarity"),
    *("fbgn", "substage", "stage_source", "stage_range", "view", "genotype", "assay", "id", "simulated"),
    *("temporal_class", "age_source"),
]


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
    return hit_fields(hit) | {"rank": rank, "stage": hit.image.stage and stage_name(hit.image.stage)}


def exported(results: Results, given: Mapping[str, Any]) -> HttpResponse | None:
    """The hits as a download, if one is asked for."""
    form = parse_choice("export", str(given.get("export") or ""), Export)
    if form is Export.CSV:
        rows = (hit_row(rank, hit) for rank, hit in enumerate(results.hits, 1))
        lines = csv_lines(HIT_COLUMNS, ([row[column] for column in HIT_COLUMNS] for row in rows))
        return _download("".join(lines), "hits.csv", "text/csv")
    if form is Export.GENES:
        symbols = dict.fromkeys(hit.gene.symbol for hit in results.hits if hit.gene)
        return _download("".join(f"{guard(symbol)}\n" for symbol in symbols), "genes.txt", "text/plain")
    return None


def _download(text: str, name: str, kind: str) -> HttpResponse:
    return HttpResponse(
        text, f"{kind}; charset=utf-8", headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


def evidence_for(
    names: list[str], source: Source | None, stages: tuple[int, ...]
) -> dict[str, NDArray[np.float32]]:
    """Where in the embryo the evidence for each term lies, for those that the model in use knows."""
    annotator = ANATOMY.active()
    names = [name for name in names if name in annotator.terms]
    if not (names and source):
        return {}
    return dict(zip(names, annotator.evidence(source.frame(), source.stain(), stages, names), strict=True))
