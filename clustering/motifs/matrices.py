"""A motif: the probability of each base at each position of a binding site."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flyexpress.errors import InputError

BASES = "ACGT"
UNIFORM = np.full(4, 0.25)
MOST_WIDTH = 300  # MEME's own limit
USUAL_SITES = 20  # assumed where a file gives no number of sites, as the MEME Suite does
PSEUDOCOUNT = 0.1  # sites' worth of background added to each position, as in FIMO
BASE_BITS = np.array([1, 2, 4, 8])
IUPAC = "?ACMGRSVTWYHKDBN"  # by the sum of its bases' bits


class Letter(NamedTuple):
    """One letter in a logo's stack, in bits above the baseline."""

    base: str
    bottom: float
    height: float


@dataclass(frozen=True, eq=False)
class Motif:
    """`probabilities` is (width, 4) in ACGT order. Counts will do: each row is scaled to sum to 1."""

    name: str
    probabilities: NDArray[np.float64]
    factor: str = ""  # the alternative name, which in JASPAR is the transcription factor
    site_count: int | None = None
    e_value: float | None = None

    def __post_init__(self) -> None:
        rows = np.array(self.probabilities, dtype=np.float64)
        if rows.ndim != 2 or rows.shape[1] != 4 or not len(rows):
            raise InputError(f'motif "{self.name}" needs a number for each of A, C, G and T at each position')
        if len(rows) > MOST_WIDTH:
            raise InputError(f'motif "{self.name}" is {len(rows):,} bases wide; the limit is {MOST_WIDTH}')
        if not ((rows >= 0) & (rows < 1e15)).all():
            raise InputError(f'motif "{self.name}" has a value that is neither a count nor a probability')
        totals = rows.sum(axis=1, keepdims=True)
        if not totals.all():
            raise InputError(f'motif "{self.name}" has only zeros at position {totals.argmin() + 1}')
        rows /= totals
        rows.flags.writeable = False
        object.__setattr__(self, "probabilities", rows)

    @classmethod
    def from_counts(cls, name: str, counts: ArrayLike, factor: str = "") -> Self:
        """From (width, 4) counts, whose fullest position gives the number of sites."""
        rows = np.asarray(counts, dtype=np.float64)
        motif = cls(name, rows, factor)
        sites = round(rows.sum(axis=1).max())
        return replace(motif, site_count=sites) if sites > 1 else motif

    @property
    def width(self) -> int:
        return len(self.probabilities)

    @property
    def consensus(self) -> str:
        """The likeliest base at each position."""
        return "".join(BASES[base] for base in self.probabilities.argmax(axis=1))

    @property
    def common_bases(self) -> NDArray[np.bool_]:
        """(width, 4): those at least half as likely as the likeliest."""
        return self.probabilities >= self.probabilities.max(axis=1, keepdims=True) / 2

    @property
    def degenerate_consensus(self) -> str:
        return spelled(self.common_bases)

    @property
    def information(self) -> NDArray[np.float64]:
        """(width,) bits, from 0 to 2."""
        logs = np.log2(np.where(self.probabilities > 0, self.probabilities, 1))
        return np.maximum(2 + (self.probabilities * logs).sum(axis=1), 0)

    def reverse_complement(self) -> Self:
        return replace(self, probabilities=self.probabilities[::-1, ::-1])

    def log_odds(self, background: NDArray[np.float64] = UNIFORM) -> NDArray[np.float64]:
        """(width, 4) bits for each base against the background's (4,) frequencies. Always finite."""
        sites = self.site_count or USUAL_SITES
        smoothed = (self.probabilities * sites + PSEUDOCOUNT * background) / (sites + PSEUDOCOUNT)
        return np.log2(smoothed / background)

    def logo(self) -> list[list[Letter]]:
        """A stack for each position, from the bottom up, with the likeliest base on top."""
        stacks = []
        for heights in self.probabilities * self.information[:, None]:
            order = heights.argsort(kind="stable")
            tops = heights[order].cumsum()
            stacks.append(
                [
                    Letter(BASES[base], float(top - heights[base]), float(heights[base]))
                    for base, top in zip(order, tops, strict=True)
                    if heights[base] > 0
                ]
            )
        return stacks


def spelled(allowed: NDArray[np.bool_]) -> str:
    """(width, 4) bases in IUPAC letters."""
    return "".join(IUPAC[bits] for bits in allowed @ BASE_BITS)


def write_meme(motifs: Iterable[Motif], background: NDArray[np.float64] = UNIFORM) -> str:
    """MEME's minimal format, in which a name cannot hold white space: it becomes `_`."""
    frequencies = " ".join(f"{base} {share:.5f}" for base, share in zip(BASES, background, strict=True))
    lines = ["MEME version 4", "", "ALPHABET= ACGT", "", "strands: + -", ""]
    lines += ["Background letter frequencies", frequencies, ""]
    for motif in motifs:
        names = ("_".join(name.split()) for name in (motif.name, motif.factor))
        lines.append(" ".join(["MOTIF", *names]).rstrip())
        lines.append(
            f"letter-probability matrix: alength= 4 w= {motif.width} "
            f"nsites= {motif.site_count or USUAL_SITES} E= {motif.e_value or 0:.3g}"
        )
        lines += [" ".join(f"{share:.6f}" for share in row) for row in motif.probabilities]
        lines.append("")
    return "\n".join(lines)
