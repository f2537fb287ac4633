"""From a cluster to its motif, the genome scan and the check, on planted data."""

import csv
import io
import json
from urllib.parse import quote

import numpy as np
import pytest
from Bio import motifs as biopython
from Bio.Seq import reverse_complement
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from clustering.models import Cluster, Run
from clustering.motifs import checks, finding, genome
from clustering.motifs.importer import import_motifs
from clustering.motifs.models import Motif, MotifSet, PatternCheck, RegionSet, Scan, Sequence
from clustering.motifs.sequences.choice import choose, of_cluster
from clustering.motifs.sequences.importer import Options, import_sequences
from flyexpress.catalog.genes import settle
from flyexpress.catalog.models import Collection, Gene, GeneLabel, Job
from tests.embryos import add_images
from tests.motifs import planted
from tests.motifs.planted import FURTHER, OWN, WORD
from tests.motifs.samples import FIMO_HEADER
from tests.site.test_reference_commands import run  # noqa: F401

pytestmark = pytest.mark.django_db
UPSTREAM = planted.upstream()


@pytest.fixture(scope="module")
def cluster(django_db_setup, django_db_blocker):
    """Made once, inside a transaction that each test's own lies within."""
    with django_db_blocker.unblock(), transaction.atomic():
        add_images(planted.embryos())
        sets = "set,gene\n" + "".join(f"ventral,{gene}\n" for gene in OWN)
        import_sequences([("a.fa", planted.fasta(UPSTREAM.bases)), ("sets.csv", sets.encode())], Options())
        import_motifs(planted.LIBRARY, "library.jaspar")
        made = Cluster.objects.create(run=Run.objects.create(), stage_ranges=["4-6", "7-8", "9-10"])
        made.run.collections.set(Collection.objects.all())
        made.genes.set(Gene.objects.filter(symbol__in=OWN))
        place = finding.set_for(of_cluster(made))
        checks.check_scans(genome.scan_genome(finding.discover_motifs(place)[:1]), place)
        yield made
        transaction.set_rollback(True)


@pytest.fixture
def motif(cluster):
    return Motif.objects.filter(set__cluster=cluster).first()


@pytest.fixture
def rows(run):  # noqa: F811
    def rows(*arguments):
        code, out, err = run("motifs", *arguments, "--format", "json")
        return json.loads(out) if code == 0 else err

    return rows


def symbols(ids):
    return [Gene.objects.get(pk=pk).symbol for pk in ids]


def test_the_commands_find_the_motif_name_it_and_retrieve_the_further_genes(cluster, motif, rows):
    first = rows("discover", "--cluster", cluster.pk)[0]
    assert (first["id"], first["factor"]) == (motif.pk, "Zelda")
    assert WORD in first["name"] or reverse_complement(WORD) in first["name"]
    assert Scan.objects.filter(motif=motif).exists()  # finding the same again keeps what was done with it
    enriched = rows("enrich", "ventral")
    assert [(row["factor"], row["corrected"] < 0.05) for row in enriched[:2]] == [
        ("Zelda", True),
        (enriched[1]["factor"], False),
    ]
    assert {row["name"] for row in rows("scan", "Zelda", "--limit", 17, "--p-value", 2e-5)} == {
        *OWN,
        *FURTHER,
    }
    for arguments in ([motif.pk], ["vfl", "--cluster", cluster.pk], ["vfl", "--set", "ventral"]):
        assert [row["p_value"] < 0.01 for row in rows("check", *arguments)] == [True, True]
    assert "no genes to compare with" in rows("check", "vfl")
    assert "at least 3 are needed" in rows("discover", *OWN[:2], "nothing")
    assert "at most 0.001" in rows("scan", "vfl", "--p-value", 0.5)


