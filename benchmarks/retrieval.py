"""Whether `flyexpress search --all-images` finds an embryo again, from copies and new photographs of it.

FLYEXPRESS_HOME=<a folder for the benchmark> python -m benchmarks.retrieval DATA
"""

import io
import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps

from benchmarks.imaging_data import embryos_folder, manifest, standardized
from flyexpress.imaging.frames import Frame, to_grey
from flyexpress.imaging.stain import Expression, extract_stain
from flyexpress.imaging.standardize import embryo_mask
from tests.imaging.scenes import encoded, fluorescent_photograph, overlap, photograph
from tests.sites import flyexpress

FIRST_SEED = 900_000  # no constant was tuned on these seeds
SEARCHES = {
    "by default": [],
    "in any stage and view": ["--stage=any", "--view=any"],
    "the same by overlap": ["--stage=any", "--view=any", "--method=overlap"],
}

Queries = list[tuple[bytes, str]]  # a file, and the name of the image that it should find


def run(*arguments: object) -> str:
    done = flyexpress(os.environ["FLYEXPRESS_HOME"], *arguments)
    done.check_returncode()
    return done.stdout


def report(name: str, queries: Queries) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for number, (data, _) in enumerate(queries):
            Path(folder, f"{number}.jpg").write_bytes(data)  # formats are told by content
        shares = []
        for how, options in SEARCHES.items():
            hits = json.loads(run("search", folder, "--all-images", "--limit=1", "--format=json", *options))
            first = sum(hit["name"] == queries[int(Path(hit["query"]).stem)][1] for hit in hits)
            shares.append(f"{first} ({first / len(queries):.0%}) {how}")
    print(f"{name}, of {len(queries)}: {'; '.join(shares)}", flush=True)


def patterned(what: str, frames: list[Frame]) -> list[int]:
    expressions = [extract_stain(frame).expression for frame in frames]
    print(f"{what}: {dict(Counter(map(str, expressions)))}")
    return [index for index, each in enumerate(expressions) if each is Expression.PATTERNED]


def scenes(
    name: str, build: Callable[..., tuple[Frame, Frame]], frames: list[Frame], sources: list[int]
) -> list[bytes]:
    """Photograph each source among up to two neighbours."""
    files, overlaps = [], []
    for seed, source in enumerate(sources, FIRST_SEED):
        rng = np.random.default_rng([seed, 1])
        neighbours = [frames[index] for index in rng.integers(len(frames), size=rng.integers(3))]
        pixels, truth = build(frames[source], seed=seed, neighbours=neighbours)
        files.append(encoded(pixels, "JPEG", quality=int(rng.integers(70, 96))))
        photo, (embryo, *_) = standardized(files[-1])
        overlaps.append(0 if embryo.problem else overlap(embryo_mask(photo, embryo), truth))
    print(f"{name}: {np.greater_equal(overlaps, 0.9).sum()} of {len(files)} reach IoU 0.9")
    return files


def varied_photograph(frame: Frame, *, seed: int, neighbours: list[Frame]) -> tuple[Frame, Frame]:
    return photograph(frame, seed=seed, neighbours=neighbours, scale_bar=seed % 5 == 0, lit=seed % 4 > 0)


def colour_frames(folder: Path) -> None:
    rows = manifest(folder / "colour.csv")
    names = [Path(row["image"]).name for row in rows]
    frames = [np.asarray(Image.open(folder / row["image"])) for row in rows]
    stained = patterned("Frames of colour.csv", frames)
    report("Grey copies", [(encoded(to_grey(frames[index]), "PNG"), names[index]) for index in stained])

    lateral = [index for index in stained if rows[index]["view"] not in ("dorsal", "ventral")]
    sources = list(range(len(frames))) * 2
    files = scenes("Brightfield scenes", varied_photograph, frames, sources)
    pairs = zip(files, sources, strict=True)
    report(
        "Lateral, patterned scenes", [(data, names[source]) for data, source in pairs if source in lateral]
    )
    scenes("Fluorescent scenes", fluorescent_photograph, frames, lateral)


def copies(image: Image.Image, angle: float) -> Iterator[tuple[str, bytes]]:
    yield "Rotated", encoded(image.rotate(angle, Image.Resampling.BICUBIC, expand=True), "JPEG", quality=90)
    yield "Mirrored", encoded(ImageOps.mirror(image), "JPEG", quality=90)
    for scale in (0.4, 1.5):
        yield "Rescaled", encoded(ImageOps.scale(image, scale), "JPEG", quality=90)
    file = io.BytesIO()
    tifffile.imwrite(file, np.asarray(image) * np.uint16(257))
    yield "16-bit", file.getvalue()


def raw_copies(folder: Path) -> None:
    paths = [folder / row["image"] for row in manifest(folder / "raw.csv")]
    rng = np.random.default_rng(FIRST_SEED)
    kinds: dict[str, Queries] = {}
    for index in patterned(
        "Raw photographs", [standardized(path.read_bytes())[1][0].frame for path in paths]
    ):
        for kind, data in copies(Image.open(paths[index]), rng.uniform(0, 360)):
            kinds.setdefault(kind, []).append((data, paths[index].name))
    for kind, queries in kinds.items():
        report(f"{kind} copies", queries)


def main() -> None:
    folder = embryos_folder(__doc__)
    for name in ("staged", "colour", "raw"):
        run("import", "images", folder / f"{name}.csv")
    colour_frames(folder)
    raw_copies(folder)


if __name__ == "__main__":
    main()
