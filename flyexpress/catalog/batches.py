"""Files uploaded by a curator or a program: kept aside, checked, then imported by a job."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from flyexpress.catalog import storage
from flyexpress.catalog.importers.images import collection_named, import_entries
from flyexpress.catalog.importers.sources import Bundle, list_bundle, zip_members
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job
from flyexpress.catalog.photographs import check_size
from flyexpress.catalog.reports import Progress, Report
from flyexpress.errors import InputError

MAX_UPLOAD_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 20 << 30
KEEP_UNAPPLIED = timedelta(days=7)
CHECK, IMPORT = "check batch", "import batch"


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
    folder = f"batches/{uuid.uuid4().hex}"
    kept = [[file.name, default_storage.save(f"{folder}-{n}", file)] for n, file in enumerate(uploads)]
    return start_job(
        CHECK if check_only else IMPORT,
        user=user,
        files=kept,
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
    return _run(job.parameters, progress, dry_run=True)


def import_batch(job: Job, progress: Progress) -> Report:
    return _run(job.parameters, progress, dry_run=False)


def _run(parameters: dict[str, Any], progress: Progress, *, dry_run: bool) -> Report:
    if "files" not in parameters:
        raise InputError("the uploaded files have expired. Upload them again")
    report = Report()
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
        collection = collection_named(parameters["collection"], public=False)
        if collection.public:
            report.note(collection.name, "this collection is public, so everyone sees its images")
        import_entries(
            entries, collection=collection, report=report, progress=progress, dry_run=dry_run, downloads=False
        )
    return report


def _read(stored: str) -> bytes:
    check_size(default_storage.size(stored))
    return storage.read(stored)


def delete_used_files() -> None:
    """Drop the copies kept for imports that are done, and for any job that ended long ago."""
    holders = Job.objects.filter(kind__in=(CHECK, IMPORT), parameters__has_key="files")
    imported = holders.filter(kind=IMPORT, state=Job.State.DONE)
    expired = holders.exclude(state__in=Job.UNFINISHED).filter(finished__lt=timezone.now() - KEEP_UNAPPLIED)
    for job in (imported | expired).defer("report"):
        for _, stored in job.parameters["files"]:
            default_storage.delete(stored)
        _forget_files(job)


def _forget_files(job: Job) -> None:
    del job.parameters["files"]
    job.save(update_fields=["parameters"])
