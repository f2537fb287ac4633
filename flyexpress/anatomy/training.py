"""From labelled frames to an `Annotator`."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import numpy as np

from flyexpress.anatomy.annotator import Annotator, Parameters, waves
from flyexpress.anatomy.labels import RANGES, Example, spatial_terms, term_matrix
from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE
from flyexpress.imaging.stain import extract_stain
from staging.features import Floats

__all__ = ["Example", "train"]

FEWEST_PER_TERM = 6  # images in one range, as in Peng et al. 2007
RIDGE = 100


def train(
    examples: Sequence[Example], *, data: str, credit: str, progress: Callable[[int, int], None] | None = None
) -> Annotator:
    labelled = [each for each in examples if each.labelled]
    terms = spatial_terms(labelled)
    tagged = term_matrix(labelled, terms)
    members = np.arange(len(RANGES))[:, None] == np.array([each.range_index for each in labelled])
    exists = members.astype(int) @ tagged >= FEWEST_PER_TERM
    if not (kept := exists.any(axis=0)).any():
        raise InputError(f"too few labels: no spatial term has {FEWEST_PER_TERM} images in one stage range")
    features = waves([extract_stain(each.frame) for each in labelled])
    parameters = Parameters(
        np.array(terms)[kept],
        np.stack([_ridge(features[own], tagged[own][:, kept]) for own in members]),
        exists[:, kept],
        _ridge(features, members.T),
    )
    if progress:
        progress(1, 1)
    card = {
        "data": data,
        "credit": credit,
        "images": len(labelled),
        "size": list(SMALL_SIZE),
        "trained": datetime.now(UTC).date().isoformat(),
        "figures": {},
    }
    return Annotator(parameters, card)


def _ridge(features: Floats, targets: np.ndarray) -> Floats:
    gram = features.T @ features + RIDGE * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ targets).astype(np.float32)
