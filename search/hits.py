"""From the ids that a scan gives to the images and genes that a hit shows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from flyexpress.catalog.models import Gene, Image
from search.sql import fetch, loaded, sql

GENE_FIELDS = ("id", "symbol", "fbgn")
GENES = """
    SELECT link.image_id, gene.id, gene.symbol, gene.fbgn
    FROM catalog_image_labels link
    JOIN catalog_genelabel label ON label.id = link.genelabel_id
    JOIN catalog_gene gene ON gene.id = label.gene_id
    WHERE link.image_id = ANY({}::bigint[]) ORDER BY label.id
"""
IMAGE_FIELDS = (
    *("id", "name", "embryo", "curated_stage", "stage_range", "simulated", "revision", "flip", "view"),
    *("stage", "stage_score", "first_moment", "last_moment", "genotype", "assay"),
    *("temporal_class", "curated_minutes", "curated_class"),
)
IMAGES = f"""
    SELECT {", ".join(f"image.{name}" for name in IMAGE_FIELDS)}, collection.public
    FROM catalog_image image JOIN catalog_collection collection ON collection.id = image.collection_id
    WHERE image.id = ANY({{}}::bigint[])
"""

GeneName = tuple[int, str, str]  # its id, symbol and FBgn


class Ranked(NamedTuple):
    image_id: int
    similarity: float
    genes: list[GeneName]  # those of its genes that the image stands for


@dataclass(frozen=True)
class Hit:
    image: Image
    similarity: float
    genes: list[Gene]

    @property
    def gene(self) -> Gene | None:
        return self.genes[0] if self.genes else None


def with_genes(rows: list[tuple[int, float]], *, one_each: bool, only: frozenset[int] | None) -> list[Ranked]:
    """With `one_each`, keep only images that show a gene not seen higher up, or no gene at all.

    `only` is the gene list, if the search has one.
    """
    genes: dict[int, list[GeneName]] = defaultdict(list)
    for link in fetch(sql(GENES, _array(pk for pk, _ in rows)), same_plan=True):
        if (only is None or link[1] in only) and link[1:] not in genes[link[0]]:
            genes[link[0]].append(link[1:])
    seen: set[GeneName] = set()
    ranked = []
    for pk, similarity in rows:
        unseen = [gene for gene in genes[pk] if gene not in seen]
        if unseen or not genes[pk]:
            ranked.append(Ranked(pk, min(max(similarity, 0.0), 1.0), unseen))
        if one_each:
            seen.update(unseen)
    return ranked


def load_hits(ranked: Iterable[Ranked]) -> list[Hit]:
    """Their images and genes hold only the fields that a hit shows."""
    ranked = list(ranked)
    rows = fetch(sql(IMAGES, _array(row.image_id for row in ranked)), same_plan=True)
    images = {row[0]: loaded(Image, (*IMAGE_FIELDS, "public"), row) for row in rows}
    return [
        Hit(images[pk], similarity, [loaded(Gene, GENE_FIELDS, gene) for gene in genes])
        for pk, similarity, genes in ranked
        if pk in images
    ]


def _array(ids: Iterable[int]) -> str:
    return f"{{{','.join(map(str, ids))}}}"
