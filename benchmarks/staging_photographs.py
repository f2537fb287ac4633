"""The shipped model on images that it never saw: colour frames, raw photographs and thumbnails.

python -m benchmarks.staging_photographs DATA
"""

from collections import defaultdict
from pathlib import Path

from sklearn.metrics import roc_auc_score

from benchmarks.imaging_data import embryos_folder, manifest, standardized
from flyexpress.catalog.stages import StageRange
from flyexpress.imaging.frames import Flip
from staging.obstacles import assess_embryos
from staging.stager import SHIPPED, Assessment, Hint, Stager

STAGER = Stager.load(SHIPPED)


def assess(path: Path) -> Assessment:
    """From the image alone, as `flyexpress stage` does."""
    embryo = standardized(path.read_bytes())[1][0]
    return assess_embryos(STAGER, [embryo.frame], [Hint(framed=embryo.framed)], [embryo.problem])[0]


def count(name: str, cases: list[bool]) -> None:
    print(f"{name}: {sum(cases)} of {len(cases)} ({sum(cases) / len(cases):.1%})")


def in_range(found: Assessment, stage_range: str) -> bool:
    return found.stage in StageRange(stage_range).stages


def views(name: str, lateral: list[Assessment], others: list[Assessment]) -> None:
    for kind, found in (("lateral", lateral), ("dorsal or ventral", others)):
        count(f"{name}, {kind}, given no stage", [each.stage is None for each in found])
        count(f"{name}, {kind}, under 0.9 likely lateral", [each.lateral_probability < 0.9 for each in found])
    area = roc_auc_score(
        [1] * len(lateral) + [0] * len(others), [each.lateral_probability for each in lateral + others]
    )
    print(f"{name}, AUC of the lateral probability: {area:.2f}")


def main(folder: Path) -> None:
    colour = [(row, assess(folder / row["image"])) for row in manifest(folder / "colour.csv")]
    lateral = [(row, found) for row, found in colour if row["view"] == "lateral"]
    count("colour, lateral, in range", [in_range(found, row["stage_range"]) for row, found in lateral])
    count("colour, lateral, right flip", [found.suggested_flip is Flip.NONE for _, found in lateral])
    views(
        "colour",
        [found for _, found in lateral],
        [found for row, found in colour if row["view"] in ("dorsal", "ventral")],
    )

    raw = [(row, assess(folder / row["image"])) for row in manifest(folder / "raw.csv")]
    count("raw, any view, given no stage", [found.stage is None for _, found in raw])
    count(
        "raw, any view, in range",
        [in_range(found, row["stage_range"]) for row, found in raw if row["stage_range"]],
    )

    thumbnails = defaultdict(list)
    for path in sorted((folder / "thumbnails").glob("*.png")):
        thumbnails[path.stem.partition("__")[0]].append(assess(path))
    views("thumbnails", thumbnails["view_lateral"], thumbnails["view_dorsal"] + thumbnails["view_ventral"])
    count(
        "thumbnails, high magnification, given no stage",
        [each.stage is None for each in thumbnails["magnification_high"]],
    )
    ranged = [(each, name) for name in StageRange for each in thumbnails[f"range_{name}"]]
    count("thumbnails of a range, any view, given no stage", [each.stage is None for each, _ in ranged])
    count("thumbnails of a range, any view, in range", [in_range(each, name) for each, name in ranged])
    flipped = [(each, flip) for flip in Flip for each in thumbnails[f"orientation_{flip.upper()}_inverted"]]
    count(
        "thumbnails of a flip, any view, BDGP's flip", [each.suggested_flip is flip for each, flip in flipped]
    )


if __name__ == "__main__":
    main(embryos_folder(__doc__))
