"""What the benchmarks of the whole product share."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
import httpx
import numpy as np
import psutil
from PIL import Image as Pillow

from tests.sites import served


def setup() -> None:
    """Open the data folder that FLYEXPRESS_HOME names. A benchmark never works on the default one."""
    if not os.environ.get("FLYEXPRESS_HOME"):
        raise SystemExit("Set FLYEXPRESS_HOME to a folder for the benchmark.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "flyexpress.settings"
    django.setup()
    from flyexpress.runtime.database import prepare_database

    prepare_database()


@contextmanager
def site(*, footprint: bool = False) -> Iterator[tuple[httpx.Client, httpx.Client]]:
    """A real `flyexpress serve` on that folder, with a visitor's client and a curator's."""
    with served(Path(os.environ["FLYEXPRESS_HOME"])) as running:
        visitor, curator = (
            httpx.Client(base_url=running.url, follow_redirects=True, timeout=120, trust_env=False)
            for _ in range(2)
        )
        with visitor, curator:
            curator.get(running.link)
            yield visitor, curator
        if footprint:
            show_footprint(running.process.pid)


def milliseconds(call: Callable[[Any], object], inputs: Sequence[Any], warm: int = 8) -> tuple[float, float]:
    """The median and the 95th percentile over the inputs, after some calls that warm each process."""
    times = []
    for given in [*inputs[-warm:], *inputs]:
        start = time.perf_counter()
        call(given)
        times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times[-len(inputs) :], [50, 95])
    return float(median), float(slow)


def show(name: str, times: tuple[float, float]) -> None:
    print(f"{name:<52} median {times[0]:7.1f} ms   95% {times[1]:7.1f} ms", flush=True)


def photographs(data: Path) -> list[Path]:
    return [path for path in sorted(data.glob("embryos/raw/*")) if Pillow.open(path).size == (1520, 1080)]


def show_footprint(server: int) -> None:
    from django.db import connection

    from flyexpress.catalog.models import Image

    children = psutil.Process(server).children(recursive=True)
    for name, word in (("web server", "gunicorn"), ("worker", "celery")):
        peaks = [_peak(child) for child in children if word in child.cmdline()]
        print(f"Peak memory of the {name}: {max(peaks):,.0f} MB in the largest of {len(peaks)} processes")
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        (size,) = cursor.fetchone()
    print(f"Database: {size / 1e6:,.0f} MB, or {size / Image.objects.count() / 1e3:.1f} kB an image")


def _peak(process: psutil.Process) -> float:
    """In MB. Only Linux keeps another process's peak; elsewhere this is its present size."""
    status = Path(f"/proc/{process.pid}/status")
    if not status.exists():
        return process.memory_info().rss / 1e6
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
