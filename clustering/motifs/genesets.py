"""Genes with their sequences in several species, and a motif's conservation among them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import UNKNOWN, Dna, separate
from clustering.motifs.matrices import Motif
from clustering.motifs.scanning import P_VALUE, scan

# One gene's sequences by species. They may be unaligned, reversed or gapped, and species may be missing.
Orthologs: TypeAlias = Mapping[str, Sequence[str]]


class Genes:
    """All their sequences in one Dna, gene after gene, and within a gene the commonest species first."""

    def __init__(self, genes: Sequence[Orthologs]) -> None:
        self.count = len(genes)
        self.names = [name for name, _ in Counter(name for gene in genes for name in gene).most_common()]
        rows = [
            (number, species, text)
            for number, gene in enumerate(genes)
            for species, name in enumerate(self.names)
            for text in texts(gene.get(name, ()))
        ]
        self.gene = np.array([row[0] for row in rows], np.int64)  # of each sequence
        self.species = np.array([row[1] for row in rows], np.int64)
        self.dna = Dna(row[2] for row in rows)

    def with_bases(self, bases: NDArray[np.uint8]) -> Self:
        other = copy(self)
        other.dna = self.dna.with_bases(bases)
        return other

    def masked(self, hidden: NDArray[np.bool_]) -> Self:
        """A copy with N wherever `hidden`, which runs along the bases, is true."""
        return self.with_bases(np.where(hidden, np.uint8(UNKNOWN), self.dna.bases))

    def along_bases(self, by_sequence: NDArray[np.integer]) -> NDArray[np.integer]:
        return by_sequence.repeat(self.dna.lengths + 1)

    def tally(
        self, sequences: NDArray[np.integer], weights: NDArray[np.integer] | None = None
    ) -> NDArray[np.int64]:
        """(genes, species): how often the sequences of each are among these, or their summed weights."""
        shape = self.count, len(self.names)
        cells = self.gene[sequences] * shape[1] + self.species[sequences]
        return np.bincount(cells, weights, shape[0] * shape[1]).astype(np.int64).reshape(shape)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """(genes, species) known bases."""
        return self.tally(np.arange(len(self.dna)), self.dna.gc_counts[:, 1])

    def copies(self, starts: NDArray[np.integer], width: int) -> NDArray[np.int64]:
        """(genes, species) sites, from their ordered starts. Overlapping ones count once."""
        return self.tally(self.dna.sequence_at(starts[separate(starts, width)]))


def texts(sequences: Sequence[str]) -> list[str]:
    """A lone string is one sequence. An empty one, or one of gaps and Ns, is none."""
    return [text for text in ([sequences] if isinstance(sequences, str) else sequences) if text.strip("-.Nn")]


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
    """A row for each species: the reference, then the others from the commonest.

    The sequences need no alignment, so a shared site may lie anywhere in the ortholog.
    """
    packed = Genes([*genes, {reference: ()}])  # so that the reference has a column, whatever is missing
    [hits] = scan([motif], packed.dna, p_value=p_value)
    copies = packed.copies(packed.dna.offsets[hits.sequence] + hits.start, motif.width)
    present, has = packed.lengths > 0, copies > 0
    in_reference = has[:, [packed.names.index(reference)]]
    totals = np.sum([present, has, copies, has & in_reference, present & in_reference], axis=1)
    rows = [Conservation(name, *row) for name, row in zip(packed.names, totals.T.tolist(), strict=True)]
    return sorted(rows, key=lambda row: row.species != reference)
