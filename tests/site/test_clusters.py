import csv
import io
import json
import re

import numpy as np
import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image as Pillow

from clustering.models import Cluster, Run
from clustering.runs import new_run, run_now, start
from flyexpress.catalog.jobs import run_job
from flyexpress.catalog.models import Collection, Gene, GeneLabel, Image
from flyexpress.catalog.removal import delete_images
from tests.clustering.fixtures import lab, run  # noqa: F401
from tests.clustering.planted import PLANTED_TERM, painted
from tests.embryos import add_images

# ruff: noqa: F811

pytestmark = pytest.mark.django_db
RUNS, ADD = "/api/v1/cluster-runs/", "/admin/clustering/run/add/"


@pytest.fixture
def found(run):
    return run.clusters.through_time().get()


def addresses(run):
    cluster = run.clusters.first()
    return [
        *(run.get_absolute_url(), cluster.get_absolute_url(), cluster.pattern_url()),
        *(f"/clusters/{cluster.pk}/terms/", f"{RUNS}{run.pk}/", f"{RUNS}{run.pk}/csv/"),
        *(f"/api/v1/clusters/{cluster.pk}/{part}" for part in ("", "csv/", "genes/")),
    ]


def test_a_run_is_started_and_repeated_and_deleted_in_admin(
    lab, curator_client, django_capture_on_commit_callbacks
):
    defaults = {field.name: field.value() or "" for field in curator_client.get(ADD).context["form"]}
    assert "reach over several ranges" in curator_client.post(ADD, defaults | {"stages": "5-9"}).text
    with django_capture_on_commit_callbacks(execute=True):
        reply = curator_client.post(ADD, defaults)
    new, first = Run.objects.all()
    assert reply.url == new.get_absolute_url()
    assert new.parameters == first.parameters
    assert sorted(map(str, new.clusters.through_time().get().genes.all())) == sorted(lab.genes)

    listed, chosen = "/admin/clustering/run/", {"_selected_action": new.pk}
    with django_capture_on_commit_callbacks(execute=True):
        curator_client.post(listed, chosen | {"action": "repeat"})
    assert "same clusters and sets" in curator_client.get(Run.objects.first().get_absolute_url()).text
    curator_client.post(listed, chosen | {"action": "delete_selected", "post": "yes"})
    assert Run.objects.count() == 2
    assert not Cluster.objects.filter(run=new.pk).exists()


def test_a_program_starts_a_run_and_reads_its_sets(lab, program, client):
    reply = program.post(
        RUNS, {"name": "mine", "stages": ["4-6", "7-8"], "source": "both", "k": 5}, format="json"
    )
    assert (reply.status_code, reply.json()["state"]) == (202, "waiting")
    run_job(reply.json()["job"])
    run = client.get(reply["Location"]).json()
    assert (run["state"], run["collections"], run["parameters"]["source"]) == ("done", ["lab"], "both")
    assert [(tree["period"], tree["k"], tree["image_k"]) for tree in run["trees"]] == [
        ("4-6", 5, 5),
        ("7-8", 5, 5),
    ]

    (listed,) = client.get("/api/v1/clusters/", {"run": run["id"], "kind": "set"}).json()["results"]
    found = client.get(listed["url"]).json()
    assert sorted(member["gene"]["symbol"] for member in found["members"]) == sorted(lab.genes[:-1])
    assert [period["enriched_terms"][0]["name"] for period in found["periods"]] == [PLANTED_TERM] * 2
    assert found["simulated"] is True
    gene = Gene.objects.get(symbol="nan").pk
    assert client.get("/api/v1/clusters/", {"gene": gene, "period": "07–08"}).json()["count"] == 2
    assert program.post(f"{run['url']}repeat/").json()["repeats"] == run["id"]
    assert program.delete(run["url"]).status_code == 204


