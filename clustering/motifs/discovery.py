"""Finding the motifs that a set of genes shares, with no outside tool.

Every short word is screened, and the best are grown into longer or looser patterns. A pattern's p-value is
divided by a share fixed beforehand for each pattern that could ever be reached, so however the search
wanders, the chance of any false discovery stays below `alpha` (a weighted Bonferroni correction).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.association import surprise
from clustering.motifs.genesets import Orthologs
from clustering.motifs.matrices import Motif
from clustering.motifs.patterns import FLANK, Pattern, evidence_by_position, excess_counts, suggestions
from clustering.motifs.study import Evidence, Study
from clustering.motifs.thresholds import LOOSEST, ScoreDistribution
from clustering.motifs.words import WordCounts, canonical, gc_counts, spellings

ALPHA = 0.05
SEED_WIDTHS = (6, 7, 8)
SEEDS = 20  # words that get the full test
GROWN = 4  # of those, the best that are grown
ROUNDS = 3
OPTIONS = 3  # patterns that get the full test in each round of growth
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
        pattern, (level, count, expected, _), p_value = best
        motif = _refined(pattern, study, p_value)
        if all(motif.name != each.motif.name for each in found):
            counted = level.species, level.copies, pattern.mismatches
            found.append(Found(motif, pattern.word, p_value, count, expected, *counted))
        study = _erased(study, pattern, motif)
    tests = len(study.levels) * sum(len(np.unique(canonical(width))) for width in SEED_WIDTHS)
    return Discovery(sorted(found, key=lambda each: each.p_value), study.background, tests)


class _Search:
    """A quick estimate picks the patterns that get the full test."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.candidate = cache(lambda pattern: study.candidate(pattern.sites(study)[0], len(pattern.word)))
        self.evidence = cache(lambda pattern: study.test(self.candidate(pattern)))

    def best(self) -> tuple[Pattern, Evidence, float] | None:
        seeds = sorted(self._seeds(), key=self._corrected)
        if not seeds:
            return None
        best = min(map(self._grown, seeds[:GROWN]), key=self._corrected)
        return best, self.evidence(best), self._corrected(best)

    def _promise(self, pattern: Pattern) -> float:
        return self.candidate(pattern).promise.max() + np.log(pattern.prior)

    def _corrected(self, pattern: Pattern) -> float:
        return self.evidence(pattern).p_value / pattern.prior

    def _seeds(self) -> list[Pattern]:
        """The words that look the most enriched."""
        study, scored = self.study, []
        for width in SEED_WIDTHS:
            scores = np.max([_screen(study, width, counts) for counts in study.word_counts(width)], axis=0)
            for word in np.argsort(-scores, kind="stable")[: 10 * SEEDS]:
                allowed = np.eye(4, dtype=np.bool_)[spellings(width)[word]]
                if scores[word] > 0 and study.can_judge(allowed):
                    pattern = Pattern.of(allowed)
                    scored.append((-scores[word] - np.log(pattern.prior), pattern))
        return [pattern for _, pattern in sorted(scored)[:SEEDS]]

    def _grown(self, pattern: Pattern) -> Pattern:
        study = self.study
        for _ in range(ROUNDS):
            suggested = dict.fromkeys(suggestions(excess_counts(pattern, study), study.genes.dna.composition))
            options = [option for option in suggested if study.can_judge(option.allowed)]
            options.sort(key=self._promise, reverse=True)
            better = min([pattern, *options[:OPTIONS]], key=self._corrected)
            if better == pattern:
                break
            pattern = better
        return pattern


def _screen(study: Study, width: int, counts: WordCounts) -> NDArray[np.float64]:
    """Each word's surprise, once the controls' counts are scaled to the set's for words of its GC content."""
    inside, outside, _ = counts
    gc, words = gc_counts(width), np.flatnonzero(inside >= 2)
    ratio = (np.bincount(gc, inside) / study.members + 1) / (np.bincount(gc, outside) / study.controls + 1)
    scaled = np.minimum(outside[words] * ratio[gc[words]], study.controls)
    scores = np.zeros(4**width)
    scores[words] = surprise(inside[words], scaled, study.members, study.controls)
    return scores


def _erased(study: Study, pattern: Pattern, motif: Motif) -> Study:
    """Without the motif's sites, weak ones too, so that its variants are not found as motifs of their own."""
    scores = ScoreDistribution(motif, study.genes.dna.composition)
    weak, _, _ = study.matcher.find(scores.log_odds, scores.threshold(LOOSEST))
    return study.without((pattern.sites(study)[0], len(pattern.word)), (weak, motif.width))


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
