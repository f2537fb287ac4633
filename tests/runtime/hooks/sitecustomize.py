"""Put on the PYTHONPATH of a site under test, this makes its decoder crash or wait on request."""

import ctypes
import os
import resource
import sys
import time
from pathlib import Path

if {"celery", "import", "flyexpress.catalog.trial"} & set(sys.orig_argv):
    from flyexpress.catalog import photographs

    real_decode = photographs.decode

    def decode(data, plane):
        if data.startswith(b"segfault"):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        if meeting := os.getenv("WAIT_FOR_TWO_WORKERS_IN"):  # or one might finish before the other has begun
            Path(meeting, os.environ["FLYEXPRESS_WORKER_NAME"]).touch()
            while len(list(Path(meeting).iterdir())) < 2:
                time.sleep(0.05)
        return real_decode(data, plane)

    photographs.decode = decode
