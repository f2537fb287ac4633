"""What the imaging benchmarks share: their argument, and the public embryos."""

import argparse
import csv
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from flyexpress.imaging.decode import Photo, decode
from flyexpress.imaging.standardize import Embryo, find_embryos


def embryos_folder(description: str | None) -> Path:
    """Read the command line, and keep the run to one core."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds embryos/")
    cv2.setNumThreads(1)
    threadpool_limits(1)
    return parser.parse_args().data / "embryos"


def manifest(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def standardized(data: bytes) -> tuple[Photo, list[Embryo]]:
    photo = decode(data)
    return photo, find_embryos(photo)
