"""Making a backup while the site runs.

Stored files never change, so most are copied first, with nothing held up. Then the database is read as of
one moment. No file is deleted between that moment and the copying of those that had arrived meanwhile.
"""

import re
import zipfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from flyexpress.errors import InputError
from flyexpress.runtime.backup import archive, tables
from flyexpress.runtime.backup.archive import FILES, TABLES, Contents, Progress, Writer
from flyexpress.runtime.database import SCHEMA, exclusive
from flyexpress.runtime.home import whole_or_not
from flyexpress.runtime.stores import DELETING, DRAFTS, stored_files

BY_HASH = re.compile(r"\w+/[0-9a-f]{2}/([0-9a-f]{64})")


@dataclass(frozen=True)
class Saved:
    tables: int
    files: int
    missing: list[str]  # files that rows name, but that the store has lost
    damaged: list[str]  # those whose content no longer has the hash that they are named by


def save_backup(path: Path, *, replace: bool, progress: Progress) -> Saved:
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path} is not a file. Name one, such as flyexpress.zip")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Choose another name, or add --replace")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")
    if path.resolve().is_relative_to(settings.FLYEXPRESS_HOME / "files"):
        raise InputError(f"{path} lies among the files to back up. Choose another folder")
    if not tables.applied_migrations():
        raise InputError("this database holds no site. Check FLYEXPRESS_HOME and DATABASE_URL")
    with (
        exclusive(f"backup to {path.resolve()}"),
        whole_or_not(path) as file,
        zipfile.ZipFile(file, "w") as zip_file,
    ):
        saved = _write(Writer(zip_file), progress)
        if (lost := saved.missing + saved.damaged) and path.exists():
            raise InputError(
                f"{path} was kept, as it may hold what the store has lost or damaged: {len(lost):,} in all, "
                f"such as {lost[0]}. Back up under another name"
            )
        return saved


def _write(writer: Writer, progress: Progress) -> Saved:
    copied: set[str] = set()
    _copy_files(writer, copied, progress)
    with exclusive(SCHEMA), ExitStack() as snapshot:
        with exclusive(DELETING):
            snapshot.enter_context(transaction.atomic())
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            tables.pin_formats()
            migrations = tables.applied_migrations()  # the first query fixes the moment
            _copy_files(writer, copied, lambda done, total: None)
        left_out = {tables.MIGRATIONS, *settings.FLYEXPRESS_TRANSIENT_TABLES}
        kept = [table for table in tables.existing().values() if table.name not in left_out]
        for table in kept:
            writer.add(TABLES + table.name, tables.rows_of(table))
        missing = sorted(tables.named_files(kept) - copied)
    created = timezone.now().isoformat(timespec="seconds")
    writer.finish(Contents(version("flyexpress"), created, migrations, kept))
    hashes = ((name, BY_HASH.fullmatch(name)) for name in sorted(copied))
    damaged = [name for name, match in hashes if match and match[1] != writer.checksums[FILES + name]]
    return Saved(len(kept), len(copied), missing, damaged)


def _copy_files(writer: Writer, copied: set[str], progress: Progress) -> None:
    left_out = tuple(f"{folder}/" for folder in (DRAFTS, *settings.FLYEXPRESS_TRANSIENT_FOLDERS))
    due = [
        stored
        for stored in stored_files()
        if stored.name not in copied
        and not stored.name.startswith(left_out)
        and archive.is_safe_name(stored.name)
    ]
    done, total = 0, sum(stored.size for stored in due)
    for stored in due:
        with suppress(FileNotFoundError), default_storage.open(stored.name) as file:  # deleted meanwhile
            writer.add(FILES + stored.name, archive.chunks_of(file))
            copied.add(stored.name)
        done += stored.size
        progress(archive.megabytes(done), archive.megabytes(total))
