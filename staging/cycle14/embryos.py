"""A confocal embryo as a file gives it: its nuclei, or only its profiles along the A-P axis."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

POSITIONS = np.arange(0.25, 100, 0.5)  # percent of egg length at which every analysed profile is given
CLASSES = 8


@dataclass(frozen=True, eq=False)
class Nuclei:
    numbers: NDArray[np.int64]  # (nuclei,)
    ap: Floats  # (nuclei,), percent of egg length
    dv: Floats  # (nuclei,), percent of egg width, rising towards the top of the picture
    intensities: Floats  # (nuclei, channels), the mean inside each nucleus

    def __len__(self) -> int:
        return len(self.numbers)

    def reversed(self) -> "Nuclei":
        return replace(self, ap=100 - self.ap)


@dataclass(frozen=True, eq=False)
class Profiles:
    ap: Floats  # (points,), rising, percent of egg length
    intensities: Floats  # (points, channels); NaN where nothing was measured

    def reversed(self) -> "Profiles":
        return Profiles(100 - self.ap[::-1], self.intensities[::-1])


@dataclass(frozen=True, eq=False)
class Embryo:
    """Has either nuclei or profiles. All that follows them is what the file states, if anything."""

    name: str
    channels: tuple[str, ...]  # as the file or the user names them; otherwise "channel 1" and so on
    nuclei: Nuclei | None = None
    profiles: Profiles | None = None
    cycle: str = ""  # such as "13" or "14A"
    genotype: str = ""
    temporal_class: int | None = None
    minutes: float | None = None  # a label to train on. No prediction reads it, nor the next two
    furrow_um: float | None = None
    fold: int | None = None
    notes: tuple[str, ...] = ()  # what the reader chose or left out, in sentences for the user

    def reversed(self) -> "Embryo":
        return replace(
            self,
            nuclei=None if self.nuclei is None else self.nuclei.reversed(),
            profiles=None if self.profiles is None else self.profiles.reversed(),
        )


@dataclass(frozen=True)
class Age:
    """Minutes into cleavage cycle 14 on the model's clock, with a 95% interval."""

    minutes: float
    low: float
    high: float
    temporal_class: int  # 1 to 8

    @property
    def class_name(self) -> str:
        return f"14A-T{self.temporal_class}"


@dataclass(frozen=True, eq=False)
class Analysis:
    embryo: Embryo  # anterior left where that could be told; its intensities are as measured
    reversed: bool  # whether the file had the anterior on the right
    eve: int | None  # the channel that was taken for eve
    corrected: Nuclei | None  # the embryo's nuclei without their background
    profiles: Profiles  # at POSITIONS; of nuclei, along the middle of the side
    corrected_profiles: Profiles  # the same without the background
    age: Age | None
    reason: str  # why there is no age; empty when there is one
