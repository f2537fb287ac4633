"""Genes with their sequences in several species, and a motif's conservation among them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from clustering.motifs.matrices import Motif
from clustering.motifs.scanning import P_VALUE

# One gene's sequences by species. They may be unaligned, reversed or gapped, and species may be missing.
Orthologs: TypeAlias = Mapping[str, Sequence[str]]


class Conservation(NamedTuple):
    species: str
    genes: int  # that have a sequence in this species
    with_site: int
    sites: int
    shared: int  # genes with a site both here and in the reference species
    comparable: int  # genes with a sequence here and a site in the reference species


def conservation(
    motif: Motif, genes: Sequence[Orthologs], *, reference: str, p_value: float = P_VALUE
) -> list[Conservation]:
    """A row for each species: the reference, then the others as they first appear."""
    raise NotImplementedError
