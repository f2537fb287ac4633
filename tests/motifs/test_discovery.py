from itertools import product

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from scipy.stats import fisher_exact

from clustering.motifs import association, background, patterns
from clustering.motifs.comparison import nearest_known
from clustering.motifs.discovery import discover
from clustering.motifs.enrichment import known_enrichment
from clustering.motifs.genesets import Genes, conservation
from clustering.motifs.study import Study
from clustering.motifs.words import Level, count_words
from flyexpress.errors import InputError
from tests.motifs import genomes
from tests.motifs.genomes import motif_of, mutated, planted, random_dna, resembles

WORD, OTHER = "GACGGATAG", "TGCCAAGTC"
SPECIES = ("mel", "sim", "pse", "vir")


@pytest.fixture
def rng():
    return np.random.default_rng(8)


def plain(rng, count, length=300, gc=0.43):
    return [{"mel": [random_dna(rng, length, gc)]} for _ in range(count)]


def with_word(rng, genes, word, **options):
    return [{name: [planted(rng, text, word, **options)] for name, [text] in gene.items()} for gene in genes]


def related(rng, count, rate, length=200):
    """Every other species is reversed."""
    genes = []
    for gene in plain(rng, count, length):
        texts = [mutated(rng, gene["mel"][0], rate) for _ in SPECIES]
        genes.append(
            {name: [reverse_complement(texts[i]) if i % 2 else texts[i]] for i, name in enumerate(SPECIES)}
        )
    return genes


@pytest.mark.parametrize("others", [0, 200])
def test_a_planted_word_is_found_in_one_species(rng, others):
    result = discover(with_word(rng, plain(rng, 12, 600), WORD), plain(rng, others, 600))
    [found] = result.found
    assert found.motif.consensus == WORD
    assert (found.genes, found.species) == (12, 1)
    assert found.expected < 1
    assert result.background.startswith("200 other genes" if others else "random sequences")


def test_two_loose_motifs_are_each_found_once(rng):
    genes = with_word(rng, with_word(rng, plain(rng, 80), WORD, rate=0.08), OTHER, rate=0.08)
    found = discover(genes, plain(rng, 300)).found
    assert sorted(
        (resembles(each.motif.name, WORD), resembles(each.motif.name, OTHER)) for each in found
    ) == [
        (False, True),
        (True, False),
    ]


def test_the_matrix_shows_a_mixed_position(rng):
    genes = with_word(rng, plain(rng, 30), "GACGGATAG") + with_word(rng, plain(rng, 20), "GACGAATAG")
    [found] = discover(genes, plain(rng, 200)).found
    assert found.motif.degenerate_consensus == "GACGRATAG"
    assert found.motif.probabilities[4] == pytest.approx([0.4, 0, 0.6, 0], abs=0.06)


def test_conservation_finds_a_word_that_one_species_cannot_show(rng):
    genes, pool = with_word(rng, related(rng, 6, 0.3, 1200), "GACTAGC"), related(rng, 100, 0.3, 1200)
    [found] = discover(genes, pool, limit=1).found
    assert (found.word, found.genes) == ("GACTAGC", 6)
    assert found.species > 1
    alone = ([{"mel": gene["mel"]} for gene in some] for some in (genes, pool))
    assert discover(*alone).found == []


@pytest.mark.parametrize("others", [0, 150])
def test_orthologs_are_not_independent_evidence(rng, others):
    genes = with_word(rng, related(rng, 2, 0), WORD) + related(rng, 8, 0)
    assert discover(genes, related(rng, others, 0)).found == []


def test_overlapping_sequences_are_one_piece_of_evidence(rng):
    shared = random_dna(rng, 100)
    genes = [{"mel": [gene["mel"][0] + shared]} for gene in plain(rng, 12, 200)]
    assert discover(genes, plain(rng, 200)).found == []


def test_long_or_gc_rich_sequences_alone_make_no_motif(rng):
    pool = [plain(rng, 1, rng.integers(100, 1500), rng.uniform(0.3, 0.7))[0] for _ in range(300)]
    assert discover(plain(rng, 40, 1400, gc=0.68), pool).found == []


def test_gaps_case_and_missing_sequences_change_nothing(rng):
    genes, pool = with_word(rng, plain(rng, 10), WORD), plain(rng, 100)
    messy = [{"mel": ["-".join(gene["mel"][0].lower())], "vir": ["----"]} for gene in genes]
    clean, same = (discover(some, pool, limit=1).found[0] for some in (genes, [*messy, {}]))
    assert clean[1:] == same[1:]


def test_too_few_genes_are_refused_and_tiny_ones_give_nothing(rng):
    with pytest.raises(InputError, match="at least 3 genes"):
        discover([*plain(rng, 2), {"mel": ["NNN"]}])
    assert discover(plain(rng, 3, length=2)).found == []


def test_known_enrichment_picks_the_planted_motif(rng):
    genes = with_word(rng, plain(rng, 15), WORD)
    first, second = known_enrichment([motif_of(OTHER), motif_of(WORD)], genes, plain(rng, 150))
    assert (first.index, first.genes, first.corrected) == (1, 15, 2 * first.p_value)
    assert first.corrected < 1e-8 < 0.05 < second.corrected


