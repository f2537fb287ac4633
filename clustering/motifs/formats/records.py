"""What a motif file holds, whichever tool wrote it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clustering.motifs.matrices import MOST_WIDTH, Motif
from flyexpress.errors import InputError

MOST_MOTIFS = 20_000
MOST_SITES = 2_000_000
MOST_NAME = 200  # characters
MOST_POSITION = 2**31 - 1
RENAMED = "Some motifs share a name. The later ones have .2, .3 and so on added to it."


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
    _names: Counter[str] = field(default_factory=Counter, repr=False, compare=False)

    @property
    def motif_count(self) -> int:
        return len(self.motifs) + len(self.mentions)

    def add_motif(self, motif: Motif | Mention) -> str:
        """Returns the name under which it is kept: a repeated one gains `.2`, `.3` and so on."""
        if self.motif_count >= MOST_MOTIFS:
            raise InputError(f"it has more than {MOST_MOTIFS:,} motifs. Split it into smaller files")
        if motif.width is not None and not 0 < motif.width <= MOST_WIDTH:
            raise InputError(f"a motif must be 1 to {MOST_WIDTH} bases wide, not {motif.width:,}")
        _check_name(motif.name, "motif")
        _check_name(motif.factor or motif.name, "factor")
        name = motif.name
        while name in self._names:
            self._names[motif.name] += 1
            name = f"{motif.name}.{self._names[motif.name]}"
        self._names[name] = 1
        if name != motif.name and RENAMED not in self.notes:
            self.notes.append(RENAMED)
        if isinstance(motif, Motif):
            self.motifs.append(replace(motif, name=name))
        else:
            self.mentions.append(motif._replace(name=name))
        return name

    def add_site(self, site: Site) -> None:
        if len(self.sites) >= MOST_SITES:
            raise InputError(f"it has more than {MOST_SITES:,} sites. Split it, or use a stricter threshold")
        _check_name(site.sequence, "sequence")
        if site.start is not None and site.end is not None:
            if not 0 <= site.start < site.end <= min(site.start + MOST_WIDTH, MOST_POSITION):
                raise InputError(f'a site in "{site.sequence}" has an impossible start or end')
            if site.text and len(site.text) != site.end - site.start:
                raise InputError(
                    f'a site in "{site.sequence}" has {len(site.text)} bases but spans '
                    f"{site.end - site.start}, so the file may be cut off"
                )
        self.sites.append(site)


def _check_name(name: str, kind: str) -> None:
    if not 0 < len(name) <= MOST_NAME:
        raise InputError(f"a {kind} has no name, or one of more than {MOST_NAME} characters")
