import os
from types import SimpleNamespace
from unittest.mock import Mock

import psycopg
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from flyexpress.catalog import jobs
from flyexpress.catalog.batches import delete_used_files, submit_batch
from flyexpress.catalog.jobs import MAX_ATTEMPTS, Resumer, run_job
from flyexpress.catalog.models import Image, Job
from flyexpress.catalog.sharing import SharedWork
from flyexpress.runtime.database import lock_key
from flyexpress.runtime.stores import StoreError
from tests.embryos import add_images, encoded, simulated


@pytest.fixture
def job(db):
    ids = [image.pk for image in add_images(simulated()[:2])]
    return Job.objects.create(kind="correct images", parameters={"images": ids, "edit": {"reviewed": True}})


def test_a_job_runs_once_however_often_it_is_delivered(job):
    run_job(job.pk)
    Image.objects.update(reviewed=False)
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.done, job.total, job.report["counts"]) == ("done", 2, 2, {"images changed": 2})
    assert not Image.objects.filter(reviewed=True).exists()


def test_a_job_that_was_running_continues_at_the_next_start(job, django_capture_on_commit_callbacks):
    Job.objects.update(state="running", attempts=1)
    with django_capture_on_commit_callbacks(execute=True):
        Resumer()()
    assert Job.objects.get().state == "done"


def test_a_job_that_keeps_dying_is_given_up(job):
    Job.objects.update(state="running", attempts=MAX_ATTEMPTS)
    run_job(job.pk)
    assert f"stopped {MAX_ATTEMPTS} times" in Job.objects.get(state="failed").error


def test_a_job_that_a_worker_is_at_is_neither_sent_nor_run_again(job, settings, monkeypatch):
    Job.objects.update(state="running")
    monkeypatch.setattr(jobs, "_send", pytest.fail)
    with psycopg.connect(
        **{**settings.FLYEXPRESS_POSTGRES, "dbname": connection.connection.info.dbname}
    ) as worker:
        worker.execute("SELECT pg_advisory_lock(%s)", [lock_key(f"job {job.pk}")])
        Resumer()()
        run_job(job.pk)
    assert Job.objects.values_list("state", "attempts").get() == ("running", 0)


def test_a_waiting_job_is_sent_again_ever_more_rarely(job, monkeypatch):
    clock, sent, resume = SimpleNamespace(now=0), [], Resumer()
    monkeypatch.setattr(jobs, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(jobs, "_send", lambda job: sent.append(clock.now))
    for second in range(200):
        clock.now = second
        resume()
    assert sent == [0, 5, 15, 35, 75, 135, 195]


def test_a_resumed_import_reports_all_that_it_added(curator, monkeypatch):
    files = [SimpleUploadedFile(f"{n}.png", encoded(one.frame)) for n, one in enumerate(simulated()[:3])]
    job = submit_batch(files, collection="lab", user=curator, check_only=False)
    with monkeypatch.context() as patch:
        patch.setattr(SharedWork, "clear", Mock(side_effect=StoreError("the bucket is away")))
        run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.error.startswith("the bucket is away"), Image.objects.count()) == (
        "waiting",
        True,
        3,
    )
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.error, job.report["counts"]) == ("done", "", {"images added": 3})


def test_files_that_a_killed_process_left_are_swept_after_a_day(curator):
    job = submit_batch([SimpleUploadedFile("a.png", b"a")], collection="lab", user=curator, check_only=True)
    Job.objects.update(state="done", finished=timezone.now())
    names = [job.parameters["files"][0][1], "batches/young", "batches/old", "drafts/old"]
    for name in names:
        default_storage.save(name, ContentFile(b"a"))
        if name != "batches/young":
            os.utime(default_storage.path(name), (0, 0))
    delete_used_files()
    assert [default_storage.exists(name) for name in names] == [True, True, False, False]
