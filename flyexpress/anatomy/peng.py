"""The annotation system of Peng et al. 2007, kept as the baseline that the shipped model is judged by.

Each term gets 20 level-2 Haar coefficients of the image, chosen by mRMR, and a classifier of its own.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from flyexpress.anatomy import mrmr
from flyexpress.anatomy.features import greys_of
from flyexpress.imaging.frames import Frame
from flyexpress.imaging.wavelets import haar
from staging.features import Floats

CHOSEN = 20  # features for each term
CLASSIFIERS = ("LDA", "SVM", "QDA")
SHRINKAGE = 0.05  # of a covariance towards the identity; six images cannot fill one of 20 features


def wavelet_features(frames: Sequence[Frame]) -> Floats:
    """(frames, 2560), from the darkness of the grey 80×32 image."""
    return np.asarray(haar(255 - greys_of(frames)), np.float32).reshape(len(frames), -1)


def predict_terms(features: Floats, tagged: NDArray[np.bool_], unseen: Floats) -> dict[str, Floats]:
    """Train on `features`, and give each classifier's (unseen, terms) scores: over 0 means the term.

    Those of LDA and QDA are log odds. Every term needs an image with it and one without.
    """
    features, unseen = _standardized(features, unseen)
    scores = np.empty((len(CLASSIFIERS), len(unseen), tagged.shape[1]), np.float32)
    for term, columns in enumerate(mrmr.select(features, tagged, CHOSEN)):
        known, truth, asked = features[:, columns], tagged[:, term], unseen[:, columns]
        scores[:, :, term] = (
            discriminate(known, truth, asked) @ [-1, 1],
            SVC().fit(known, truth).decision_function(asked),
            discriminate(known, truth, asked, quadratic=True) @ [-1, 1],
        )
    return dict(zip(CLASSIFIERS, scores, strict=True))


def predict_ranges(features: Floats, ranges: NDArray[np.intp], unseen: Floats) -> NDArray[np.intp]:
    """The paper's stage-range classifier: one LDA, on the features that tell each range from the rest."""
    features, unseen = _standardized(features, unseen)
    present = np.unique(ranges)
    columns = np.unique(mrmr.select(features, ranges[:, None] == present, CHOSEN))
    return present[discriminate(features[:, columns], ranges, unseen[:, columns]).argmax(axis=1)]


def discriminate(
    features: Floats, classes: np.ndarray, unseen: Floats, quadratic: bool = False
) -> np.ndarray:
    """(unseen, classes in order): log densities under a Gaussian for each class, less a constant.

    The classes share one covariance unless `quadratic`. Their priors are equal, which is what keeps the
    recall on a small class near the overall accuracy in the paper's Table 1.
    """
    members = [features[classes == each].astype(np.float64) for each in np.unique(classes)]
    means = [own.mean(axis=0) for own in members]
    deviations = [own - mean for own, mean in zip(members, means, strict=True)]
    densities = []
    for mean, own in zip(means, deviations, strict=True):
        rows = own if quadratic else np.concatenate(deviations)
        covariance = (1 - SHRINKAGE) * rows.T @ rows / len(rows) + SHRINKAGE * np.eye(len(mean))
        distances = ((unseen - mean) * np.linalg.solve(covariance, (unseen - mean).T).T).sum(axis=1)
        densities.append(-(distances + np.linalg.slogdet(covariance).logabsdet) / 2)
    return np.stack(densities, axis=1)


def _standardized(features: Floats, unseen: Floats) -> tuple[Floats, Floats]:
    mean, scale = features.mean(axis=0), features.std(axis=0) + np.float32(1e-6)
    return (features - mean) / scale, (unseen - mean) / scale
