"""Naming a motif after the known ones that it resembles."""

from collections.abc import Sequence
from typing import NamedTuple

from clustering.motifs.matrices import Motif


class Match(NamedTuple):
    index: int  # type: ignore[assignment]
    known: Motif
    similarity: float  # 0 to 1
    p_value: float  # of so good a match with this known motif, at any offset and on either strand
    e_value: float  # the p-value times the number of known motifs
    offset: int  # of the query's first position within the known motif, once that is turned
    reverse: bool  # whether the known motif is turned to its reverse complement

    @property
    def significant(self) -> bool:
        return self.e_value <= 0.5


def nearest_known(motif: Motif, known: Sequence[Motif], *, limit: int = 3) -> list[Match]:
    """The best matches first, significant or not. `index` is the place in `known`."""
    raise NotImplementedError
