"""Files uploaded by a curator or a program: kept aside, checked, then imported by a job."""

import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from flyexpress.catalog import storage
from flyexpress.catalog.importers.cutting import Cut, Cutter
from flyexpress.catalog.importers.destinations import collection_named
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.images import Import
from flyexpress.catalog.importers.sources import Bundle, list_bundle, zip_members
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job
from flyexpress.catalog.photographs import check_size
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.sharing import SharedWork
from flyexpress.errors import InputError
from flyexpress.runtime.stores import DRAFTS, StoreError, stored_files

MAX_UPLOAD_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 20 << 30
KEEP_UNAPPLIED = timedelta(days=7)
KEEP_STRAYS = timedelta(days=1)
CHECK, IMPORT = "check batch", "import batch"


def keep_uploads(uploads: Sequence[UploadedFile]) -> list[list[Any]]:
    """Store all or none for a job, and pair each one's own name with its stored one."""
    folder = f"batches/{uuid.uuid4().hex}"
    kept: list[list[Any]] = []
    try:
        for number, file in enumerate(uploads):
            kept.append([file.name, default_storage.save(f"{folder}-{number}", file)])
    except StoreError:
        for _, stored in kept:
            default_storage.delete(stored)
        raise
    return kept


def submit_batch(
    uploads: Sequence[UploadedFile],
    *,
    collection: str,
    user: User,
    check_only: bool,
    all_embryos: bool = False,
    cells: Mapping[str, str] | None = None,
) -> Job:
    """`cells` are manifest columns that hold for every image, when no manifest is sent."""
    name = collection_named(collection, public=False).name
    return start_job(
        CHECK if check_only else IMPORT,
        user=user,
        files=keep_uploads(uploads),
        collection=name,
        all_embryos=all_embryos,
        cells=dict(cells or {}),
    )


def can_apply(job: Job) -> bool:
    return job.kind == CHECK and job.state == Job.State.DONE and "files" in job.parameters


@transaction.atomic
def apply_batch(check: Job, *, user: User) -> Job:
    """Import the files of a finished check. They pass to the new job, so this works once."""
    check = Job.objects.select_for_update().get(pk=check.pk)
    if not can_apply(check):
        raise InputError("these files were already imported, or have expired. Upload them again")
    job = start_job(IMPORT, user=user, **check.parameters)
    _forget_files(check)
    return job


def check_batch(job: Job, progress: Progress) -> Report:
    return _run(job, progress)


def import_batch(job: Job, progress: Progress) -> Report:
    return _run(job, progress)


def _run(job: Job, progress: Progress) -> Report:
    """Idle workers assist by cutting files, and this one takes the cuts in order."""
    report = Report()
    with _listed(job, report) as entries:
        collection = collection_named(job.parameters["collection"], public=False)
        if collection.public:
            report.note(collection.name, "this collection is public, so everyone sees its images")
        shared = _shared_cutting(job, entries)
        Import(collection, report, job.kind == CHECK, resumed=job.created if job.total else None).run(
            entries, (Cut(**cut) for cut in shared.results()), progress
        )
    if len(shared.shares) > 1:
        shares = ", ".join(f"{count:,} by {worker}" for worker, count in sorted(shared.shares.items()))
        report.note("Files read", shares)
    shared.clear()
    return report


def assist_batch(job_id: int) -> None:
    if job := Job.objects.filter(pk=job_id, state=Job.State.RUNNING).first():
        with _listed(job, Report()) as entries:
            _shared_cutting(job, entries).assist()


def _shared_cutting(job: Job, entries: list[Entry]) -> SharedWork[Entry]:
    from flyexpress.catalog.tasks import assist

    cutter = Cutter(job.parameters["collection"], dry_run=job.kind == CHECK, as_of=job.created)
    # After an upgrade or a restore, results that were left behind may belong to other rows.
    identity = [job.pk, job.parameters["files"], [entry.where for entry in entries]]
    return SharedWork(
        storage.sha256(json.dumps(identity).encode()),
        entries,
        lambda part: [cut.as_json() for cut in cutter.cut(part)],
        lambda: transaction.on_commit(lambda: assist.delay(job.pk), robust=True),
    )


@contextmanager
def _listed(job: Job, report: Report) -> Iterator[list[Entry]]:
    parameters = job.parameters
    if "files" not in parameters:
        raise InputError("the uploaded files have expired. Upload them again")
    bundle: Bundle = {}
    with ExitStack() as open_files:
        for name, stored in parameters["files"]:
            if name.lower().endswith(".zip"):
                members = zip_members(
                    open_files.enter_context(default_storage.open(stored)), name, MAX_UNPACKED_BYTES
                )
            else:
                members = {name: partial(_read, stored)}
            if twice := sorted(bundle.keys() & members.keys()):
                raise InputError(
                    f"two files are named {twice[0]}. Rename one, or send them in one zip with their folders"
                )
            bundle |= members
        embryo = "all" if parameters["all_embryos"] else None
        entries = list_bundle(bundle, report=report, embryo=embryo, cells=parameters["cells"])  # type: ignore[arg-type]
        if not entries and not report.problems:
            raise InputError("there is no image among these files")
        yield entries


def _read(stored: str) -> bytes:
    check_size(default_storage.size(stored))
    return storage.read(stored)


def delete_used_files() -> None:
    """Drop the copies kept for imports that are done or ended long ago, and what killed processes left."""
    holders = Job.objects.filter(kind__in=(CHECK, IMPORT), parameters__has_key="files")
    imported = holders.filter(kind=IMPORT, state=Job.State.DONE)
    expired = holders.exclude(state__in=Job.UNFINISHED).filter(finished__lt=timezone.now() - KEEP_UNAPPLIED)
    for job in (imported | expired).defer("report"):
        names = [stored for _, stored in job.parameters["files"]]
        _forget_files(job)
        storage.discard(names)
    of_any_kind = Job.objects.filter(parameters__has_key="files").exclude(state=Job.State.DONE) | holders
    held = {
        stored for files in of_any_kind.values_list("parameters__files", flat=True) for _, stored in files
    }
    strays = [file for file in stored_files("batches") if file.name not in held]
    if not holders.filter(state__in=Job.UNFINISHED).exists():
        strays += stored_files(DRAFTS)
    storage.discard(file.name for file in strays if file.modified < timezone.now() - KEEP_STRAYS)


def _forget_files(job: Job) -> None:
    del job.parameters["files"]
    job.save(update_fields=["parameters"])
