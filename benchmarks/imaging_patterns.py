"""Judge the stain masks by what they retrieve, with an exact Jaccard scan.

python -m benchmarks.imaging_patterns DATA
"""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps
from skimage.filters import threshold_otsu

from benchmarks.imaging_data import embryos_folder, manifest, standardized
from flyexpress.imaging.frames import Flip, Frame, to_grey, turn
from flyexpress.imaging.silhouette import silhouette
from flyexpress.imaging.stain import Expression, extract_stain
from flyexpress.imaging.standardize import embryo_mask
from staging.stager import SHIPPED, Stager
from tests.imaging.scenes import encoded, fluorescent_photograph, overlap, photograph

FIRST_SEED = 900_000  # no constant was tuned on these seeds
TUNING_FOLDS = ("0", "1", "2")
NOT_SPATIAL = ("no staining", "maternal", "subset")

Rows = list[dict[str, str]]
Bits = NDArray[np.float32]  # (images, bits)


def bits(masks: ArrayLike) -> Bits:
    stacked = np.asarray(masks, np.float32)
    return stacked.reshape(len(stacked), -1)


def patterns(frames: Sequence[Frame]) -> Bits:
    return bits([extract_stain(frame).masks for frame in frames])


def jaccard(first: Bits, second: Bits) -> Bits:
    shared = first @ second.T
    return shared / np.maximum(first.sum(axis=1)[:, None] + second.sum(axis=1) - shared, 1)


def found_first(
    queries: Sequence[Frame], sources: Sequence[int], collection: Bits, flips: Sequence[Flip]
) -> str:
    """How many queries, each in the best of some flips, rank their own source strictly first."""
    similarity = np.max(
        [jaccard(patterns([turn(q, flip) for q in queries]), collection) for flip in flips], axis=0
    )
    own = similarity[np.arange(len(sources)), sources]
    first = (similarity >= own[:, None]).sum(axis=1) == 1
    return f"{first.sum()} of {len(first)} ({first.mean():.1%})"


def ndcg(rows: Rows, masks: Bits) -> NDArray[np.float64]:
    """nDCG@10 of each image against other genes in its range; NaN where it has no spatial term."""
    terms = [set(row["terms"].split("|")) for row in rows]
    spatial = [
        term
        for term in set().union(*terms)
        if term not in NOT_SPATIAL and "ubiquitous" not in term and not term.startswith(("flag", "need"))
    ]
    tagged = bits([[term in own for term in spatial] for own in terms])
    genes, ranges = (np.array([row[column] for row in rows]) for column in ("gene", "stage_range"))
    discount = 1 / np.log2(np.arange(2, 12))
    scores = np.zeros(len(rows))
    for stage_range in set(ranges):
        group = ranges == stage_range
        allowed = genes[group, None] != genes[group]
        gain = jaccard(tagged[group], tagged[group]) * allowed
        order = np.argsort(np.where(allowed, -jaccard(masks[group], masks[group]), 1), kind="stable")
        ideal = -np.sort(-gain)[:, :10] @ discount
        scores[group] = np.take_along_axis(gain, order[:, :10], axis=1) @ discount / np.maximum(ideal, 1e-9)
    return np.where(tagged.any(axis=1), scores * masks.any(axis=1), np.nan)


def search_quality(rows: Rows, frames: list[Frame]) -> None:
    annotated = [index for index, row in enumerate(rows) if row["terms"]]
    rows, frames = [rows[index] for index in annotated], [frames[index] for index in annotated]
    stains = [extract_stain(frame) for frame in frames]
    print("Annotated frames of staged.csv:", dict(Counter(str(stain.expression) for stain in stains)))
    tuning = np.isin([row["fold"] for row in rows], TUNING_FOLDS)
    methods: dict[str, ArrayLike] = {
        "three masks": [stain.masks for stain in stains],
        "middle mask": [stain.masks[1] for stain in stains],
        "Otsu within the embryo": [frame < threshold_otsu(frame[silhouette(frame)]) for frame in frames],
        "random": np.random.default_rng(0).random((len(rows), 2560)) < 0.5,
    }
    for name, masks in methods.items():
        scores = ndcg(rows, bits(masks))
        print(
            f"nDCG@10, {name}: {np.nanmean(scores[~tuning]):.3f} on folds 3 and 4, "
            f"{np.nanmean(scores[tuning]):.3f} on the tuning folds, {np.nanmean(scores):.3f} on all"
        )


