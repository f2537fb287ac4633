"""A gene set beside its controls, and the test of a motif's sites between them."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clustering.motifs import association, background
from clustering.motifs.genesets import Genes, Orthologs
from clustering.motifs.matching import Matcher
from clustering.motifs.words import Level, WordCounts, count_words
from flyexpress.errors import InputError

LEAST_GENES = 3
MOST_BASES = 20_000_000  # of a set, over all its species
SPECIES_SHARES = (0, 0.5, 0.75)  # of a usual gene's species
COPY_PRIORS = {1: 0.6, 2: 0.25, 3: 0.15}
IMITATION_ODDS = 1.5  # real DNA strays this far from its imitations for no reason. Tuned on random sets
YARDSTICK = 8  # the width of the words by whose number a gene's conservation is measured


class Candidate(NamedTuple):
    has: NDArray[np.bool_]  # (levels, genes)
    promise: NDArray[np.float64]  # (levels,) about -ln p, with no allowance for length or composition


class Evidence(NamedTuple):
    level: Level
    genes: int
    expected: float
    p_value: float  # allows for the choice of level


class Study:
    """The first `members` of `genes` are the set, and the rest its controls."""

    def __init__(self, genes: Genes, members: int, species: int, *, imitated: bool) -> None:
        self.genes, self.members, self.species, self.imitated = genes, members, species, imitated
        self.controls = genes.count - members
        counts = sorted({max(ceil(share * species), 1) for share in SPECIES_SHARES})
        self.levels = [
            Level(count, copies, prior / len(counts))
            for count in counts
            for copies, prior in COPY_PRIORS.items()
        ]

    @classmethod
    def of(cls, genes: Sequence[Orthologs], pool: Sequence[Orthologs], seed: int) -> Self:
        genes = [gene for gene in genes if background.species_count(gene)]
        if len(genes) < LEAST_GENES:
            raise InputError(f"motifs need at least {LEAST_GENES} genes with sequences, not {len(genes)}")
        if sum(map(background.size, genes)) > MOST_BASES:
            raise InputError(f"these genes have over {MOST_BASES // 10**6} Mb of sequence. Choose fewer")
        rng = np.random.default_rng(seed)
        species = int(np.median([background.species_count(gene) for gene in genes]))
        controls = background.controls_from_pool(genes, pool, species, rng)
        packed = Genes([*genes, *(controls or genes * background.imitations_needed(genes))])
        packed = packed.masked(background.duplicated(packed, len(genes)))
        if not controls:
            packed = background.imitated(packed, len(genes), rng)
        return cls(packed, len(genes), species, imitated=not controls)

    def without(self, *sites: tuple[NDArray[np.integer], int]) -> Self:
        """With sites erased, each kind given as its starts and its width."""
        hidden = np.zeros(len(self.genes.dna.bases), np.bool_)
        for starts, width in sites:
            hidden[starts[:, None] + np.arange(width)] = True
        return type(self)(self.genes.masked(hidden), self.members, self.species, imitated=self.imitated)

    @property
    def background(self) -> str:
        if self.imitated:
            return "random sequences with each gene's length, composition and conservation"
        return f"{self.controls:,} other genes, allowing for length, composition and conservation"

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.genes.dna.bases, indexed=True)

    def can_judge(self, allowed: NDArray[np.bool_]) -> bool:
        return not (self.imitated and background.is_simple(allowed))

    def candidate(self, starts: NDArray[np.integer], width: int) -> Candidate:
        """Which genes reach each level with these ordered sites."""
        copies = self.genes.copies(starts, width)
        reached = {count: (copies >= count).sum(axis=1) for count in COPY_PRIORS}
        has = np.array([reached[level.copies] >= level.species for level in self.levels])
        inside, outside = has[:, : self.members].sum(axis=1), has[:, self.members :].sum(axis=1)
        surprise = association.surprise(inside, outside, self.members, self.controls)
        return Candidate(has, surprise + np.log([level.prior for level in self.levels]))

    def test(self, candidate: Candidate) -> Evidence:
        """The evidence at the better of the two levels that look the most promising."""
        order = np.argsort(-candidate.promise, kind="stable")
        tried = [self._test_level(self.levels[index], candidate.has[index]) for index in order[:2]]
        return min(tried, key=lambda evidence: evidence.p_value)

    def _test_level(self, level: Level, has: NDArray[np.bool_]) -> Evidence:
        count = int(has[: self.members].sum())
        if has.all() or not has.any():
            return Evidence(level, count, count, 1)
        chances = association.chances(has, self._covariates[level.species])
        odds = IMITATION_ODDS if self.imitated else 1
        p_value = association.upper_tail(has, chances, self.members, odds) / level.prior
        # The fit took in the set's own genes, so scale it back to what the controls show.
        expected = chances[: self.members].sum() * has[self.members :].sum() / chances[self.members :].sum()
        return Evidence(level, count, min(float(expected), self.members), min(p_value, 1))

    @cached_property
    def _covariates(self) -> dict[int, NDArray[np.float64]]:
        """By number of species, (genes, 4): length, conserved words, GC content and its square."""
        sequences = np.arange(len(self.genes.dna))
        lengths = self.genes.lengths
        gc = self.genes.tally(sequences, self.genes.dna.gc_counts[:, 0]).sum(axis=1)
        tenths = 10 * (gc + 4) / (lengths.sum(axis=1) + 10)
        tenths -= tenths.mean()
        length = np.log1p(lengths.sum(axis=1) / np.maximum((lengths > 0).sum(axis=1), 1))
        return {
            level.species: np.column_stack([length, np.log1p(counts.by_gene), tenths, tenths**2])
            for level, counts in zip(self.levels, self._yardstick, strict=True)
            if level.copies == 1
        }

    @cached_property
    def _yardstick(self) -> list[WordCounts]:
        return count_words(self.genes, self.members, YARDSTICK, self.levels)

    def word_counts(self, width: int) -> list[WordCounts]:
        """For each level."""
        if width == YARDSTICK:
            return self._yardstick
        return count_words(self.genes, self.members, width, self.levels)
