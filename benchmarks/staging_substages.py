"""Nobody has labelled sub-stages. So merge adjacent stages, and see if the stage score parts them again.

python -m benchmarks.staging_substages DATA
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.staging_data import arguments, staged_examples
from staging import voting
from staging.calibration import softmax
from staging.features import describe
from staging.partitions import draw_partitions
from staging.pool import fit_pool
from staging.training import balance_and_validate

if __name__ == "__main__":
    examples = [each for each in staged_examples(arguments(__doc__).parse_args().data) if each.lateral]
    features = describe(np.stack([each.frame for each in examples]))
    stages = np.array([each.stage for each in examples])
    left_out = draw_partitions(np.array([each.group for each in examples]), 1)
    results = {}
    for offset in range(3):
        # One pool serves four pairs, with an unmerged stage on each side of every pair.
        seconds = np.arange(5 + offset, 17, 3)
        merged = stages - np.searchsorted(seconds, stages, side="right")
        _, votes, decisions = balance_and_validate(
            fit_pool(features, features, merged, left_out), features, merged, left_out
        )
        scores = voting.stage_scores(voting.histogram(votes, softmax(decisions)), merged)
        for second in seconds:
            pair = np.isin(stages, (second - 1, second))
            later = stages[pair] == second
            results[second] = roc_auc_score(later, scores[pair]), np.mean((scores > merged)[pair] == later)
    print("Each image is scored by the models that left it out.\nmerged   AUC   early or late is right")
    for second, (area, right) in sorted(results.items()):
        print(f"{second - 1:>2} + {second:<2}  {area:.2f}  {right:.0%}")
    print("mean     {:.2f}  {:.0%}".format(*np.mean(list(results.values()), axis=0)))
