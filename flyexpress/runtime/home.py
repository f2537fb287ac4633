"""The private parts of the data folder, and its lock files."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import IO


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter. One that exists is left as it is."""
    if not path.parent.is_dir():
        private_folder(path.parent)
    if path.is_file():
        raise NotADirectoryError(f"{path} is a file, where a folder is needed. Check FLYEXPRESS_HOME")
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    """The kernel frees such a lock when its holder dies, so it is never stale."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, mode: str = "w") -> Iterator[IO[str]]:
    """Open a file once no other process holds it. It is private, since whoever can read it can hold it."""
    with open(path, mode, opener=partial(os.open, mode=0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


@cache
def secret_key(home: Path) -> str:
    """The folder's own secret key, made on first use and readable by its owner alone."""
    path = private_folder(home) / "secret-key"
    if not path.exists():
        # Linking a finished file lets two processes start at once and agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text()


@contextmanager
def whole_or_not(path: Path) -> Iterator[IO[bytes]]:
    """Write a private file that gets its name only once it is complete."""
    draft = path.with_name(f".{path.name}.part")
    draft.unlink(missing_ok=True)  # of a run that was killed
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
