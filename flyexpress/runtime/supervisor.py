"""Running the worker and the web server side by side, until a signal stops them both."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from flyexpress.errors import InputError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 3  # then a child is killed; a job that it was running continues at the next start
STEADY_SECONDS = 20  # a child that ran this long is restarted when it dies; an earlier death is a fault
ENVIRONMENTS = {
    # Requests run side by side, so threads inside each matrix product would only compete.
    "web server": {"OPENBLAS_NUM_THREADS": "1"},
    # Celery's warning about root names an option that `serve` lacks. Its messages are JSON, never pickle.
    "worker": {"PYTHONWARNINGS": "ignore:You're running the worker with superuser privileges"},
}


@contextmanager
def claim_folder(home: Path) -> Iterator[IO[str]]:
    """Be the folder's only server. Yields the file in which to write the site's address."""
    with (home / "address").open("a+") as claim:
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{home} is already being served, at {served_address(home)}/") from None
        claim.truncate(0)
        try:
            yield claim
        finally:
            claim.truncate(0)


def served_address(home: Path) -> str:
    path = home / "address"
    if not (address := path.read_text().strip() if path.exists() else ""):
        raise InputError(f"{home} is not being served. Run flyexpress serve, which prints a link")
    return address


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}). Choose another with --port"
        ) from error


def supervise(*, listener: socket.socket, on_start: Callable[[], None]) -> None:
    commands = {
        "web server": [
            *("gunicorn", "flyexpress.wsgi", f"--bind=fd://{listener.fileno()}"),
            "--config=python:flyexpress.runtime.webserver",
        ],
        "worker": [
            *(
                "celery",
                "--quiet",
                "--app=flyexpress.celery",
                "worker",
                "--concurrency=2",
                "--loglevel=warning",
            ),
            *("--beat", "--scheduler=celery.beat:Scheduler"),
            *("--without-gossip", "--without-mingle", "--without-heartbeat"),
        ],
    }

    def start(name: str) -> tuple[subprocess.Popen[bytes], float]:
        process = subprocess.Popen(
            # -P: a folder named `search` or `staging` where the user stands must not hide our packages.
            [sys.executable, "-P", "-m", *commands[name]],
            pass_fds=[listener.fileno()] if name == "web server" else [],
            env={**ENVIRONMENTS[name], **os.environ},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        if name == "worker":
            os.setpriority(os.PRIO_PROCESS, process.pid, min(os.nice(0) + 10, 19))
        return process, time.monotonic()

    received: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: received.append(number))
    children = {name: start(name) for name in commands}
    try:
        on_start()
        while not received:
            for name, (process, started) in children.items():
                if process.poll() is None:
                    continue
                if time.monotonic() - started < STEADY_SECONDS:
                    raise InputError(f"the {name} stopped with status {process.returncode}; see above")
                _kill_group(process)
                children[name] = start(name)
            time.sleep(0.1)
    finally:
        _stop([process for process, _ in children.values()])


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
        _kill_group(process)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    """Waits for the child's own children too: while they live they hold a lease on the embedded Postgres."""
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
        for _ in range(20):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            time.sleep(0.05)
    process.wait()
