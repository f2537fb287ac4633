"""Files and options that are easily taken for something else."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from clustering.models import Cluster, Run
from clustering.motifs import finding
from clustering.motifs.models import Enrichment, Motif, MotifSet, Region, Sequence, Site
from clustering.motifs.sequences.choice import choose
from flyexpress.catalog.models import Gene, GeneName
from flyexpress.catalog.models.genes import NameKind
from tests.catalog import reference
from tests.motifs import samples
from tests.motifs.planted import fasta
from tests.motifs.test_sequence_files import GENOME, GFF3
from tests.site.test_motif_imports import command, load  # noqa: F401
from tests.site.test_reference_commands import run  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.django_db
THREE = fasta({"sna": "AAAA", "twi": "CCCC", "dl": "GGGG"})


def scanned():
    return set(Sequence.objects.of_genome().values_list("region__name", flat=True))


def give_synonym(symbol, text):
    gene = Gene.objects.get(symbol=symbol)
    GeneName.objects.create(
        gene=gene, text=text, key=text.lower(), kind=NameKind.SYNONYM, source=GeneName.Source.NCBI
    )


def test_commands_say_which_cluster_an_id_is(load, command):
    cluster = Cluster.objects.create(run=Run.objects.create(), period="7-8", stage_ranges=["7-8"], number=4)
    said = f'The id {cluster.pk} is "Cluster 4 at stage 7-8"'
    assert said in load("motifs", {"meme.txt": samples.MEME_TEXT}, "--cluster", cluster.pk)[2]
    for action in ("list", "sequences"):
        assert said in command("motifs", action, "--cluster", cluster.pk)[2]


def test_described_enhancers_leave_the_upstream_region_alone(load):
    load("sequences", {"a.fa": THREE})
    described = fasta({"sna distal enhancer": "ACGT", "sna proximal enhancer": "TTGA"})
    assert load("sequences", {"b.fa": described}, "--replace")[0] == 0
    assert Sequence.objects.get(region__name="sna").bases == "AAAA"
    chosen = choose(genes=["sna distal enhancer"], viewer=None).regions
    assert [(one.name, one.gene.symbol) for one in chosen] == [("sna distal enhancer", "sna")]
    conflict = load("sequences", {"c.fa": ">sna\nAC"})[2]
    assert 'upstream region "sna" in Dmel (4 bases stored, 2 in the file)' in conflict


@pytest.mark.parametrize("genes_first", [True, False])
def test_a_guess_with_no_gene_is_neither_scanned_nor_a_control(load, genes_first):
    others = fasta({"clone7": "ACAC", "peak1": "AGAG", "FBgn0999999": "ATAT"})
    if genes_first:
        reference.load_genes()
    load("sequences", {"a.fa": THREE + others})
    if not genes_first:
        assert scanned() == {"sna", "twi", "dl", "clone7", "FBgn0999999"}
        reference.load_genes()
    assert scanned() == {"sna", "twi", "dl", "FBgn0999999"}
    place = finding.set_for(choose(genes=["sna twi dl"], viewer=None))
    assert finding._genes_and_pool(place)[1] == [{"Dmel": ["ATAT"]}]
    load("sequences", {"a.fa": ">clone7\nACAC"}, "--kind", "upstream")
    assert "clone7" in scanned()


def test_a_table_gives_its_genes_and_a_number_or_a_chromosome_is_none(load, command, tmp_path):
    reference.load_genes()
    load("sequences", {"a.fa": THREE})
    for text in ("2.1", "chr1"):
        give_synonym("dl", text)
    table = "\ufeffnear,Gene,logFC\r\ndl,Sco,2.1\r\ndl,twi,3\r\n"
    (tmp_path / "genes.csv").write_text(table)
    _, out, err = command("motifs", "sequences", tmp_path / "genes.csv")
    assert (out.count(">"), "gene=dl" in out) == (2, False)
    assert '"Sco" was read as a synonym of sna' in err
    lists = ("Genes:\nsna, twi", "sna\ngene\ntwi", "sna 2.1 twi")
    for pasted in (table, *lists, "sna,2.1\ntwi,3", '"","x"\n"sna",2.1\n"twi",3'):
        assert [one.name for one in choose(genes=[pasted], viewer=None).regions] == ["sna", "twi"]
    load("motifs", {"fimo.tsv": samples.FIMO.replace("geneA", "chr1")})
    assert list(Site.objects.values_list("gene", flat=True)) == [None, None]


def test_regions_beside_a_genome_are_imported_and_other_files_are_explained(load):
    mine = ">hb_P2\nACGT\n>twi\nSequence unavailable\n>dm6_refGene_NM_1 range=chr2L:1-2 strand=+\nAC\n"
    files = {"genome.fa": fasta(GENOME), "m.fa": ">chrM\nAC", "genes.gff": GFF3, "mine.fa": mine}
    err = load("sequences", files | {"a.aln": "CLUSTAL W (1.83)\n\nDmel  ACGT\n"})[2]
    assert set(Region.objects.values_list("name", flat=True)) == {reference.SNA, "Su(H)", "hb_P2", "NM_1"}
    for remark in ("having no bases: twi", "need a gene name: NM_1", "a.aln is a Clustal alignment"):
        assert remark in err


@pytest.mark.parametrize("library", [True, False])
def test_hits_get_their_matrix_when_it_comes_later(load, library):
    cluster = ("--cluster", Cluster.objects.create(run=Run.objects.create(), stage_ranges=["4-6"]).pk)
    fimo = {"fimo.tsv": samples.FIMO.replace("CAGGT\tzld", "MA9999.1\tvfl")}
    assert "No matrix is stored for MA9999.1" in load("motifs", fimo, *cluster)[2]
    load("motifs", {"narrower": ">MA9999.1 a\nA [1 1]\nC [1 1]\nG [1 1]\nT [1 1]\n"})
    assert not Motif.objects.get(set__name="fimo.tsv").probabilities
    load("motifs", {"one.jaspar": samples.JASPAR}, *(() if library else cluster))
    if not library:
        load("motifs", fimo, *cluster)
    motif = Motif.objects.get(set__name="fimo.tsv")
    assert (motif.consensus, motif.resemblances.exists()) == ("CAGGT", True)


def test_only_a_database_becomes_a_library_unasked(load, curator_client):
    own = samples.JASPAR.replace("MA9999.1", "mine")
    homer = ">CAG\t1-CAG,BestGuess:zld\t6.5\n0 1 0 0\n1 0 0 0\n0 0 1 0\n"
    files = {"homer": homer, "own": own, "one": samples.JASPAR, "many": own * 10}
    _, out, err = load("motifs", files, "--format", "json")
    assert [row["kind"] for row in json.loads(out)["files"]] == ["file", "file", "library", "library"]
    assert ("homer: Taken as your own" in err, "one: Taken as a public library" in err) == (True, True)
    upload = SimpleUploadedFile("homer", homer.encode())
    curator_client.post("/admin/motifs/motifset/add/", {"upload": upload, "known": "true"})
    assert MotifSet.objects.get(name="homer").origin == "library"


def test_a_set_with_no_enriched_motif_says_so_first(load, client):
    load("motifs", {"one": samples.JASPAR})
    place = MotifSet.objects.create(name="a", origin="discovery", digest="a", known_tried=1)
    figures = {"genes": 1, "expected": 1, "species": 1, "p_value": 1, "corrected": 1}
    Enrichment.objects.create(set=place, known=Motif.objects.get(), **figures)
    assert "None is enriched" in client.get(place.get_absolute_url()).text
    Enrichment.objects.update(corrected=0.001)
    assert "None is enriched" not in client.get(place.get_absolute_url()).text
