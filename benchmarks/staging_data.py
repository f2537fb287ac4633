"""What the staging benchmarks share: their first argument, and Yuan's images as examples."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.imaging_data import manifest
from flyexpress.catalog.stages import StageRange, View, parse_stage
from staging.training import Example


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds embryos/")
    return parser


def staged_examples(data: Path) -> list[Example]:
    return [
        Example(
            frame=np.asarray(Image.open(data / "embryos" / row["image"])),
            stage=parse_stage(row["stage"]),
            group=row["group"],
            fold=int(row["fold"]),
            stage_range=StageRange(row["stage_range"]) if row["stage_range"] else None,
            view=View(row["view"]) if row["view"] else None,
        )
        for row in manifest(data / "embryos" / "staged.csv")
    ]
