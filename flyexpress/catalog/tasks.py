from contextlib import suppress

from flyexpress.catalog.jobs import run_job
from flyexpress.celery import app
from flyexpress.errors import InputError
from flyexpress.runtime.stores import StoreError

TIME_LIMIT = 7 * 24 * 3600  # seconds; downloading all of BDGP politely takes days


@app.task(soft_time_limit=TIME_LIMIT, time_limit=TIME_LIMIT + 60)
def run(job_id: int) -> None:
    run_job(job_id)


@app.task(time_limit=3600)
def assist(job_id: int) -> None:
    from flyexpress.catalog.batches import assist_batch

    with suppress(InputError, StoreError):  # the job's own worker meets the same, and reports it
        assist_batch(job_id)
