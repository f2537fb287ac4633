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
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=60)
        return self.process.returncode


@contextmanager
def served(home, *, demo=False, **environment):
    process = start(home, "serve", "--port=0", "--no-browser", *["--demo"] * demo, **environment)
    links = filter(None, (re.search(r"(http://[\d.:]+)/signin/\S+", line) for line in process.stdout))
    link = next(links, None)
    assert link, "serve ended before it printed its link"
    site = Site(link[1], link[0], home, demo, process)
    try:
        yield site
    finally:
        if not process.stdout.closed:
            site.stop()
