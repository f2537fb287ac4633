"""The thread that keeps a site going: it revives the database, and sends the tasks that are due."""

import atexit
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from django.db import Error, connection

from flyexpress.runtime.database import exclusive

ROUND_SECONDS = 1

logger = logging.getLogger(__name__)


def start_upkeep(resume: Callable[[], None]) -> None:
    """Of all the machines of a site, one at a time calls `resume` and sends the periodic tasks."""
    ending = threading.Event()
    atexit.register(ending.set)  # before the embedded database is stopped, which is then no fault
    threading.Thread(target=_keep_up, args=[resume, ending], daemon=True).start()


def _keep_up(resume: Callable[[], None], ending: threading.Event) -> None:
    complaint = ""
    while not ending.is_set():
        try:
            with exclusive("upkeep", wait=False) as won:  # connecting starts an embedded server that died
                if won:
                    _lead(resume, ending)
        except Exception as error:  # whatever is down may come back
            if complaint != str(error) and not ending.is_set():
                complaint = str(error)
                logger.warning("Waiting for the database or the broker: %s", error)
            with suppress(Error):
                connection.close()
        ending.wait(ROUND_SECONDS)


def _lead(resume: Callable[[], None], ending: threading.Event) -> None:
    from celery.beat import Scheduler

    from flyexpress.celery import app

    scheduler = Scheduler(app)
    scheduler.producer = None  # its own would wait for ever for a broker that only this thread can revive
    while not ending.is_set():
        resume()
        while not scheduler.tick():
            pass
        ending.wait(ROUND_SECONDS)
