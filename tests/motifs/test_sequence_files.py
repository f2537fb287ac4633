"""FASTA and GFF readers, against Biopython and against regions cut by hand."""

import contextlib
import io

import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from clustering.motifs.sequences import fasta, gff
from clustering.motifs.sequences.species import parse_species_list
from clustering.motifs.sequences.strands import reversed_against
from flyexpress.catalog.reports import Report
from flyexpress.errors import InputError
from tests.motifs.planted import random_bases

GENOME = {"chr2L": random_bases(300, 1)}
GFF3 = b"""##gff-version 3
2L\tFlyBase\tgene\t101\t150\t.\t+\t.\tID=FBgn0003448;Name=sna
2L\tFlyBase\tmRNA\t111\t150\t.\t+\t.\tID=FBtr1;Parent=FBgn0003448
2L\tFlyBase\tgene\t201\t280\t.\t-\t.\tID=gene-1;Name=Su%28H%29
U\tFlyBase\tgene\t1\t9\t.\t+\t.\tID=lost
"""
GTF = b"""2L\tx\texon\t111\t150\t.\t+\t.\tgene_id "FBgn0003448"; gene_name "sna";
2L\tx\texon\t101\t105\t.\t+\t.\tgene_id "FBgn0003448"; gene_name "sna";
2L\tx\texon\t201\t220\t.\t-\t.\tgene_id "Su(H)";\r
2L\tx\texon\t260\t280\t.\t-\t.\tgene_id "Su(H)";
"""


def cut(data, genome=GENOME, report=None):
    options = {"species": "Dmel", "length": 50, "name": "genes.gff", "report": report or Report()}
    return list(gff.cut_upstream(gff.read_loci(data, "genes.gff"), genome, **options))


@given(
    st.lists(st.text("ACGTNacgtnRY", min_size=1, max_size=90), min_size=1, max_size=4),
    st.integers(1, 70),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.sampled_from(["", "\ufeff", "\n"]),
)
def test_fasta_reads_as_in_biopython_however_it_was_saved(sequences, width, newline, start):
    text = "".join(
        f">s{number} a > b\n" + "".join(f"{one[at : at + width]}\n" for at in range(0, len(one), width))
        for number, one in enumerate(sequences)
    )
    expected = [(one.description, str(one.seq).upper()) for one in SeqIO.parse(io.StringIO(text), "fasta")]
    assert list(fasta.read_fasta((start + text.replace("\n", newline)).encode(), "a.fa")) == expected


@given(st.text(">:_|=.\\ \n\t-+%0ACN\0éDmel", max_size=40))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert all(one.name for one in fasta.read_regions(f">{text}".encode(), "a.fa"))


@pytest.mark.parametrize(
    ("header", "file", "expected"),
    [
        (
            "FBgn0003448 symbol=sna refseq=NM_1",
            "a.fa",
            ("FBgn0003448", "upstream", "Dmel", ("sna", "FBgn0003448")),
        ),
        ("otu_otu:lacZ:DSim1:NT_4.1:5-9", "a.fa", ("otu_otu:lacZ", "enhancer", "Dsim", ("otu", ""))),
        ("Eph_GMR25::NW_2.1:5-9", "a.fa", ("Eph_GMR25", "enhancer", "Dsp", ("Eph", ""))),
        ("Unspecified_2045:Dmel:chrX:5-9", "a.fa", ("Unspecified_2045", "enhancer", "Dmel", None)),
        (
            "DroMel 2R 18937 18999",
            "seq1_2R_18937_18999.fa",
            ("seq1_2R_18937_18999", "enhancer", "Dmel", None),
        ),
        ("Drosophila yakuba", "eve_stripe2.fasta.gz", ("eve_stripe2", "enhancer", "Dyak", ("eve", ""))),
        ("droVir3.scaffold_1", "eve.fa", ("eve", "upstream", "Dvir", ("eve", ""))),
        ("eve_Dpse", "a.fa", ("eve", "upstream", "Dpse", ("eve", ""))),
        ("Dana|eve", "a.fa", ("eve", "upstream", "Dana", ("eve", ""))),
        ("eve [D. erecta]", "a.fa", ("eve", "upstream", "Dere", ("eve", ""))),
        ("nan", "dmoj_upstream.fa", ("nan", "upstream", "Dmoj", ("nan", ""))),
        ("eve", "my_enhancers.fa", ("eve", "enhancer", "Dmel", ("eve", ""))),
        (
            "CG2328-RA_up_2000_chr2R_5_f",
            "a.fa",
            ("CG2328-RA_up_2000_chr2R_5_f", "upstream", "Dmel", ("CG2328", "")),
        ),
    ],
)
def test_a_header_tells_the_region_its_species_and_its_gene(header, file, expected):
    (record,) = fasta.read_regions(f">{header}\nacgu\n".encode(), file)
    assert (record.name, record.kind, record.species, record.gene, record.bases) == (*expected, "ACGT")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"ACGT\n", "not FASTA"),
        (b">p\nMKVLEE\n", "not protein"),
        (b">\nACGT\n", "header is missing"),
        (b">a\nACGT\n>a\nACGA\n", "two different sequences"),
        (b">Dmel\nAC-GT\n>Dyak\nACG", "may be cut off"),
        (b">2L\n" + b"A" * (fasta.LONGEST_REGION + 1), "together with its GFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=f"^a.fa.*{cause}"):
        fasta.read_regions(data, "a.fa")


@pytest.mark.parametrize("data", [GFF3, GTF], ids=["gff3", "gtf"])
def test_the_region_ends_at_the_outermost_start_and_reads_towards_the_gene(data):
    forward, backward = cut(data)
    assert (forward.gene, forward.bases) == (("sna", "FBgn0003448"), GENOME["chr2L"][50:100])
    assert (backward.gene, backward.bases) == (("Su(H)", ""), reverse_complement(GENOME["chr2L"][280:]))
    assert [forward.place, backward.place] == [("", "chr2L", 50, "+"), ("", "chr2L", 280, "-")]


def test_a_gff_that_does_not_fit_its_genome_is_refused_or_remarked_on():
    report = Report()
    cut(GFF3, report=report)
    assert "such as lost" in report.notes[0]
    for data, genome, cause in (
        (GFF3, {"NT_1": "ACGT"}, 'contigs such as "2L"'),
        (GFF3, {"2L": "ACGT" * 50}, "beyond the end"),
        (GFF3[:-20], GENOME, "line 5"),
        (GFF3[:16], GENOME, "no feature"),
        (GFF3.replace(b"Name=", b"Name=%00", 1), GENOME, "the gene's name"),
    ):
        with pytest.raises(InputError, match=cause):
            cut(data, genome)


def test_an_orthologs_strand_is_told_although_it_has_drifted():
    reference = random_bases(400, 2)
    drifted = "".join("A" if place % 15 == 0 else base for place, base in enumerate(reference))[40:]
    assert reversed_against(reference, [drifted, reverse_complement(drifted), "ACG"]) == [False, True, False]


def test_species_are_read_in_any_spelling_up_to_eight():
    assert parse_species_list(["virilis, D. suzukii", "dm6", "droVir3"]) == ["Dmel", "Dvir", "Dsuz"]
    with pytest.raises(InputError, match="limit is 8"):
        parse_species_list(["Dmel,Dsim,Dsec,Dyak,Dere,Dana,Dpse,Dper,Dwil"])
    with pytest.raises(InputError, match="not a species"):
        parse_species_list(["mouse"])
