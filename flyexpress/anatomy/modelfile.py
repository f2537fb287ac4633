"""What an anatomy model's file holds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy.embedding import Embedding
from flyexpress.anatomy.evidence import Maps
from flyexpress.anatomy.features import Encoder
from flyexpress.imaging.frames import SMALL_SIZE
from staging.features import Floats
from staging.modelfile import ModelFile

PROBE_TOLERANCE = 0.01  # of the features' length; far above what two processors differ by


@dataclass(frozen=True)
class Parameters:
    """Everything that training learns. The last feature is the constant 1."""

    terms: NDArray[np.str_]
    encoder: Encoder
    probe: Floats  # what `probe` gave at training
    range_weights: Floats  # (features + 1, ranges), giving log probabilities
    term_weights: Floats  # (ranges, features + 1, terms), giving log odds
    exists: NDArray[np.bool_]  # (ranges, terms)
    territories: Maps  # (ranges, terms, 16, 40)
    embedding: Embedding


def probe(encoder: Encoder) -> Floats:
    """The features of an invented embryo. They change whenever the code that makes them does."""
    across, down = np.meshgrid(*(np.linspace(-1, 1, side) for side in SMALL_SIZE))
    grey = 170 + 40 * np.sin(12 * across + 5 * down**2) + 30 * np.cos(7 * down * across + 1)
    return encoder.encode([np.where(np.hypot(across, down) < 1, grey, 255).astype(np.uint8)])[0]


def _same_features(parameters: Parameters) -> bool:
    try:
        return bool(np.linalg.norm(probe(parameters.encoder) - parameters.probe) <= PROBE_TOLERANCE)
    except ValueError:  # even their number has changed
        return False


# The format also covers the vector that embedding.py makes.
FILE = ModelFile("anatomy", 1, Parameters, fits=_same_features)
