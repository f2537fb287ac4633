from flyexpress.celery import app
from search.maps.store import refresh_maps


@app.task(time_limit=1800)
def refresh_stored_maps() -> None:
    refresh_maps()
