"""Importing confocal embryos from paths or from uploads."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile

from flyexpress.catalog import storage
from flyexpress.catalog.batches import MAX_UNPACKED_BYTES, keep_uploads
from flyexpress.catalog.importers.destinations import Destination, collection_named
from flyexpress.catalog.importers.sources import Reader, zip_members
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job
from flyexpress.catalog.photographs import check_size, files_in, is_hidden, printable, read_file
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.tables import TABLE_SUFFIXES
from flyexpress.errors import InputError
from flyexpress.imaging.decode import VENDOR_SUFFIXES
from staging.cycle14.options import Options
from staging.cycle14.storing import Import, Source
from staging.cycle14.versions import AGE

SUFFIXES = (".tif", ".tiff", ".lsm", ".dat", *TABLE_SUFFIXES, *VENDOR_SUFFIXES)


def import_path(
    path: Path | Sequence[Path],
    options: Options,
    *,
    collection: str = "",
    public: bool = False,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> Report:
    report, paths = Report(), [path] if isinstance(path, Path) else path
    sources = [source for one in paths for source in _sources(one, report, among_others=len(paths) > 1)]
    path = paths[0] if len(paths) == 1 else Path(os.path.commonpath([one.absolute() for one in paths]))
    target = Destination.of(path, collection, public=public)
    Import(target.collection, options, AGE.active(), report, dry_run, target.closed).run(sources, progress)
    if not dry_run:
        target.publish(report)
    return report


def submit_files(
    uploads: Sequence[UploadedFile], *, collection: str, user: User, dry_run: bool, **options: Any
) -> Job:
    """Keep the files aside for a job. A bad option fails now, and not in the job."""
    Options.parse(options)
    name = collection_named(collection, public=False).name
    return start_job(
        "import confocal", user=user, files=keep_uploads(uploads), collection=name, dry_run=dry_run, **options
    )


def import_in_background(job: Job, progress: Progress) -> Report:
    given = job.parameters
    if "files" not in given:
        raise InputError("the uploaded files are gone. Upload them again")
    report = Report()
    collection = collection_named(given["collection"], public=False)
    if collection.public:
        report.note(collection.name, "this collection is public, so everyone sees its embryos")
    if given["dry_run"]:
        report.note("Only a check", "nothing was stored. The counts are those that an import would give")
    sources: list[Source] = []
    with ExitStack() as open_files:
        for name, stored in given["files"]:
            try:
                if name.lower().endswith(".zip"):
                    file = open_files.enter_context(default_storage.open(stored))
                    sources += _confocal_files(zip_members(file, name, MAX_UNPACKED_BYTES), report)
                else:
                    check_size(default_storage.size(stored))
                    sources.append((name, partial(storage.read, stored)))
            except InputError as error:
                report.skip(name, error)
            except FileNotFoundError:
                report.skip(name, "has expired. Upload it again")
        Import(collection, Options.parse(given), AGE.active(), report, given["dry_run"]).run(
            sources, progress
        )
    kept = given.pop("files")
    job.save(update_fields=["parameters"])
    storage.discard(stored for _, stored in kept)
    return report


def _sources(path: Path, report: Report, *, among_others: bool) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        files = {printable(str(file.relative_to(path))): partial(read_file, file) for file in files_in(path)}
        sources = _confocal_files(files, report)
    elif path.suffix.lower() == ".zip":
        sources = _confocal_files(zip_members(path, path.name), report)
    else:
        return [(printable(str(path) if among_others else path.name), partial(read_file, path))]
    return [(f"{printable(str(path))}/" * among_others + name, read) for name, read in sources]


def _confocal_files(files: Mapping[str, Reader], report: Report) -> list[Source]:
    shown = [name for name in files if not is_hidden(PurePosixPath(name))]
    wanted = [
        name
        for name in shown
        if name.lower().endswith(SUFFIXES) and "readme" not in PurePosixPath(name).name.lower()
    ]
    if not wanted:
        raise InputError("there is no TIFF or table among the files")
    report.counts["other files passed over"] += len(shown) - len(wanted)
    return [(name, files[name]) for name in wanted]
