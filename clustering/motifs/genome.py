"""The genome scan: a motif's sites in every upstream region, and the genes ranked by them."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Max
from numpy.typing import NDArray

from clustering.motifs import models
from clustering.motifs.dna import Dna
from clustering.motifs.finding import matrices_of
from clustering.motifs.models import Motif, Scan
from clustering.motifs.scanning import P_VALUE, scan
from clustering.motifs.thresholds import check_p_value
from flyexpress.catalog.reports import Progress, no_progress
from flyexpress.errors import ConflictError, InputError


class StoredHits(NamedTuple):
    """Parallel arrays, ordered by sequence and then by start."""

    sequence: NDArray[np.int64]  # ids
    start: NDArray[np.int32]
    reverse: NDArray[np.bool_]
    score: NDArray[np.float32]
    p_value: NDArray[np.float32]


class Ranking(NamedTuple):
    """Parallel arrays over the genes with a site, the most abundant first."""

    sequence: NDArray[np.int64]  # the id of the gene's first sequence that has one
    sites: NDArray[np.int32]
    expected: NDArray[np.float32]
    p_value: NDArray[np.float64]


def scan_genome(
    motifs: Sequence[Motif], *, p_value: float = P_VALUE, progress: Progress = no_progress
) -> list[Scan]:
    """Each motif's scan, made unless one at this threshold has seen the sequences that there are now."""
    from clustering.motifs.abundance import rank_by_abundance

    check_scannable(motifs, p_value)
    state = genome_state()
    current = Scan.objects.filter(motif__in=motifs, p_value=p_value, **state)
    done = set(current.values_list("pk", flat=True))
    if due := [motif for motif in motifs if motif.pk not in done]:
        genome = models.Sequence.objects.of_genome().filter(pk__lte=state["last_sequence"]).order_by("pk")
        keys, genes, texts = zip(*genome.values_list("pk", "region__label__gene", "bases"), strict=True)
        ids, dna, matrices = np.array(keys), Dna(texts), matrices_of(due)
        owners = np.unique(
            [gene or -key for key, gene in zip(keys, genes, strict=True)], return_inverse=True
        )[1]
        for motif, matrix, hits in zip(due, matrices, scan(matrices, dna, p_value=p_value), strict=True):
            ranked = rank_by_abundance(matrix, hits, dna, owners)
            with_sites, first = np.unique(owners[hits.sequence], return_index=True)
            shown = ids[hits.sequence[first[np.searchsorted(with_sites, ranked.owner)]]]
            stored = StoredHits(
                ids[hits.sequence], hits.start, hits.reverse, hits.score, hits.p_value.astype(np.float32)
            )
            ranking = Ranking(
                shown, ranked.sites.astype(np.int32), ranked.expected.astype(np.float32), ranked.p_value
            )
            counts = {"hits": len(hits.start), "genes": len(shown), **state}
            packed = {"packed_hits": _pack(stored), "packed_ranking": _pack(ranking)}
            models.PatternCheck.objects.filter(scan=motif.pk).delete()
            Scan(motif=motif, p_value=p_value, **counts, **packed).save()
            done.add(motif.pk)
            progress(len(done), len(motifs))
    scans = Scan.objects.defer("packed_hits", "packed_ranking").in_bulk([motif.pk for motif in motifs])
    return [scans[motif.pk] for motif in motifs]


def check_scannable(motifs: Sequence[Motif], p_value: float = P_VALUE) -> None:
    check_p_value(p_value)
    if not motifs:
        raise InputError("there is no motif with a matrix to scan for")
    if bare := [motif for motif in motifs if not motif.probabilities]:
        raise InputError(f'the file of "{bare[0]}" gave its sites and no matrix. Import the motif itself')
    if not models.Sequence.objects.of_genome().exists():
        raise InputError("no upstream regions of D. melanogaster are stored. Import sequences first")


def genome_state() -> dict[str, int]:
    return models.Sequence.objects.of_genome().aggregate(regions=Count("pk"), last_sequence=Max("pk"))


def is_current(stored: Scan) -> bool:
    return genome_state() == {"regions": stored.regions, "last_sequence": stored.last_sequence}


def check_current(stored: Scan) -> None:
    """Its sites in replaced regions would be missing from an export, unnoticed."""
    if not is_current(stored):
        raise ConflictError("the upstream regions have changed since this scan. Scan the genome again")


def hits_of(stored: Scan) -> StoredHits:
    return StoredHits(**np.load(io.BytesIO(stored.packed_hits)))


def ranking_of(stored: Scan) -> Ranking:
    return Ranking(**np.load(io.BytesIO(stored.packed_ranking)))


def _pack(arrays: StoredHits | Ranking) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays._asdict())
    return packed.getvalue()
