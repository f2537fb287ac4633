from django.contrib.sessions.backends.db import SessionStore

from flyexpress.catalog.batches import delete_used_files
from flyexpress.celery import app
from flyexpress.site.limits import delete_whole_allowances
from flyexpress.site.uploads import delete_expired_uploads


@app.task(time_limit=600)
def delete_old_uploads() -> None:
    delete_expired_uploads()
    delete_used_files()
    delete_whole_allowances()
    SessionStore.clear_expired()
