"""The private parts of the data folder, and its lock files."""

import fcntl
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter. One that exists is left as it is."""
    if not path.parent.exists():
        private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    """The kernel frees such a lock when its holder dies, so it is never stale."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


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
