"""Whether a frame is something that the pool can stage: a whole embryo, seen from the side.

Hardly any labelled frames are anything else, so the counter-examples are made up (see `distortions`),
and each threshold is set by the share of real lateral frames that it may turn away.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from staging.calibration import fit_choice, softmax
from staging.features import Floats, Greys
from staging.orientation import BLASTODERM
from staging.ridge import cross_fit, predict_held_out
from staging.voting import Doubles

NO_EMBRYO = "This does not look like a fly embryo in brightfield, so it has no stage."
CLOSE_UP = "This shows no embryo's outline, as in a close-up or a crop. Staging needs the whole embryo."
NOT_LATERAL = "This looks like a dorsal or ventral view, and only lateral views can be staged."

# The shares of real lateral frames that the two checks may turn away. The limit for both is 1%.
MISTAKEN_FOR_IMPOSTORS = 0.002
MISTAKEN_FOR_OTHER_VIEWS = 0.003
RIDGE = 0.5  # tuned on folds 1 to 4 of Yuan's images, against scikit-image's sample pictures
WHITE = 250
FILLED_CORNERS = 0.75  # the share of the corners' pixels that is not white


@dataclass(frozen=True)
class Gate:
    """A logistic regression on a few measures, and the probability under which it turns a frame away."""

    coefficients: Doubles
    threshold: float

    @classmethod
    def fit(cls, passing: Doubles, refused: Doubles, real: Doubles, mistaken: float) -> "Gate":
        """From three of (images, measures). The threshold turns away the share `mistaken` of `real`."""
        measures = np.vstack([passing, refused])
        passes = np.arange(len(measures)) < len(passing)
        coefficients = fit_choice(_options(measures), passes.astype(int), shrinkage=0.02)
        probabilities = cls(coefficients, 0).probabilities(real)
        # A small sample cannot show so rare a quantile, so the threshold falls with its size.
        caution = min(1.0, len(real) * mistaken)
        return cls(
            coefficients, caution * min(float(np.quantile(probabilities, mistaken, method="lower")), 0.5)
        )

    def probabilities(self, measures: Doubles) -> Doubles:
        return softmax(_options(measures) @ self.coefficients)[:, 1]


def _options(measures: Doubles) -> Doubles:
    terms = np.column_stack([measures, np.ones(len(measures))])
    return np.stack([np.zeros_like(terms), terms], axis=1)


@dataclass(frozen=True)
class Sighting:
    """What the checks need to know of some frames. None of it depends on which way up they are."""

    greys: Greys
    even: Floats  # (images, 3840): the part of the features that no flip changes
    matches: Floats  # (images, flips, stages), from the orientation templates
    joint: Doubles  # the same as probabilities

    def embryo_measures(self, likeness: Floats) -> Doubles:
        """The features even out contrast, so the grain of the middle is measured too."""
        _, height, width = self.greys.shape
        middle = self.greys[:, height // 4 : -height // 4, width // 4 : -width // 4].astype(np.float32)
        grain = np.log(np.abs(np.diff(np.diff(middle, axis=1), axis=2)).mean(axis=(1, 2)) + 0.1)
        return np.column_stack([likeness, self.matches.max(axis=(1, 2)), grain, grain**2])

    def view_measures(self) -> Doubles:
        """A lateral embryo fits far better one way up than the other; a dorsal one fits both ways alike."""
        images, best = np.arange(len(self.joint)), self.joint.sum(axis=2).argmax(axis=1)
        margins = self.matches[images, best] - self.matches[images, best ^ 2]  # ^ 2 adds a DV flip
        stages = self.joint.sum(axis=1)
        early = stages[:, BLASTODERM].sum(axis=1, keepdims=True)
        both = np.column_stack([(margins * stages).sum(axis=1), margins[:, ~BLASTODERM].sum(axis=1)])
        return np.hstack([both * (1 - early), both * early, early])


@dataclass(frozen=True)
class Scope:
    centre: Floats  # (3840,)
    likeness: Floats  # (3840,): the weights that tell embryos from impostors
    embryo: Gate
    lateral: Gate

    @classmethod
    def fit(
        cls,
        real: Sighting,
        folds: NDArray[np.intp],
        *,
        sample: NDArray[np.intp],
        altered: Sighting,
        symmetric: Sighting,
        impostors: Sighting,
    ) -> "Scope":
        """The last three are made from the `sample` of `real`. No template saw the fold that it matched."""
        rows = np.vstack([real.even[sample], altered.even, impostors.even])
        targets = np.repeat(np.array([[1], [1], [-2]], np.float32) / 3, len(sample), axis=0)
        centre = rows.mean(axis=0)
        weights = cross_fit(rows - centre, targets, np.tile(folds[sample], 3), RIDGE)

        def embryo(seen: Sighting, folds: NDArray[np.intp]) -> Doubles:
            return seen.embryo_measures(predict_held_out(weights, seen.even - centre, folds)[:, 0])

        embryos, views = embryo(real, folds), real.view_measures()
        passing = np.vstack([embryos[sample], embryo(altered, folds[sample])])
        lateral = np.vstack([views[sample], altered.view_measures()])
        return cls(
            centre,
            weights[-1, :, 0],
            Gate.fit(passing, embryo(impostors, folds[sample]), embryos, MISTAKEN_FOR_IMPOSTORS),
            Gate.fit(lateral, symmetric.view_measures(), views, MISTAKEN_FOR_OTHER_VIEWS),
        )

    def judge(self, seen: Sighting) -> tuple[list[str], list[float]]:
        """For each frame, why it cannot be staged or else "", and the probability of a lateral embryo."""
        embryo = self.embryo.probabilities(seen.embryo_measures((seen.even - self.centre) @ self.likeness))
        lateral = self.lateral.probabilities(seen.view_measures())
        blank = np.ptp(seen.greys, axis=(1, 2)) == 0
        checks = {
            CLOSE_UP: _corners_are_filled(seen.greys) & ~blank,
            NO_EMBRYO: (embryo < self.embryo.threshold) | blank,
            NOT_LATERAL: lateral < self.lateral.threshold,
        }
        whole = ~(checks[CLOSE_UP] | checks[NO_EMBRYO])
        return np.select(list(checks.values()), list(checks), "").tolist(), (lateral * whole).tolist()


def _corners_are_filled(greys: Greys) -> NDArray[np.bool_]:
    _, height, width = greys.shape
    down, across = height // 10, width // 16
    corners = greys[:, np.r_[:down, -down:0]][:, :, np.r_[:across, -across:0]]
    return (corners < WHITE).mean(axis=(1, 2)) > FILLED_CORNERS
