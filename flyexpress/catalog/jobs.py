"""Starting and running background jobs.

A kind of job is a function `(job, progress) -> Report`, named in `settings.FLYEXPRESS_JOBS`.
It may be run again after a crash, so it must continue where it stopped.
"""

import logging
import time
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from flyexpress.catalog.models import Job
from flyexpress.errors import InputError
from flyexpress.runtime.database import exclusive

MAX_ATTEMPTS = 3  # a job that dies this often without getting further is given up
PROGRESS_SECONDS = 0.3

logger = logging.getLogger(__name__)


def start_job(kind: str, *, user: User | None, **parameters: Any) -> Job:
    job = Job.objects.create(kind=kind, user=user, parameters=parameters)
    _send(job)
    return job


def resume_jobs() -> None:
    """Queue again whatever was under way when the site last stopped."""
    for job in Job.objects.filter(state__in=Job.UNFINISHED).order_by("pk"):
        _send(job)


def retry_job(job: Job) -> None:
    if Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(
        state=Job.State.WAITING, error="", attempts=0
    ):
        _send(job)


def _send(job: Job) -> None:
    from flyexpress.catalog.tasks import run  # Celery is slow to import, and most commands send nothing

    transaction.on_commit(lambda: run.delay(job.pk))


def run_job(job_id: int) -> None:
    with exclusive(f"job {job_id}", wait=False) as won:
        row = Job.objects.filter(pk=job_id)
        job = row.filter(state__in=Job.UNFINISHED).first()
        if not won or job is None:
            return
        row.update(state=Job.State.RUNNING, attempts=job.attempts + 1)
        last_write = 0.0

        def progress(done: int, total: int) -> None:
            nonlocal last_write
            if done == total or time.monotonic() - last_write > PROGRESS_SECONDS:
                row.update(done=done, total=total, **({"attempts": 0} if done > job.done else {}))
                last_write = time.monotonic()

        outcome: dict[str, Any]
        try:
            if job.attempts >= MAX_ATTEMPTS:
                raise InputError(f"the worker stopped {MAX_ATTEMPTS} times at the same place")
            report = import_string(settings.FLYEXPRESS_JOBS[job.kind])(job, progress)
            outcome = {"state": Job.State.DONE, "report": report.as_json()}
        except InputError as error:
            outcome = {"state": Job.State.FAILED, "error": str(error)}
        except Exception as error:
            logger.exception("%s failed", job)
            outcome = {"state": Job.State.FAILED, "error": f"{type(error).__name__}: see the server's log"}
        row.update(**outcome, finished=timezone.now())
