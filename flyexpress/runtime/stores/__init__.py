"""Where files are kept: a folder or a bucket. In both, a file appears whole or not at all."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.core.files.storage import default_storage

DRAFTS = "drafts"  # the folder of work in progress, which can be done again and which no backup takes
DELETING = "deleting files"  # the lock to hold for that


class Stored(NamedTuple):
    name: str
    size: int
    modified: datetime


class StoreError(OSError):
    """The store is full or out of reach. The same work may succeed later."""


def stored_files(folder: str = "") -> Iterator[Stored]:
    """Everything below a folder. Django's own listing would take a request for each file's size."""
    return default_storage.walk(folder)  # type: ignore[attr-defined]
