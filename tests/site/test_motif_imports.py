"""`import sequences`, `import motifs` and the export of sequences: by command, admin, page and REST."""

import gzip
import io
import json
import re
import zipfile

import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from clustering.models import Cluster, Run
from clustering.motifs.models import Motif, MotifSet, Region, RegionSet, Sequence, Site
from flyexpress.catalog.models import Gene, Job
from tests.catalog import reference, servers
from tests.motifs import samples
from tests.motifs.planted import LIBRARY, fasta, random_bases
from tests.motifs.test_formats import REAL
from tests.motifs.test_sequence_files import GENOME, GFF3, GTF
from tests.site.test_reference_commands import run  # noqa: F401

pytestmark = pytest.mark.django_db

SNA = "T" * 10 + "CAGGT" + random_bases(185, 1)
TWI = "TTACCTG" + random_bases(193, 2)
ENHANCER = "Su(H)_a/long'name=of_an_enhancer"
FILES = {
    "dmel_upstream.fa": fasta({f"{reference.OLD_SNA} symbol=sna": SNA, "CG2956": TWI, "peak17": "ACGT"}),
    "dyak.fa.gz": gzip.compress(fasta({"snail": reverse_complement(SNA[5:])})),
    "crms.fa": fasta({f"{ENHANCER}:Dmel:2L:1-9": "AC-GT", f"{ENHANCER}:Dvir3:x:1-9": "ACCGT"}),
    "sets.tsv": f"set\tcrm\nearly\t{ENHANCER}\nventral\tsna\nventral\ttwist\n".encode(),
}


@pytest.fixture
def load(run, tmp_path):  # noqa: F811
    def load(what, files, *options):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return run("import", what, *(tmp_path / name for name in files), *options)

    return load


@pytest.fixture
def command(run):  # noqa: F811
    return run


@pytest.fixture
def stored(load):
    reference.load_genes()
    code, _, err = load("sequences", FILES)
    assert code == 0
    return err


def contents():
    return set(
        Sequence.objects.values_list("region__label__gene__symbol", "region__kind", "species", "bases")
    )


def test_a_genes_region_gathers_its_species_under_any_names(stored):
    assert contents() == {
        ("sna", "upstream", "Dmel", SNA),
        ("sna", "upstream", "Dyak", reverse_complement(SNA[5:])),
        ("twi", "upstream", "Dmel", TWI),
        (None, "upstream", "Dmel", "ACGT"),
        ("Su(H)", "enhancer", "Dmel", "AC-GT"),
        ("Su(H)", "enhancer", "Dvir", "ACCGT"),
    }
    assert Region.objects.count() == 4
    assert "no gene matches: peak17" in stored
    assert not Gene.objects.provisional().exists()
    assert {one.name: one.regions.count() for one in RegionSet.objects.all()} == {"early": 1, "ventral": 2}


def test_sequences_may_come_before_the_gene_tables(load):
    load("sequences", {"a.fa": fasta({"CG3956": SNA})})
    reference.load_genes()
    assert Region.objects.get().gene.fbgn == reference.SNA


def test_again_changes_nothing_and_other_bases_need_asking_for(load, stored):
    before = list(Sequence.objects.values().order_by("pk"))
    code, _, err = load("sequences", FILES)
    assert (code, "added" in err) == (0, False)
    code, _, err = load("sequences", {"new.fa": fasta({"twi": "GGGG"})})
    assert (code, "--replace" in err) == (1, True)
    assert load("sequences", {"new.fa": fasta({"twi": "GGGG"})}, "--replace", "--dry-run")[0] == 0
    assert list(Sequence.objects.values().order_by("pk")) == before
    load("sequences", {"new.fa": fasta({"twi": "GGGG"})}, "--replace")
    assert Sequence.objects.get(region__name="CG2956").bases == "GGGG"


def test_a_refused_file_stores_nothing_and_the_others_go_on(load):
    files = {"bad.fa": fasta({"eve": "ACGT", "ftz": "MKVLE"}), "notes.txt": "hello", "good.fa": ">hb\nACGT"}
    code, _, err = load("sequences", files | {"sets.csv": "set,gene\na,hb\na,eve\n"})
    assert code == 1
    assert all(cause in err for cause in ("not protein", "notes.txt is not FASTA", "stored for eve"))
    assert [region.name for region in RegionSet.objects.get().regions.all()] == ["hb"]
    assert Region.objects.count() == 1


