"""`flyexpress import images`, from files to searchable, timed as a whole command on a new data folder.

    python -m benchmarks.importing DATA

To have enough of them, the colour frames and raw photographs are repeated with a few bytes appended,
so each is a different file and all the work is done again.
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.sites import flyexpress


def repeated(source: Path, target: Path, times: int) -> Path:
    target.mkdir()
    for path in source.iterdir():
        for copy in range(times):
            (target / f"{copy}-{path.name}").write_bytes(path.read_bytes() + bytes([copy]) * 4)
    return target


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, embryos = Path(scratch) / "home", data / "embryos"
        flyexpress(home, "migrate").check_returncode()
        sources = {
            "80×32 grey frames": embryos / "staged.csv",
            "The same again, which changes nothing": embryos / "staged.csv",
            "320×128 colour frames": repeated(embryos / "colour", Path(scratch) / "colour", 16),
            "Raw photographs": repeated(embryos / "raw", Path(scratch) / "raw", 24),
        }
        for name, source in sources.items():
            count = len(list((source if source.is_dir() else source.with_suffix("")).iterdir()))
            start = time.perf_counter()
            flyexpress(home, "import", "images", source).check_returncode()
            seconds = time.perf_counter() - start
            print(f"{name:<40} {count:5} in {seconds:5.1f} s: {count / seconds:5.0f} a second", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
