"""The real confocal data, as the benchmarks and the tests read it."""

import argparse
from pathlib import Path

import numpy as np
import tifffile
from scipy.spatial import KDTree

from staging.cycle14.analysis import read_embryos
from staging.cycle14.embryos import Embryo, Nuclei
from tests.cycle14.rendering import ASPECT


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds confocal/")
    return parser.parse_args().data


def timed_embryos(data: Path) -> list[Embryo]:
    path = data / "confocal" / "eve_profiles.csv.gz"
    return read_embryos(path.read_bytes(), path.name)


def flyex_embryos(data: Path) -> list[Embryo]:
    paths = sorted((data / "confocal" / "flyex").glob("*.txt"))
    return [embryo for path in paths for embryo in read_embryos(path.read_bytes(), path.name)]


def crops(data: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each picture with its mask."""
    pairs = []
    for path in sorted((data / "confocal" / "nuclei").glob("*.img.tif")):
        masks = tifffile.imread(path.with_name(path.name.replace(".img.", ".labels.")))
        pairs += zip(tifffile.imread(path).astype(np.float32), masks > 0, strict=True)
    return pairs


def dice(found: np.ndarray, mask: np.ndarray) -> float:
    return 2 * (found & mask).sum() / (found.sum() + mask.sum())


def matched(drawn: Nuclei, found: Nuclei) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that are each other's nearest, and within half the usual spacing.

    A table's 0 and 100% cannot be seen in its picture, so an affine map between the two is fitted first.
    """
    first, second = (np.column_stack([nuclei.ap, ASPECT * nuclei.dv]) for nuclei in (drawn, found))
    tree = KDTree(first)
    design = np.column_stack([second, np.ones(len(second))])

    def aligned(moved: np.ndarray) -> np.ndarray:
        for _ in range(15):
            moved = design @ np.linalg.lstsq(design, first[tree.query(moved)[1]])[0]
        return moved

    starts = [
        second,
        (second - second.mean(axis=0)) * first.std(axis=0) / second.std(axis=0) + first.mean(axis=0),
    ]
    starts += [starts[1] + offset for offset in [(0.7, 0), (-0.7, 0), (0, 0.7), (0, -0.7)]]
    moved = min(map(aligned, starts), key=lambda moved: np.median(tree.query(moved)[0]))
    distances, nearest = KDTree(moved).query(first)
    mutual = tree.query(moved)[1][nearest] == np.arange(len(first))
    kept = np.flatnonzero(mutual & (distances < np.median(tree.query(first, 2)[0][:, 1]) / 2))
    return kept, nearest[kept]
