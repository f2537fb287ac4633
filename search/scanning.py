"""The exact scan: how many patterns there are to compare, and which are the nearest."""

from functools import lru_cache

from django.db import connection

from search.blobs import SHORTLIST
from search.filters import Candidates
from search.hits import Ranked, with_genes
from search.methods import Measure, rerank_by_blobs
from search.options import Method, Options
from search.queries import Query
from search.sql import Sql, fetch, joined, sql

SPARE = 2  # rows fetched for each hit wanted, as a gene's other images are dropped
MANY = 15_000  # from this many candidates on, a sample pays for itself
SAMPLE_SHARE = 1 / 40
LEAST_SAMPLE = 1500

COUNT = "SELECT count(*) FROM search_pattern WHERE {}"
NEAREST = "SELECT image_id, {} FROM search_pattern WHERE {} ORDER BY 2 DESC, 1 LIMIT {}"
FLOOR = """
    SELECT similarity FROM (SELECT {} AS similarity FROM search_pattern WHERE {} LIMIT {}) sample
    ORDER BY 1 DESC OFFSET {} LIMIT 1
"""


def census(query: Query, candidates: Candidates, chosen: Measure) -> tuple[int, int]:
    """The candidates besides the query, and how many of them hold vectors of other versions."""
    itself = candidates.where(sql("image_id = {}::bigint", query.image_id))
    state = sql("SELECT pg_current_snapshot()::text, ({})", sql(COUNT, itself.condition))
    ((snapshot, own),) = fetch(state, same_plan=candidates.usual)
    shared = (
        candidates.usual and not connection.in_atomic_block
    )  # a transaction's own writes change no snapshot
    counted = _counted if shared else _counted.__wrapped__
    count, current = counted(candidates.condition, tuple(chosen.versions.items()), snapshot)
    if current:
        return count - own, 0
    stale = candidates.where(sql("NOT ({}) AND image_id <> {}", chosen.applies, query.image_id or 0))
    return count - own, fetch(sql(COUNT, stale.condition))[0][0]


@lru_cache(maxsize=512)
def _counted(condition: Sql, versions: tuple[tuple[str, int | str], ...], snapshot: str) -> tuple[int, bool]:
    """How many rows pass, and whether every pattern has these versions, which the ends of the indexes show.

    The snapshot changes with each write to the database, so the answer is reused only until then.
    """
    ends = (sql(f"min({name}) = {{}} AND max({name}) = {{}}", it, it) for name, it in versions)
    statement = "SELECT ({}), {} FROM search_pattern WHERE {}"
    ((count, current),) = fetch(
        sql(statement, sql(COUNT, condition), joined("AND", ends), Candidates().condition)
    )
    return count, current


def rank(query: Query, candidates: Candidates, chosen: Measure, options: Options, count: int) -> list[Ranked]:
    """The same rows, in the same order, as a full scan gives. Ties go to the older image.

    `count` is about how many candidates there are. It changes only the speed.
    """
    candidates = candidates.where(chosen.applies)
    wanted = options.limit * (1 if options.all_images else SPARE) + 1
    if options.method is Method.BLOBS:
        wanted = max(wanted, SHORTLIST)
    while True:
        near = _near_enough(query, candidates, chosen, wanted, count)
        condition = candidates.condition if near is None else candidates.condition_after(near)
        rows = fetch(sql(NEAREST, chosen.similarity, condition, wanted))
        exhausted = len(rows) < wanted
        if exhausted and near is not None:  # images of the sample have changed since it was taken
            count = 0
            continue
        rows = [row for row in rows if row[0] != query.image_id]
        if options.method is Method.BLOBS:
            rows = rerank_by_blobs(query, [pk for pk, _ in rows])
        ranked = with_genes(rows, one_each=not options.all_images, only=candidates.genes)
        if len(ranked) >= options.limit or exhausted:
            return ranked[: options.limit]
        wanted *= 8


def _near_enough(
    query: Query, candidates: Candidates, chosen: Measure, wanted: int, count: int
) -> Sql | None:
    """A quick test that all of the `wanted` nearest pass, and that spares the sort nearly every other row.

    The nearest of all are at least as near as the nearest of any sample. The query's stage is a good one.
    """
    if count < MANY:
        return None
    sample = candidates.in_spans(query.spans[:1])
    size = max(round(count * SAMPLE_SHARE), LEAST_SAMPLE)
    floor = fetch(sql(FLOOR, chosen.similarity, sample.condition, size, wanted - 1))
    return sql("{} >= {}::float8", chosen.similarity, floor[0][0]) if floor else None
