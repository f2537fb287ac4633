"""Postgres refuses to run as root, so for root it runs as a system user, made on first need."""

import pwd
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from flyexpress.runtime.home import locked

NAME = "flyexpress-db"
CACHE = Path("/var/cache")


def account_ids() -> tuple[int, int]:
    """Its user and group."""
    if not _account_exists():
        with _machines_turn():
            if not _account_exists():  # of two at once, the second useradd would give it another id
                subprocess.run(
                    ["/usr/sbin/useradd", "--system", "--shell=/usr/sbin/nologin", NAME], check=True
                )
    account = pwd.getpwnam(NAME)
    return account.pw_uid, account.pw_gid


def readable_copy(name: str, source: Path, parts: Iterable[Path]) -> Path:
    """A copy of these folders under `source`, since it may not enter root's home."""
    copy = CACHE / name
    if not copy.exists():
        with _machines_turn():
            if not copy.exists():
                draft = CACHE / f"{name}.part"
                shutil.rmtree(draft, ignore_errors=True)  # of a process that was killed
                for part in parts:
                    shutil.copytree(source / part, draft / part)
                for path in (draft, *draft.rglob("*")):
                    path.chmod(0o755)
                draft.rename(copy)
    return copy


def _account_exists() -> bool:
    return NAME in {account.pw_name for account in pwd.getpwall()}


def _machines_turn() -> AbstractContextManager[object]:
    """All data folders share the account and the copy, so no lock of theirs will do."""
    return locked(CACHE / f"{NAME}.lock")
