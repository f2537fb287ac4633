"""Loaded by a supervised worker, so that it starts afresh when one of its processes dies.

Celery would replace only that process. But one that is killed while idle may take the lock of the pool's
queue with it, and then the worker looks well and never runs a task again.
"""

import os
import signal
from typing import Any

from celery.signals import worker_process_init, worker_ready

POOL_IS_FULL = "FLYEXPRESS_POOL_IS_FULL"  # only a replacement inherits this variable


@worker_ready.connect
def note_full_pool(**details: Any) -> None:
    os.environ[POOL_IS_FULL] = "1"


@worker_process_init.connect
def end_worker_if_replacing(**details: Any) -> None:
    if POOL_IS_FULL in os.environ:
        os.kill(os.getppid(), signal.SIGKILL)
