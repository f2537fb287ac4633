from flyexpress.catalog.jobs import run_job
from flyexpress.celery import app

TIME_LIMIT = 7 * 24 * 3600  # seconds; downloading all of BDGP politely takes days


@app.task(soft_time_limit=TIME_LIMIT, time_limit=TIME_LIMIT + 60)
def run(job_id: int) -> None:
    run_job(job_id)
