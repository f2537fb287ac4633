"""Learning the age model from embryos of known age."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from flyexpress.catalog.reports import Progress, no_progress
from flyexpress.errors import InputError
from staging.cycle14 import distortions
from staging.cycle14.background import profiles_without_background
from staging.cycle14.channels import eve_candidates
from staging.cycle14.eligibility import ineligible
from staging.cycle14.embryos import CLASSES, POSITIONS, Embryo, Floats, Profiles
from staging.cycle14.furrow import Curve, curve_of
from staging.cycle14.intervals import fit_spread, temporal_class
from staging.cycle14.kernels import Ridge, fit_ridge
from staging.cycle14.model import AgeModel, Parameters, obstacle
from staging.cycle14.phases import fit_phases
from staging.cycle14.profiles import bridged, profiles_of
from staging.cycle14.registration import Registered, features, learn_templates, pattern_of, register

LEAST_EMBRYOS = 20
MOST_EMBRYOS = 500  # each gives about a dozen examples, whose kernel matrix is inverted
LEAST_SPAN = 10  # minutes between the youngest and the oldest
MISFIT_MARGIN = 1.5  # a profile may fit the templates this many times worse than any that was trained on


@dataclass(frozen=True, eq=False)
class Example:
    eve: Floats  # at POSITIONS, either way round
    others: dict[str, Floats]  # the other channels, which show what eve does not look like
    minutes: float
    fold: int | None


def example_of(embryo: Embryo, eve: str = "") -> Example:
    """Raises InputError with the reason why the embryo cannot be learned from."""
    if embryo.minutes is None:
        raise InputError("it has neither minutes nor furrow_um")
    candidates = eve_candidates(embryo.channels, eve)
    if len(candidates) != 1:
        raise InputError(f"say which of its channels is eve: {', '.join(embryo.channels)}")
    profiles = profiles_of(embryo).intensities.T
    if reason := ineligible(embryo) or obstacle(profiles[candidates[0]]):
        raise InputError(reason)
    others = {name: profiles[at] for at, name in enumerate(embryo.channels) if at != candidates[0]}
    return Example(profiles[candidates[0]], others, embryo.minutes, embryo.fold)


def train(
    embryos: Sequence[Embryo],
    *,
    data: str,
    credit: str,
    clock: str,
    cycle_minutes: float | None = None,
    eve: str = "",
    progress: Progress = no_progress,
) -> AgeModel:
    """Every embryo must pass `example_of`. `data`, `credit` and `clock` go on the card.

    The cycle lasts until the oldest embryo, rounded up to 5 minutes, unless `cycle_minutes` says otherwise.
    """
    examples = []
    for embryo in embryos:
        try:
            examples.append(example_of(embryo, eve))
        except InputError as error:
            raise InputError(f"embryo {embryo.name} cannot be learned from: {error}") from None
    parameters, left_out = fit(examples, cycle_minutes, curve_of(embryos), progress)
    errors = np.abs(left_out - [example.minutes for example in examples])
    card = {
        "data": data,
        "credit": credit,
        "clock": clock,
        "images": len(examples),
        "trained": datetime.now(UTC).date().isoformat(),
        "figures": {
            "mean error, leaving out one embryo at a time": f"{errors.mean():.1f} min",
            "ages learned from": "{:.0f} to {:.0f} min".format(*parameters.training_minutes[[0, -1]]),
            "length of cycle 14A": f"{parameters.cycle_minutes:g} min",
        },
    }
    return AgeModel(parameters, card)


def fit(
    examples: Sequence[Example], cycle_minutes: float | None, curve: Curve, progress: Progress = no_progress
) -> tuple[Parameters, Floats]:
    """The model's arrays, and each embryo's age as the regression gives it without that embryo."""
    minutes = np.array([example.minutes for example in examples])
    cycle_minutes = cycle_length(minutes, cycle_minutes)
    rng = np.random.default_rng(0)
    progress(0, 4)
    patterns = np.array([pattern_of(example.eve) for example in examples])
    templates = learn_templates(patterns, minutes)
    steps = [-1 if register(pattern, templates).reversed else 1 for pattern in patterns]
    profiles = np.array([example.eve[::step] for example, step in zip(examples, steps, strict=True)])
    progress(1, 4)

    copies = [
        [register(pattern_of(copy), templates) for copy in distortions.other_labs(example.eve, rng)]
        for example in examples
    ]
    wild, owners = _described(copies)
    age, predicted = fit_ridge(
        wild, minutes[owners], owners, offset=minutes.mean(), reaches=(1, 4), penalties=(0.01, 0.05)
    )
    left_out = np.clip(predicted[:: len(copies[0])], 0, cycle_minutes)
    progress(2, 4)

    likeness = _fit_likeness(examples, copies, templates, rng)
    worst_fit = min(copy.correlation for own in copies for copy in own)
    progress(3, 4)
    phases, phase_spread = fit_phases(np.array(list(map(pattern_of, profiles))), minutes)
    progress(4, 4)
    parameters = Parameters(
        templates=templates,
        age=age,
        spread=fit_spread(left_out, minutes),
        likeness=likeness,
        least_correlation=min(1 - MISFIT_MARGIN * (1 - worst_fit), 0.8),
        phases=phases,
        phase_spread=phase_spread,
        cycle_minutes=cycle_minutes,
        training_minutes=np.sort(minutes),
        class_profiles=_class_profiles(profiles, minutes, cycle_minutes),
        curve=curve,
    )
    return parameters, left_out


def cycle_length(minutes: Floats, cycle_minutes: float | None) -> float:
    if not LEAST_EMBRYOS <= len(minutes) <= MOST_EMBRYOS:
        raise InputError(
            f"training takes {LEAST_EMBRYOS} to {MOST_EMBRYOS} embryos of known age, not {len(minutes):,}"
        )
    if np.ptp(minutes) < LEAST_SPAN:
        raise InputError(f"the embryos' ages span less than {LEAST_SPAN} minutes. Add younger and older ones")
    if cycle_minutes is not None and cycle_minutes < minutes.max():
        raise InputError(
            f"the cycle cannot last {cycle_minutes:g} minutes: one embryo is {minutes.max():g} old"
        )
    return float(cycle_minutes or 5 * math.ceil(minutes.max() / 5))


def _described(groups: Sequence[Sequence[Registered]]) -> tuple[Floats, np.ndarray]:
    """The features of all, and the number of the group that each is from."""
    shapes = np.array([registered.shape for group in groups for registered in group])
    return features(shapes), np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def _fit_likeness(
    examples: Sequence[Example],
    copies: Sequence[Sequence[Registered]],
    templates: Floats,
    rng: np.random.Generator,
) -> Ridge:
    """Tell wild-type eve from the other channels, from mutants made of it, and from made-up patterns."""
    foreign = []
    for example in examples:
        others = [profile for profile in example.others.values() if not obstacle(profile)][:3]
        profiles = [*others, *distortions.mutants(example.eve, rng), distortions.made_up(rng)]
        profiles = [distortions.domed(p, rng) if rng.random() < 0.5 else p for p in profiles]
        foreign.append([register(pattern_of(profile), templates) for profile in profiles])
    (wild, wild_owners), (other, other_owners) = _described(copies), _described(foreign)
    likeness, _ = fit_ridge(
        np.vstack([wild, other]),
        np.repeat([1.0, 0.0], [len(wild), len(other)]),
        np.concatenate([wild_owners, other_owners]),
        offset=0,
        reaches=(2,),
        penalties=(0.01,),
    )
    return likeness


def _class_profiles(profiles: Floats, minutes: Floats, cycle_minutes: float) -> Floats:
    classes = np.array([temporal_class(age, cycle_minutes) for age in minutes])
    corrected = profiles_without_background(Profiles(POSITIONS, profiles.T)).intensities.T
    scaled = np.array([bridged(profile) / max(np.nanmax(profile), 1e-9) for profile in corrected])
    means = np.full((CLASSES, len(POSITIONS)), np.nan)
    for number in np.unique(classes):
        means[number - 1] = scaled[classes == number].mean(axis=0)
    return means
