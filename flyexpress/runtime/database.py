"""Bringing the database up to date, and locks that span processes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import NotSupportedError, ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from flyexpress.errors import InputError

START = "start"  # the lock that every command passes, and that a restore holds
SCHEMA = "schema"  # and the one for changing tables, which a backup holds while it reads them
# Without these, a machine that loses power or its network would keep its locks for two hours.
_KEEPALIVES = ", ".join(
    f"set_config('tcp_keepalives_{name}', '{value}', false)"
    for name, value in {"idle": 30, "interval": 10, "count": 3}.items()
)


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


@contextmanager
def exclusive(name: str, *, wait: bool = True) -> Iterator[bool]:
    """Hold a named lock, which Postgres frees if this process dies. Yields whether it was won."""
    key = lock_key(name)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_lock(%s), {_KEEPALIVES}", [key])
        won = cursor.fetchone()[0] is not False
    try:
        yield won
    finally:
        if won and connection.is_usable():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


def known_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def prepare_database() -> None:
    """Apply any migrations that are due. Quick when there are none."""
    with exclusive(START):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            try:
                with exclusive(SCHEMA):
                    call_command("migrate", verbosity=0, skip_checks=True)
            except (NotSupportedError, ProgrammingError) as error:
                raise InputError(f"the database could not be set up: {error}") from error


def prepare_broker() -> None:
    """Install the message queue's tables, when the database is also Celery's broker."""
    if not settings.CELERY_BROKER_URL.startswith("pgmq:"):
        return
    from pgmq.install import install_pgmq_from_sql

    with exclusive(START), connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace('pgmq')")
        if cursor.fetchone()[0] is None:
            install_pgmq_from_sql(dsn=settings.CELERY_BROKER_TRANSPORT_OPTIONS["conn_string"])
