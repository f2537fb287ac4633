"""The trained model that reads an age from an eve profile."""

from pathlib import Path
from typing import Any, BinaryIO

from staging.cycle14.embryos import Floats

SHIPPED = Path(__file__).parent / "trained" / "age.npz"


class AgeModel:
    """Read-only once made, so threads may share one."""

    card: dict[str, Any]  # data, credit, clock, images (the number of embryos), trained, figures
    version: str
    cycle_minutes: float  # the length of cycle 14A on this model's clock; a class is an eighth of it
    training_minutes: Floats  # (embryos,), rising
    class_profiles: Floats  # (8, POSITIONS): mean eve without background, 0 to 1; NaN for an empty class

    @classmethod
    def load(cls, source: Path | BinaryIO) -> "AgeModel":
        raise NotImplementedError

    def save(self, target: Path | BinaryIO) -> None:
        raise NotImplementedError
