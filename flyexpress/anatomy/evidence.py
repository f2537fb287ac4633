"""Where in an embryo the evidence for a term lies.

A pixel is evidence if it is stained, lies in the term's territory, and raises the term's score. Territories
are needed because terms come together: the score of the hindgut gains from any stained midgut.
"""

import re
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy.features import PLACES, greys_of, shrink
from flyexpress.anatomy.regression import ridge
from flyexpress.imaging.frames import SMALL_SIZE, Frame
from flyexpress.imaging.stain import Stain
from staging.features import Floats, blur
from staging.outline import Outlines

# Chosen on model-labelled pictures of fold 0 of staged.csv.
TERRITORY_RIDGE = 5.0  # genes
TERRITORY_BLUR, SCORE_BLUR = 0.5, 1.2  # places
SCORE_FLOOR = 0.05  # of the strongest contribution; stain in the territory never counts for nothing

# No count can part two terms that nearly always come together, as the two midgut primordia do. So a term
# that is named for one end is kept to it. The extended germ band brings the hind end forward past the middle.
FRONT = re.compile(
    r"\b(anterior|head)\b|procephalic|brain|protocerebr|foregut|pharyn|esophag|clypeo|visual|optic|antenn",
    re.I,
)
BACK = re.compile(r"\bposterior\b|hindgut|anal pad|rectum", re.I)
FRONT_FADES, BACK_FADES = (0.38, 0.5), (0.3, 0.42)  # shares of the embryo's length

Maps = NDArray[np.uint8]  # (..., 16, 40), in the common outline


def stain_maps(frames: Sequence[Frame], stains: Sequence[Stain]) -> Maps:
    graded = np.array([stain.graded for stain in stains], np.float32)
    return np.rint(shrink(Outlines.of(greys_of(frames)).to_common(graded))).astype(np.uint8)


def fit_territories(maps: Maps, terms: Sequence[str], tagged: NDArray[np.bool_], weights: Floats) -> Maps:
    """For each term, the stain that it adds to an embryo when the other terms are held equal."""
    centred = tagged - weights @ tagged / weights.sum()
    weighted = centred.T * weights
    added = ridge(weighted @ centred, weighted @ maps.reshape(len(maps), -1), TERRITORY_RIDGE)
    added = blur(added.reshape(-1, *PLACES), TERRITORY_BLUR) * np.array([[_reach(term)] for term in terms])
    return np.rint(255 * _to_peak(added)).astype(np.uint8)


def locate(frame: Frame, stain: Stain, territories: Floats, contributions: Floats) -> Floats:
    """Two sets of (terms, 16, 40) maps give (terms, 32, 80), from 0 to 1 and in the frame's own outline."""
    support = territories * np.sqrt(np.maximum(_to_peak(blur(contributions, SCORE_BLUR)), SCORE_FLOOR))
    enlarged = np.array([cv2.resize(each, SMALL_SIZE) for each in support])
    return _to_peak(Outlines.of(greys_of([frame])).to_own(enlarged) * stain.graded)


def _reach(term: str) -> Floats:
    """From 0 to 1 along the embryo: where the term's name lets it lie."""
    along = (np.arange(PLACES[1]) + 0.5) / PLACES[1]
    front, back = FRONT.search(term), BACK.search(term)
    if bool(front) == bool(back):
        return np.ones(PLACES[1], np.float32)
    reach = np.interp(along, FRONT_FADES, (1, 0)) if front else np.interp(along, BACK_FADES, (0, 1))
    return np.asarray(reach, np.float32)


def _to_peak(maps: Floats) -> Floats:
    return np.maximum(maps, 0) / np.maximum(maps.max(axis=(1, 2), keepdims=True), np.float32(1e-9))
