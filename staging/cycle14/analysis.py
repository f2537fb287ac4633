"""From the bytes of a confocal file to each embryo's nuclei, profiles and age."""

from collections.abc import Sequence

from staging.cycle14.embryos import Analysis, Embryo
from staging.cycle14.model import AgeModel


def read_embryos(data: bytes, name: str, *, channels: Sequence[str] = ()) -> list[Embryo]:
    """Read a TIFF, a FlyEx table, or a plain table of nuclei or profiles, told apart by content.

    `channels` names the file's channels, in order, in place of its own names. Raises InputError.
    """
    raise NotImplementedError


def analyse(embryo: Embryo, model: AgeModel, *, eve: str = "") -> Analysis:
    """Remove the background, turn the anterior to the left, and give an age or the reason for none.

    `eve` is a channel's name, or its number from 1. By default it is the channel named eve or, where the
    channels have no names, the one that looks most like eve. Only an unknown `eve` raises InputError.
    """
    raise NotImplementedError
