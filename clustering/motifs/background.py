"""What a gene set is compared with: other genes where there are enough, or else imitations of its own."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import COMPLEMENT, UNKNOWN, known_words, spread, word_codes
from clustering.motifs.genesets import Genes, Orthologs, texts

LEAST_POOL = 100  # genes; with fewer, no word could outlast the correction for a small set
CONTROL_BASES = 4_000_000  # controls are added up to this, but never fewer than the set's own genes
ORDER = 3  # of the Markov chain
SHARED_WORD = 11  # bases: seldom met twice in one gene's sequences by chance
DUPLICATE_WORD = 28
CHAIN = 256  # bases drawn in a row; many such chains are drawn at once


def species_count(gene: Orthologs) -> int:
    return sum(bool(texts(sequences)) for sequences in gene.values())


def size(gene: Orthologs) -> int:
    return sum(len(text) for sequences in gene.values() for text in texts(sequences))


def controls_wanted(genes: Sequence[Orthologs]) -> int:
    """More would add time and next to no power."""
    return int(np.clip(20 * len(genes), 800, 3000))


def controls_from_pool(
    genes: Sequence[Orthologs], pool: Sequence[Orthologs], species: int, rng: np.random.Generator
) -> list[Orthologs]:
    """A random draw of the other genes that have at least half as many species. Empty if there are few."""
    controls: list[Orthologs] = []
    bases, wanted = 0, controls_wanted(genes)
    for number in rng.permutation(len(pool)):
        if 2 * species_count(pool[number]) >= species:
            controls.append(pool[number])
            bases += size(pool[number])
            full = bases >= CONTROL_BASES or len(controls) >= wanted
            if full and len(controls) >= max(len(genes), 2 * LEAST_POOL):
                break
    return controls if len(controls) >= LEAST_POOL else []


def imitations_needed(genes: Sequence[Orthologs]) -> int:
    """How many of each gene."""
    return max(min(CONTROL_BASES // sum(map(size, genes)), controls_wanted(genes) // len(genes)), 1)


def imitated(genes: Genes, real: int, rng: np.random.Generator) -> Genes:
    """Redraw the bases of every gene after the first `real`, which those genes repeat in order.

    Bases come from a Markov chain with the gene's composition. Wherever a gene repeats one of its words, in
    an ortholog or a microsatellite, so does its imitation: conservation is kept, and the words are new.
    """
    end = genes.dna.offsets[genes.gene.searchsorted(real)]
    bases, owners = genes.dna.bases[:end], genes.along_bases(genes.gene)[:end]
    source, turned = _origins(bases, owners)
    thresholds = _transitions(bases, owners, real)
    copies = genes.count // real - 1
    drawn = _draw(thresholds, np.tile(owners, copies), rng).reshape(copies, end)
    imitations = np.where(bases == UNKNOWN, np.uint8(UNKNOWN), drawn[:, source] ^ (turned * np.uint8(3)))
    return genes.with_bases(np.concatenate([bases, imitations.ravel()]))


def duplicated(genes: Genes, real: int) -> NDArray[np.bool_]:
    """Along the bases, the stretches of the first `real` genes that an earlier one of them has too.

    Overlapping enhancers, neighbours that share a promoter and paralogs are one piece of evidence.
    """
    end = genes.dna.offsets[genes.gene.searchsorted(real)]
    starts, words, _ = _both_strands(genes.dna.bases[:end], DUPLICATE_WORD)
    owners = genes.along_bases(genes.gene)[starts]
    again = np.zeros(len(genes.dna.bases), np.bool_)
    again[starts[owners[_first_of_each(words)] != owners]] = True
    return spread(again, DUPLICATE_WORD)


def _both_strands(
    bases: NDArray[np.uint8], width: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """Each word's start, the lesser of its codes on the two strands, and whether that is the minus one."""
    starts = np.flatnonzero(known_words(bases, width))
    plus = word_codes(bases, width)[starts]
    minus = word_codes(COMPLEMENT[bases[::-1]], width)[len(bases) - width - starts]
    return starts, np.minimum(plus, minus).astype(np.int64), minus < plus


