"""Nuclei against the masks of real crops, by fold, beside a global Otsu threshold.

python -m benchmarks.confocal_nuclei DATA [--ship]

`--ship` then fits the threshold to all crops, and writes staging/cycle14/trained/nuclei.npz.
"""

import sys
import warnings
from collections.abc import Sequence

import numpy as np
from skimage.filters import threshold_otsu
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.confocal_data import crops, data_folder, dice
from staging.cycle14.nuclei import FILE, SHIPPED, Threshold, candidates, segment

FOLDS = 5
PIXELS = 2500  # from each crop, so that the packed ones do not outweigh the sparse


def fit(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Threshold:
    rng, clues, inside = np.random.default_rng(0), [], []
    for picture, mask in pairs:
        found = candidates(picture, np.ones(picture.shape, bool))
        chosen = rng.integers(len(found.owners), size=PIXELS)
        clues.append(found.clues[chosen])
        inside.append(mask[found.where][chosen])
    network = MLPClassifier((16,), learning_rate_init=0.01, batch_size=1000, max_iter=20, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(np.concatenate(clues), np.concatenate(inside))
    (hidden, weights), (offsets, offset) = network.coefs_, network.intercepts_
    return Threshold(hidden, offsets, weights[:, 0], float(offset[0]))


def dice_by_fold(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Neighbouring crops look alike, so a fold is a run of them."""
    scores = []
    for judged in np.array_split(np.arange(len(pairs)), FOLDS):
        threshold = fit([pair for at, pair in enumerate(pairs) if at not in judged])
        scores += [dice(segment(pairs[at][0], threshold=threshold).labels > 0, pairs[at][1]) for at in judged]
    return np.array(scores)


def main() -> None:
    if ship := "--ship" in sys.argv:
        sys.argv.remove("--ship")
    pairs = crops(data_folder(__doc__))
    scores = dice_by_fold(pairs)
    otsu = [dice(picture > threshold_otsu(picture), mask) for picture, mask in pairs]
    print(f"Mean Dice over {len(pairs)} crops: {scores.mean():.3f} (global Otsu: {np.mean(otsu):.3f})")
    print(f"Median {np.median(scores):.3f}, worst {scores.min():.3f}, best {scores.max():.3f}")
    if ship:
        card = {
            "data": "Crops of blastoderm nuclei with masks",
            "credit": "half-adder/dmel_blastoderm_nuclei_segmentation",
            "images": len(pairs),
            "figures": {"mean Dice, by fold": f"{scores.mean():.2f}"},
        }
        FILE.write(SHIPPED, fit(pairs), card)


if __name__ == "__main__":
    main()
