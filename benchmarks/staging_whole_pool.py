"""All 1,050 models on one fold: against the 105 of the figures by fold, and compressed against not.

python -m benchmarks.staging_whole_pool DATA
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import spearmanr

from benchmarks.staging_data import arguments, staged_examples
from flyexpress.imaging.frames import SMALL_SIZE, Flip
from staging import voting
from staging.calibration import softmax
from staging.distortions import rephotograph
from staging.evaluation import Report, judge
from staging.features import describe
from staging.stager import Hint, Stager
from staging.training import Example, fit


def measure(rest: list[Example], fold: list[Example], partitions: int, checkpoints: Path) -> None:
    parameters, pool = fit(rest, SMALL_SIZE, partitions, checkpoints)
    stager = Stager(parameters, {})
    for row in Report(judge(stager, pool, fold)).rows():
        if row["section"] in ("Stage", "Confidence"):
            print(f"{row['measure']}: {row['value']}")

    greys, truth = np.stack([each.frame for each in fold]), np.array([each.stage for each in fold])
    found = stager.assess(list(greys), [Hint(flip=Flip.NONE, stage=each.stage) for each in fold])
    votes, decisions = voting.tally(pool.decide(describe(greys)), parameters.pool.accuracies)
    dense = voting.stage_scores(voting.histogram(votes, softmax(decisions)), truth) - truth
    compressed = np.array([each.score for each in found]) - truth
    print(f"same early or late as the uncompressed pool: {np.mean((dense > 0) == (compressed > 0)):.1%}")
    print(f"rank correlation of their places within a stage: {spearmanr(dense, compressed).statistic:.3f}")
    thirds = np.bincount([each.third for each in stager.assess(list(greys)) if each.third is not None])
    print("fine stages a, b, c: " + ", ".join(f"{share:.0%}" for share in thirds / thirds.sum()))
    random = np.random.default_rng(1)
    altered = stager.assess([rephotograph(each, random) for each in greys])
    exact = np.mean(np.array([each.stage or 0 for each in altered]) == truth)
    print(f"exact, with outline, light and focus altered: {exact:.1%}\n")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--fold", type=int, default=0)
    parser.add_argument("--checkpoints", type=Path, help="a folder to resume from")
    options = parser.parse_args()
    examples = staged_examples(options.data)
    rest, fold = (
        [each for each in examples if (each.fold == options.fold) == judged] for judged in (False, True)
    )
    with TemporaryDirectory() as scratch:
        for partitions in (3, 30):
            measure(rest, fold, partitions, options.checkpoints or Path(scratch))
