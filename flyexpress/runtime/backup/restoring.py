"""Restoring a backup: check all of it, add its files, then exchange the tables in one transaction."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, ProgrammingError, transaction

from flyexpress.errors import InputError
from flyexpress.runtime.backup import archive, tables
from flyexpress.runtime.backup.archive import FILES, TABLES, Contents, Progress, Reader
from flyexpress.runtime.database import START, exclusive, known_migrations, prepare_database

WRITERS = 8  # they mostly wait for the disk or the network


@dataclass(frozen=True)
class Restored:
    contents: Contents
    files: int
    foreign: list[str]  # tables that something else had put in the site's database, and that were left out


def check_backup(path: Path, *, progress: Progress) -> Contents:
    """Needs no database."""
    with archive.opened(path) as backup:
        _check_release(backup)
        backup.verify(progress)
        return backup.contents


def restore_backup(path: Path, *, replace: bool, progress: Progress) -> Restored:
    with archive.opened(path) as backup:
        _check_release(backup)
        # Reading it takes long, so first see whether it could be used.
        _check_target(replace)
        backup.verify(progress)
        with exclusive(START):  # no command can start meanwhile
            _check_target(replace)
            old_files = tables.named_files(tables.existing().values())
            _add_files(backup, progress)
            foreign = _exchange_tables(backup)
            for name in old_files - backup.files.keys():
                default_storage.delete(name)
            prepare_database()
        tables.analyze()
        return Restored(backup.contents, len(backup.files), foreign)


def _check_release(backup: Reader) -> None:
    if not backup.contents.migrations:
        raise InputError(f"{backup.path} is not a FlyExpress backup")
    if unknown := set(backup.contents.migrations) - known_migrations():
        raise InputError(
            f"{backup.path} is from a newer release ({backup.contents.release[:20]}, with the migration "
            f"{'.'.join(min(unknown))[:100]}). Upgrade FlyExpress"
        )


def _check_target(replace: bool) -> None:
    present = tables.existing().keys() - {tables.MIGRATIONS}
    apps = {app for app, _ in tables.applied_migrations()}
    if present and (not apps or apps - {app for app, _ in known_migrations()}):
        raise InputError("the database holds another program's tables. Give FlyExpress one of its own")
    if not replace and any(map(tables.has_rows, present - tables.FIXTURES)):
        raise InputError(
            "this site holds data already, so nothing was restored. "
            "Restore into a new FLYEXPRESS_HOME or database, or add --replace to lose what is here"
        )
    if tables.other_clients():
        raise InputError("the database is in use. Stop the site, its workers and other commands first")


def _add_files(backup: Reader, progress: Progress) -> None:
    """A name stands for one content, so this takes nothing from the data that is there."""

    def add(name: str, size: int) -> int:
        with backup.archive.open(FILES + name) as member:
            file = File(member)
            file.size = size
            default_storage.save(name, file)
        return size

    files = backup.files
    done, total = 0, sum(files.values())
    with ThreadPoolExecutor(WRITERS) as pool:
        for size in pool.map(add, files, files.values()):
            done += size
            progress(archive.megabytes(done), archive.megabytes(total))


def _exchange_tables(backup: Reader) -> list[str]:
    try:
        with transaction.atomic():
            tables.pin_formats()
            tables.rebuild(backup.contents.migrations)
            made = tables.existing()
            with tables.indexed_afterwards(made):
                for table in backup.contents.tables:
                    if table.name in made:
                        with backup.archive.open(TABLES + table.name) as member:
                            tables.fill(table, archive.chunks_of(member))
    except (DataError, IntegrityError, ProgrammingError) as error:
        raise InputError(f"the database refused the backup, and is as it was: {error}") from error
    return [table.name for table in backup.contents.tables if table.name not in made]
