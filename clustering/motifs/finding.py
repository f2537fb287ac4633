"""Looking for motifs in some genes' regions: new ones, known ones, and the known ones that are nearest."""

from collections.abc import Iterable
from typing import cast

from django.contrib.auth.models import User
from django.db import transaction

from clustering.motifs import matrices
from clustering.motifs.importer import matrix_fields
from clustering.motifs.models import Enrichment, Motif, MotifSet, Region, Resemblance, Scan, Sequence
from clustering.motifs.sequences.choice import (
    Choice,
    labelled_regions,
    of_cluster,
    orthologs_by_gene,
    sequences_of,
)
from clustering.motifs.sequences.fasta import Kind
from flyexpress.catalog.reports import Progress, no_progress
from flyexpress.catalog.storage import sha256
from flyexpress.errors import InputError

FEWEST_GENES = 3
NO_LIBRARY = "no known motifs are loaded. Import JASPAR's insect motifs, with no cluster"
EVIDENCE = ("word", "p_value", "genes", "expected", "species", "copies", "mismatches")

Genes = list[dict[str, list[str]]]


@transaction.atomic
def set_for(choice: Choice, *, user: User | None = None) -> MotifSet:
    """Where the results for these regions are kept: the same place each time that they are chosen."""
    genes = {region.gene or region for region in choice.regions}
    if len(genes) < FEWEST_GENES:
        found = f"{len(genes)} of these genes {'has' if len(genes) == 1 else 'have'} an {choice.kind_name}"
        advice = " ".join(choice.remarks())[:600] if Sequence.objects.exists() else "Import sequences first"
        raise InputError(f"{found}, and at least {FEWEST_GENES} are needed. {advice}".strip())
    stored, added = MotifSet.objects.get_or_create(
        cluster=choice.cluster,
        digest=sha256(str(sorted(region.pk for region in choice.regions)).encode()),
        defaults={
            "name": f"{choice.kind_name.capitalize()}s of {choice.name}"[:255],
            "origin": MotifSet.Origin.DISCOVERY,
            "user": user,
            # A set with no cluster is public, and a pasted list may name a private gene.
            "notes": choice.remarks() if choice.cluster else [],
        },
    )
    if added:
        stored.regions.set(choice.regions)
    return stored


def regions_of(motif_set: MotifSet) -> list[Region]:
    """Where its motifs were looked for. A file names only the regions with a site, so its cluster's count."""
    regions = list(labelled_regions().filter(pk__in=motif_set.regions.all()))
    if motif_set.origin == MotifSet.Origin.FILE and motif_set.cluster:
        kind = Kind(regions[0].kind) if regions else None
        return list(dict.fromkeys(of_cluster(motif_set.cluster, kind).regions + regions))
    return regions


def discover_motifs(motif_set: MotifSet) -> list[Motif]:
    """Find and name the motifs that the set's genes share. Running it again keeps what has not changed."""
    from clustering.motifs.discovery import discover

    result = discover(*_genes_and_pool(motif_set))
    with transaction.atomic():
        MotifSet.objects.filter(pk=motif_set.pk).update(
            background=result.background, words_tried=result.tests
        )
        motif_set.motifs.exclude(name__in=[found.motif.name for found in result.found]).delete()
        for found in result.found:
            fields = matrix_fields(found.motif)
            same = Scan.objects.filter(motif__set=motif_set, motif__name=found.motif.name)
            same.exclude(motif__probabilities=fields["probabilities"]).delete()
            fields |= {name: getattr(found, name) for name in EVIDENCE}
            motif_set.motifs.update_or_create(name=found.motif.name, defaults=fields)
        name_motifs(motif_set)
    motif_set.refresh_from_db()
    return list(motif_set.motifs.all())


def enrich_known(motif_set: MotifSet) -> list[Enrichment]:
    """Test every known motif in the set's genes. The most enriched comes first."""
    from clustering.motifs.enrichment import known_enrichment

    if not (known := known_motifs()):
        raise InputError(NO_LIBRARY)
    tested = known_enrichment(matrices_of(known), *_genes_and_pool(motif_set))
    names = ("genes", "expected", "species", "copies", "p_value", "corrected")
    with transaction.atomic():
        MotifSet.objects.filter(pk=motif_set.pk).update(known_tried=len(known))
        motif_set.enrichments.all().delete()
        return Enrichment.objects.bulk_create(
            Enrichment(set=motif_set, known=known[one.index], **{name: getattr(one, name) for name in names})
            for one in tested
        )


def name_motifs(motif_set: MotifSet, progress: Progress = no_progress) -> int:
    """Find the nearest known motifs to the set's own or, for a new library, to everyone else's."""
    from clustering.motifs.comparison import nearest_known

    motifs = Motif.objects.with_matrix().exclude(set__origin=MotifSet.Origin.LIBRARY)
    if motif_set.origin != MotifSet.Origin.LIBRARY:
        motifs = motifs.filter(set=motif_set)
    known = known_motifs()
    library = matrices_of(known)
    queries = list(motifs) if known else []
    for done, (motif, matrix) in enumerate(zip(queries, matrices_of(queries), strict=True), 1):
        rows = [
            Resemblance(
                motif=motif,
                known=known[match.index],
                **{
                    name: getattr(match, name) for name in ("similarity", "e_value", "significant", "reverse")
                },
            )
            for match in nearest_known(matrix, library)
        ]
        with transaction.atomic():
            if Motif.objects.select_for_update().filter(pk=motif.pk).first():
                motif.resemblances.all().delete()
                Resemblance.objects.bulk_create(rows)
        progress(done, len(queries))
    return len(queries)


def known_motifs() -> list[Motif]:
    """Of a motif that two libraries have, such as JASPAR's in two formats, the first."""
    distinct: dict[tuple[str, str, int], Motif] = {}
    for motif in Motif.objects.known().order_by("pk"):
        distinct.setdefault((motif.name, motif.factor, len(motif.probabilities)), motif)
    return list(distinct.values())


def matrices_of(motifs: Iterable[Motif]) -> list[matrices.Motif]:
    return [cast(matrices.Motif, motif.matrix) for motif in motifs]


def _genes_and_pool(motif_set: MotifSet) -> tuple[Genes, Genes]:
    """The pool is every other gene's regions of the same kind."""
    regions = regions_of(motif_set)
    own = [region.gene.pk for region in regions if region.gene]
    others = Region.objects.filter(kind__in={region.kind for region in regions}).exclude(label__gene__in=own)
    others = others.exclude(pk__in=Region.objects.strays())
    pool = Sequence.objects.filter(region__in=others).exclude(region__in=[region.pk for region in regions])
    return orthologs_by_gene(sequences_of(regions)), orthologs_by_gene(pool)
