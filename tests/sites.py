"""The product as users run it: the real command, in processes of its own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


def _command(home, arguments, **environment):
    return {
        "args": [sys.executable, "-m", "flyexpress", *map(str, arguments)],
        "env": {**os.environ, "FLYEXPRESS_HOME": str(home), **environment},
        "text": True,
    }


def flyexpress(home, *arguments, **environment):
    return subprocess.run(**_command(home, arguments, **environment), capture_output=True, timeout=300)


def start(home, *arguments, **environment):
    return subprocess.Popen(**_command(home, arguments, **environment), stdout=subprocess.PIPE)


@dataclass
class Site:
    url: str  # with no slash at the end
    link: str  # the one-time link that `serve` printed
    home: Path
    demo: bool
    process: subprocess.Popen

    def run(self, *arguments):
        """Another command, on the same data."""
        return flyexpress(self.home, *arguments, FLYEXPRESS_DEMO=str(int(self.demo)))

    def stop(self):
        return _stop(self.process)


def _stop(process):
    if process.poll() is None:
        process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    return process.returncode


@contextmanager
def started(home, *arguments, **environment):
    """A command that runs until Ctrl-C. Yields its process, and what it printed as it came up."""
    process = start(home, *arguments, **environment)
    try:
        greeting = ""
        while "Ctrl-C stops it" not in greeting:
            line = process.stdout.readline()
            assert line, f"{arguments[0]} ended before it was up"
            greeting += line
        yield process, greeting
    finally:
        if not process.stdout.closed:
            _stop(process)


@contextmanager
def served(home, *options, demo=False, **environment):
    arguments = ["serve", "--port=0", "--no-browser", *["--demo"] * demo, *options]
    with started(home, *arguments, **environment) as (process, greeting):
        link = re.search(r"(http://[\d.:]+)/signin/\S+", greeting)
        yield Site(link[1], link[0], home, demo, process)