def test_a_gap_is_named_in_the_reply(found, client):
    members = client.get(f"/api/v1/clusters/{found.pk}/").json()["members"]
    (sightings,) = (member["sightings"] for member in members if member["gene"]["symbol"] == "sim-6")
    assert sightings[1] == {"period": "7-8", "status": "no image", "cluster": None, "image": None}
    assert sightings[0]["image"] == Image.objects.get(labels__text="sim-6", stage_range="4-6").pk


@pytest.mark.parametrize("body", [{"K": 5}, {"k": 900}, {"stages": "4-6"}, {"collections": ["none"]}, [1]])
def test_a_bad_request_starts_nothing(run, program, body):
    reply = program.post(RUNS, body, format="json")
    assert reply.status_code == 400
    assert reply.json()["detail"]
    assert Run.objects.count() == 1


def test_only_curators_start_or_delete_runs(run, client, django_user_model):
    client.force_login(django_user_model.objects.create_user("staff", is_staff=True))
    for address in (RUNS, f"{RUNS}{run.pk}/repeat/", ADD, f"{run.get_absolute_url()}repeat/"):
        assert client.post(address).status_code == 403, address
    assert client.delete(f"{RUNS}{run.pk}/").status_code == 403
    assert Run.objects.count() == 1


def test_a_run_goes_private_with_its_collection(run, client, curator_client):
    assert {client.get(address).status_code for address in addresses(run)} == {200}
    assert "Cluster" in client.get("/clusters/", {"gene": "nan"}).text.partition("the newest runs first")[2]
    Collection.objects.update(public=False)
    assert {client.get(address).status_code for address in addresses(run)} == {404}
    assert {curator_client.get(address).status_code for address in addresses(run)} == {200}
    assert "no run yet" in client.get("/clusters/", {"gene": "nan"}).text
    assert client.get(RUNS).json()["count"] == client.get("/api/v1/clusters/").json()["count"] == 0


def test_a_sets_page_shows_its_pattern_members_and_terms(found, client):
    page = client.get(found.get_absolute_url()).text
    assert f"id {found.pk}, as in <code>--cluster {found.pk}</code>" in page
    assert "&lt;b&gt;twi" in page
    assert "<b>twi" not in page
    assert "simulated" in page
    assert len(re.findall(r"/images/\d+/frame", page)) == 17
    assert len(re.findall(r"no image\s*</td>", page)) == 1
    assert "6 of 6" in client.get(f"/clusters/{found.pk}/terms/").text
    green = np.asarray(Pillow.open(io.BytesIO(client.get(found.pattern_url("7-8")).content)))[..., 1]
    assert green[108, 176] > 200 > 40 > green[30, 176]  # yellow on the ventral side, purple on the dorsal
    assert client.get(found.pattern_url("13-16")).status_code == 404


def test_the_overview_links_every_cluster_of_the_chosen_stage(run, client):
    tree = client.get(run.get_absolute_url(), {"stage": "9-10"}).text.partition('id="tree"')[2]
    linked = set(map(int, re.findall(r'href="/clusters/(\d+)/"', tree)))
    assert linked == {cluster.pk for cluster in run.clusters.filter(period="9-10")}
    assert client.get(run.get_absolute_url(), {"stage": "13-16"}).status_code == 404


def test_a_page_follows_a_waiting_run_until_it_fails(run, client):
    waiting = start(new_run({"stages": "12"}, user=None))
    assert "every 700ms" in client.get(waiting.get_absolute_url()).text
    run_job(waiting.job_id)
    page = client.get(waiting.get_absolute_url()).text
    assert "These collections have no lateral image" in page
    assert "every 700ms" not in page
    assert "Failed" in client.get("/clusters/").text


def test_a_range_with_no_patterned_gene_has_a_page(lab, client):
    add_images([painted("blank", 12, None, np.random.default_rng(0))])
    run_now(run := new_run({}, user=None))
    assert "unstained or ubiquitous" in client.get(run.get_absolute_url(), {"stage": "11-12"}).text


