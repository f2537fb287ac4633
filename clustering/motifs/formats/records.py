"""What a motif file holds, whichever tool wrote it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from clustering.motifs.matrices import Motif


class Site(NamedTuple):
    """One occurrence of a motif.

    `start` and `end` are 0-based and half-open, on the forward strand of the named sequence.
    Both are None where the file gives no position, or one that cannot be trusted.
    """

    motif: str  # the name of one of the file's motifs or mentions
    sequence: str  # as the file names it
    start: int | None
    end: int | None
    strand: str = "+"  # or "-"
    score: float | None = None  # in the tool's own units; PhyME's is a posterior probability
    p_value: float | None = None
    q_value: float | None = None
    text: str = ""  # the site in capitals, as read along the motif
    species: str = ""  # only PhyME tells: "0" is the reference species, then "1" and so on


class Mention(NamedTuple):
    """A motif that a file names without giving its matrix."""

    name: str
    factor: str = ""
    width: int | None = None


@dataclass
class MotifFile:
    """No name occurs twice among `motifs` and `mentions`, and each site names one of them."""

    format: str  # for people, such as "MEME XML"
    motifs: list[Motif] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # sentences that the importer should pass on

    @property
    def motif_count(self) -> int:
        return len(self.motifs) + len(self.mentions)
