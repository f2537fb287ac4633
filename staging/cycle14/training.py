"""Learning the age model from embryos of known age."""

from collections.abc import Sequence

from flyexpress.catalog.reports import Progress, no_progress
from staging.cycle14.embryos import Embryo
from staging.cycle14.model import AgeModel

LEAST_EMBRYOS = 20


def train(
    embryos: Sequence[Embryo],
    *,
    data: str,
    credit: str,
    clock: str,
    cycle_minutes: float | None = None,
    progress: Progress = no_progress,
) -> AgeModel:
    """Every embryo needs `minutes` and an eve channel. `data`, `credit` and `clock` go on the card.

    The cycle lasts until the oldest embryo, rounded up to 5 minutes, unless `cycle_minutes` says otherwise.
    """
    raise NotImplementedError
