"""Headers and files as sequence editors, bedtools, UCSC and BioMart write them."""

import pytest

from clustering.motifs.sequences import fasta, headers
from clustering.motifs.sequences.species import parse_species
from flyexpress.errors import InputError


def read(header, file="a.fa"):
    (record,) = fasta.read_regions(f">{header}\nACGT\n".encode(), file)
    return record


@pytest.mark.parametrize(
    ("header", "name", "kind", "species", "gene"),
    [
        ("eve stripe 2 enhancer (484 bp)", "eve stripe 2 enhancer", "enhancer", "Dmel", "eve"),
        ("eve stripe 3+7", "eve stripe 3+7", "enhancer", "Dmel", "eve"),
        ("eve stripe 2 enhancer [Drosophila yakuba]", "eve stripe 2 enhancer", "enhancer", "Dyak", "eve"),
        ("eve Drosophila stripe 2", "eve Drosophila stripe 2", "enhancer", "Dmel", "eve"),
        ("eve_P1 promoter", "eve_P1", "upstream", "Dmel", "eve"),
        ("E(z) Enhancer of zeste", "E(z)", "upstream", "Dmel", "E(z)"),
        ("sr stripe", "sr", "upstream", "Dmel", "sr"),
        ("a new enhancer", "a new enhancer", "enhancer", "Dmel", None),
        ("a upstream 2 kb", "a", "upstream", "Dmel", "a"),
        ("crm", "crm", "upstream", "Dmel", "crm"),
        ("Dsp1", "Dsp1", "upstream", "Dmel", "Dsp1"),
        ("Dsp1_a", "Dsp1_a", "enhancer", "Dmel", "Dsp1"),
        ("eve_a_Dsp", "eve_a", "enhancer", "Dsp", "eve"),
        ("eve Drosophila suzukii", "eve", "upstream", "Dsuz", "eve"),
        ("eve Drosophila montana", "eve", "upstream", "Dmon", "eve"),
        ("eve_Dsuz", "eve", "upstream", "Dsuz", "eve"),
        ("sna_Dist", "sna_Dist", "enhancer", "Dmel", "sna"),
        ("sna_shadow::chr2L:10-14(+)", "sna_shadow", "enhancer", "Dmel", "sna"),
        ("twi::2R:10-14", "twi", "upstream", "Dmel", "twi"),
        ("twi(-)", "twi", "upstream", "Dmel", "twi"),
        ("chr2L:100-600", "chr2L:100-600", "enhancer", "Dmel", None),
        ("peak1", "peak1", "enhancer", "Dmel", None),
        ("VT14361", "VT14361", "enhancer", "Dmel", None),
        ("dm6_refGene_NM_1 range=chr2R:11-14 5'pad=0 strand=+", "NM_1", "upstream", "Dmel", None),
        ("droYak2_refGene_NM_1 range=chr2R:11-14 gene=eve", "NM_1", "upstream", "Dyak", "eve"),
    ],
)
def test_a_header_as_people_and_tools_write_it(header, name, kind, species, gene):
    one = read(header)
    assert (one.name, one.kind, one.species, one.gene and one.gene[0]) == (name, kind, species, gene)


@pytest.mark.parametrize(
    ("header", "place"),
    [
        ("twi::chr2R:10-14(-)", ("", "chr2R", 10, "-")),
        ("chr2R:11-14", ("", "chr2R", 10, "+")),
        ("dm6_refGene_NM_1 range=chr2R:11-14 strand=-", ("dm6", "chr2R", 10, "-")),
        ("twi::chr2R:10-99(-)", ("", "", None, "")),
    ],
)
def test_a_span_places_a_sequence_that_is_as_long(header, place):
    assert read(header).place == place


def test_chromosomes_and_numbers_are_told_from_genes_that_look_like_them():
    assert all(map(headers.is_place_or_number, ["chr1", "chrX", "2L", "chr3RHet", "chrUn_x1", "2.1", "1e-5"]))
    assert not any(map(headers.is_place_or_number, ["chrb", "Chro", "y", "nan", "18w", "14-3-3zeta"]))


def test_a_species_is_not_taken_for_another_with_its_first_letters():
    with pytest.raises(InputError, match=r"taken for D\. pseudoobscura"):
        parse_species("D. pseudoananassae")


def test_numbered_lines_and_placeholders_are_no_protein():
    data = b">a\n  1 acgt ac\n  7 gt\n>b\nSequence unavailable\n>c\nAC\n>c\nSequence unavailable\n"
    assert [one.bases for one in fasta.read_regions(data, "a.fa")] == ["ACGTACGT", "", "AC"]


def test_twins_are_refused_with_their_kind_and_lengths():
    with pytest.raises(InputError, match='upstream region "eve" in Dmel, of 4 and 2 bases'):
        fasta.read_regions(b">eve\nACGT\n>eve\nAC\n", "a.fa")
