"""Time mRMR for every term against the `mrmr-selection` package, which is no dependency of FlyExpress.

pip install --target /tmp/reference mrmr-selection
PYTHONPATH=/tmp/reference python -m benchmarks.anatomy_mrmr DATA
"""

import time
from collections import defaultdict

import numpy as np

from benchmarks.anatomy_data import examples
from benchmarks.imaging_data import embryos_folder
from flyexpress.anatomy import mrmr, peng
from flyexpress.anatomy.labels import FEWEST_PER_TERM, spatial_terms, term_matrix
from flyexpress.anatomy.measures import commonest
from flyexpress.catalog.stages import StageRange

SAMPLED_RANGE, SAMPLED_TERMS = StageRange.R11_12, 2


def main() -> None:
    by_range = defaultdict(list)
    for each in examples(embryos_folder(__doc__) / "staged.csv"):
        if each.labelled:
            by_range[each.stage_range].append(each)
    problems = {}
    for stage_range, own in by_range.items():
        tagged = term_matrix(own, spatial_terms(own))
        features = peng.wavelet_features([each.frame for each in own])
        problems[stage_range] = features, tagged[:, tagged.sum(axis=0) >= FEWEST_PER_TERM]

    start = time.process_time()
    pairs = sum(len(mrmr.select(*problem, peng.CHOSEN)) for problem in problems.values())
    print(f"Ours, all {pairs} pairs of a term and a range: {time.process_time() - start:.2f} s of CPU")

    features, tagged = problems[SAMPLED_RANGE]
    sample = tagged[:, commonest(tagged, SAMPLED_TERMS)]
    start = time.process_time()
    mrmr.select(features, sample, peng.CHOSEN)
    ours = time.process_time() - start
    print(
        f"Ours, {SAMPLED_TERMS} terms of {len(features)} images × {features.shape[1]} features: {ours:.3f} s"
    )
    theirs = reference_seconds(features, sample)
    print(f"mrmr-selection, the same: {theirs:.1f} s, which is {theirs / ours:.0f} times as long")


def reference_seconds(features: np.ndarray, tagged: np.ndarray) -> float:
    """With the package's default measures, the F-statistic and correlation, which are its fastest."""
    try:
        from mrmr import mrmr_classif
        from pandas import DataFrame, Series
    except ImportError:
        raise SystemExit(f"mrmr-selection is not installed.\n{__doc__}") from None
    start = time.process_time()
    for truth in tagged.T:
        mrmr_classif(DataFrame(features), Series(truth), peng.CHOSEN, n_jobs=1, show_progress=False)
    return time.process_time() - start


if __name__ == "__main__":
    main()