def test_a_collection_is_deleted_with_its_runs_once_it_has_no_images(run, curator_client):
    url = f"/admin/catalog/collection/{run.collections.get().pk}/delete/"
    assert "delete or move them first" in curator_client.post(url, {"post": "yes"}).text
    delete_images(Image.objects.all())
    assert curator_client.post(url, {"post": "yes"}).status_code == 302
    assert not Run.objects.exists()


def test_pages_outlive_deleted_images_and_replaced_genes(run, found, client):
    delete_images(Image.objects.filter(labels__text="nan"))
    GeneLabel.objects.filter(text="sim-5").update(gene=Gene.objects.create(symbol="real", fbgn="FBgn0000001"))
    Gene.objects.get(symbol="sim-5").delete()
    page = client.get(run.clusters.get(period="4-6", genes__symbol="nan").get_absolute_url()).text
    assert "Its image is no longer here" in page
    assert "1 of its 6 genes have since been merged or split" in page
    assert {client.get(address).status_code for address in (*addresses(run), found.get_absolute_url())} == {
        200
    }


def test_queries_do_not_grow_with_the_rows(run, client):
    def queries(address):
        with CaptureQueriesContext(connection) as made:
            assert client.get(address).status_code == 200
        return len(made)

    lists = ["/clusters/", RUNS, "/api/v1/clusters/"]
    before = list(map(queries, lists))
    coarse = new_run({"k": 1}, user=None)
    run_now(coarse)
    assert list(map(queries, lists)) == before
    for few, many in zip(addresses(run), addresses(coarse), strict=True):
        if "terms" not in few and not re.fullmatch(r"/api/v1/clusters/\d+/", few):  # these test terms
            assert queries(few) == queries(many), few


def test_downloads_keep_names_as_text_and_say_that_they_are_simulated(lab, found, client):
    table = client.get(f"/api/v1/clusters/{found.pk}/csv/")
    assert f"simulated-cluster-{found.pk}.csv" in table["Content-Disposition"]
    rows, guarded = list(csv.DictReader(io.StringIO(table.text))), sorted(["'=1+1", *lab.genes[1:]])
    assert sorted(row["gene"] for row in rows) == guarded
    assert {(row["kind"], row["stages"], row["simulated"]) for row in rows} == {("set", "stage 4-10", "True")}
    assert sorted(client.get(f"/api/v1/clusters/{found.pk}/genes/").text.splitlines()) == guarded


def test_the_command_stores_prints_and_repeats_a_run(lab, capsys):
    call_command("cluster", "--stage", "4-6", "--least-genes", "23", "--format", "json")
    assert [row["kind"] for row in json.loads(capsys.readouterr().out)] == ["unplaced"] * 22
    first = Run.objects.last()
    call_command("cluster", "--repeat", first.pk)
    out, err = capsys.readouterr()
    assert re.search(r"set +4-10 +1 +6 ", out)
    assert f"same clusters and sets as run {first.pk}" in err
    call_command("cluster", "--show", first.pk, "--format", "csv")
    assert len(capsys.readouterr().out.splitlines()) == 1 + 65 + 6
    for arguments, message in (
        (["--stage", "14"], "no lateral image"),
        (["--repeat", first.pk, "--k", "3"], "keeps its parameters"),
        (["--show", "0"], "there is no run 0"),
    ):
        with pytest.raises(SystemExit):
            call_command("cluster", *arguments)
        assert message in capsys.readouterr().err
    assert Run.objects.count() == 3


def test_a_genes_clusters_are_listed_with_the_newest_run_first(run, client):
    newer = new_run({"stages": "4-6"}, user=None)
    run_now(newer)
    page = client.get("/clusters/", {"gene": "l(2)gl"}).text
    expected = [cluster.pk for one in (newer, run) for cluster in one.clusters.filter(genes__symbol="l(2)gl")]
    assert list(map(int, re.findall(r'href="/clusters/(\d+)/"', page))) == expected
    assert len(expected) == 5
