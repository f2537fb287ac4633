"""Sharing a job's items among workers that have only the database and the file store in common.

The items are split into parts. A lock says who is at a part, and its results are a file in the store. The
worker that leads the job takes the results in order, and does any part itself that nobody else is at. So
the outcome is the same with any number of assistants, and one that dies is not missed.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from flyexpress.catalog import storage
from flyexpress.catalog.threads import batches
from flyexpress.runtime.database import exclusive
from flyexpress.runtime.stores import DRAFTS, stored_files

Item = TypeVar("Item")

PART = 32  # items
FIRST_ASSISTANTS = 4  # each calls in one more, so that all idle workers soon join
SHIFT_SECONDS = 20  # then an assistant goes to the back of the queue, and other jobs get their turn


class SharedWork(Generic[Item]):
    def __init__(
        self,
        name: str,
        items: Sequence[Item],
        work: Callable[[list[Item]], list[Any]],
        call_assistant: Callable[[], None],
    ) -> None:
        """All who give one `name` must give the same items. `work` returns a JSON value for each."""
        self.folder = f"{DRAFTS}/{name}"
        self.parts = {f"{self.folder}/{n}": part for n, part in enumerate(batches(items, PART))}
        self.work, self.call_assistant = work, call_assistant
        self.undone = dict(self.parts)  # as far as this worker knows
        self.shares: Counter[str] = Counter()  # how many of the results so far came from each machine

    def results(self) -> Iterator[Any]:
        for _ in range(min(len(self.parts) - 1, FIRST_ASSISTANTS)):
            self.call_assistant()
        for name in self.parts:
            while name in self.undone and not self._ensure(name, wait=False):
                if not self._do_next():
                    self._ensure(name, wait=True)
            done = json.loads(storage.read(name))
            self.shares[done["worker"]] += len(done["results"])
            yield from done["results"]

    def assist(self) -> None:
        for stored in stored_files(self.folder):
            self.undone.pop(stored.name, None)
        end = time.monotonic() + SHIFT_SECONDS
        if self._do_next() and self.undone:
            self.call_assistant()
        while time.monotonic() < end:
            if not self._do_next():
                return
        self.call_assistant()

    def clear(self) -> None:
        for stored in list(stored_files(self.folder)):
            default_storage.delete(stored.name)

    def _do_next(self) -> bool:
        return any(self._ensure(name, wait=False) for name in list(self.undone))

    def _ensure(self, name: str, *, wait: bool) -> bool:
        """See that a part is done. False if another worker is at it."""
        with exclusive(name, wait=wait) as won:
            if won:
                if not default_storage.exists(name):
                    done = {"worker": settings.FLYEXPRESS_WORKER_NAME, "results": self.work(self.parts[name])}
                    default_storage.save(name, ContentFile(json.dumps(done).encode()))
                del self.undone[name]
            return won
