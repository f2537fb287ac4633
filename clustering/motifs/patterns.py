"""Words with ambiguous letters and mismatches, and the matrix that their sites suggest."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import UNKNOWN
from clustering.motifs.matrices import BASE_BITS, IUPAC, spelled
from clustering.motifs.study import Study

# Each table sums to 1 over its choices, so the priors of all patterns do. They are not tuned on any data.
WIDTH_PRIORS = {6: 0.15, 7: 0.2, 8: 0.2, 9: 0.1, 10: 0.1, 11: 0.07, 12: 0.07, 13: 0.04, 14: 0.04, 15: 0.03}
MISMATCH_PRIORS = {0: 0.75, 1: 0.17, 2: 0.08}
LETTER_PRIORS = {1: 0.92 / 4, 2: 0.06 / 6, 4: 0.02}  # by the number of bases that a letter stands for
LEAST_BITS = 10  # that a pattern must tell, or its sites are everywhere
FLANK = 6
MOST_COPIES = 4  # of one gene in a matrix, so that a repeat cannot take it over
_COMPLEMENTS = str.maketrans("ACGTMRYK", "TGCAKYRM")


class Pattern(NamedTuple):
    word: str  # in IUPAC letters, each for one, two or four bases
    mismatches: int = 0

    @classmethod
    def of(cls, allowed: NDArray[np.bool_], mismatches: int = 0) -> Self:
        """From (width, 4) bases. Of the two strands, the one with more purines is spelled."""
        word = spelled(allowed)
        strands = sorted([word, word.translate(_COMPLEMENTS)[::-1]])
        return cls(max(strands, key=lambda strand: sum(map(strand.count, "AGR"))), mismatches)

    @property
    def allowed(self) -> NDArray[np.bool_]:
        return np.array([IUPAC.index(letter) for letter in self.word])[:, None] & BASE_BITS > 0

    @property
    def prior(self) -> float:
        """Its share of the chance of a false discovery. It takes in that of its reverse complement."""
        strands = 1 if self.word == self.word.translate(_COMPLEMENTS)[::-1] else 2
        letters = prod(LETTER_PRIORS[size] for size in self.allowed.sum(axis=1))
        return strands * WIDTH_PRIORS[len(self.word)] * MISMATCH_PRIORS[self.mismatches] * letters

    @property
    def bits(self) -> float:
        """How rare its sites are in uniform DNA."""
        by_mismatches = np.ones(1)
        for share in self.allowed.mean(axis=1):
            by_mismatches = np.convolve(by_mismatches, [share, 1 - share])
        return -float(np.log2(by_mismatches[: self.mismatches + 1].sum()))

    def sites(self, study: Study, slack: int = 0) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Ordered starts, and whether each is on the minus strand."""
        starts, reverse, _ = study.matcher.find(
            np.where(self.allowed, 0.0, -1.0), -self.mismatches - slack - 0.5
        )
        return starts, reverse


def excess_counts(pattern: Pattern, study: Study) -> NDArray[np.float64]:
    """(FLANK + width + FLANK, 4): the bases of the set's sites, less those that chance would bring.

    Each position is counted over the sites that match at all the others, so that the pattern does not
    vote for itself (Jolma et al. 2010). A gene's orthologs share one vote.
    """
    genes, width = study.genes, len(pattern.word)
    starts, reverse = pattern.sites(study, slack=1)
    gene = genes.gene[genes.dna.sequence_at(starts)]
    bases = genes.dna.sites(starts - FLANK, reverse, width + 2 * FLANK)
    wrong = np.zeros(bases.shape, np.int8)
    wrong[:, FLANK:-FLANK] = ~pattern.allowed[np.arange(width), bases[:, FLANK:-FLANK]]
    mismatches = wrong.sum(axis=1)
    matching = mismatches <= pattern.mismatches

    lengths = genes.lengths
    species = np.maximum((lengths > 0).sum(axis=1), 1)
    copies = np.bincount(gene[matching], minlength=genes.count) / species
    votes = 1 / species / np.maximum(copies / MOST_COPIES, 1)
    exposure = lengths.sum(axis=1) / species
    scale = exposure[: study.members].sum() / max(exposure[study.members :].sum(), 1)

    rows, columns = np.nonzero((mismatches[:, None] - wrong <= pattern.mismatches) & (bases != UNKNOWN))
    cells = ((gene[rows] >= study.members) * bases.shape[1] + columns) * 4 + bases[rows, columns]
    inside, outside = np.bincount(cells, votes[gene[rows]], 2 * bases.shape[1] * 4).reshape(2, -1, 4)
    chance = outside * scale
    # A base outside the pattern must stand clear of the noise, and one inside is never wiped out.
    foreign = np.pad(~pattern.allowed, ((FLANK, FLANK), (0, 0)))
    return np.maximum(inside - chance - foreign * np.sqrt(chance), ~foreign * inside / 4)


def evidence_by_position(
    counts: NDArray[np.float64], composition: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The log-likelihood ratio of each position's counts against the background."""
    expected = counts.sum(axis=1, keepdims=True) * composition
    return (counts * np.log((counts + 1e-9) / (expected + 1e-9))).sum(axis=1)


def suggestions(counts: NDArray[np.float64], composition: NDArray[np.float64]) -> Iterator[Pattern]:
    """For each width, the most telling stretch of the matrix: plain or ambiguous, exact or not."""
    shares = (counts + 1e-3) / (counts + 1e-3).sum(axis=1, keepdims=True)
    ranks = (-shares).argsort(axis=1).argsort(axis=1)
    first, second = np.sort(shares, axis=1).T[:-3:-1]
    sizes = np.where((first >= 0.6) & (second < 0.25), 1, np.where(first + second >= 0.75, 2, 4))
    telling = evidence_by_position(shares, composition)
    for width in (width for width in WIDTH_PRIORS if width <= len(counts)):
        start = np.convolve(telling, np.ones(width), "valid").argmax()
        for allowed in ranks < 1, ranks < sizes[:, None]:
            for mismatches in MISMATCH_PRIORS:
                pattern = Pattern.of(allowed[start : start + width], mismatches)
                if pattern.bits >= LEAST_BITS and pattern.word == pattern.word.strip("N"):
                    yield pattern