def test_another_species_genome_joins_by_a_table_of_orthologs(load, stored):
    annotation = GFF3.replace(b"ID=FBgn0003448;Name=sna", b"ID=GJ1;Name=Dvir\\GJ1")
    files = {"genome.fa": fasta(GENOME), "genes.gff": annotation, "map.csv": "ortholog,gene\nGJ1,twi\n"}
    assert load("sequences", files, "--species", "D. virilis", "--length", 30)[0] == 0
    assert Sequence.objects.get(region__name="CG2956", species="Dvir").bases == GENOME["chr2L"][70:100]


def test_a_genome_gives_a_stored_region_its_place(load):
    assert load("sequences", {"up.fa": fasta({reference.SNA: GENOME["chr2L"][70:100]})})[0] == 0
    assert load("sequences", {"genome.fa": fasta(GENOME), "genes.gff": GFF3}, "--length", 30)[0] == 0
    sequence = Sequence.objects.get(region__name=reference.SNA)
    assert (sequence.contig, sequence.start, sequence.strand) == ("chr2L", 70, "+")


def test_with_no_path_the_public_genome_is_downloaded_and_cut(command, monkeypatch):
    with servers.serving(monkeypatch) as site:
        monkeypatch.setenv("FLYEXPRESS_GENOME_URL", f"{site.url}/dm6.fa.gz")
        monkeypatch.setenv("FLYEXPRESS_GFF_URL", f"{site.url}/dm6.gtf.gz")
        site.files["/dm6.fa.gz"] = gzip.compress(fasta(GENOME).lower().replace(b"2l", b"2L"))
        code, _, err = command("import", "sequences")
        assert (code, "404" in err, Sequence.objects.count()) == (1, True, 0)
        site.files["/dm6.gtf.gz"] = gzip.compress(GTF)
        site.faults["/dm6.fa.gz"].append(servers.cut_off_with_no_length)
        assert command("import", "sequences")[0] == 0
    assert ("sna", "upstream", "Dmel", GENOME["chr2L"][:100]) in contents()


def test_admin_imports_sequences_in_a_job_and_drops_its_copies(
    curator_client, django_capture_on_commit_callbacks
):
    url, uploads = "/admin/motifs/region/add/", [SimpleUploadedFile("a.fa", b">eve\nACGT\n")]
    assert "choose files or the download" in curator_client.post(url, {"length": 2000}).text
    with django_capture_on_commit_callbacks(execute=True):
        reply = curator_client.post(url, {"uploads": uploads, "length": 2000, "kind": "enhancer"})
    assert "enhancers added" in curator_client.get(reply["Location"]).text
    assert contents() == {("eve", "enhancer", "Dmel", "ACGT")}
    assert not default_storage.exists(Job.objects.get().parameters["files"][0][1])


def test_page_rest_and_command_export_the_same_and_name_what_is_missing(client, command, stored):
    code, out, err = command("motifs", "sequences", "twi", "snail", "dl", "Dl", "--species", "Dyak,Dmel,Dana")
    records = {record.id: str(record.seq) for record in SeqIO.parse(io.StringIO(out), "fasta")}
    sna = reference.OLD_SNA
    assert records == {"CG2956_Dmel": TWI, f"{sna}_Dmel": SNA, f"{sna}_Dyak": reverse_complement(SNA[5:])}
    asked = {"genes": ["twi snail", "dl,\r\nDl"], "species": ["Dyak", "Dmel", "Dana"]}
    for remark in (
        "stored for dl.",
        "Missing in D. yakuba: twi.",
        "None has a sequence in D. ananassae",
        "synonym",
    ):
        assert remark in err
        assert remark in client.get("/sequences/", asked).text
    for send in (client.get, client.post):
        for url in ("/sequences/", "/api/v1/sequences/"):
            assert (code, send(url, asked | {"tool": "meme"}).text) == (0, out)
    reply = client.post("/api/v1/sequences/", asked, "application/json").json()
    assert (reply["missing"], reply["without"]) == ({"Dyak": ["twi"], "Dana": ["twi", "sna"]}, ["dl"])


@pytest.mark.parametrize(
    "asked",
    [{"genes": "nothing", "tool": "meme"}, {"genes": "sna", "set": "early"}, {"set": "late"}, {"cluster": 9}],
)
def test_a_choice_that_gives_nothing_is_explained(client, stored, asked):
    page, reply = client.get("/sequences/", asked), client.get("/api/v1/sequences/", asked)
    assert (page.status_code, reply.status_code) == (400, 400)
    assert str(page.context["error"]) == reply.json()["detail"]


