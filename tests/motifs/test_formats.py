import contextlib
import gzip
import re

import numpy as np
import pytest
from Bio import motifs as biopython
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering.motifs.formats import Mention, read_motif_file, records
from flyexpress.errors import InputError
from tests.motifs import samples
from tests.motifs.samples import EVERY, PLACES, ROWS, WITH_MATRIX, WITH_SITES


def read(text, name="found.txt"):
    return read_motif_file(text.encode(), name)


def content(file):
    motifs = [(each.name, each.factor, each.site_count, each.probabilities.tolist()) for each in file.motifs]
    return file.format, motifs, file.mentions, file.sites


@pytest.mark.parametrize("kind", WITH_MATRIX)
def test_every_format_gives_the_same_matrix(kind):
    file = read(WITH_MATRIX[kind])
    assert file.format == kind
    [motif] = file.motifs
    assert motif.probabilities == pytest.approx(np.array(ROWS), abs=0.002)
    assert motif.site_count == {"MEME text": 2, "MEME XML": 2, "PhyME": None}.get(kind, 10)
    assert motif.e_value == (None if kind in ("JASPAR", "PhyME") else 2.5e-4)


@pytest.mark.parametrize("kind", WITH_SITES)
def test_every_format_gives_the_same_sites(kind):
    file = read(WITH_SITES[kind])
    assert file.format == kind.split(",")[0]
    assert [site[1:5] for site in file.sites] == PLACES
    [motif] = file.motifs + file.mentions
    assert {(site.motif, site.end - site.start) for site in file.sites} == {(motif.name, motif.width)}
    assert {site.text for site in file.sites} == {"" if "hit list" in kind else "CAGGT"}
    assert [site.p_value for site in file.sites] == ([None, None] if kind == "PhyME" else [0.001, 0.002])


@pytest.mark.parametrize("kind", EVERY)
def test_a_file_reads_alike_however_it_was_saved(kind):
    text = EVERY[kind]
    for data in (
        gzip.compress(text.encode()),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode(),
        text.rstrip("\n").encode(),
        f"\n\n{text}\n\n".encode(),
    ):
        assert content(read_motif_file(data, "other.bin")) == content(read(text))


@pytest.mark.parametrize("kind", EVERY)
def test_a_cut_is_refused_or_leaves_only_true_and_whole_records(kind):
    text = EVERY[kind]
    whole = read(text)
    for length in range(len(text)):
        with contextlib.suppress(InputError):
            part = read(text[:length])
            assert [site[:8] for site in part.sites] == [site[:8] for site in whole.sites[: len(part.sites)]]
            for motif in part.motifs:
                assert motif.probabilities == pytest.approx(whole.motifs[0].probabilities)
            if not kind.startswith(("FIMO", "PhyME")):  # which have no closing line to miss
                assert content(part) == content(whole)


def test_fimo_keeps_the_factor_the_score_and_an_empty_q_value():
    file = read(samples.FIMO)
    assert file.mentions == [Mention("CAGGT", "zld", 5)] == read(samples.FIMO_GFF).mentions
    assert [(site.score, site.q_value) for site in file.sites] == [(8.5, 0.5), (8.5, None)]


@pytest.mark.parametrize("separator", [",", ";", '","'])
def test_fimo_saved_by_a_spreadsheet(separator):
    quote = '"' * (len(separator) > 1)
    text = "".join(quote + line.replace("\t", separator) + quote + "\n" for line in samples.FIMO.splitlines())
    assert read(text).sites == read(samples.FIMO).sites


def test_a_fimo_table_cut_between_rows_is_read_with_a_note():
    assert read(samples.FIMO).notes == []
    assert "cut short" in read(samples.FIMO.removesuffix(samples.FIMO_FOOTER)).notes[0]


def test_fimo_columns_in_another_order_and_spelling():
    text = " Sequence Name \tstop\tstart\tstrand\tP-value\tMotif ID\ngene#B\t7\t3\t-\t0.002\tzld\n"
    assert read(text).sites[0][:5] == ("zld", *PLACES[1])