def test_the_check_leaves_out_the_own_genes_and_is_not_significant_once_shuffled(motif):
    by_patterns, by_terms = PatternCheck.objects.all()
    assert set(symbols(by_patterns.retrieved)[: len(FURTHER)]) == set(FURTHER)
    assert set(symbols(by_patterns.own)) == set(OWN)
    assert (by_patterns.candidates, by_patterns.p_value < 0.01, by_terms.p_value < 0.01) == (25, True, True)
    p_values = []
    for seed in range(5):
        planted.shuffle_patterns(seed)
        p_values.append(checks.check_scans([motif.scan], motif.set)[0].p_value)
    assert np.median(p_values) > 0.2
    assert sum(p_value < 0.05 for p_value in p_values) <= 1


def test_stored_hits_are_the_planted_sites_and_biopythons(client, cluster):
    known = Motif.objects.get(factor="vfl")
    genome.scan_genome([known], p_value=2e-5)
    url = f"/api/v1/motifs/{known.pk}/"
    hits = list(csv.DictReader(io.StringIO(client.get(f"{url}hits/").text)))
    found = {(hit["gene"], int(hit["start"]), {"plus": "+", "minus": "-"}[hit["strand"]]) for hit in hits}
    assert found >= {(gene, *site) for gene, sites in UPSTREAM.sites.items() for site in sites}
    assert {hit["site"] for hit in hits} == {WORD}
    exported = biopython.read(io.StringIO(client.get(f"{url}meme/").text), "minimal")
    scores = exported.counts.normalize(0.01).log_odds()
    assert found == {
        (gene, int(at) % planted.LENGTH, "+" if at >= 0 else "-")
        for gene, bases in UPSTREAM.bases.items()
        for at, _ in scores.search(bases, scores.max - 0.1)
    }
    bed = [line.split("\t") for line in client.get(f"{url}hits/?layout=bed").text.splitlines()]
    assert {(name, int(start), int(end), strand) for name, start, end, _, _, strand in bed} == {
        (f"{gene}_Dmel", start, start + len(WORD), strand) for gene, start, strand in found
    }
    assert "is not known" in client.get(f"{url}hits/?layout=genome-bed").json()["detail"]


def test_a_known_motifs_scan_leads_to_its_checks_for_those_who_may_see_them(client, motif):
    known = Motif.objects.get(factor="vfl")
    checks.check_scans(genome.scan_genome([known]), motif.set)
    link = f'href="?set={motif.set_id}"'
    assert link in client.get(f"/motifs/{known.pk}/scan/").text
    Collection.objects.update(public=False)
    assert link not in client.get(f"/motifs/{known.pk}/scan/").text


def test_a_files_motif_is_counted_in_all_of_its_clusters_genes(client, cluster):
    start, strand = UPSTREAM.sites[OWN[0]][0]
    row = ["MA0001.1", "vfl", f"{OWN[0]}_Dmel", start + 1, start + len(WORD), strand, 9, 1e-5, 0.1, WORD]
    text = FIMO_HEADER + "\t".join(map(str, row)) + "\n"
    imported = import_motifs(text.encode(), "fimo.tsv", cluster=cluster).set.motifs.get()
    assert imported.sites.get().sequence.region.name == OWN[0]
    (conserved,) = client.get(f"/api/v1/motifs/{imported.pk}/").json()["conservation"]
    assert (conserved["genes"], conserved["with_site"]) == (len(OWN), len(OWN))


def test_sites_and_checks_follow_a_gene_that_a_curator_replaces(client, cluster, motif):
    text = f"{FIMO_HEADER}MA0001.1\tvfl\t{OWN[0]}_Dmel\t1\t{len(WORD)}\t+\t9\t1e-5\t0.1\t{WORD}\n"
    imported = import_motifs(text.encode(), "fimo.tsv", cluster=cluster).set.motifs.get()
    check = PatternCheck.objects.get(measure="patterns")
    curator = User.objects.create(username="chooser")
    for number, gene in enumerate([Gene.objects.get(symbol=OWN[0]).pk, check.retrieved[0]]):
        heir = Gene.objects.create(symbol=f"heir{number}", fbgn=f"FBgn900000{number}")
        settle(GeneLabel.objects.get(gene=gene), heir, user=curator)
    check.refresh_from_db()
    assert imported.sites.get().gene.symbol == "heir0"
    assert sorted(symbols(check.own)) == sorted(["heir0", *OWN[1:]])
    assert symbols(check.retrieved)[0] == "heir1"
    assert "heir1" in client.get(f"/motifs/{motif.pk}/scan/").text


