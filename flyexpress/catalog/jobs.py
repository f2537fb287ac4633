"""Starting and running background jobs.

A kind of job is a function `(job, progress) -> Report`, named in `settings.FLYEXPRESS_JOBS`.
It may be run again after a crash, so it must continue where it stopped.

Postgres knows what is to be done: a job's row says whether it is finished, and its lock whether a worker
is at it. A message only wakes a worker, so it may come twice or be lost.
"""

import errno
import logging
import time
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from flyexpress.catalog.models import Job
from flyexpress.errors import InputError
from flyexpress.runtime.database import exclusive
from flyexpress.runtime.stores import StoreError

MAX_ATTEMPTS = 5  # a job that dies this often without getting further is given up
PROGRESS_SECONDS = 0.3
RESEND_SECONDS = (5, 60)  # the first and the longest pause between the messages for a job that waits
# The classes of SQLSTATE after which a job is tried again: no answer, a lost connection, a deadlock, a
# shortage and a shutdown.
PASSING_STATES = ("", "08", "40", "53", "57")

logger = logging.getLogger(__name__)


def start_job(kind: str, *, user: User | None, **parameters: Any) -> Job:
    job = Job.objects.create(kind=kind, user=user, parameters=parameters)
    _send(job)
    return job


class Resumer:
    """Called every second, it queues again the unfinished jobs that no worker is at."""

    def __init__(self) -> None:
        self.waiting: dict[int, tuple[float, float]] | None = None  # when each is due, and the pause before

    def __call__(self) -> None:
        now, (first, longest) = time.monotonic(), RESEND_SECONDS
        waiting = {}
        for job in Job.objects.filter(state__in=Job.UNFINISHED).only("state").order_by("pk"):
            if job.state == Job.State.RUNNING and not _mark_if_abandoned(job):
                continue
            at_once = self.waiting is None or job.state == Job.State.RUNNING
            due, pause = (now, first) if at_once else (self.waiting or {}).get(job.pk, (now + first, first))
            if due <= now:
                _send(job)
                due, pause = now + pause, min(2 * pause, longest)
            waiting[job.pk] = due, pause
        self.waiting = waiting


def _mark_if_abandoned(job: Job) -> bool:
    with exclusive(f"job {job.pk}", wait=False) as free:
        running = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING)
        return free and running.update(state=Job.State.WAITING) > 0


def retry_job(job: Job) -> None:
    if Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(
        state=Job.State.WAITING, error="", attempts=0
    ):
        _send(job)


def _send(job: Job) -> None:
    from flyexpress.catalog.tasks import run  # Celery is slow to import, and most commands send nothing

    transaction.on_commit(lambda: run.delay(job.pk), robust=True)  # if the broker is down, it waits


def _sqlstate(error: Exception) -> str:
    return getattr(error.__cause__, "sqlstate", None) or ""


def _obstacle(error: Exception) -> str:
    """Why a job must wait, if the error is no fault of its own."""
    if isinstance(error, StoreError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "a disk is full"
    return "the database's disk is full" if _sqlstate(error) == "53100" else ""


def run_job(job_id: int) -> None:
    with exclusive(f"job {job_id}", wait=False) as won:
        row = Job.objects.filter(pk=job_id)
        job = row.filter(state__in=Job.UNFINISHED).first()
        if not won or job is None:
            return
        row.update(state=Job.State.RUNNING, error="", attempts=job.attempts + 1)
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
            if cause := _obstacle(error):
                row.update(
                    state=Job.State.WAITING, error=f"{cause}. It goes on when that is mended", attempts=0
                )
                return
            if (
                isinstance(error, OperationalError | InterfaceError)
                and _sqlstate(error)[:2] in PASSING_STATES
            ):
                raise  # it stays unfinished and unlocked, and so is resumed
            logger.exception("%s failed", job)
            outcome = {"state": Job.State.FAILED, "error": f"{type(error).__name__}: see the server's log"}
        row.update(**outcome, finished=timezone.now())
