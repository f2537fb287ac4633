"""Where a data folder is served: the claim that keeps a second server away, and the socket."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from flyexpress.errors import InputError
from flyexpress.runtime.home import try_lock


@contextmanager
def claim_folder(home: Path) -> Iterator[IO[str]]:
    """Be the folder's only server. Yields the file in which to write the site's address."""
    with (home / "address").open("a+") as claim:
        if not try_lock(claim):
            claim.seek(0)
            address = claim.read().strip()
            raise InputError(f"{home} is already being served" + (f", at {address}/" if address else ""))
        claim.truncate(0)
        yield claim


def served_address(home: Path) -> str:
    """The lock tells whether it is served, since a server that was killed leaves its address behind."""
    if (home / "address").exists():
        with (home / "address").open() as claim:
            if not try_lock(claim, fcntl.LOCK_SH) and (address := claim.read().strip()):
                return address
    raise InputError(f"{home} is not being served. Run flyexpress serve, which prints a link")


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port} of {host} ({os.strerror(error.errno or 0)}). "
            "Choose another with --port"
        ) from error