def test_an_export_has_names_that_tools_keep_and_imports_again(command, load, stored):
    plain, aligned = (
        command("motifs", "sequences", "early", "--for", tool)[1] for tool in ("meme", "aligned")
    )
    assert [bool(re.fullmatch(r"[\w.]{1,24}", name)) for name in re.findall(r">(\S+)", plain)] == [True] * 2
    assert ("\nACGT\n" in plain, "\nAC-GT\n" in aligned) == (True, True)
    assert "2 sequences already stored" in load("sequences", {"again.fa": aligned})[2]
    groups = command("motifs", "sequences", "ventral", "--for", "phylocon")[1].split("\\\\\n")
    assert ["".join(group.split()).split("\\")[1::2] for group in groups] == [[SNA, SNA[5:]], [TWI], []]


def test_phyme_gets_orthologs_on_one_strand_and_its_sites_return_to_the_stored_one(client, load, stored):
    archive = zipfile.ZipFile(
        io.BytesIO(client.get("/sequences/", {"genes": "sna", "tool": "phyme"}).content)
    )
    file = f"{reference.OLD_SNA}.fna"
    records = SeqIO.parse(io.StringIO(archive.read(f"sequences/{file}").decode()), "fasta")
    assert {one.id: one.seq for one in records} == {"SPECIES_0": SNA, "SPECIES_2": SNA[5:]}
    assert "SPECIES_2\tD. yakuba" in archive.read("species.txt").decode()
    found = f"ttCAGGTaa\t>SPECIES_2_{file}\tMOTIF_1\t5\t9\t0.9\t+\tAligned\n"
    load("motifs", {"out.txt": samples.PHYME[: samples.PHYME.index("ttCAG")] + found})
    site = Site.objects.get()
    assert (site.sequence.species, site.strand) == ("Dyak", "-")
    assert site.sequence.bases[site.start : site.end] == "ACCTG"


@pytest.mark.parametrize("name", ["MEME_TEXT", "MEME_XML", "FIMO", "FIMO_GFF", "PHYME"])
def test_every_tools_sites_are_stored_alike_and_unmatched_names_are_kept(load, stored, name):
    code, out, err = load(
        "motifs", {"out": getattr(samples, name).replace("geneA", "sna")}, "--format", "json"
    )
    reply = json.loads(out)
    assert (code, reply["motifs"], reply["hits"], reply["files"][0]["unmatched"]) == (0, 1, 2, ["gene#B"])
    assert "no gene matches: gene#B" in err
    assert list(Site.objects.values_list("gene__symbol", "sequence__bases", "start", "end", "strand")) == [
        ("sna", SNA, 10, 15, "+"),
        (None, None, 2, 7, "-"),
    ]


def test_sites_in_other_bases_under_a_stored_name_are_not_drawn_on_it(load, stored):
    assert "not in the bases stored for twi" in load("motifs", {"a": samples.FIMO.replace("geneA", "twi")})[2]
    assert Site.objects.values_list("gene__symbol", "sequence").first() == ("twi", None)


def test_again_adds_nothing_but_finds_genes_that_have_come_since(load):
    text = samples.MEME_TEXT.replace("geneA", "sna")
    load("motifs", {"meme.txt": text})
    before = list(Site.objects.values())
    again = load(
        "motifs", {"copy.gz": gzip.compress(text.replace("\n", "\r\n").encode())}, "--format", "json"
    )
    assert (json.loads(again[1])["hits"], list(Site.objects.values())) == (2, before)
    reference.load_genes()
    load("motifs", {"meme.txt": text})
    assert list(Site.objects.values_list("gene__symbol", flat=True)) == ["sna", None]
    assert (MotifSet.objects.count(), Motif.objects.count()) == (1, 1)


def test_a_database_names_the_motifs_that_came_before_it_and_a_finders_file_names_none(load, command):
    load("motifs", {"meme.txt": samples.MEME_TEXT, "mine.txt": samples.MINIMAL})
    load(
        "motifs", {"jaspar.txt": samples.JASPAR.replace("zld", "vfl") + LIBRARY.decode().replace("vfl", "x")}
    )
    rows = json.loads(command("motifs", "list", "zelda", "--format", "json")[1])
    assert [(row["factor"], row["known"]) for row in rows] == [("Zelda", "MA9999.1")] * 2 + [("Zelda", None)]
    load("motifs", {"fimo.tsv": samples.FIMO.replace("CAGGT\tzld", "MA9999.1\tvfl")})
    assert Motif.objects.filter(set__name="fimo.tsv").get().consensus == "CAGGT"


