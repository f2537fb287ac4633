"""From the bytes of a confocal file to each embryo's nuclei, profiles and age."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flyexpress.catalog.tables import unpack
from flyexpress.errors import InputError
from staging.cycle14.background import profiles_without_background, without_background
from staging.cycle14.channels import bicoid, eve_candidates, is_eve, may_be_eve, renamed
from staging.cycle14.eligibility import ineligible
from staging.cycle14.embryos import Analysis, Embryo, Profiles
from staging.cycle14.flyex import is_flyex, read_flyex
from staging.cycle14.model import AgeModel, Method, Reading
from staging.cycle14.profiles import bridged, profiles_of, strip_of
from staging.cycle14.stacks import is_image, read_stack
from staging.cycle14.tables import read_plain, stem_of
from staging.cycle14.whole_mounts import measure

LIKE_CYCLE_13 = 20  # minutes; until then eve is one broad domain


def read_embryos(data: bytes, name: str, *, channels: Sequence[str] = ()) -> list[Embryo]:
    """Read a TIFF, a FlyEx table, or a plain table of nuclei or profiles, told apart by content.

    `channels` names the file's channels, in order, in place of its own names. Raises InputError, whose
    message begins with the file's name.
    """
    if not is_image(data):
        data = unpack(data, name)
    embryos = None
    if not is_image(data):
        embryos = read_flyex(data, name) if is_flyex(data) else read_plain(data, name, channels)
    try:
        if embryos is None:
            stack = read_stack(data)
            notes = stack.notes + stack.saturation
            embryos = [Embryo(stem_of(name), stack.channels, nuclei=measure(stack.planes), notes=notes)]
        return [renamed(embryo, channels) for embryo in embryos] if channels else embryos
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def analyse(embryo: Embryo, model: AgeModel, *, eve: str = "", method: Method = Method.BEST) -> Analysis:
    """Remove the background, turn the anterior to the left, and give an age or the reason for none.

    `eve` is a channel's name, or its number from 1. By default it is the channel named eve or, where the
    channels name no genes, the one that looks most like eve. Only an unknown `eve` raises InputError.
    """
    profiles = profiles_of(embryo)
    channel, reading = _read_eve(embryo.channels, profiles, model, eve, method)
    turned = reading.reversed if reading.age else _bicoid_on_the_right(embryo.channels, profiles)
    if turned:
        embryo, profiles = embryo.reversed(), profiles.reversed()
    if embryo.nuclei is None:
        corrected, flattened = None, profiles_without_background(profiles)
    else:
        corrected = without_background(embryo.nuclei)
        flattened = strip_of(corrected)
    reason = ineligible(embryo) or reading.reason
    notes = embryo.notes + ("its anterior was on the right",) * turned
    if not eve and channel is not None and sum(map(is_eve, embryo.channels)) > 1:
        notes += (f"several channels are named eve, and only {embryo.channels[channel]} was read",)
    if not (reason or embryo.cycle or embryo.nuclei) and reading.age and reading.age.minutes < LIKE_CYCLE_13:
        notes += ("a profile cannot tell cycle 13 from early 14A, so check the density of its nuclei",)
    return Analysis(
        embryo=replace(embryo, notes=notes),
        reversed=turned,
        eve=channel,
        corrected=corrected,
        profiles=profiles,
        corrected_profiles=flattened,
        age=None if reason else reading.age,
        reason=reason,
    )


def _read_eve(
    channels: Sequence[str], profiles: Profiles, model: AgeModel, eve: str, method: Method
) -> tuple[int | None, Reading]:
    known = bool(eve) or any(map(is_eve, channels))
    tried = eve_candidates(channels, eve) if known else [at for at, c in enumerate(channels) if may_be_eve(c)]
    readings = {at: model.read(profiles.intensities[:, at], method) for at in tried}
    advice = "If one is eve, name the channels, or choose it with --eve"
    if not readings:
        return None, Reading(None, f"none of its channels is named eve: {', '.join(channels)}. {advice}")
    best = max(readings, key=lambda at: (readings[at].age is not None, readings[at].likeness))
    if readings[best].age is None and len(tried if known else channels) > 1:
        names = ", ".join(channels[at] for at in tried)
        return None, Reading(
            None, f"no channel that was tried ({names}) looks like wild-type eve in cycle 14A. {advice}"
        )
    return best, readings[best]


def _bicoid_on_the_right(channels: Sequence[str], profiles: Profiles) -> bool:
    channel = bicoid(channels)
    if channel is None:
        return False
    left, right = np.split(bridged(profiles.intensities[:, channel]), 2)
    return bool(right.mean() > left.mean())
