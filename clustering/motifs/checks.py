"""The paper's check of a motif: do the genes that it retrieves share the pattern of those it came from?"""

from collections.abc import Sequence

import numpy as np
from django.db import transaction

from clustering.motifs import models
from clustering.motifs.closeness import Vectors, closeness, permutation_test, term_vectors
from clustering.motifs.finding import regions_of
from clustering.motifs.genome import ranking_of
from clustering.motifs.models import MotifSet, PatternCheck, Scan
from clustering.patterns import gene_patterns
from flyexpress.catalog.models import Annotation, Collection, Term
from flyexpress.catalog.stages import StageRange
from flyexpress.errors import InputError

TOP = 20  # genes retrieved
MOST_RETRIEVED = 500
BINS = 30

Measure = PatternCheck.Measure


def check_top(top: int) -> None:
    if not 3 <= top <= MOST_RETRIEVED:
        raise InputError(f"the number of genes to retrieve must be from 3 to {MOST_RETRIEVED}")


def own_genes(motif_set: MotifSet) -> list[int]:
    """The genes that a motif was found in, the cluster's most typical first. They are never retrieved."""
    members = motif_set.cluster.members.values_list("gene", flat=True) if motif_set.cluster else []
    return list(dict.fromkeys([*members, *(one.gene.pk for one in regions_of(motif_set) if one.gene)]))


def check_scans(
    scans: Sequence[Scan], motif_set: MotifSet, *, top: int = TOP, ranges: Sequence[str] = ()
) -> list[PatternCheck]:
    """Check each scan against the set's genes, by patterns and by terms.

    The retrieved genes are the `top` of the scan among those that can be compared, which is also where the
    random genes come from. Images are the cluster run's or, with no cluster, the public ones. The stage
    ranges are by default the cluster's, or all six.
    """
    check_top(top)
    if not (own := own_genes(motif_set)):
        raise InputError(f'"{motif_set}" has no genes to compare with. Give a cluster or a list of genes')
    cluster, public = motif_set.cluster, list(Collection.objects.filter(public=True))
    imaged = list(cluster.run.collections.all()) if cluster else public
    annotated = list({*imaged, *public})
    ranges = ranges or (cluster.stage_ranges if cluster else list(StageRange))
    ranges = [name.value for name in StageRange if name in ranges]
    patterns = {name: gene_patterns(name, imaged) for name in ranges} if imaged else {}
    measures = {
        Measure.PATTERNS: (imaged, {name: (one.genes, one.vectors) for name, one in patterns.items()}),
        Measure.TERMS: (annotated, {name: _terms(name, annotated) for name in ranges}),
    }
    pictures: dict[int, dict[str, int]] = {}
    for name, one in patterns.items():
        for gene, image in zip(one.genes.tolist(), one.images.tolist(), strict=True):
            pictures.setdefault(gene, {})[name] = image
    gene_of = dict(models.Sequence.objects.of_genome().values_list("pk", "region__label__gene"))
    checks = []
    for measure, (collections, vectors) in measures.items():
        values = closeness(vectors.values(), own, set(filter(None, gene_of.values())))
        used = {name: genes for name, (genes, _) in vectors.items() if np.isin(genes, own).any()}
        with_data = {gene for genes in used.values() for gene in genes.tolist()}
        for scan in scans:
            ranked = [gene_of.get(sequence) for sequence in ranking_of(scan).sequence.tolist()]
            check = _check(ranked, values, top)
            check.scan, check.set, check.measure = scan, motif_set, measure.value
            check.stage_ranges, check.own = list(used), [gene for gene in own if gene in with_data]
            if measure is Measure.PATTERNS:
                check.images = {str(gene): pictures[gene] for gene in check.own + check.retrieved}
            with transaction.atomic():
                Scan.objects.select_for_update().only("pk").get(pk=scan.pk)
                scan.checks.filter(set=motif_set, measure=measure).delete()
                check.save()
                check.collections.set(collections)
            checks.append(check)
    return checks


def _terms(stage_range: str, collections: list[Collection]) -> Vectors:
    annotations = Annotation.objects.live().filter(
        stage_range=stage_range, collection__in=collections, term__kind=Term.Kind.ANATOMY
    )
    return term_vectors(annotations.exclude(label__gene=None).values_list("label__gene", "term"))


def _check(ranked: list[int | None], values: dict[int, float], top: int) -> PatternCheck:
    ranks: dict[int, int] = {}
    for rank, gene in enumerate(ranked, 1):
        # Retrieving nearly all of a few candidates would leave nothing to compare them with.
        if gene and gene in values and len(ranks) < min(top, len(values) // 2):
            ranks.setdefault(gene, rank)
    check = PatternCheck(
        candidates=len(values),
        retrieved=list(ranks),
        ranks=list(ranks.values()),
        closeness=[values[gene] for gene in ranks],
    )
    if outcome := permutation_test(values, check.retrieved):
        check.observed, check.expected, check.p_value, draws = outcome
        counts, edges = np.histogram(draws, BINS)
        check.histogram = {"counts": counts.tolist(), "edges": edges.tolist()}
    return check
