"""The product's settings, on a fresh data folder and embedded database for each run of the tests."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="flyexpress-test-")
atexit.register(shutil.rmtree, _home)
os.environ["FLYEXPRESS_HOME"] = _home
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on the tests' small arrays, more threads only spin
for _name in (
    "DATABASE_URL",
    "CELERY_BROKER_URL",
    "FLYEXPRESS_DEMO",
    "FLYEXPRESS_S3_BUCKET",
    "FLYEXPRESS_URL",
):
    os.environ.pop(_name, None)

from flyexpress.settings import *  # noqa: E402, F403

# Jobs run in line here. The tests in tests/browser run them on a real worker.
CELERY_TASK_ALWAYS_EAGER = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
