"""Segment BDGP's real photographs, beside Peng's plain method, and time both.

python -m benchmarks.imaging_photographs DATA
"""

import io
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage import measure, transform

from benchmarks.imaging_data import embryos_folder, manifest, standardized
from flyexpress.imaging.stain import extract_stain
from flyexpress.imaging.standardize import embryo_mask
from tests.imaging.scenes import overlap

ALONE = 0.9  # overlap with our outline from which Peng's mask counts as the central embryo alone
HUGE = (12_000, 8_400)
# Linux alone reports a peak that does not include the memory of the process that started this one.
MEASURE_ONE = """
import re, sys, time
from pathlib import Path
from flyexpress.imaging.decode import decode
from flyexpress.imaging.standardize import find_embryos
start = time.process_time()
problem = find_embryos(decode(Path(sys.argv[1]).read_bytes()))[0].problem
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
print(f"{time.process_time() - start:.1f} s, peak {peak / 1024:.0f} MB", problem)
"""


def peng(data: bytes) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """The mask and 400×200 frame of Peng et al. 2007: variance over 2 in 3×3 pixels, then levelled.

    The paper does not say how the mask is cleaned. Here holes are filled and the largest part is kept.
    """
    image = Image.open(io.BytesIO(data))
    grey = np.asarray(image.convert("L"), np.float32)
    variance = ndimage.uniform_filter(grey**2, 3) - ndimage.uniform_filter(grey, 3) ** 2
    labels = measure.label(ndimage.binary_fill_holes(variance > 2))
    region = max(measure.regionprops(labels), key=lambda part: part.area)
    cut = np.dstack([np.asarray(image)[region.slice], region.image]).astype(np.float32)
    level = transform.rotate(cut, 90 - np.degrees(region.orientation) % 180, resize=True)
    (box,) = ndimage.find_objects((level[..., 3] > 0.5).astype(int))
    return labels == region.label, transform.resize(level[box][..., :3], (200, 400))


def milliseconds(work: Callable[[Any], object], inputs: Sequence[Any], repeats: int) -> str:
    """CPU time over the inputs, taking the best of a few runs of each."""
    times = np.empty((len(inputs), repeats))
    for index, repeat in np.ndindex(times.shape):
        start = time.process_time()
        work(inputs[index])
        times[index, repeat] = 1000 * (time.process_time() - start)
    return f"median {np.median(times.min(axis=1)):.2f} ms, slowest {times.min(axis=1).max():.2f} ms"


def raw_photographs(folder: Path) -> None:
    rows = manifest(folder / "raw.csv")
    ours = theirs = 0
    for row in rows:
        data = (folder / row["image"]).read_bytes()
        photo, embryos = standardized(data)
        mask, plain = embryo_mask(photo, embryos[0]), peng(data)[0]
        ours += len(embryos) == 1 and not embryos[0].problem
        theirs += overlap(plain, mask) >= ALONE
        if row["mask"]:
            truth = np.asarray(Image.open(folder / row["mask"]).convert("L")) < 128
            print(f"{row['image']}: IoU {overlap(mask, truth):.3f}; Peng {overlap(plain, truth):.3f}")
    print(f"One whole embryo: {ours} of {len(rows)}; Peng within IoU {ALONE} of it: {theirs}")


def fields_and_thumbnails(folder: Path) -> None:
    for path in sorted((folder / "overview").iterdir()):
        print(f"{path.name}: {len(standardized(path.read_bytes())[1])} whole embryos")
    outcomes = Counter(
        ("close-ups" if "_high" in path.name else "others", standardized(path.read_bytes())[1][0].problem)
        for path in (folder / "thumbnails").iterdir()
    )
    for (kind, problem), count in sorted(outcomes.items()):
        print(f"Thumbnails, {kind}: {count} × {problem.split('.')[0] or 'a whole embryo'}")


def speed(folder: Path) -> None:
    large = [
        path.read_bytes() for path in (folder / "raw").iterdir() if Image.open(path).size == (1520, 1080)
    ]
    print(f"{len(large)} JPEGs of 1520×1080: {milliseconds(standardized, large, 5)}")
    print(f"  Peng in scikit-image: {milliseconds(peng, large, 2)}")
    fields = [path.read_bytes() for path in (folder / "overview").iterdir()]
    print(f"Overview fields: {milliseconds(standardized, fields, 3)}")
    for name in ("staged", "colour"):
        files = [path.read_bytes() for path in sorted((folder / name).iterdir())[:100]]
        frames = [standardized(data)[1][0].frame for data in files]
        print(f"Frames in {name}/: {milliseconds(standardized, files, 5)}")
        print(f"  their stain: {milliseconds(extract_stain, frames, 5)}")


def memory(folder: Path) -> None:
    huge = Image.open(folder / "raw/touching1.jpg").resize(HUGE, Image.Resampling.BILINEAR)
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in (".jpg", ".png", ".tif"):
            path = Path(scratch, "huge" + suffix)
            huge.save(path, compress_level=1)
            report = subprocess.check_output([sys.executable, "-c", MEASURE_ONE, path], text=True)
            print(f"101 megapixels as {suffix} ({path.stat().st_size / 1e6:.0f} MB): {report.strip()}")


if __name__ == "__main__":
    embryos = embryos_folder(__doc__)
    for part in (raw_photographs, fields_and_thumbnails, speed, memory):
        part(embryos)