def test_conservation_counts_by_species():
    site, none = f"TT{WORD}TT", "T" * 20
    genes = [
        {"vir": [reverse_complement(site)], "mel": [site, site]},
        {"vir": [none], "mel": [site]},
        {"vir": [site], "mel": [none]},
        {"vir": [none]},
    ]
    rows = conservation(motif_of(WORD), genes, reference="mel", p_value=1e-7)
    assert rows == [("mel", 3, 2, 3, 2, 2), ("vir", 4, 2, 2, 1, 2)]
    assert conservation(motif_of(WORD), [], reference="mel") == [("mel", 0, 0, 0, 0, 0)]


def test_word_counts_are_those_of_a_plain_count(rng):
    genes, levels = related(rng, 6, 0.2, 40), [Level(1, 1, 0), Level(3, 1, 0), Level(2, 2, 0)]
    words = ["".join(letters) for letters in product("ACGT", repeat=3)]
    for level, counts in zip(levels, count_words(Genes(genes), 2, 3, levels), strict=True):
        for code, word in enumerate(words):
            both = word, reverse_complement(word)
            copies = [
                [sum(text.startswith(both, at) for at in range(40)) for [text] in gene.values()]
                for gene in genes
            ]
            has = ((np.array(copies) >= level.copies).sum(axis=1) >= level.species) * (word == min(both))
            assert (counts.inside[code], counts.outside[code]) == (has[:2].sum(), has[2:].sum())


def test_imitations_keep_length_composition_and_conservation_but_not_the_words(rng):
    [gene] = plain(rng, 1, 3000, gc=0.3)
    gene["vir"] = [reverse_complement(gene["mel"][0][:1500]) + "N" + random_dna(rng, 1500, 0.3)]
    packed = background.imitated(Genes([gene] * 3), 1, rng)
    real, _, mel, vir, again, _ = spelled_out(packed.dna)
    assert (real, len(mel), vir.index("N")) == (gene["mel"][0], 3000, 1500)
    assert mel[:1500] == reverse_complement(vir[:1500])
    assert (mel.count("G") + mel.count("C")) / 3000 == pytest.approx(0.3, abs=0.03)
    assert not any(mel[at : at + 20] in real + again for at in range(0, 2980, 20))


def spelled_out(dna):
    text = "".join("ACGTN"[base] for base in dna.bases)
    return [text[start : start + length] for start, length in zip(dna.offsets, dna.lengths, strict=False)]


def test_a_pool_without_the_sets_species_is_not_used(rng):
    assert Study.of(related(rng, 5, 0.2), plain(rng, 200), seed=0).imitated


@pytest.mark.parametrize(("inside", "outside"), [(0, 9), (3, 10), (12, 1), (12, 60)])
def test_with_equal_chances_the_test_is_fishers(inside, outside):
    has = np.concatenate([np.arange(12) < inside, np.arange(200) < outside])
    theirs = fisher_exact([[inside, 12 - inside], [outside, 200 - outside]], alternative="greater").pvalue
    assert association.upper_tail(has, np.full(212, 0.1), 12) == pytest.approx(theirs, rel=1e-6, abs=0)


def test_with_unequal_chances_the_test_is_that_of_counting_every_case(rng):
    chances, has = rng.uniform(0.05, 0.9, 10), np.array([1, 1, 1, 0, 0, 1, 0, 0, 0, 0], bool)
    cases = np.array([case for case in product([0, 1], repeat=10) if sum(case) == 4])
    weights = np.where(cases, chances, 1 - chances).prod(axis=1)
    exact = weights[cases[:, :4].sum(axis=1) >= 3].sum() / weights.sum()
    assert association.upper_tail(has, chances, 4) == pytest.approx(exact)


def test_the_priors_of_all_tests_sum_to_one():
    letters = sum(patterns.LETTER_PRIORS[size] * count for size, count in ((1, 4), (2, 6), (4, 1)))
    levels = sum(level.prior for level in Study(Genes([]), 0, species=8, imitated=False).levels)
    totals = sum(patterns.WIDTH_PRIORS.values()), sum(patterns.MISMATCH_PRIORS.values()), letters, levels
    assert totals == pytest.approx([1] * 4)


def test_real_blastoderm_enhancers_give_zelda_first(real_data):
    genes, pool = genomes.enhancer_set(real_data, "blastoderm.mapping1")
    first = discover(genes, pool, limit=1).found[0]
    [match] = nearest_known(first.motif, genomes.known_motifs(real_data), limit=1)
    assert (first.motif.consensus, match.known.factor, match.significant) == ("CAGGTAG", "vfl", True)


def test_real_random_enhancers_give_nothing(real_data, rng):
    every = list(genomes.enhancers(real_data, genomes.PENG_SPECIES).values())
    for size in 12, 37:
        rng.shuffle(every)
        assert discover(every[:size], every[size:400]).found == []
