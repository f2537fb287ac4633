"""How fast frames are staged, against textbook NumPy, and how fast the pool trains, against liblinear.

python -m benchmarks.staging_speed DATA
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.staging_data import arguments, staged_examples
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, to_grey
from flyexpress.imaging.loggabor import GRID, block_energies, filter_bank
from staging import voting
from staging.features import FEATURES, WAVELENGTHS, describe, even_contrast
from staging.partitions import draw_partitions
from staging.pool import ALGORITHMS, fit_pool, objectives_for, one_against_rest
from staging.stager import BATCH, SHIPPED, Stager
from staging.training import Example, train

SAMPLED_STAGES = [1, 7, 13]  # the rows of stages 4, 10 and 16: liblinear is timed on 3 classes of 15


def timed(work: Callable[[], object], repeats: int = 1) -> np.ndarray:
    """The wall and CPU seconds of the quickest run."""
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return np.array(min(runs))


def textbook_energies(images: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """One image and one filter at a time, in double precision."""
    blocks = (GRID[0], images.shape[1] // GRID[0], GRID[1], -1)
    spectra = (np.fft.fft2(image.astype(np.float64)) for image in images)
    return np.array(
        [
            [np.abs(np.fft.ifft2(spectrum * each)).reshape(blocks).mean(axis=(1, 3)) for each in bank]
            for spectrum in spectra
        ]
    )


def show(name: str, seconds: np.ndarray, baseline: np.ndarray | None = None) -> None:
    gain = "" if baseline is None else f", {baseline[1] / seconds[1]:.1f}× the textbook"
    print(f"{name}: {1e3 * seconds[0]:.2f} ms a frame (CPU {1e3 * seconds[1]:.2f} ms){gain}")


def staging(examples: list[Example]) -> None:
    stager = Stager.load(SHIPPED)
    pool = stager.parameters.pool
    greys = np.stack([each.frame for each in examples[:BATCH]])
    textbook = {}
    for size in (SMALL_SIZE, FRAME_SIZE):
        images = even_contrast(np.stack([to_grey(each, size) for each in greys[:16]]))
        plain = partial(
            textbook_energies, images, filter_bank(size[::-1], WAVELENGTHS[size]).astype(np.float64)
        )
        fast = partial(block_energies, images, WAVELENGTHS[size])
        textbook[size] = timed(plain, 2) / len(images)
        show(f"log-Gabor at {size[0]}×{size[1]}", timed(fast, 3) / len(images), textbook[size])
        print(f"  correlation with the textbook: {np.corrcoef(plain().ravel(), fast().ravel())[0, 1]:.4f}")

    # The textbook pool is 1,050 dense matrices in double precision, each applied to the whole batch.
    rows = describe(greys).reshape(BATCH, -1).astype(np.float64)
    dense = np.random.default_rng(0).normal(size=(50, 15, FEATURES))
    votes = (
        timed(lambda: [(rows @ model.T).argmax(axis=1) for model in dense], 2)
        * len(pool.accuracies)
        / len(dense)
        / BATCH
    )
    baseline = textbook[SMALL_SIZE] + votes
    show("textbook features and votes", baseline)
    ours = timed(lambda: voting.tally(pool.decide(describe(greys)), pool.accuracies), 5) / BATCH
    show(f"features and {len(pool.accuracies):,} votes", ours, baseline)
    frames = [np.dstack([to_grey(each, FRAME_SIZE)] * 3) for each in greys]
    show("assess, from 320×128 RGB, with flip and scope", timed(lambda: stager.assess(frames), 5) / BATCH)
    show("assess, one frame alone", timed(lambda: stager.assess(frames[:1]), 5))
    print(f"load: {timed(lambda: Stager.load(SHIPPED), 3)[0]:.2f} s")
    code = "from staging.stager import SHIPPED, Stager; Stager.load(SHIPPED)"
    start = timed(lambda: subprocess.run([sys.executable, "-c", code], check=True), 3)
    print(f"a new Python, import and load: {start[0]:.2f} s")


def training(examples: list[Example]) -> None:
    features = describe(np.stack([each.frame for each in examples]))
    stages = np.array([each.stage for each in examples])
    left_out = draw_partitions(np.array([each.group for each in examples]), 2)
    pools = []
    ours = timed(lambda: pools.append(fit_pool(features, features, stages, left_out)))
    models = len(left_out) * len(ALGORITHMS)
    wall, cpu = ours / models
    print(f"solver: {wall:.2f} s a model (CPU {cpu:.2f} s), so {1050 * wall / 60:.1f} min for 1,050")

    kept = ~left_out[2]  # the middle ratio
    rows, labels = pools[0].standardize(features[kept]).astype(np.float64), one_against_rest(stages[kept])
    objectives = dict(zip(ALGORITHMS, objectives_for(len(rows)), strict=True))
    liblinear = {
        "SVM": LinearSVC(loss="hinge", C=1 / objectives["SVM"].ridge),
        "lasso, logistic": LogisticRegression(
            solver="liblinear", l1_ratio=1, C=1 / objectives["lasso, logistic"].lasso
        ),
    }
    for name, model in liblinear.items():
        seconds = (
            sum(timed(partial(model.fit, rows, own))[1] for own in labels[SAMPLED_STAGES])
            * len(labels)
            / len(SAMPLED_STAGES)
        )
        print(f"liblinear, {name}: {seconds:.1f} s of CPU a model, {seconds / cpu:.0f}× the solver's")


def whole_training(examples: list[Example]) -> None:
    wall, cpu = timed(lambda: train(examples, data="", credit=""))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(
        f"training all 1,050 models: {wall / 60:.1f} min (CPU {cpu / 60:.1f} min), {peak:.1f} GB at the peak"
    )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--whole", action="store_true", help="time one whole training run instead")
    options = parser.parse_args()
    staged = staged_examples(options.data)
    if options.whole:
        whole_training(staged)
    else:
        with threadpool_limits(1):
            staging(staged)
        training([each for each in staged if each.lateral])
