"""Bringing the database up to date, and locks that span processes."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


@contextmanager
def exclusive(name: str, *, wait: bool = True) -> Iterator[bool]:
    """Hold a named lock, which Postgres frees if this process dies. Yields whether it was won."""
    key = zlib.crc32(name.encode())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {'pg_advisory_lock' if wait else 'pg_try_advisory_lock'}(%s)", [key])
        won = cursor.fetchone()[0] is not False
    try:
        yield won
    finally:
        if won and connection.is_usable():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


def prepare_database() -> None:
    """Apply any migrations that are due. Quick when there are none."""
    with exclusive("migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


def prepare_broker() -> None:
    """Install the message queue's tables, when the database is also Celery's broker."""
    if not settings.CELERY_BROKER_URL.startswith("pgmq:"):
        return
    from pgmq.install import install_pgmq_from_sql

    with exclusive("migrate"), connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace('pgmq')")
        if cursor.fetchone()[0] is None:
            install_pgmq_from_sql(dsn=settings.CELERY_BROKER_TRANSPORT_OPTIONS["conn_string"])
