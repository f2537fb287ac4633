"""The thread that keeps a site going: it revives the database, and sends the tasks that are due."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import Error, connection

from flyexpress.runtime.database import exclusive

ROUND_SECONDS = 1

logger = logging.getLogger(__name__)


def start_upkeep(resume: Callable[[], None]) -> None:
    """Of all the machines of a site, one at a time calls `resume` and sends the periodic tasks."""
    threading.Thread(target=_keep_up, args=[resume], daemon=True).start()


def _keep_up(resume: Callable[[], None]) -> None:
    complaint = ""
    while True:
        try:
            with exclusive("upkeep", wait=False) as won:  # connecting starts an embedded server that died
                if won:
                    _lead(resume)
        except Exception as error:  # whatever is down may come back
            if complaint != str(error):
                complaint = str(error)
                logger.warning("Waiting for the database or the broker: %s", error)
            with suppress(Error):
                connection.close()
        time.sleep(ROUND_SECONDS)


def _lead(resume: Callable[[], None]) -> None:
    from celery.beat import Scheduler

    from flyexpress.celery import app

    scheduler = Scheduler(app)
    scheduler.producer = None  # its own would wait for ever for a broker that only this thread can revive
    while True:
        resume()
        while not scheduler.tick():
            pass
        time.sleep(ROUND_SECONDS)
