"""Finding the file that crashed an import, so that the next attempt sets it aside and goes on.

A file is marked in the data folder while it is read. One whose mark was left behind may have ended its
reader, or may just have been in hand when something else did. A trial tells which.
"""

import os
import threading
from pathlib import Path
from typing import IO

from django.conf import settings

from flyexpress.catalog.photographs import Field
from flyexpress.catalog.trial import CrashError, Trial, read_here
from flyexpress.errors import InputError
from flyexpress.runtime.home import locked, private_folder


class GuardedReader:
    """Safe to call from many threads."""

    def __init__(self) -> None:
        self.trial = Trial()
        self.turn = threading.Lock()
        self.wary = False  # such files come in series, so after one crash every file gets a trial

    def read(self, data: bytes, digest: str, plane: int | None) -> Field:
        path = private_folder(settings.FLYEXPRESS_HOME / "reading") / digest
        with locked(path, "a") as mark:  # a mark whose reader is alive means nothing
            try:
                found = self._read(data, plane, mark)
            except CrashError:
                raise
            except InputError:
                _clear(mark, path)
                raise
            _clear(mark, path)
            return found

    def _read(self, data: bytes, plane: int | None, mark: IO[str]) -> Field:
        with self.turn:
            suspect = os.fstat(mark.fileno()).st_size > 0
            mark.truncate(1)  # a length takes no room on a full disk
            if suspect or self.wary:
                try:
                    return self.trial.read(data, plane)
                except CrashError:
                    self.wary = True
                    raise
        return read_here(data, plane)

    def close(self) -> None:
        self.trial.close()


def _clear(mark: IO[str], path: Path) -> None:
    mark.truncate(0)  # for a reader that has the mark open already
    path.unlink(missing_ok=True)
