"""From images to genes: which genes have a pattern, and the mean of each one's images (Peng et al. 2007)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.stain import Expression
from search.wavelet_profiles import unit_length

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Grouping:
    """Some rows, each an image of a gene, sorted into genes. Every list of genes ascends."""

    genes: Integers  # those with a pattern
    rows: Integers  # their patterned images, gene by gene
    owners: Integers  # for each of those rows, its gene's place in `genes`
    unstained: Integers
    ubiquitous: Integers

    @classmethod
    def of(cls, genes: Integers, expressions: NDArray[np.str_]) -> "Grouping":
        """A gene is unstained if all its images are, and ubiquitous if most of the stained ones are.

        An unstained image has no vote, since a gene may well be switched on halfway through a range.
        """
        distinct, gene_of_row = np.unique(genes, return_inverse=True)
        patterned, even = (
            np.bincount(gene_of_row[expressions == kind.value], minlength=len(distinct))
            for kind in (Expression.PATTERNED, Expression.UBIQUITOUS)
        )
        kept = (patterned > 0) & (patterned >= even)
        rows = np.flatnonzero(kept[gene_of_row] & (expressions == Expression.PATTERNED.value))
        rows = rows[np.argsort(gene_of_row[rows], kind="stable")]
        return cls(
            genes=distinct[kept],
            rows=rows,
            owners=np.searchsorted(distinct[kept], genes[rows]),
            unstained=distinct[patterned + even == 0],
            ubiquitous=distinct[even > patterned],
        )

    def means(self, vectors: Floats) -> Floats:
        """(rows, d) gives (genes, d) at unit length: a gene counts once, however many its images."""
        return unit_length(sums_by(self.owners, vectors[self.rows], len(self.genes)))

    def typical_rows(self, vectors: Floats) -> Integers:
        """For each gene, the row that is nearest to its mean."""
        nearness = np.einsum("ij,ij->i", vectors[self.rows], self.means(vectors)[self.owners])
        order = np.lexsort((-nearness.round(5), self.owners))
        return self.rows[order[np.searchsorted(self.owners, np.arange(len(self.genes)))]]


def sums_by(groups: NDArray[np.integer], vectors: NDArray[np.floating], count: int) -> NDArray[np.float64]:
    """(count, d): the sum of the vectors in each group."""
    return np.column_stack([np.bincount(groups, column, count) for column in vectors.T])
