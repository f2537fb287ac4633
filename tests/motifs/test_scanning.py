from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.motifs import matching
from clustering.motifs.abundance import rank_by_abundance
from clustering.motifs.dna import Dna
from clustering.motifs.matrices import UNIFORM, Motif
from clustering.motifs.scanning import INDEX_FROM, scan
from clustering.motifs.thresholds import threshold
from flyexpress.errors import InputError
from tests.motifs import genomes
from tests.motifs.genomes import biopython_hits, motif_of, planted, random_dna

SKEWED = np.array([0.3, 0.2, 0.2, 0.3])


def places(hits):
    return list(zip(hits.sequence.tolist(), hits.start.tolist(), hits.reverse.tolist(), strict=True))


def assert_as_biopython(motifs, texts, p_value):
    dna, total = Dna(texts), 0
    for motif, hits in zip(motifs, scan(motifs, dna, p_value=p_value), strict=True):
        theirs = biopython_hits(motif, texts, dna.composition, threshold(motif, dna.composition, p_value))
        assert places(hits) == sorted(theirs)
        assert np.allclose(hits.score, [theirs[place] for place in places(hits)], atol=1e-4)
        total += len(theirs)
    return total


@pytest.mark.parametrize("widths", [[5], [12], [40], [5, 6, 7, 8, 9, 15, 16, 17, 25, 40]])
def test_hits_are_those_of_biopython_with_and_without_an_index(widths, monkeypatch):
    monkeypatch.setattr(matching, "BLOCK", 1000)
    rng = np.random.default_rng(len(widths) + widths[0])
    motifs = [Motif("random", rng.dirichlet([0.3] * 4, width)) for width in widths]
    texts = [random_dna(rng, length).replace("TTAA", "TNNA") for length in (3000, 0, 4, 30, 9000)]
    texts += [motif.consensus for motif in motifs]
    assert assert_as_biopython(motifs, texts, 1e-3) > 10 * len(widths)


def test_real_hits_are_those_of_biopython(real_data):
    motifs, texts = genomes.known_motifs(real_data)[::12], genomes.upstream_regions(real_data)[:40]
    assert assert_as_biopython(motifs, texts, 1e-4) > 300


@pytest.mark.parametrize("copies", [1, INDEX_FROM])
def test_case_and_gaps_are_ignored_and_no_site_spans_an_n_or_two_sequences(copies):
    texts = ["t-t-cag--GTAG", "CAGG", "TAG", "CNGGTAG", "CTACCTG", "é"]
    hits = next(scan([motif_of("CAGGTAG")] * copies, Dna(texts), background=UNIFORM))
    assert places(hits) == [(0, 2, False), (4, 0, True)]
    assert hits.p_value == pytest.approx([4**-7] * 2)


@pytest.mark.parametrize("texts", [[], [""], ["NNNNNNNNNN"]])
def test_nothing_to_scan_gives_no_hits_and_no_ranking(texts):
    motif, dna = motif_of("AAAAAAA"), Dna(texts)
    hits = next(scan([motif] * INDEX_FROM, dna))
    assert (places(hits), len(rank_by_abundance(motif, hits, dna).owner)) == ([], 0)


WORDS = np.array(list(product(range(4), repeat=7)))


@given(st.integers(0, 10**6), st.sampled_from([2e-4, 1e-3]))
def test_the_threshold_takes_as_many_words_as_the_p_value_allows(seed, p_value):
    motif = Motif("random", np.random.default_rng(seed).dirichlet([0.4] * 4, 7))
    scores, chances = motif.log_odds(SKEWED)[np.arange(7), WORDS].sum(axis=1), SKEWED[WORDS].prod(axis=1)
    least, rounding = threshold(motif, SKEWED, p_value), 7 / 256
    assert chances[scores >= least + rounding].sum() <= max(p_value, chances[scores.argmax()])
    assert chances[scores >= scores[scores < least].max() - rounding].sum() > p_value


def test_a_short_motif_keeps_its_best_word_unless_it_is_everywhere():
    dna = Dna(["TTGATCCTT"])
    six, three = scan([motif_of("GATCCT"), motif_of("GAT")], dna, background=UNIFORM)
    assert (places(six), six.p_value.tolist(), places(three)) == ([(0, 2, False)], [4**-6], [])


@pytest.mark.parametrize("p_value", [0, 0.5, float("nan")])
def test_a_senseless_p_value_is_refused(p_value):
    with pytest.raises(InputError, match="p-value"):
        next(scan([motif_of("CAGGTAG")], Dna(["ACGT"]), p_value=p_value))


def test_abundance_allows_for_length_and_composition():
    rng, word = np.random.default_rng(0), "ATTACAATTAAT"
    plain = [(4000, 0.5), (1000, 0.3), (1000, 0.5)]
    dna = Dna(planted(rng, random_dna(rng, length, gc), word, copies=3) for length, gc in plain)
    motif = motif_of(word)
    ranking = rank_by_abundance(motif, next(scan([motif], dna, p_value=1e-8)), dna)
    assert (ranking.owner.tolist(), ranking.sites.tolist()) == ([2, 0, 1], [3, 3, 3])
    assert ranking.expected.sum() == pytest.approx(9)


def test_a_palindrome_counts_once_and_a_gene_adds_up_its_sequences():
    motif, dna = motif_of("ACGCGCGT"), Dna(["TTACGCGCGTTT", "T" * 12, "ACGCGCGTTTTT"])
    hits = next(scan([motif], dna, p_value=1e-5))
    ranking = rank_by_abundance(motif, hits, dna, [1, 0, 1])
    assert (len(hits.start), ranking.owner.tolist(), ranking.sites.tolist()) == (4, [1], [2])
