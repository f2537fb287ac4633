"""Plain SQL for search. The ORM takes longer to write these statements than Postgres takes to answer them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import psycopg
from django.db import connection
from django.db.models import Model, QuerySet
from django.db.models.base import ModelState

Row = TypeVar("Row", bound=Model)


class Sql(NamedTuple):
    text: str
    values: tuple[Any, ...] = ()


def sql(template: str, *parts: Any) -> Sql:
    """Each `{}` takes a piece of SQL, or a value, which stays a parameter."""
    pieces = [part if isinstance(part, Sql) else Sql("%s", (part,)) for part in parts]
    values = tuple(value for piece in pieces for value in piece.values)
    return Sql(template.format(*(piece.text for piece in pieces)), values)


def joined(separator: str, pieces: Iterable[Sql]) -> Sql:
    pieces = list(pieces)
    return sql(f" {separator} ".join(["{}"] * len(pieces)), *pieces)


def subquery(queryset: QuerySet[Any]) -> Sql:
    return Sql(*queryset.order_by().query.sql_with_params())


def fetch(statement: Sql, *, same_plan: bool = False) -> list[tuple[Any, ...]]:
    """With `same_plan`, Postgres may plan a statement once for all its values.

    A scan must not ask for it: with no values to go by, Postgres takes an index that lacks the vectors.
    """
    with connection.cursor() as cursor:
        if same_plan:
            cursor.cursor = psycopg.Cursor(connection.connection)  # Django's own never prepares a statement
        cursor.execute(*statement)
        return list(cursor.fetchall())


def loaded(model: type[Row], fields: Sequence[str], values: Sequence[Any]) -> Row:
    """As `only(*fields)` gives it, but built the way that pickle does, in a tenth of the time."""
    row = model.__new__(model)
    row.__dict__.update(zip(fields, values, strict=True))
    row._state = ModelState()
    row._state.adding, row._state.db = False, connection.alias
    return row
