"""Counting every word of one width in every gene at once."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import known_words, word_codes
from clustering.motifs.genesets import Genes


class Level(NamedTuple):
    """A gene counts, once, if it has so many copies in each of so many species."""

    species: int
    copies: int
    prior: float  # its share of the chance of a false discovery


class WordCounts(NamedTuple):
    """At one level. A word and its reverse complement are counted under the lesser of their codes."""

    inside: NDArray[np.int64]  # (words,) genes of the set
    outside: NDArray[np.int64]  # (words,) controls
    by_gene: NDArray[np.int64]  # (genes,) words


@cache
def spellings(width: int) -> NDArray[np.uint8]:
    """(words, width) bases, by code."""
    return np.indices((4,) * width, np.uint8).reshape(width, -1).T


@cache
def gc_counts(width: int) -> NDArray[np.int64]:
    return np.isin(spellings(width), (1, 2)).sum(axis=1)


@cache
def canonical(width: int) -> NDArray[np.int64]:
    return np.minimum(np.arange(4**width), (3 - spellings(width)) @ 4 ** np.arange(width))


def count_words(genes: Genes, members: int, width: int, levels: Sequence[Level]) -> list[WordCounts]:
    """Sorts the triples of gene, word and species as numbers, and reads the levels off the runs."""
    bases, words = genes.dna.bases, 4**width
    species_bits = (len(genes.names) - 1).bit_length()
    kind = np.min_scalar_type(genes.count * words << species_bits)
    keys = (canonical(width) << species_bits).astype(kind).take(word_codes(bases, width))
    keys |= genes.along_bases((genes.gene * words << species_bits | genes.species).astype(kind))
    keys = np.sort(keys[known_words(bases, width)])
    enough = {copies: _repeated(keys, copies) >> species_bits for copies in {each.copies for each in levels}}
    counts = []
    for level in levels:
        pairs = _repeated(enough[level.copies], level.species)
        bounds = pairs.searchsorted((np.arange(genes.count + 1) * words).astype(kind))
        inside, outside = np.split((pairs & (words - 1)).astype(np.int64), [bounds[members]])
        counts.append(
            WordCounts(
                np.bincount(inside, minlength=words), np.bincount(outside, minlength=words), np.diff(bounds)
            )
        )
    return counts


def _repeated(ordered: NDArray[np.integer], times: int) -> NDArray[np.integer]:
    """Once each, the values that occur at least so many times."""
    if times > 1:
        ordered = ordered[times - 1 :].compress(ordered[times - 1 :] == ordered[: 1 - times])
    return np.concatenate([ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1])])