def test_early_fimo_gives_the_minus_strand_backwards():
    text = "Motif\tSeq\tStart\tStop\tLog-odds\tp-value\tSite\n1\tgene#B\t7\t3\t8.5\t0.002\tCAGGT\n"
    assert read(text).sites[0][1:5] == PLACES[1]


@pytest.mark.parametrize("text", [samples.FIMO_HEADER, samples.FIMO_FOOTER, "##gff-version 3\n"])
def test_no_hits_is_a_success(text):
    file = read(text)
    assert file.format.startswith("FIMO")
    assert (file.motif_count, file.sites) == (0, [])


def test_phyme_gives_no_position_for_an_unaligned_site_in_another_species():
    more = "aCAGGTa\t>SPECIES_2_my_gene.fa\tMOTIF_1\t20\t24\t0.9\t+\t"
    file = read(f"{samples.PHYME}{more}Aligned\n{more}Not Aligned\n")
    assert [(site.sequence, site.species, site.start, site.end) for site in file.sites[2:]] == [
        ("my_gene", "2", 20, 25),
        ("my_gene", "2", None, None),
    ]
    assert "no position" in file.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "1 10 0 2 0\n7 0 0 0 3\n1 0 10 8 0\n1 0 0 0 7\n",
        "# counts\nT | 1 0 0 0 7\nG | 1 0 10 8 0\nC | 7 0 0 0 3\nA | 1 10 0 2 0\n",
        "a:\t1\t10\t0\t2\t0\nc:\t7\t0\t0\t0\t3\ng:\t1\t0\t10\t8\t0\nt:\t1\t0\t0\t0\t7\n",
        "1 7 1 1\n10 0 0 0\n0 0 10 0\n2 0 8 0\n0 3 0 7\n",
        "pos,A,T,G,C\n1,1,1,1,7\n2,10,0,0,0\n3,0,0,10,0\n4,2,0,8,0\n5,0,7,0,3\n",
    ],
)
def test_plain_counts_in_either_direction(text):
    file = read(text, "twist.pfm")
    [motif] = file.motifs
    assert (motif.name, motif.site_count) == ("twist", 10)
    assert motif.probabilities == pytest.approx(np.array(ROWS))
    assert "PhyloCon's own output has not been tested" in file.notes[0]
    assert [each.name for each in read(f"{text}\n{text}", "twist.pfm").motifs] == ["twist-1", "twist-2"]


def test_a_square_matrix_is_read_so_that_its_totals_agree():
    assert read("9 9 0 0\n0 0 0 9\n0 0 9 0\n0 0 0 0\n").motifs[0].consensus == "AAGC"
    assert read("9 0 0 0\n9 0 0 0\n0 0 9 0\n0 9 0 0\n").motifs[0].consensus == "AAGC"