def _first_of_each(words: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each word, the index of the first one equal to it."""
    order = words.argsort()
    runs = np.flatnonzero(np.diff(words[order], prepend=-1))
    first = np.empty_like(order)
    first[order] = np.minimum.reduceat(order, runs).repeat(np.diff(runs, append=len(order)))
    return first


def _origins(
    bases: NDArray[np.uint8], owners: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """For each base, the earliest base of its gene that it is a copy of, and whether across strands."""
    starts, words, minus = _both_strands(bases, SHARED_WORD)
    first = _first_of_each(owners[starts] * 4**SHARED_WORD + words)
    later = first != np.arange(len(first))
    copy, original, across = starts[later], starts[first[later]], (minus != minus[first])[later]
    source, turned = np.arange(len(bases)), np.zeros(len(bases), np.bool_)
    for offset in range(SHARED_WORD):
        there = original + np.where(across, SHARED_WORD - 1 - offset, offset)
        earlier = there < source[copy + offset]
        source[copy[earlier] + offset], turned[copy[earlier] + offset] = there[earlier], across[earlier]
    while (source[source] != source).any():
        source, turned = source[source], turned ^ turned[source]
    return source, turned


def _transitions(bases: NDArray[np.uint8], owners: NDArray[np.integer], genes: int) -> NDArray[np.float32]:
    """(3, genes × contexts): the cumulative chances of A, C and G after each context, on either strand.

    The whole set gives the chain, and each gene's pairs of bases tilt it. A chain of a gene's own would
    learn its sites by heart.
    """
    width = ORDER + 1
    known = known_words(bases, width)
    cells = owners[known] * 4**width + word_codes(bases, width)[known]
    words = np.bincount(cells, minlength=genes * 4**width).reshape(genes, *[4] * width)
    words = words + np.flip(words, tuple(range(1, width + 1))).transpose(0, *range(width, 0, -1))
    usual = words.sum(axis=0).reshape(-1, 4, 4) + 1
    usual_pairs = usual.sum(axis=0) / usual.sum()
    pairs = words.reshape(genes, -1, 4, 4).sum(axis=1) + 64 * usual_pairs  # for a very short gene
    counts = (usual * (pairs / usual_pairs)[:, None]).reshape(-1, 4)
    return (counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)).T[:3].astype(np.float32)


def _draw(
    thresholds: NDArray[np.float32], owners: NDArray[np.integer], rng: np.random.Generator
) -> NDArray[np.uint8]:
    rows = np.resize(owners.astype(np.int32) * 4**ORDER, (-(-len(owners) // CHAIN), CHAIN)).T.copy()
    drawn = np.empty(rows.shape, np.uint8)
    context = np.zeros(rows.shape[1], np.uint8)
    for step in range(-8, CHAIN):  # the first few only lead each chain away from AAA
        chances = rng.random(len(context), np.float32)
        base = (chances > thresholds.take(rows[max(step, 0)] + context, axis=1)).sum(axis=0, dtype=np.uint8)
        drawn[step], context = base, (context * 4 + base) % 4**ORDER
    return drawn.T.ravel()[: len(owners)]


def is_simple(allowed: NDArray[np.bool_]) -> bool:
    """Whether (width, 4) bases are all A and T, or mostly a run or a short repeat.

    Real DNA has far more such words than its imitations do, so only other genes can judge them.
    """
    fixed = allowed & ~allowed.all(axis=1, keepdims=True)
    if not fixed[:, 1:3].any():
        return True
    for period, share in (1, 0.65), (2, 0.65), (3, 0.75), (4, 0.8):
        repeats = (fixed[period:] & fixed[:-period]).any(axis=1)
        if repeats.sum() >= max(share * repeats.size, 3):
            return True
    return False
