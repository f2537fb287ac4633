"""What the anatomy benchmarks share: the public embryos as examples."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.imaging_data import manifest
from flyexpress.anatomy.labels import Example
from flyexpress.catalog.stages import parse_stage, parse_stage_range, parse_view


def examples(path: Path) -> list[Example]:
    """The rows of a manifest whose images are upright frames."""
    return [
        Example(
            frame=np.asarray(Image.open(path.parent / row["image"])),
            stage=parse_stage(row["stage"]) if row.get("stage") else None,
            stage_range=parse_stage_range(row["stage_range"]) if row["stage_range"] else None,
            terms=tuple(filter(None, row["terms"].split("|"))),
            group=row.get("group", row["gene"]),
            gene=row["gene"],
            fold=int(row["fold"]) if "fold" in row else None,
            view=parse_view(row["view"]) if row["view"] else None,
        )
        for row in manifest(path)
    ]


def print_rows(rows: list[dict[str, str]]) -> None:
    for row in rows:
        print(f"{row['section']}: {row['measure']}: {row['value']}")