def test_a_library_that_is_withdrawn_names_no_motif(motif):
    assert motif.resemblances.exists()
    import_motifs(planted.LIBRARY, "library.jaspar", known=False)
    assert not motif.resemblances.exists()


def test_hits_in_the_genome_allow_for_the_genes_strand(client, cluster):
    contig = "A" * 20 + WORD + "C" * 42 + reverse_complement(WORD) + "A" * 22
    genes = "2L\t.\tgene\t41\t45\t.\t+\t.\tID=left\n2L\t.\tgene\t50\t55\t.\t-\t.\tID=right\n"
    import_sequences([("g.fa", planted.fasta({"2L": contig})), ("g.gff", genes.encode())], Options())
    known = Motif.objects.get(factor="vfl")
    genome.scan_genome([known], p_value=2e-5)
    lines = client.get(f"/api/v1/motifs/{known.pk}/hits/?layout=genome-bed").text.splitlines()
    assert [(*cells[:3], cells[5]) for cells in map(str.split, lines)] == [
        ("2L", "20", "28", "+"),
        ("2L", "70", "78", "-"),
    ]


def test_a_scan_knows_when_the_sequences_have_changed(client, motif):
    url = f"/motifs/{motif.pk}/scan/"
    assert "have changed" not in client.get(url).text
    import_sequences([("b.fa", planted.fasta({FURTHER[0]: "ACGT" * 9}))], Options(replace=True))
    assert "have changed" in client.get(url).text
    for route in ("hits", "genes"):
        assert client.get(f"/api/v1/motifs/{motif.pk}/{route}/").status_code == 409
    assert genome.is_current(genome.scan_genome([motif])[0])
    assert FURTHER[0] not in client.get(f"/api/v1/motifs/{motif.pk}/hits/").text
    assert not PatternCheck.objects.exists()


def test_rest_runs_the_path_in_jobs(program, cluster, django_capture_on_commit_callbacks):
    def finished(url, data):
        with django_capture_on_commit_callbacks(execute=True):
            reply = program.post(url, data, format="json")
        assert (reply.status_code, program.get(reply["Location"]).json()["state"]) == (202, "done")
        return reply.json()["set"]

    place = finished("/api/v1/motif-sets/", {"genes": OWN, "known": True})
    assert program.get(f"/api/v1/motif-sets/{place}/known/").json()["results"][0]["factor"] == "Zelda"
    url = f"/api/v1/motifs/{program.get('/api/v1/motifs/', {'set': place}).json()['results'][0]['id']}/"
    assert program.get(f"{url}genes/").status_code == 404
    finished(f"{url}scan/", {"top": 9, "stage_ranges": ["4–6", "7-8", "9-10"]})
    detail = program.get(url).json()
    assert set(symbols(detail["checks"][0]["genes"])) == set(FURTHER)
    assert [(row["species"], row["with_site"]) for row in detail["conservation"]] == [("Dmel", len(OWN))]
    ranked = program.get(f"{url}genes/?limit=5&offset=3").json()
    assert ([row["rank"] for row in ranked["results"]], ranked["count"]) == (
        [4, 5, 6, 7, 8],
        detail["scan"]["genes"],
    )
    assert len(program.get(f"{url}genes/?export=csv").text.splitlines()) == ranked["count"] + 1
    for bad in ({"top": 1}, {"p_value": 0}, {"stage_ranges": ["5-9"]}, {"cluster": 10**9}, {"tpo": 5}, [1]):
        assert program.post(f"{url}scan/", bad, format="json").status_code == 400