def test_no_hits_is_a_success_and_a_refused_file_stores_nothing(load):
    entities = samples.MEME_XML.replace("<!ELEMENT", '<!ENTITY a "b">\n<!ELEMENT')
    for text in (samples.MEME_XML[:-200], entities, "", samples.MINIMAL.replace("CAGGT", "x" * 999)):
        code, _, err = load("motifs", {"bad.txt": text})
        assert (code, "Skipped: bad.txt" in err) == (1, True)
    assert load("motifs", {"good": samples.FIMO}, "--dry-run")[0] == 0
    assert "no cluster 7" in load("motifs", {"good": samples.FIMO}, "--cluster", 7)[2]
    assert not MotifSet.objects.exists()
    code, out, _ = load("motifs", {"none": samples.FIMO_HEADER + samples.FIMO_FOOTER}, "--format", "json")
    assert (code, json.loads(out)["hits"]) == (0, 0)


def test_admin_and_rest_attach_a_file_to_a_cluster(curator_client, program, client):
    cluster = Cluster.objects.create(run=Run.objects.create(), stage_ranges=["4-6"])
    marked = samples.MEME_TEXT.replace("geneA", "=<b>&")

    def upload(text):
        return SimpleUploadedFile("meme.txt", text.encode())

    url = "/api/v1/motif-sets/import/"
    assert client.post(url, {"file": upload(marked)}).status_code == 401
    assert "cut off" in program.post(url, {"file": upload(samples.MEME_XML[:-99])}).json()["detail"]
    assert program.post(url, {"file": upload(marked), "clutser": cluster.pk}).status_code == 400
    replies = [program.post(url, {"file": upload(marked), "cluster": cluster.pk}) for _ in range(2)]
    assert [(one.status_code, one.json()["hits"]) for one in replies] == [(201, 2), (200, 2)]
    url = "/admin/motifs/motifset/add/"
    assert "Nothing was stored" in curator_client.post(url, {"upload": upload("hello")}).text
    page = curator_client.post(url, {"upload": upload(samples.FIMO), "cluster": cluster.pk}, follow=True)
    assert "no gene matches: geneA, gene#B" in page.text
    assert cluster.motif_sets.count() == MotifSet.objects.count() == 2
    motif = Motif.objects.get(set=replies[0].json()["set"])
    assert "=&lt;b&gt;&amp;" in client.get(motif.get_absolute_url()).text
    hits = f"/api/v1/motifs/{motif.pk}/hits/"
    assert ",'=<b>&," in client.get(hits).text
    assert client.get(hits, {"layout": "bed"}).text.splitlines()[1] == "gene#B\t2\t7\tCAGGT\t27\t-"


def test_every_real_tools_file_imports_with_its_counts_or_is_refused(real_data, command, client):
    code, out, err = command("import", "motifs", real_data / "motif_tools", "--format", "json")
    expected = []
    for name, patterns in sorted(REAL.items()):
        if name.startswith("motif_tools/"):
            motifs, sites = (re.findall(one, (real_data / name).read_text(), re.M) for one in patterns)
            expected.append((len(set(motifs)) if "(" in patterns[0] else len(motifs), len(sites)))
    rows = json.loads(out)["files"]
    assert [(row["motifs"], row["hits"]) for row in rows] == expected
    assert (Motif.objects.count(), Site.objects.count()) == tuple(map(sum, zip(*expected, strict=True)))
    assert (code, MotifSet.objects.count(), err.count("Skipped:")) == (1, len(expected), 5)
    for one in MotifSet.objects.all():
        assert client.get(one.motifs.first().get_absolute_url()).status_code == 200


def test_the_real_enhancers_lead_to_zelda(real_data, command):
    folder = real_data / "sequences"
    assert command("import", "sequences", folder / "aligned", *folder.glob("redfly*"))[0] == 0
    assert (Region.objects.filter(kind="enhancer").count(), Region.objects.count()) == (789 + 9, 789 + 9)
    command("import", "motifs", *real_data.glob("motifs/*.jaspar"))
    first = json.loads(command("motifs", "discover", "blastoderm.mapping1", "--format", "json")[1])[0]
    assert ("CAGGTAG" in first["name"], first["factor"]) == (True, "Zelda")