def test_motifs_of_one_name_are_told_apart():
    file = read(samples.JASPAR * 3)
    assert [motif.name for motif in file.motifs] == ["MA9999.1", "MA9999.1.2", "MA9999.1.3"]
    assert len(file.notes) == 1


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        (">geneA\nACGTACGT\n", "no known format"),
        ("<!DOCTYPE html><html></html>", "web page"),
        ("<fimo></fimo>", "fimo.tsv"),
        ("<svg/>", "not the XML of"),
        ("\0\1\2", "not UTF-8"),
        ("Query_ID\tTarget_ID\n", "Tomtom"),
        ("##gff-version 3\n2L\tFlyBase\tgene\t1\t9\t.\t+\t.\tID=a\n", "not written by FIMO"),
        (samples.MINIMAL.replace("= ACGT", "= ACDEFGHIKLMNPQRSTVWY"), "protein"),
        (samples.MINIMAL.replace("= ACGT", "= ACGU"), "RNA"),
        (samples.MEME_XML.replace('symbol="T"', 'symbol="W"'), "protein"),
        (samples.MAST_TEXT.replace("nucleotide", "peptide"), "protein"),
        (samples.HIT_LIST.replace("+1", "1"), "protein"),
        (samples.FIMO.replace("caggt", "PEPLE"), "protein"),
        (samples.JASPAR.replace("G [", "D ["), "protein"),
        (samples.MINIMAL.replace("w= 5", "w= 4"), "5 rows, but says w= 4"),
        (samples.MINIMAL.replace("0.800000", "0.5"), "line 10: the probabilities sum to 0.7"),
        (samples.JASPAR.replace("10", "0"), "only zeros at position 2"),
        (samples.JASPAR.replace("8", "nan"), '"nan" is not a valid count'),
        (samples.FIMO.replace("\t11\t15", "\t0\t4"), "line 2: .* impossible start"),
        (samples.FIMO.replace("0.002", "2"), 'line 3: "2" is not a valid p-value'),
        (samples.FIMO.replace("geneA", "g" * 201), "more than 200 characters"),
        (samples.MEME_TEXT.replace("Stopped", ""), "cut off"),
        (samples.MEME_XML[:-30], "cut off"),
        (samples.MEME_XML.replace("]>", '<!ENTITY a "b">]>'), "entities"),
        (samples.MEME_XML.replace("]>", '<!ENTITY a SYSTEM "other.xml">]>'), "entities"),
        ("<MEME>" + "<a>" * 40, "30 levels"),
        (samples.OLD_MAST_XML.replace('width="5"', 'width="9999"'), "1 to 300 bases wide"),
        ("A " + "1 " * 301, "at most 300"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_the_file_and_the_cause(text, reason):
    with pytest.raises(InputError, match=rf"^found\.txt[:,].*{reason}"):
        read(text)


def test_too_many_sites_are_refused(monkeypatch):
    monkeypatch.setattr(records, "MOST_SITES", 1)
    with pytest.raises(InputError, match="more than 1 sites"):
        read(samples.FIMO)


@settings(max_examples=150)
@given(st.sampled_from(list(EVERY.values())), st.data())
def test_damage_gives_a_refusal_or_a_consistent_file(text, data):
    pieces = re.split(r'([\s"])', text)
    junk = st.sampled_from(["", "\n", "\t", "-1", "0", "1e999", "nan", "²", "x", "9" * 5000, "#", ">", "["])
    for _ in range(data.draw(st.integers(1, 3))):
        pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(junk)
    with contextlib.suppress(InputError):
        file = read("".join(pieces))
        assert {site.motif for site in file.sites} <= {each.name for each in file.motifs + file.mentions}
        assert all(np.allclose(each.probabilities.sum(axis=1), 1) for each in file.motifs)


# A pattern that each motif shows once in the file, and one that each site does.
MEME_TEXT = r"^MOTIF ", r"^\S+ +(?:[+-] +)?\d+ +\d\.\d\de-\d\d +\S+ [A-Za-z]{8}"
MEME_XML = "<motif ", "<contributing_site "
REAL = {
    "motif_tools/5.4/combined.meme": MEME_TEXT,
    "motif_tools/5.4/fimo.gff": (r"Name=(.+?)_chr", r"\tfimo\t"),
    "motif_tools/5.4/fimo.tsv": (r"^(\S+)\t\S+\tchr", r"\t[+-]\t"),
    "motif_tools/5.4/hit_list_from_manual.txt": (r" (MEME-\d) ", r" MEME-\d "),
    "motif_tools/5.4/meme.txt": MEME_TEXT,
    "motif_tools/5.4/meme.xml": MEME_XML,
    "motif_tools/5.4/streme.txt": MEME_TEXT,
    "motif_tools/5.4/streme.xml": MEME_XML,
    "motif_tools/memes/dreme.xml": MEME_XML,
    "motif_tools/memes/fimo.tsv": (r"^(motif)\t", r"\t[+-]\t"),
    "motif_tools/memes/streme.xml": MEME_XML,
    "motif_tools/older/fimo_9col_first5rows.txt": (r"^(\d+)\t", r"\t[+-]\t"),
    "motif_tools/older/mast.crp0.de.oops.txt.xml": ("<motif ", "<hit "),
    "motif_tools/older/mast.dna.oops.txt": (r"\[[+-](\d)\]", r"(?<= )\[[+-]\d\](?!_)"),
    "motif_tools/older/meme.INO_up800.classic.oops.xml": MEME_XML,
    "motif_tools/older/meme.dna.oops.txt": MEME_TEXT,
    "motif_tools/older/meme_v_4_11_4.txt": MEME_TEXT,
    "motif_tools/older/meme_v_5_0_4.txt": MEME_TEXT,
    "motif_tools/older/minimal_test.meme": MEME_TEXT,
    "motifs/JASPAR2026_CORE_insects.jaspar": ("^>", "no sites"),
    "motifs/JASPAR2026_CORE_insects.meme": MEME_TEXT,
    "motifs/fly_factor_survey_id.meme": MEME_TEXT,
}


@pytest.mark.parametrize("name", REAL)
def test_real_files_have_the_counts_that_they_show(real_data, name):
    text = (real_data / name).read_text()
    motifs, sites = (re.findall(pattern, text, re.M) for pattern in REAL[name])
    file = read(text)
    assert file.motif_count == (len(set(motifs)) if "(" in REAL[name][0] else len(motifs)) > 0
    assert len(file.sites) == len(sites)
    with pytest.raises(InputError, match="cut off"):
        read(text[: text.rindex("\n", 0, len(text) // 2) + 12] if "fimo" in name else cut_in_matrix(text))


def cut_in_matrix(text):
    """About halfway, within a line of numbers."""
    return text[
        : re.compile(r"\d\.\d+ .*\d\.|\d\.\d+\t.*\d\.|\d\.\d+\"|\d\.\de-")
        .search(text, len(text) // 2)
        .start()
        + 2
    ]


def test_the_other_real_files_are_refused(real_data):
    reasons = {}
    for path in (real_data / "motif_tools").rglob("*"):
        if path.is_file() and path.relative_to(real_data).as_posix() not in REAL:
            with pytest.raises(InputError) as refusal:
                read_motif_file(path.read_bytes(), path.name)
            reasons[path.name] = re.search("protein|Tomtom|no known", str(refusal.value))[0]
    assert reasons == {
        "COPYING.txt": "no known",
        "mast.txt": "protein",
        "mast.xml": "protein",
        "meme.farntrans5.classic.anr.xml": "protein",
        "tomtom.tsv": "Tomtom",
    }


def test_real_meme_text_and_xml_agree_with_each_other_and_with_biopython(real_data):
    folder = real_data / "motif_tools/5.4"
    text, xml = (read((folder / name).read_text()) for name in ("meme.txt", "meme.xml"))
    with (folder / "meme.xml").open() as file:
        theirs = [site for motif in biopython.parse(file, "meme") for site in motif.alignment.sequences]
    assert text.sites == xml.sites
    assert [(site.sequence, site.start + 1, site.strand, site.text) for site in xml.sites] == [
        (site.sequence_name, site.start, site.strand, str(site)) for site in theirs
    ]


def test_real_fimo_table_and_gff_agree(real_data):
    table, gff = (read((real_data / f"motif_tools/5.4/fimo.{kind}").read_text()) for kind in ("tsv", "gff"))
    assert sorted(site._replace(score=None) for site in table.sites) == sorted(gff.sites)


def test_real_jaspar_agrees_with_biopython(real_data):
    path = real_data / "motifs/JASPAR2026_CORE_insects.jaspar"
    with path.open() as file:
        for ours, theirs in zip(read(path.read_text()).motifs, biopython.parse(file, "jaspar"), strict=True):
            assert (ours.name, ours.factor) == (theirs.matrix_id, theirs.name)
            assert np.allclose(ours.probabilities.T, [theirs.pwm[base] for base in "ACGT"])
