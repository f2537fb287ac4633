"""Runs and clusters as rows, for tables and for the command."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet, Window
from django.db.models.functions import RowNumber

from clustering.models import Cluster, Member, Run, Tree
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene

COLUMNS = ["run", "kind", "stages", "number", "cluster", "gene", "fbgn", "likeness", "simulated"]


def run_rows(run: Run) -> Iterator[dict[str, Any]]:
    """Every gene of every cluster and set, and then those that were set aside, with the reason as kind."""
    yield from _member_rows(run, run.clusters.all())
    trees = list(run.trees.all())
    aside = [(tree, kind, gene) for tree in trees for kind in Tree.SET_ASIDE for gene in getattr(tree, kind)]
    genes = Gene.objects.filter(pk__in=any_of({gene for _, _, gene in aside}, "bigint"))
    names = {pk: name for pk, *name in genes.values_list("pk", "symbol", "fbgn")}
    for tree, kind, gene in aside:
        if gene in names:
            yield _row(run, *names[gene], kind=kind, stages=tree.period)


def cluster_rows(cluster: Cluster) -> Iterator[dict[str, Any]]:
    return _member_rows(cluster.run, Cluster.objects.filter(pk=cluster.pk))


def first_genes(clusters: Sequence[Cluster], most: int) -> dict[int, list[str]]:
    """By cluster, the symbols of its most typical genes."""
    members = Member.objects.filter(cluster__in=any_of([cluster.pk for cluster in clusters], "bigint"))
    ranked = members.annotate(rank=Window(RowNumber(), partition_by="cluster", order_by="pk"))
    symbols: dict[int, list[str]] = {cluster.pk: [] for cluster in clusters}
    for pk, symbol in ranked.filter(rank__lte=most).values_list("cluster", "gene__symbol"):
        symbols[pk].append(symbol)
    return symbols


def _member_rows(run: Run, clusters: QuerySet[Cluster]) -> Iterator[dict[str, Any]]:
    known = clusters.defer("patterns").in_bulk()
    members = Member.objects.filter(cluster__in=any_of(known, "bigint"))
    for pk, symbol, fbgn, likeness in members.values_list(
        "cluster", "gene__symbol", "gene__fbgn", "likeness"
    ):
        cluster = known[pk]
        place = {"kind": cluster.kind, "number": cluster.number, "cluster": pk}
        yield _row(run, symbol, fbgn, stages=cluster.stages, likeness=likeness, **place)


def _row(run: Run, symbol: str, fbgn: str, *, stages: str, **more: Any) -> dict[str, Any]:
    """`stage 4-6` and not `4-6`, which a spreadsheet would turn into a date."""
    given = {"run": run.pk, "stages": f"stage {stages}", "gene": symbol, "fbgn": fbgn or None, **more}
    return dict.fromkeys(COLUMNS) | given | {"simulated": run.simulated > 0}
