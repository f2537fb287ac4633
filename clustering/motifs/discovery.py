"""Finding the motifs that a set of genes shares, with no outside tool.

Every short word is screened, and the best are grown into longer or looser patterns. A pattern's p-value is
divided by a share fixed beforehand for each pattern that could ever be reached, so however the search
wanders, the chance of any false discovery stays below `alpha` (a weighted Bonferroni correction).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustering.motifs.association import surprise
from clustering.motifs.genesets import Orthologs
from clustering.motifs.matrices import Motif
from clustering.motifs.patterns import FLANK, Pattern, evidence_by_position, excess_counts, suggestions
from clustering.motifs.study import Evidence, Study
from clustering.motifs.words import canonical, spellings

ALPHA = 0.05
SEED_WIDTHS = (6, 7, 8)
SEEDS = 40  # words that get the full test
GROWN = 4  # of those, the best that are grown
ROUNDS = 3
FLANK_EVIDENCE = 6.0  # log-likelihood ratio for a position beside the word to be kept: p is about 0.007


class Found(NamedTuple):
    motif: Motif  # named after its consensus, which may reach beyond the word
    word: str  # the pattern that was tested, in IUPAC letters
    p_value: float  # corrected for every word that could have been tried
    genes: int  # in the set that have the word
    expected: float  # such genes, in sets of like length and composition
    species: int  # the least number of species in which a gene must have the word to count
    copies: int = 1  # and the least number of copies in each of them
    mismatches: int = 0  # that a copy may have


class Discovery(NamedTuple):
    found: list[Found]  # the most significant first; empty when nothing is
    background: str  # what the set was compared with, as a phrase for people
    tests: int  # of words screened; the correction also covers every longer and looser pattern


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
    background imitates the set's own sequences. Fewer than three genes raise an InputError.
    """
    study = Study.of(genes, pool, seed)
    found: list[Found] = []
    while len(found) < limit and (best := _Search(study).best()) and best[2] <= alpha:
        pattern, evidence, p_value = best
        level = evidence.level
        found.append(
            Found(
                _refined(pattern, study, p_value),
                pattern.word,
                p_value,
                evidence.genes,
                evidence.expected,
                level.species,
                level.copies,
                pattern.mismatches,
            )
        )
        study = study.without(pattern.sites(study)[0], len(pattern.word))
    tests = len(study.levels) * sum(len(np.unique(canonical(width))) for width in SEED_WIDTHS)
    return Discovery(sorted(found, key=lambda each: each.p_value), study.background, tests)


class _Search:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.tested: dict[Pattern, Evidence] = {}

    def best(self) -> tuple[Pattern, Evidence, float] | None:
        seeds = sorted(self._seeds(), key=self._corrected)
        if not seeds:
            return None
        best = min(map(self._grown, seeds[:GROWN]), key=self._corrected)
        return best, self.tested[best], self._corrected(best)

    def _corrected(self, pattern: Pattern) -> float:
        if pattern not in self.tested:
            self.tested[pattern] = self.study.test(pattern.sites(self.study)[0], len(pattern.word))
        return self.tested[pattern].p_value / pattern.prior

    def _seeds(self) -> list[Pattern]:
        """The words that look the most enriched, beside others of the same GC content."""
        study, scored = self.study, []
        for width in SEED_WIDTHS:
            gc = np.isin(spellings(width), (1, 2)).sum(axis=1)
            scores = np.zeros(4**width)
            for inside, outside, _ in study.word_counts(width):
                words = np.flatnonzero(inside >= 2)
                ratio = (np.bincount(gc, inside) + study.members) / (
                    np.bincount(gc, outside) + study.controls
                )
                scaled = outside[words] * ratio[gc[words]] * study.controls / study.members
                promise = surprise(
                    inside[words], scaled.clip(max=study.controls), study.members, study.controls
                )
                scores[words] = np.maximum(scores[words], promise)
            for word in np.argsort(-scores, kind="stable")[: 5 * SEEDS]:
                if scores[word] > 0:
                    pattern = Pattern.of(np.eye(4, dtype=np.bool_)[spellings(width)[word]])
                    scored.append((-scores[word] - np.log(pattern.prior), pattern))
        return [pattern for _, pattern in sorted(scored) if self._eligible(pattern)][:SEEDS]

    def _eligible(self, pattern: Pattern) -> bool:
        return not (self.study.imitated and _is_simple(pattern))

    def _grown(self, pattern: Pattern) -> Pattern:
        composition = self.study.genes.dna.composition
        for _ in range(ROUNDS):
            options = filter(self._eligible, suggestions(excess_counts(pattern, self.study), composition))
            better = min([pattern, *options], key=self._corrected)
            if better == pattern:
                break
            pattern = better
        return pattern


def _is_simple(pattern: Pattern) -> bool:
    """Mostly a run or a short repeat. Real DNA has far more of these than any Markov chain."""
    allowed = pattern.allowed
    for period in 1, 2, 3:
        repeats = (allowed[period:] & allowed[:-period]).any(axis=1) & ~allowed[period:].all(axis=1)
        if repeats.sum() >= max(0.65 * len(repeats), 3):
            return True
    return False


def _refined(pattern: Pattern, study: Study, p_value: float) -> Motif:
    """The matrix of the word's positions, and of those next to it that show a preference."""
    counts = excess_counts(pattern, study)
    composition = study.genes.dna.composition
    telling = evidence_by_position(counts, composition) >= FLANK_EVIDENCE
    start, end = FLANK, len(counts) - FLANK
    while start and telling[start - 1]:
        start -= 1
    while end < len(counts) and telling[end]:
        end += 1
    sites = max(round(np.median(counts[FLANK:-FLANK].sum(axis=1))), 1)
    motif = Motif("", counts[start:end] + 0.25 * composition, site_count=sites, e_value=p_value)
    return replace(motif, name=motif.consensus)
