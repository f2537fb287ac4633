"""Time every feature through each of its interfaces, at three sizes.

    python -m benchmarks.survey DATA FOLDER [SIZE…]

The collections are built in FOLDER and kept for the next run. The largest takes 12 GB, and only search is
timed on it. The smallest is the real images alone.
"""

import os
import subprocess
import sys
from pathlib import Path

SIZES = (3_000, 140_000, 1_400_000)
WHOLE_UP_TO = 140_000


def survey(data: str, home: Path, size: int) -> None:
    def run(benchmark: str, *arguments: object) -> None:
        print(f"\n== {benchmark}, {size:,} images", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{benchmark}", *map(str, arguments)]
        subprocess.run(command, env=os.environ | {"FLYEXPRESS_HOME": str(home)}, check=True)

    if not home.exists():
        run("large_collection", data, size)
    if size <= WHOLE_UP_TO:
        run("commands", data)
        run("maps")
        run("interfaces", data)
    run("search_speed")
    if size == WHOLE_UP_TO:
        run("load", data)


if __name__ == "__main__":
    for wanted in map(int, sys.argv[3:] or SIZES):
        survey(sys.argv[1], Path(sys.argv[2]).resolve() / str(wanted), wanted)
