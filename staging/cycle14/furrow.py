"""The standard curve that turns the depth of the membrane furrow into minutes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.tables import read_table
from flyexpress.errors import InputError
from staging.cycle14.embryos import Embryo, Floats

FURROW = ("furrow", "furrow_depth", "furrow_depth_um", "furrow_µm", "depth_um", "invagination")
MINUTES = ("age_min", "age_minutes", "time_min", "time_minutes")
CURVE_MINUTES = ("min", "age", "time")  # beside an embryo, these may be a statistic, hours or a frame
MOST_UM = 100
MOST_MINUTES = 300  # at 18 °C the cycle takes twice as long as at 25 °C
LEEWAY = 0.05  # of the curve's span; a depth this far beyond an end takes that end's age
KNOTS = 16


@dataclass(frozen=True)
class Curve:
    """Empty for a model whose embryos came without furrow depths."""

    furrow_um: Floats  # rising
    minutes: Floats

    def date(self, embryo: Embryo) -> Embryo:
        """Give an embryo the minutes of its furrow depth, if it has one."""
        if embryo.furrow_um is None:
            return embryo
        first, last = self.furrow_um[[0, -1]]
        if not first - LEEWAY * (last - first) <= embryo.furrow_um <= last + LEEWAY * (last - first):
            raise InputError(
                f"its furrow of {embryo.furrow_um:g} µm is off the standard curve, which runs from "
                f"{first:.3g} to {last:.3g} µm"
            )
        return replace(embryo, minutes=float(np.interp(embryo.furrow_um, self.furrow_um, self.minutes)))


def curve_of(embryos: Sequence[Embryo]) -> Curve:
    """The curve that embryos with both labels were dated by: means over groups of like depth."""
    pairs = sorted((e.furrow_um, e.minutes) for e in embryos if None not in (e.furrow_um, e.minutes))
    if len(pairs) < KNOTS:
        return Curve(np.empty(0), np.empty(0))
    points = np.array(pairs)
    knots = np.array([points[0], *(part.mean(axis=0) for part in np.array_split(points, KNOTS)), points[-1]])
    return Curve(knots[:, 0], np.maximum.accumulate(knots[:, 1]))


def read_curve(data: bytes, name: str) -> Curve:
    """A table with the columns `furrow_um` and `minutes`."""
    columns = {"furrow_um": FURROW, "minutes": (*MINUTES, *CURVE_MINUTES)}
    points = set()
    for row in read_table(data, name, columns=columns, required=list(columns)):
        try:
            depth = parse_number("furrow_um", row.cells["furrow_um"], 0, MOST_UM)
            minutes = parse_number("minutes", row.cells["minutes"], 0, MOST_MINUTES)
            if row.problem or depth is None or minutes is None:
                raise InputError(row.problem or "a point of the curve needs both furrow_um and minutes")
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
        points.add((depth, minutes))
    ordered = np.array(sorted(points))
    if len(ordered) < 2 or (np.diff(ordered, axis=0) <= 0).any():
        raise InputError(f"{name} is no standard curve: it needs two points or more, deeper as time goes on")
    return Curve(ordered[:, 0], ordered[:, 1])
