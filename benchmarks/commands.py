"""Each command as a process of its own, with its peak memory, on a collection of any size.

    FLYEXPRESS_HOME=<a folder from benchmarks.large_collection> python -m benchmarks.commands DATA

It leaves sequences, motifs, a cluster run and confocal embryos in the folder, for `benchmarks.interfaces`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.product import photographs, setup, site

setup()

from clustering.models import Cluster
from clustering.motifs.models import Motif


def run(name: str, *arguments: object, repeats: int = 1) -> None:
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            command = [sys.executable, "-m", "flyexpress", *map(str, arguments)]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            times.append(time.perf_counter() - start)
            if status:
                errors.seek(0)
                sys.exit(f"{name} failed:\n{errors.read()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{name:<52}{statistics.median(times):8.2f} s {megabytes:6.0f} MB", flush=True)


def warm_serve() -> None:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        with site():
            times.append(time.perf_counter() - start)
    print(f"{'serve, until it has signed a curator in':<52}{statistics.median(times):8.2f} s", flush=True)


def main(data: Path, scratch: Path) -> None:
    photograph, profiles = photographs(data)[0], data / "confocal/eve_profiles.csv.gz"
    run("--help", "--help", repeats=5)
    for command in ("stage", "annotate", "search"):
        run(f"{command}, one photograph", command, photograph, repeats=5)
    run("standardize, one photograph", "standardize", photograph, "--out", scratch / "frames")
    run("stage, 2,976 frames", "stage", data / "embryos/staged")
    run("search, 126 frames", "search", data / "embryos/colour")
    run("genes, three names", "genes", "sna", "CG3956", "Dl", repeats=3)
    run("import images, 126 that are there", "import", "images", data / "embryos/colour.csv")
    run("export, a table of all images", "export", scratch / "images.csv")
    run("age, 142 profiles", "age", profiles, repeats=3)
    run("import confocal, the same", "import", "confocal", profiles, "--public")
    run("cluster", "cluster")
    run("import sequences, 12,440", "import", "sequences", data / "sequences/dmel_upstream2000.fa.gz")
    run("import motifs, JASPAR", "import", "motifs", min(data.glob("motifs/*.jaspar")))
    cluster = Cluster.objects.latest("pk")
    run(f"motifs discover, {cluster.genes.count()} genes", "motifs", "discover", "--cluster", cluster.pk)
    run("motifs enrich, the same", "motifs", "enrich", "--cluster", cluster.pk)
    run(
        "motifs check, one motif", "motifs", "check", Motif.objects.earliest("pk").pk, "--cluster", cluster.pk
    )
    run("backup", "backup", scratch / "site.zip")
    warm_serve()
    os.environ["FLYEXPRESS_HOME"] = str(scratch / "restored")
    run("restore, into a new folder", "restore", scratch / "site.zip")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
