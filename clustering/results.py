"""Finding a run's clusters and sets, and storing them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from django.db import transaction
from django.utils import timezone

from clustering.coexpression import APART, NO_IMAGE, coexpressed_sets
from clustering.means import Integers
from clustering.models import Cluster, Member, Run, Tree
from clustering.parameters import Parameters
from clustering.partitions import UNPLACED, likenesses
from clustering.periods import Period, cluster_period
from flyexpress.catalog.bulk import insert_new
from flyexpress.catalog.moments import Span
from flyexpress.catalog.reports import Progress
from flyexpress.catalog.stages import StageRange
from flyexpress.errors import InputError
from flyexpress.imaging.stain import STAIN_VERSION
from search.blobs import BLOB_VERSION
from search.maps.selections import Selection
from search.versions import EIGEN

METHOD_VERSION = 1  # raise it when the same profiles would give other clusters
RANGES = list(StageRange)


@dataclass(frozen=True)
class _Found:
    """A cluster that is not saved yet, with its members: the most typical first."""

    cluster: Cluster
    members: list[tuple[int, float, int | None]]  # the gene, its likeness and its image

    @classmethod
    def of(cls, cluster: Cluster, genes: Integers, likeness: np.ndarray, images: Integers | None) -> "_Found":
        cluster.size, cluster.likeness = len(genes), float(likeness.mean())
        shown = repeat(None) if images is None else images.tolist()
        members = zip(genes.tolist(), likeness.round(4).tolist(), shown, strict=False)
        return cls(cluster, sorted(members, key=lambda member: -member[1]))


def complete(run: Run, progress: Progress) -> None:
    """All of the results are stored or none, so a run that was cut short simply starts again."""
    parameters = Parameters.parse(run.parameters)
    selection = Selection(
        tuple(run.collections.all()), parameters.view, parameters.genotype, parameters.assay
    )
    bases, spans = EIGEN.active(), parameters.spans
    periods = []
    for done, span in enumerate(spans):
        progress(done, len(spans) + 1)
        periods.append(cluster_period(selection, span, parameters, bases))
    progress(len(spans), len(spans) + 1)
    run.notes = list(_notes(periods, parameters))
    if not any(len(period.grouping.genes) for period in periods):
        raise InputError(_why_nothing(periods, parameters))
    periods = [period for period in periods if len(period.images)]
    found = [one for period in periods for one in _clusters(run, period)]
    found += _sets(run, periods, parameters)

    run.versions = {
        "method": METHOD_VERSION,
        "stain": STAIN_VERSION,
        "eigen": bases.version,
        "blobs": BLOB_VERSION,
    }
    run.images = len(np.unique(np.concatenate([period.images for period in periods])))
    run.simulated = len(np.unique(np.concatenate([period.simulated for period in periods])))
    run.digest, run.finished = _digest(found), timezone.now()
    with transaction.atomic():
        if not Run.objects.select_for_update().filter(pk=run.pk, finished=None).exists():
            raise InputError("the run was deleted before it had finished")
        run.save()
        Tree.objects.bulk_create(map(_tree, repeat(run), periods, [None, *periods]))
        Cluster.objects.bulk_create(one.cluster for one in found)
        members = [(one.cluster.pk, *member) for one in found for member in one.members]
        insert_new(Member, ("cluster", "gene", "likeness", "image"), members)
    progress(len(spans) + 1, len(spans) + 1)


def _tree(run: Run, period: Period, before: Period | None) -> Tree:
    first, *second = period.partitions
    grouping = period.grouping
    return Tree(
        run=run,
        period=str(period.span),
        stage_range=period.span.stage_range.value,
        genes=len(grouping.genes),
        k=first.k,
        proposed_k=first.proposed_k,
        image_k=second[0].k if second else None,
        splits=[[cut.part, round(cut.gain, 4)] for cut in first.cuts],
        sizes=np.bincount(first.parts, minlength=1).tolist(),
        merits=first.merits.round(4).tolist(),
        flows=_flows(before, period) if before else [],
        unstained=grouping.unstained.tolist(),
        ubiquitous=grouping.ubiquitous.tolist(),
        unplaced=grouping.genes[period.clusters == UNPLACED].tolist(),
    )


def _flows(before: Period, after: Period) -> list[list[int]]:
    _, ours, theirs = np.intersect1d(before.grouping.genes, after.grouping.genes, return_indices=True)
    steps = np.column_stack([before.clusters[ours], after.clusters[theirs]])
    pairs, counts = np.unique(steps[(steps != UNPLACED).all(axis=1)] + 1, axis=0, return_counts=True)
    return np.column_stack([pairs, counts])[np.argsort(-counts, kind="stable")].tolist()


def _clusters(run: Run, period: Period) -> Iterator[_Found]:
    for label in range(period.clusters.max(initial=UNPLACED) + 1):
        (places,) = np.nonzero(period.clusters == label)
        cluster = Cluster(
            run=run,
            period=str(period.span),
            stage_ranges=[period.span.stage_range.value],
            number=label + 1,
            part=int(period.partitions[0].parts[places[0]]),
            patterns=period.mean_pattern(places).tobytes(),
        )
        likeness = likenesses(period.profiles[places])
        yield _Found.of(cluster, period.grouping.genes[places], likeness, period.typical_images[places])


def _sets(run: Run, periods: Sequence[Period], parameters: Parameters) -> Iterator[_Found]:
    """Through whole ranges only: few genes have images in each of several refined stages."""
    whole = {
        RANGES.index(period.span.stage_range): period
        for period in periods
        if period.span == Span.of_range(period.span.stage_range)
    }
    if not whole:
        return
    genes = np.unique(np.concatenate([period.grouping.genes for period in whole.values()]))
    # A range that the run leaves out is no gap: the genes may well have parted there.
    blank = [NO_IMAGE if Span.of_range(name) in parameters.spans else APART for name in RANGES]
    table = np.tile(blank, (len(genes), 1))
    for column, period in whole.items():
        grouping = period.grouping
        table[np.isin(genes, [*grouping.unstained, *grouping.ubiquitous]), column] = APART
        table[np.searchsorted(genes, grouping.genes), column] = np.where(
            period.clusters == UNPLACED, APART, period.clusters
        )
    sets = coexpressed_sets(
        table, least_genes=parameters.least_genes, least_ranges=parameters.least_ranges, gaps=parameters.gaps
    )
    for number, one in enumerate(sets, 1):
        members = genes[sorted(one.genes)]
        scores, patterns = np.full((len(members), len(one.columns)), np.nan), b""
        for step, column in enumerate(one.columns):
            (seen,) = np.nonzero(table[sorted(one.genes), column] != NO_IMAGE)
            period = whole[column if len(seen) else one.first]  # the mean of no gene is blank
            places = np.searchsorted(period.grouping.genes, members[seen])
            patterns += period.mean_pattern(places).tobytes()
            if len(seen) > 1:
                scores[seen, step] = likenesses(period.profiles[places])
        ranges = [RANGES[column].value for column in one.columns]
        cluster = Cluster(run=run, stage_ranges=ranges, number=number, patterns=patterns)
        yield _Found.of(cluster, members, np.ma.masked_invalid(scores).mean(axis=1).filled(0), None)


def _digest(found: Sequence[_Found]) -> str:
    key = [(str(one.cluster), sorted(member[0] for member in one.members)) for one in found]
    return hashlib.blake2b(repr(key).encode(), digest_size=16).hexdigest()


def _notes(periods: Sequence[Period], parameters: Parameters) -> Iterator[str]:
    if empty := [str(period.span) for period in periods if not len(period.images)]:
        yield f"There is no image with a gene at stage {', '.join(empty)}."
    for period in periods:
        if period.outdated:
            yield (
                f"At stage {period.span}, {period.outdated:,} of the images were left out, since their "
                "profiles come from another model. Repeat the run when they are up to date."
            )
        reached = min(each.k for each in period.partitions)
        if parameters.k and reached < parameters.k and len(period.grouping.genes):
            yield (
                f"At stage {period.span}, K is only {reached}: no further cut leaves "
                f"{parameters.least_genes} genes on each side."
            )


def _why_nothing(periods: Sequence[Period], parameters: Parameters) -> str:
    if any(period.outdated for period in periods):
        return "the images' profiles come from another model. Try again when they are up to date"
    if any(len(period.images) for period in periods):
        return "every gene at these stages is unstained or ubiquitous, so there is nothing to cluster"
    kind = f"{parameters.genotype or 'wild-type'} {parameters.assay or 'RNA in situ'}"
    return (
        f"these collections have no {parameters.view} image with a gene ({kind}) "
        f"at stage {', '.join(parameters.stages)}"
    )
