"""Time the three pattern profiles on staged.csv, in processor time on one core, and check their fit.

python -m benchmarks.profiles DATA
"""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from benchmarks.imaging_data import embryos_folder, manifest
from flyexpress.catalog.stages import StageRange, parse_stage
from flyexpress.imaging.frames import Frame
from flyexpress.imaging.stain import Stain, extract_stain
from search import eigen
from search.blobs import LEAST_PIXELS, ONE_REGION, SEARCH_WEIGHTED, Blobs, blob_similarity, fit_blobs
from search.profile_pictures import blob_picture, eigen_picture, wavelet_picture
from search.wavelet_profiles import wavelet_profile

BATCH = 64
LARGE_COLLECTION = 140_000
TUNING_FOLDS = ("0", "1", "2")

Sample = tuple[Frame, Stain, StageRange]


def timed(work: Callable[..., Any], *columns: Sequence[Any]) -> tuple[list[Any], float]:
    """The result of each call, and the mean milliseconds that one took."""
    start = time.process_time()
    results = [work(*row) for row in zip(*columns, strict=True)]
    return results, 1000 * (time.process_time() - start) / len(results)


def in_batches(stains: Sequence[Stain], size: int, *, weighted: bool) -> tuple[list[Blobs], float]:
    """The blobs of as many stains as fill whole batches, and the milliseconds for each stain."""
    batches = [stains[end - size : end] for end in range(size, len(stains) + 1, size)]
    results, cost = timed(partial(fit_blobs, weighted=weighted), batches)
    return [blobs for result in results for blobs in result], cost / size


def eigen_fitting(samples: Sequence[Sample]) -> None:
    """This runs first, since the peak is that of the whole process."""
    for count in (len(samples), LARGE_COLLECTION):
        _, cost = timed(partial(eigen.fit, data="", credit=""), [islice(cycle(samples), count)])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 977)
        print(f"Fitting eigen bases on {count:,} images: {cost / 1000:.1f} s, process peak {peak:.0f} MB")


def eigen_reconstruction(seen: Sequence[Sample], unseen: Sequence[Sample]) -> None:
    bases = eigen.fit(seen, data="", credit="")
    for name, samples in (("training", seen), ("unseen", unseen)):
        vectors = [bases.query_vectors(stain)[key] for _, stain, key in samples if stain.graded.any()]
        cosines = np.linalg.norm(vectors, axis=1)
        print(
            f"Cosine of {name} patterns with their reconstruction: mean {cosines.mean():.3f}; "
            f"with any one component: at most {np.abs(vectors)[:, 1:].max():.2f}"
        )


def vector_speed(samples: Sequence[Sample]) -> None:
    frames, stains, keys = zip(*samples, strict=True)
    bases = eigen.EigenBases.load(eigen.SHIPPED)
    profiles, _ = timed(bases.pattern_profiles, [stains], [keys])
    costs = {
        "Wavelet profile": timed(wavelet_profile, stains)[1],
        "Eigen-profile of a pattern": timed(bases.pattern_profiles, [stains], [keys])[1] / len(keys),
        "Eigen-profile of an image": timed(bases.image_profiles, [frames], [keys])[1] / len(keys),
        "Eigen query vectors": timed(bases.query_vectors, stains)[1],
        "Blob picture": timed(blob_picture, frames[:200], fit_blobs(stains[:200]))[1],
        "Eigen picture": timed(eigen_picture, profiles[0][:200])[1],
        "Wavelet picture": timed(wavelet_picture, stains[:200])[1],
    }
    for name, cost in costs.items():
        print(f"{name}: {cost:.2f} ms")


def blob_speed(stains: Sequence[Stain]) -> None:
    for size, some in ((BATCH, stains), (1, stains[::10])):
        (plain, first), (weighted, second) = (in_batches(some, size, weighted=each) for each in (False, True))
        print(
            f"Blobs of a stained frame, in batches of {size}: {first + second:.2f} ms for both variants "
            f"({first:.2f} for {np.mean([len(blobs) for blobs in plain]):.1f} plain blobs, "
            f"{second:.2f} for {np.mean([len(blobs) for blobs in weighted]):.1f} weighted)"
        )
    candidates = fit_blobs(list(islice(cycle(stains), 1000)), weighted=SEARCH_WEIGHTED)
    _, cost = timed(partial(blob_similarity, candidates=candidates), candidates[::10])
    print(f"Blob similarity to {len(candidates):,} candidates: {cost:.1f} ms")


def log_likelihood(blobs: Blobs, points: NDArray[np.floating]) -> float:
    densities = sum(
        area * multivariate_normal((x, y), [[xx, xy], [xy, yy]]).pdf(points)
        for x, y, xx, xy, yy, area, _ in blobs
    )
    return float(np.log(densities / blobs[:, 5].sum()).mean())


def against_scikit_learn(stains: Sequence[Stain]) -> None:
    """Each faint mask is one even region, so that both fit the very same points."""

    def told(points: NDArray[np.floating], blobs: Blobs) -> GaussianMixture:
        return GaussianMixture(len(blobs), random_state=0).fit(points)

    def choosing(points: NDArray[np.floating]) -> GaussianMixture:
        sizes = range(1, min(ONE_REGION.most, len(points)) + 1)
        fits = (GaussianMixture(size, random_state=0).fit(points) for size in sizes)
        return min(fits, key=lambda mixture: mixture.bic(points))

    even = [replace(stain, graded=stain.masks[0] * np.uint8(255)) for stain in stains]
    found, ours = in_batches(even, BATCH, weighted=False)
    clouds = [4 * np.argwhere(stain.masks[0])[:, ::-1] + 2.0 for stain in even[: len(found)]]
    likelihood = np.mean(timed(log_likelihood, found, clouds)[0])
    print(f"Blobs of {len(found)} masks: {ours:.2f} ms each, log-likelihood {likelihood:.3f} a pixel")
    told(clouds[0], found[0])  # the first call loads libraries
    rivals = {
        "told our number of blobs": timed(told, clouds, found),
        "choosing by BIC": timed(choosing, clouds),
    }
    for name, (fits, cost) in rivals.items():
        likelihood = np.mean([fit.score(points) for fit, points in zip(fits, clouds, strict=True)])
        print(f"  GaussianMixture, {name}: {cost:.1f} ms ({cost / ours:.0f}×), {likelihood:.3f}")


def main() -> None:
    folder = embryos_folder(__doc__)
    rows = manifest(folder / "staged.csv")
    frames = [np.asarray(Image.open(folder / row["image"])) for row in rows]
    ranges = [StageRange.of(parse_stage(row["stage"])) for row in rows]
    samples = list(zip(frames, map(extract_stain, frames), ranges, strict=True))
    tuning, unseen = (
        [sample for sample, row in zip(samples, rows, strict=True) if (row["fold"] in TUNING_FOLDS) == wanted]
        for wanted in (True, False)
    )
    stained = [stain for _, stain, _ in unseen if stain.masks[0].sum() >= LEAST_PIXELS]

    eigen_fitting(samples)
    eigen_reconstruction(tuning, unseen)
    vector_speed(samples)
    blob_speed(stained)
    against_scikit_learn(stained[::6])


if __name__ == "__main__":
    main()
