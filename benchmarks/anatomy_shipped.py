"""Judge the shipped anatomy model on colour frames that it never saw, and time it.

python -m benchmarks.anatomy_shipped DATA
"""

import time
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.anatomy_data import examples
from benchmarks.imaging_data import embryos_folder, standardized
from flyexpress.anatomy.annotator import SHIPPED, Annotator
from flyexpress.anatomy.crossvalidation import predicted_stages
from flyexpress.anatomy.labels import RANGES, Example, is_spatial, term_matrix
from flyexpress.anatomy.measures import auc, mean
from flyexpress.catalog.stages import View
from flyexpress.imaging.frames import Frame, to_grey
from flyexpress.imaging.stain import Expression, extract_stain
from staging.features import Floats
from tests.imaging.scenes import encoded, fluorescent_photograph, photograph

FIRST_SEED = 700_000  # no constant was tuned on these seeds
TILT = 80  # degrees; within it an upright embryo comes back upright, so that the flip plays no part


def terms(annotator: Annotator, colour: Sequence[Example], staged: Sequence[Example]) -> None:
    judged = [each for each in colour if any(map(is_spatial, each.terms))]
    frames = [each.frame for each in judged]
    stains = [extract_stain(frame) for frame in frames]
    truth = term_matrix(judged, annotator.terms)
    ranges = [each.range_index for each in judged]
    tagged, taught = term_matrix(staged, annotator.terms), np.array([each.range_index for each in staged])
    ways = {
        "by each term's frequency in the range": np.array([tagged[taught == r].sum(axis=0) for r in ranges])
    }
    for told, stages in (
        ("given the curated range", [tuple(RANGES[index].stages) for index in ranges]),
        ("given the predicted stage", predicted_stages(frames)),
    ):
        ways[told] = np.array([each.probabilities for each in annotator.describe(frames, stains, stages)])
    exist = annotator.parameters.exists[ranges]
    lateral = np.array([each.view not in (View.DORSAL, View.VENTRAL) for each in judged])
    unstained = sum(stain.expression is Expression.NONE for stain in stains)
    print(f"{len(judged)} frames of colour.csv have spatial terms; {unstained} show no stain, and get none")
    for view, rows in (("lateral", np.flatnonzero(lateral)), ("dorsal or ventral", np.flatnonzero(~lateral))):
        for way, scores in ways.items():
            first = [truth[row, scores[row].argmax()] and scores[row].any() for row in rows]
            ordered = mean(auc(truth[row, exist[row]], scores[row, exist[row]]) for row in rows)
            print(f"  {len(rows)} {view}, {way}: first term right {mean(first):.0%}, AUC {ordered:.3f}")


def vectors(annotator: Annotator, frames: Sequence[Frame]) -> Floats:
    """As they are stored: in half precision, and none for an unstained embryo."""
    stains = [extract_stain(frame) for frame in frames]
    found = annotator.describe(frames, stains, [()] * len(frames))
    stored = [each.vector * stain.masks.any() for each, stain in zip(found, stains, strict=True)]
    return np.array(stored, np.float16).astype(np.float32)


def same_embryo(annotator: Annotator, colour: Sequence[Frame], others: Sequence[Frame]) -> None:
    collection = vectors(annotator, [*colour, *others])
    sources = [i for i, frame in enumerate(colour) if extract_stain(frame).expression is Expression.PATTERNED]

    def photographed(scene: Callable[..., tuple[Frame, Frame]], source: int) -> Frame:
        angle = np.random.default_rng([FIRST_SEED, source]).uniform(-TILT, TILT)
        pixels, _ = scene(colour[source], seed=FIRST_SEED + source, angle=angle)
        return standardized(encoded(pixels, "JPEG", quality=85))[1][0].frame

    print(f"A copy of a patterned colour frame finds it first, among {len(collection):,} frames:")
    for kind, copies in {
        "grey at 80×32": [to_grey(colour[source]) for source in sources],
        "photographed again": [photographed(photograph, source) for source in sources],
        "made fluorescent": [photographed(fluorescent_photograph, source) for source in sources],
    }.items():
        similarities = vectors(annotator, copies) @ collection.T
        first = (similarities >= similarities[np.arange(len(sources)), sources, None]).sum(axis=1) == 1
        print(f"  {kind}: {first.sum()} of {len(first)} ({first.mean():.1%})")


def speed(annotator: Annotator, frames: Sequence[Frame]) -> None:
    stains, stages = [extract_stain(frame) for frame in frames], [(11,)] * len(frames)
    each = list(zip(frames, stains, stages, strict=True))
    five = np.array(annotator.terms)[annotator.parameters.exists[-2]][:5].tolist()
    for name, work in {
        "describe, in a batch": lambda: annotator.describe(frames, stains, stages),
        "describe, alone": lambda: [
            annotator.describe([frame], [stain], [own]) for frame, stain, own in each
        ],
        "evidence for five terms": lambda: [annotator.evidence(*one, five) for one in each],
    }.items():
        start = time.process_time()
        work()
        print(f"{name}: {1000 * (time.process_time() - start) / len(frames):.2f} ms of CPU a colour frame")


def main() -> None:
    folder = embryos_folder(__doc__)
    colour, staged = examples(folder / "colour.csv"), examples(folder / "staged.csv")
    annotator = Annotator.load(SHIPPED)
    terms(annotator, colour, staged)
    same_embryo(annotator, [each.frame for each in colour], [each.frame for each in staged])
    speed(annotator, [each.frame for each in colour])


if __name__ == "__main__":
    main()
