"""Copying tables out and in. Postgres's catalog says which there are, and the migrations make them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import FileField
from psycopg import sql

from flyexpress.runtime.backup.archive import CHUNK_BYTES, Table

MIGRATIONS = "django_migrations"
# What migrating fills in. A database with nothing else holds none of a user's data.
FIXTURES = {"django_content_type", "auth_permission", "auth_group", "auth_group_permissions"}

_COLUMNS = """
SELECT relname, attname, pg_sequence_last_value(pg_get_serial_sequence(c.oid::regclass::text, attname))
FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid
WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relkind = 'r'
  AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
ORDER BY relname, attnum
"""
# For some tables, how to drop and how to make each plain index and each foreign key.
_INDEXES_AND_KEYS = """
WITH own AS (SELECT quote_ident(name)::regclass AS id FROM unnest(%s::text[]) name)
SELECT 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid)
FROM pg_index JOIN own ON indrelid = id WHERE NOT (indisunique OR indisexclusion)
UNION ALL
SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', id, conname),
       format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', id, conname, pg_get_constraintdef(oid))
FROM pg_constraint JOIN own ON conrelid = id WHERE contype = 'f'
"""


def _run(statement: str | sql.Composed, *values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


def _names(names: Iterable[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, names))


def pin_formats() -> None:
    """For this transaction, whatever the server's own settings are."""
    for setting in ("DateStyle = ISO", "IntervalStyle = postgres", "extra_float_digits = 3"):
        _run(f"SET LOCAL {setting}")
    for limit in ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"):
        _run(f"SET LOCAL {limit} = 0")


def existing() -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for name, column, last_id in _run(_COLUMNS):
        table = tables.setdefault(name, Table(name, [], {}))
        table.columns.append(column)
        if last_id is not None:
            table.counters[column] = last_id
    return tables


def applied_migrations() -> list[tuple[str, str]]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def has_rows(name: str) -> bool:
    return bool(_run(sql.SQL("SELECT 1 FROM {} LIMIT 1").format(sql.Identifier(name))))


def other_clients() -> int:
    return _run(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND usename = session_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )[0][0]


def named_files(tables: Iterable[Table]) -> set[str]:
    """The stored files that these tables' rows name."""
    present = {(table.name, column) for table in tables for column in table.columns}
    wanted = {
        (model._meta.db_table, str(field.column))
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
    }
    select = sql.SQL("SELECT {1} FROM {0} WHERE {1} <> ''")
    return {name for pair in wanted & present for (name,) in _run(select.format(*map(sql.Identifier, pair)))}


def rows_of(table: Table) -> Iterator[bytes]:
    statement = sql.SQL("COPY {} ({}) TO STDOUT").format(sql.Identifier(table.name), _names(table.columns))
    chunk = bytearray()
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as rows:
        for row in rows:
            chunk += row
            if len(chunk) > CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    yield bytes(chunk)


def rebuild(migrations: list[tuple[str, str]]) -> None:
    """Replace all tables by empty ones, as they were after these migrations. Call it in a transaction."""
    if old := existing():
        _run(sql.SQL("DROP TABLE {} CASCADE").format(_names(old)))
    # Postgres alters no table while checks of rows that a migration added are still to come.
    executor = MigrationExecutor(connection, lambda *event: connection.check_constraints())
    steps = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate(migrations, [step for step in steps if (step[0].app_label, step[0].name) in migrations])
    _run(sql.SQL("TRUNCATE {}").format(_names(existing().keys() - {MIGRATIONS})))


@contextmanager
def indexed_afterwards(names: Iterable[str]) -> Iterator[None]:
    """Making an index or checking a key once is far quicker than doing so for each row that comes in."""
    statements = _run(_INDEXES_AND_KEYS, list(names))
    for drop, _ in statements:
        _run(drop)
    yield
    connection.check_constraints()
    for _, make in statements:
        _run(make)


def fill(table: Table, chunks: Iterable[bytes]) -> None:
    name = sql.Identifier(table.name)
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(name, _names(table.columns))
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as rows:
        for chunk in chunks:
            rows.write(chunk)
    for column, last_id in table.counters.items():
        _run("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", name.as_string(), column, last_id)


def analyze() -> None:
    """Searches read indexes alone, which needs the map that a vacuum makes."""
    _run(sql.SQL("VACUUM (ANALYZE) {}").format(_names(existing())))
