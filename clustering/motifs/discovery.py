"""Finding the motifs that a set of genes shares, with no outside tool."""

from collections.abc import Sequence
from typing import NamedTuple

from clustering.motifs.genesets import Orthologs
from clustering.motifs.matrices import Motif

ALPHA = 0.05


class Found(NamedTuple):
    motif: Motif  # named after its word
    word: str
    p_value: float  # corrected for every word tried
    genes: int  # in the set that have the word
    expected: float  # such genes, in sets of like length and composition
    species: int  # the least number of species in which a gene must have the word to count


class Discovery(NamedTuple):
    found: list[Found]  # the most significant first; empty when nothing is
    background: str  # what the set was compared with, as a phrase for people
    tests: int


def discover(
    genes: Sequence[Orthologs],
    pool: Sequence[Orthologs] = (),
    *,
    alpha: float = ALPHA,
    limit: int = 5,
    seed: int = 0,
) -> Discovery:
    """Words that more of the genes have than chance allows, refined into matrices.

    `pool` holds the same kind of sequence for other genes: pass all that there are. With too few, the
    background is the set's own sequences, shuffled. Fewer than three genes raise an InputError.
    """
    raise NotImplementedError
