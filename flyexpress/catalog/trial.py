"""Reading photographs in a process apart, where a crash harms nothing else."""

import logging
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

from flyexpress.catalog.photographs import Field
from flyexpress.errors import InputError

logger = logging.getLogger(__name__)


class CrashError(InputError):
    """The file ended the process that read it."""


def read_here(data: bytes, plane: int | None) -> Field:
    try:
        return Field.of(data, plane)
    except InputError:
        raise
    except Exception as error:  # whatever one file brings about must not stop the others
        logger.exception("A photograph could not be read")
        raise InputError(f"could not be read ({type(error).__name__}; the log has more)") from error


class Trial:
    """One file at a time. The process starts when it is needed, and ends with its input."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def read(self, data: bytes, plane: int | None) -> Field:
        process = self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump((data, plane), process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            self.close()
            raise CrashError(
                f"set aside, as it crashes the program that reads it ({_cause(process.returncode)}). "
                "Save it again as TIFF or PNG"
            ) from None
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def close(self) -> None:
        if self.process:
            with suppress(BrokenPipeError):
                self.process.communicate()
            self.process.wait()
            self.process = None


def _cause(status: int) -> str:
    if status == -signal.SIGKILL:
        return "killed, probably for lack of memory"
    return (signal.strsignal(-status) or "").lower() if status < 0 else f"status {status}"


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a decoder prints must not pass for a reply
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            try:
                outcome: Field | InputError = read_here(*pickle.load(sys.stdin.buffer))
            except InputError as error:
                outcome = InputError(str(error))
            pickle.dump(outcome, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
