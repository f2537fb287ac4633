"""The trained model that reads an age from an eve profile."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from staging import modelfile
from staging.cycle14.embryos import POSITIONS, Age, Floats
from staging.cycle14.furrow import Curve
from staging.cycle14.intervals import Spread
from staging.cycle14.kernels import Ridge
from staging.cycle14.phases import PhaseRegression
from staging.cycle14.profiles import bridged, smoothed
from staging.cycle14.registration import TRUNK, WINDOW, features, pattern_of, register

SHIPPED = Path(__file__).parent / "trained" / "age.npz"

NEEDED = (15, 85)  # percent of egg length that a profile must cover
LEAST_CONTRAST = 1e-4  # of the pattern, as a share of the profile's level; rounding leaves less
LEAST_SIGNAL = 4  # the pattern's height over the profile's grain
# At these parts of the cycle, these likenesses are needed. Young patterns are faint and vary more.
LEAST_LIKENESS = ((0.25, 0.55), (0.14, 0.24))


class Method(StrEnum):
    BEST = "best"
    PAPER = "paper"


@dataclass(frozen=True)
class Parameters:
    templates: Floats
    age: Ridge
    spread: Spread
    likeness: Ridge  # 1 for wild-type eve, 0 for anything else
    least_correlation: float
    phases: PhaseRegression
    phase_spread: Spread
    cycle_minutes: float
    training_minutes: Floats
    class_profiles: Floats
    curve: Curve


@dataclass(frozen=True)
class Reading:
    age: Age | None
    reason: str = ""  # why there is no age
    reversed: bool = False  # whether the anterior is on the right; False where there is no age to tell by
    likeness: float = -np.inf  # to wild-type eve, about 0 to 1


FILE = modelfile.ModelFile("age", 1, Parameters, lambda record: record.templates.shape[1:] == WINDOW.shape)


class AgeModel(modelfile.TrainedModel[Parameters]):
    """Its card holds data, credit, clock, images (the number of embryos), trained and figures."""

    file = FILE

    def __init__(self, parameters: Parameters, card: dict[str, Any]) -> None:
        super().__init__(parameters, card)
        self.cycle_minutes = parameters.cycle_minutes  # on this model's clock; a class is an eighth of it
        self.training_minutes = parameters.training_minutes  # (embryos,), rising
        # (8, POSITIONS): mean eve without background, each embryo scaled to 1; NaN for an empty class
        self.class_profiles = parameters.class_profiles

    def read(self, profile: Floats, method: Method = Method.BEST) -> Reading:
        """The age of a raw eve profile at POSITIONS, whichever way it runs."""
        if reason := obstacle(profile):
            return Reading(None, reason)
        learned, pattern = self.parameters, pattern_of(profile)
        registered = register(pattern, learned.templates)
        described = features(registered.shape)
        likeness = learned.likeness.predict(described)
        minutes = learned.age.predict(described)
        least = np.interp(minutes / self.cycle_minutes, *LEAST_LIKENESS)
        if likeness < least or registered.correlation < learned.least_correlation:
            return Reading(None, "the pattern is not that of wild-type eve in cycle 14A", likeness=likeness)
        if method is Method.PAPER:
            minutes = float(learned.phases.predict(pattern[None, :: -1 if registered.reversed else 1])[0])
            age = learned.phase_spread.age(minutes, self.cycle_minutes)
        else:
            age = learned.spread.age(minutes, self.cycle_minutes)
        return Reading(age, "", registered.reversed, likeness)


def obstacle(profile: Floats) -> str:
    """Why no model could read this profile, if so."""
    if not np.isfinite(profile[(NEEDED[0] < POSITIONS) & (NEEDED[1] > POSITIONS)]).all():
        return f"eve was not measured all the way from {NEEDED[0]} to {NEEDED[1]}% of egg length"
    whole, height = bridged(profile), pattern_of(profile).max()
    if height <= LEAST_CONTRAST * np.abs(whole).max():
        return "the profile is flat: it shows no eve pattern"
    grain = 1.48 * np.median(np.abs(whole - smoothed(whole, 0.6))[TRUNK])
    return "the profile shows no pattern above its noise" if height < LEAST_SIGNAL * grain else ""
