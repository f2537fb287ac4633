import pytest

from flyexpress.catalog.jobs import MAX_ATTEMPTS, Resumer, run_job
from flyexpress.catalog.models import Image, Job
from tests.embryos import add_images, simulated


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
