"""Quick and safe ways to write many rows, where the ORM spends its time on one object or parameter each."""

import gc
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db import connection, models, transaction
from django.db.models.expressions import RawSQL


def any_of(values: Iterable[str] | Iterable[int], kind: str = "text") -> RawSQL:
    """The right side of `__in`, sent as one array."""
    return RawSQL(f"SELECT unnest(%s::{kind}[])", [list(values)])


def insert_new(model: type[models.Model], fields: Sequence[str], rows: Collection[Sequence[object]]) -> int:
    """Insert the rows that break no unique constraint, and count them. Sorted rows cannot deadlock."""
    if not rows:
        return 0
    known = {field.name: field for field in model._meta.fields}
    columns = ", ".join(connection.ops.quote_name(str(known[name].column)) for name in fields)
    # With no length on the cast, a value that is too long is refused by its column and not cut short.
    kinds = [str(known[name].cast_db_type(connection)).partition("(")[0] for name in fields]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({columns}) "
            f"SELECT * FROM unnest({', '.join(f'%s::{kind}[]' for kind in kinds)}) ON CONFLICT DO NOTHING",
            [list(column) for column in zip(*rows, strict=True)],
        )
        return int(cursor.rowcount)


def repoint(model: type[models.Model], column: str, successors: Mapping[int, int]) -> None:
    """Replace each of these ids in a column by its successor."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {model._meta.db_table} SET {column} = heir "
            f"FROM unnest(%s::bigint[], %s::bigint[]) moves (former, heir) WHERE {column} = former",
            [list(successors), list(successors.values())],
        )


def analyze(*changed: type[models.Model]) -> None:
    """Tell the planner of a large import now, and not when autovacuum next looks."""
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(model._meta.db_table for model in changed)}")


@contextmanager
def collector_paused() -> Iterator[None]:
    """An import keeps what it builds, so the search for cycles finds nothing, at a fifth of its time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@contextmanager
def sole_writer(*, dry_run: bool = False) -> Iterator[None]:
    """A transaction that no other change of gene names or of the ontology runs beside.

    The lock lasts until the outermost transaction ends, so the next writer sees what this one wrote.
    """
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(b"reference data")])
        yield
        if dry_run:
            transaction.set_rollback(True)
