"""Running the worker and the web server, and starting them again when they die, until a signal stops all."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from flyexpress.errors import InputError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 3  # then a child is killed; a job that it was running continues at the next start
STEADY_SECONDS = 20
MOST_FAILURES = 3  # a child that fails this often in a row, and each time sooner than that, cannot work
WORKER_NICENESS = 10  # searches go first
# -P: a folder named `search` or `staging` where the user stands must not hide our packages.
PYTHON = (sys.executable, "-P", "-m")


@dataclass
class Child:
    """A program in a process group of its own, which ends with this process, however that ends."""

    name: str
    command: Sequence[str]
    environment: dict[str, str]
    sockets: Sequence[int] = ()
    failures: int = field(default=0, init=False)

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            self.command,
            pass_fds=self.sockets,
            env={**self.environment, **os.environ},
            stdin=subprocess.DEVNULL,
            process_group=0,  # not a session: Linux weighs priorities only within one
        )
        # Its input ends when this process does, even by kill -9.
        self.watcher = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -s KILL -- -{self.process.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revive(self) -> None:
        if (status := self.process.poll()) is None:
            return
        failed_early = status > 0 and time.monotonic() - self.started < STEADY_SECONDS
        self.failures = self.failures + 1 if failed_early else 0
        if self.failures == MOST_FAILURES:
            raise InputError(f"the {self.name} stopped with status {status}; see above")
        print(f"The {self.name} stopped with status {status}. Starting it again.", file=sys.stderr)
        self.kill()
        self.start()

    def kill(self) -> None:
        """Waits for the child's own children too: while they live they hold a lease on the database."""
        self.watcher.communicate()
        self.process.wait()
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
            for _ in range(20):
                os.killpg(self.process.pid, signal.SIGKILL)
                time.sleep(0.05)


def web_server(listener: socket.socket) -> Child:
    command = [
        *(*PYTHON, "gunicorn", "flyexpress.wsgi", f"--bind=fd://{listener.fileno()}"),
        "--config=python:flyexpress.runtime.webserver",
    ]
    # Requests run side by side, so threads inside each matrix product would only compete.
    return Child("web server", command, {"OPENBLAS_NUM_THREADS": "1"}, [listener.fileno()])


def worker(processes: int = 2) -> Child:
    command = [
        *("nice", "-n", str(max(WORKER_NICENESS - os.nice(0), 1))),
        *(*PYTHON, "celery", "--quiet", "--app=flyexpress.celery", "worker", f"--concurrency={processes}"),
        *("--loglevel=warning", "--without-gossip", "--without-mingle", "--without-heartbeat"),
        "--include=flyexpress.runtime.pool",
    ]
    # Celery's warning about root names an option that our commands lack. Messages are JSON, never pickle.
    quiet = {"PYTHONWARNINGS": "ignore:You're running the worker with superuser privileges"}
    return Child("worker", command, quiet)


def supervise(children: Sequence[Child], *, on_start: Callable[[], None]) -> None:
    received: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: received.append(number))
    for child in children:
        child.start()
    try:
        on_start()
        while not received:
            for child in children:
                child.revive()
            time.sleep(0.1)
    finally:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(deadline - time.monotonic(), 0))
            child.kill()