def scenes(
    name: str, build: Callable[..., tuple[Frame, Frame]], frames: list[Frame], sources: list[int]
) -> list[Frame]:
    """Photograph each source among up to two neighbours, and give the frames that come back."""
    found, overlaps = [], []
    for seed, source in enumerate(sources, FIRST_SEED):
        rng = np.random.default_rng([seed, 1])
        neighbours = [frames[index] for index in rng.integers(len(frames), size=rng.integers(3))]
        pixels, truth = build(frames[source], seed=seed, neighbours=neighbours)
        photo, (embryo, *_) = standardized(encoded(pixels, quality=int(rng.integers(70, 96))))
        found.append(embryo.frame)
        overlaps.append(0 if embryo.problem else overlap(embryo_mask(photo, embryo), truth))
    good = np.greater_equal(overlaps, 0.9)
    print(f"{name}: {good.sum()} of {len(good)} reach IoU 0.9; median {np.median(overlaps):.3f}")
    return found


def varied_photograph(frame: Frame, *, seed: int, neighbours: list[Frame]) -> tuple[Frame, Frame]:
    return photograph(frame, seed=seed, neighbours=neighbours, scale_bar=seed % 5 == 0, lit=seed % 4 > 0)


def colour_frames(rows: Rows, frames: list[Frame], collection: Bits) -> None:
    expressions = [extract_stain(frame).expression for frame in frames]
    print("Frames of colour.csv:", dict(Counter(map(str, expressions))))
    patterned = [index for index, each in enumerate(expressions) if each == Expression.PATTERNED]
    greys = [to_grey(frames[index]) for index in patterned]
    print("Grey copy finds its colour original:", found_first(greys, patterned, collection, [Flip.NONE]))

    sources = list(range(len(frames))) * 2
    found = scenes("Brightfield scenes", varied_photograph, frames, sources)
    lateral = [at for at, source in enumerate(sources) if rows[source]["view"] not in ("dorsal", "ventral")]
    kept = [at for at in lateral if sources[at] in patterned]
    unstained = sum(expressions[sources[at]] == Expression.NONE for at in lateral)
    hits = found_first([found[at] for at in kept], [sources[at] for at in kept], collection, list(Flip))
    print(
        f"  lateral and patterned, source first: {hits}; {unstained} of {len(lateral)} set aside as unstained"
    )
    stager = Stager.load(SHIPPED)
    before, after = (
        stager.assess([frames[sources[at]] for at in lateral]),
        stager.assess([found[at] for at in lateral]),
    )
    same = np.mean([one.stage == other.stage for one, other in zip(before, after, strict=True)])
    print(f"  lateral, staged as the source: {same:.1%}")
    upright = [turn(found[at], each.flip) for at, each in zip(lateral, after, strict=True) if at in kept]
    hits = found_first(upright, [sources[at] for at in kept], collection, [Flip.NONE])
    print(f"  lateral and patterned, in the stager's flip alone, source first: {hits}")

    glowing = sorted({sources[at] for at in kept})
    found = scenes("Fluorescent scenes", fluorescent_photograph, frames, glowing)
    print("  source first:", found_first(found, glowing, collection, list(Flip)))


def copies(image: Image.Image, angle: float) -> Iterator[tuple[str, bytes]]:
    yield "rotated", encoded(image.rotate(angle, Image.Resampling.BICUBIC, expand=True), quality=90)
    yield "mirrored", encoded(ImageOps.mirror(image), quality=90)
    yield "rescaled by 0.4", encoded(ImageOps.scale(image, 0.4), quality=90)
    yield "rescaled by 1.5", encoded(ImageOps.scale(image, 1.5), quality=90)
    file = io.BytesIO()
    tifffile.imwrite(file, np.asarray(image) * np.uint16(257))
    yield "16-bit", file.getvalue()


def raw_copies(paths: list[Path], others: Bits) -> None:
    frames = [standardized(path.read_bytes())[1][0].frame for path in paths]
    expressions = [extract_stain(frame).expression for frame in frames]
    print("Raw photographs:", dict(Counter(map(str, expressions))))
    sources = [index for index, each in enumerate(expressions) if each == Expression.PATTERNED]
    rng = np.random.default_rng(FIRST_SEED)
    found: dict[str, list[Frame]] = {}
    for source in sources:
        for kind, data in copies(Image.open(paths[source]), rng.uniform(0, 360)):
            found.setdefault(kind, []).append(standardized(data)[1][0].frame)
    collection = np.concatenate([patterns(frames), others])
    for kind, queries in found.items():
        print(f"  {kind}, original first:", found_first(queries, sources, collection, list(Flip)))


def main() -> None:
    folder = embryos_folder(__doc__)
    staged, colour, raw = (manifest(folder / f"{name}.csv") for name in ("staged", "colour", "raw"))
    greys, colours = (
        [np.asarray(Image.open(folder / row["image"])) for row in rows] for rows in (staged, colour)
    )
    search_quality(staged, greys)
    collection = patterns(colours + greys)
    print(f"Searching {len(collection):,} frames, of all stages and views")
    colour_frames(colour, colours, collection)
    raw_copies([folder / row["image"] for row in raw], collection)


if __name__ == "__main__":
    main()
