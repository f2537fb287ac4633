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

# A process inherits its parent's peak memory, so a small one stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "flyexpress", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(name: str, *arguments: object, repeats: int = 1) -> None:
    measured = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *map(str, arguments)], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr}")
        measured.append([float(number) for number in done.stdout.split()])
    seconds, peak = map(statistics.median, zip(*measured, strict=True))
    print(
        f"{name:<52}{seconds:8.2f} s {peak / (1e6 if sys.platform == 'darwin' else 1e3):6.0f} MB", flush=True
    )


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
    run("genes, three names", "genes", "sna", "CG3956", "Delta", repeats=3)
    run("import images, 126 that are there", "import", "images", data / "embryos/colour.csv")
    run("export, a table of all images", "export", scratch / "images.csv")
    run("age, 142 profiles", "age", profiles, repeats=3)
    run("import confocal, the same", "import", "confocal", profiles, "--public")
    run("cluster", "cluster")
    run("import sequences, 12,440", "import", "sequences", data / "sequences/dmel_upstream2000.fa.gz")
    run("import motifs, JASPAR", "import", "motifs", min(data.glob("motifs/*.jaspar")))
    cluster = Cluster.objects.filter(size__lte=300).latest("size", "pk")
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
