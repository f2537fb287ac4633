"""The age model by fold: trained on the other folds, and judged on embryos that it never saw."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.reports import Progress, no_progress
from flyexpress.errors import InputError
from staging.cycle14 import distortions
from staging.cycle14.embryos import POSITIONS, Floats
from staging.cycle14.furrow import Curve
from staging.cycle14.intervals import temporal_class
from staging.cycle14.model import AgeModel, Method
from staging.cycle14.training import Example, cycle_length, fit

FOLDS = 5
AS_MEASURED = "as measured"
_DOME = 1 - (POSITIONS / 50 - 1.1) ** 2 / 2
PERTURBATIONS: dict[str, Callable[[Floats], Floats]] = {
    AS_MEASURED: lambda profile: profile,
    "shifted 2% to the posterior": lambda profile: distortions.warped(profile, 2),
    "shifted 2% to the anterior": lambda profile: distortions.warped(profile, -2),
    "stretched 10%": lambda profile: distortions.warped(profile, 0, 1.1),
    "shrunk 10%": lambda profile: distortions.warped(profile, 0, 0.9),
    "stretched as a side strip": distortions.as_side_strip,
    "reversed": lambda profile: profile[::-1],
    "another gain and a domed background": lambda profile: 0.2 * profile + 0.1 * np.nanmax(profile) * _DOME,
}


@dataclass(frozen=True)
class Evaluation:
    minutes: Floats
    folds: NDArray[np.intp]
    cycle_minutes: float
    fallbacks: Floats  # the mean age of each embryo's training folds, which a refusal counts as
    ages: dict[
        tuple[Method, str], Floats
    ]  # by perturbation, (embryos, 3): minutes, low, high; NaN if refused
    refused: dict[str, list[bool]]  # of the profiles that are not wild-type eve, by kind

    def predicted(self, method: Method, perturbation: str = AS_MEASURED) -> Floats:
        found = self.ages[method, perturbation][:, 0]
        return np.where(np.isnan(found), self.fallbacks, found)

    def errors(self, method: Method, perturbation: str = AS_MEASURED) -> Floats:
        return np.abs(self.predicted(method, perturbation) - self.minutes)

    def rows(self) -> list[dict[str, Any]]:
        """Under `section`, `measure`, `value` (our way) and `paper`."""
        rows: list[dict[str, Any]] = [
            {"section": section, "measure": measure, "value": _rounded(ours), "paper": _rounded(paper)}
            for (section, measure, ours), (_, _, paper) in zip(*map(self._figures, Method), strict=True)
        ]
        for kind, outcomes in self.refused.items():
            measure = f"{kind} ({len(outcomes)})"
            rows.append({"section": "refused", "measure": measure, "value": _rounded(np.mean(outcomes))})
        return rows

    def _figures(self, method: Method) -> Iterator[tuple[str, str, float]]:
        errors, (_, low, high) = self.errors(method), self.ages[method, AS_MEASURED].T
        covered = (low <= self.minutes) & (self.minutes <= high)
        yield "mean error, min", f"all {len(errors)} embryos", errors.mean()
        for fold in np.unique(self.folds):
            yield "mean error, min", f"fold {fold}", errors[self.folds == fold].mean()
        for perturbation in list(PERTURBATIONS)[1:]:
            yield "perturbed: mean error, min", perturbation, self.errors(method, perturbation).mean()
        yield "95% interval", "coverage", covered.mean()
        thirds = np.minimum(self.minutes * 3 // self.cycle_minutes, 2)
        for third in np.unique(thirds):
            span = f"{third * self.cycle_minutes / 3:.0f} to {(third + 1) * self.cycle_minutes / 3:.0f} min"
            widths = (high - low)[(thirds == third) & ~np.isnan(low)]
            yield span, "mean error, min", errors[thirds == third].mean()
            yield span, "coverage", covered[thirds == third].mean()
            yield span, "interval width, min", widths.mean() if len(widths) else np.nan
        classes = np.vectorize(temporal_class)([self.predicted(method), self.minutes], self.cycle_minutes)
        yield "temporal class", "right", np.mean(classes[0] == classes[1])
        yield "temporal class", "within one", np.mean(np.abs(classes[0] - classes[1]) <= 1)
        yield "refused", f"wild-type eve ({len(low)})", np.isnan(low).mean()


def _rounded(value: Any) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)


def folds_of(examples: Sequence[Example]) -> NDArray[np.intp]:
    """The stated folds, or else five that each have embryos of all ages."""
    stated = [example.fold for example in examples]
    if all(fold is None for fold in stated):
        return np.argsort(np.argsort([example.minutes for example in examples])) % FOLDS
    if None in stated or len(set(stated)) < 2:
        raise InputError("give every embryo a fold, with two folds or more, or leave the column out")
    return np.array(stated)


def models_by_fold(
    examples: Sequence[Example], cycle_minutes: float | None = None
) -> Iterator[tuple[NDArray[np.intp], AgeModel]]:
    """The numbers of each fold's embryos, with a model that was trained and tuned without them."""
    folds = folds_of(examples)
    cycle_minutes = cycle_length(np.array([example.minutes for example in examples]), cycle_minutes)
    for fold in np.unique(folds):
        others = [example for example, own in zip(examples, folds, strict=True) if own != fold]
        try:
            parameters, _ = fit(others, cycle_minutes, Curve(np.empty(0), np.empty(0)))
        except InputError as error:
            raise InputError(f"without fold {fold}, {error}") from None
        yield np.flatnonzero(folds == fold), AgeModel(parameters, {})


def evaluate(
    examples: Sequence[Example], *, cycle_minutes: float | None = None, progress: Progress = no_progress
) -> Evaluation:
    minutes = np.array([example.minutes for example in examples])
    ages: dict[tuple[Method, str], Floats] = defaultdict(lambda: np.full((len(examples), 3), np.nan))
    refused, fallbacks = defaultdict(list), np.zeros(len(examples))
    rng, done = np.random.default_rng(1), 0
    for judged, model in models_by_fold(examples, cycle_minutes):
        fallbacks[judged] = model.training_minutes.mean()
        for at in judged:
            for perturbation, perturb in PERTURBATIONS.items():
                for method in Method:
                    age = model.read(perturb(examples[at].eve), method).age
                    ages[method, perturbation][at] = (age.minutes, age.low, age.high) if age else np.nan
            for kind, profile in _foreign(examples[at], rng):
                refused[kind].append(model.read(profile).age is None)
        done += len(judged)
        progress(done, len(examples))
    cycle = cycle_length(minutes, cycle_minutes)
    return Evaluation(minutes, folds_of(examples), cycle, fallbacks, dict(ages), dict(refused))


def _foreign(example: Example, rng: np.random.Generator) -> Iterator[tuple[str, Floats]]:
    for channel, profile in example.others.items():
        yield f"{channel} in place of eve", profile
    yield "simulated: eve shuffled", rng.permutation(distortions.warped(example.eve))
    yield "simulated: gradients, gap domains, other numbers of stripes", distortions.made_up(rng)
    if (peaks := distortions.stripes_of(example.eve)) is not None:
        for stripe in range(distortions.STRIPES):
            yield "simulated: one stripe lost", distortions.without_stripes(example.eve, peaks, stripe)
        fused = distortions.with_fused_stripes(example.eve, peaks, int(rng.integers(distortions.STRIPES - 1)))
        yield "simulated: two stripes fused", fused
