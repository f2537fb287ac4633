"""What a cluster's members do in each period of its run, and the terms that are enriched among them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from clustering.models import Cluster, Member, Tree
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Image
from flyexpress.catalog.models.collections import Viewer
from search.enrichment import Enriched, enriched_terms

NO_IMAGE = "no image"


@dataclass(frozen=True)
class Sighting:
    """One gene in one period."""

    period: str
    status: str  # `clustered`, NO_IMAGE, or why it was set aside
    cluster: Cluster | None = None
    image: Image | None = None


@dataclass(frozen=True)
class Course:
    member: Member
    sightings: list[Sighting]


def own_periods(cluster: Cluster) -> list[str]:
    return [cluster.period] if cluster.period else cluster.stage_ranges


def courses(
    cluster: Cluster, members: Sequence[Member], periods: Sequence[str], viewer: Viewer
) -> list[Course]:
    """Some of a cluster's members, each with a sighting for every one of the periods."""
    genes = any_of([member.gene_id for member in members], "bigint")
    placed = list(
        Member.objects.filter(
            cluster__run=cluster.run_id, cluster__period__in=periods, gene__in=genes
        ).values_list("gene", "cluster", "image")
    )
    clusters = Cluster.objects.defer("patterns").in_bulk({row[1] for row in placed})
    shown = Image.objects.visible_to(viewer).select_related("collection")
    images = shown.in_bulk({row[2] for row in placed if row[2]})
    found = {
        (gene, clusters[pk].period): Sighting(
            clusters[pk].period, "clustered", clusters[pk], images.get(image)
        )
        for gene, pk, image in placed
    }
    wanted = {member.gene_id for member in members}
    for tree in Tree.objects.filter(run=cluster.run_id, period__in=periods).only("period", *Tree.SET_ASIDE):
        for reason in Tree.SET_ASIDE:
            for gene in wanted.intersection(getattr(tree, reason)):
                found[gene, tree.period] = Sighting(tree.period, reason)
    return [
        Course(
            member, [found.get((member.gene_id, period), Sighting(period, NO_IMAGE)) for period in periods]
        )
        for member in members
    ]


def companions(cluster: Cluster, most: int) -> list[tuple[Cluster, int]]:
    """The run's other clusters and sets that share genes with it, with how many: `most` for a period."""
    shared = Counter(_memberships(cluster).exclude(cluster=cluster).values_list("cluster", flat=True))
    others = Cluster.objects.filter(pk__in=any_of(shared, "bigint")).defer("patterns")
    taken: Counter[str] = Counter()
    chosen = []
    for other in sorted(others, key=lambda other: -shared[other.pk]):
        taken[other.period] += 1
        if taken[other.period] <= most and shared[other.pk] > 1:
            chosen.append((other, shared[other.pk]))
    return sorted(chosen, key=lambda pair: pair[0].pk)


def terms_by_period(cluster: Cluster, viewer: Viewer) -> dict[str, list[Enriched]]:
    """Each period is tested on its own, since a gene's terms in one range depend on those in the last."""
    periods = own_periods(cluster)
    seen = _memberships(cluster).filter(cluster__period__in=periods).exclude(image=None)
    rows = list(seen.values_list("cluster__period", "image"))
    return {
        period: enriched_terms([image for at, image in rows if at == period], viewer) for period in periods
    }


def _memberships(cluster: Cluster) -> QuerySet[Member]:
    return Member.objects.filter(cluster__run=cluster.run_id, gene__in=cluster.members.values("gene"))