def test_admin_starts_the_work_once_and_deletes_it(curator_client, motif, django_capture_on_commit_callbacks):
    def act(model, action, row, **more):
        data = {"action": action, "_selected_action": [row.pk], **more}
        return curator_client.post(f"/admin/motifs/{model}/", data, follow=True)

    assert "Waiting for the worker" in act("regionset", "find_motifs", RegionSet.objects.get()).text
    act("regionset", "find_motifs", RegionSet.objects.get())
    assert Job.objects.count() == 1
    with django_capture_on_commit_callbacks(execute=True):
        act("motifset", "scan", MotifSet.objects.get(origin="library"))
    assert Scan.objects.count() == 4
    for row in (motif, motif.set, motif.scan, PatternCheck.objects.first(), Sequence.objects.first()):
        assert curator_client.get(f"/admin/motifs/{row._meta.model_name}/{row.pk}/change/").status_code == 200
    act("motifset", "delete_selected", motif.set, post="yes")
    assert (Scan.objects.count(), PatternCheck.objects.count()) == (3, 0)


def addresses(motif):
    known, place = Motif.objects.get(factor="vfl").pk, motif.set
    return [
        *(f"/motifs/{motif.pk}/{page}" for page in ("", "scan/")),
        *(f"/motifs/{known}/{page}?set={place.pk}" for page in ("", "scan/")),
        *(f"/api/v1/motifs/{motif.pk}/{route}" for route in ("", "meme/", "hits/", "genes/")),
        *(f"/api/v1/motif-sets/{place.pk}/{route}" for route in ("", "meme/", "known/")),
        *(f"{root}/sequences/?cluster={place.cluster_id}" for root in ("", "/api/v1")),
        place.get_absolute_url(),
    ]


def test_motifs_and_checks_are_as_private_as_the_images_behind_them(client, curator_client, motif):
    known = Motif.objects.get(factor="vfl")
    public = finding.set_for(choose(set_name="ventral", viewer=None))
    for place in (motif.set, public):
        checks.check_scans(genome.scan_genome([known]), place)
    listings = [
        "/motifs/",
        "/motifs/?q=zld",
        "/api/v1/motif-sets/",
        "/api/v1/motifs/",
        "/api/v1/motifs/?q=zld",
    ]

    def seen(browser):
        texts = [browser.get(url).text for url in listings]
        return (
            {browser.get(url).status_code == 200 for url in addresses(motif)},
            {motif.set.name in text or f'"id":{motif.pk},' in text for text in texts},
            len(browser.get(f"/api/v1/motifs/{known.pk}/").json()["checks"]),
        )

    assert seen(client) == ({True}, {True}, 4)
    Collection.objects.update(public=False)
    assert seen(client) == ({False}, {False}, 0)
    assert seen(curator_client) == ({True}, {True}, 4)


def test_odd_addresses_get_an_answer_and_no_error_page(client, motif):
    for value in ("9" * 30, "-1", "1.5", "٣", "<b>'%"):
        for url in (
            *(f"/api/v1/motifs/?{name}=" for name in ("set", "cluster", "q")),
            *(f"/sequences/?genes={OWN[0]}&{name}=" for name in ("cluster", "kind", "species", "tool")),
            *(f"/motifs/{motif.pk}/{page}=" for page in ("?set", "scan/?page")),
        ):
            reply = client.get(url + quote(value))
            assert (reply.status_code in (200, 400, 404), "<b>'" in reply.text and "html" in reply.text) == (
                True,
                False,
            )


def test_a_pages_queries_do_not_grow_with_its_rows(client, motif):
    finding.enrich_known(motif.set)
    for url in (
        "/motifs/",
        "/motifs/?q=MA",
        f"/sequences/?genes={','.join(planted.UNSEEN)}",
        *addresses(motif),
    ):
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        assert len(queries) <= 22, url
