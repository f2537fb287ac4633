import csv
import io
import re

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flyexpress.catalog.models import File, Image, Job
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.importer import import_path
from staging.cycle14.model import AgeModel
from staging.cycle14.models import ConfocalEmbryo
from staging.cycle14.options import Options
from staging.cycle14.versions import AGE
from tests.cycle14.stored import add_file, flyex_table, profile_table

pytestmark = pytest.mark.django_db
ADMIN, API = "/admin/cycle14/confocalembryo/", "/api/v1/confocal/"
GENE_ROUTES = [("", ""), ("/api/v1", "confocal-profiles/")]


def sent(data, name="one.txt"):
    return SimpleUploadedFile(name, data)


def test_an_upload_gets_its_age_on_the_page_and_over_rest_and_is_not_stored(client):
    found = analyse(read_embryos(flyex_table(41), "one.txt")[0], AGE.shipped)
    page = client.post("/confocal/", {"file": sent(flyex_table(41), "<b>one.txt")}).text
    assert f"{found.age.minutes:.1f} min, {found.age.class_name}" in page
    assert (page.count("data:image/png"), "<b>one" in page) == (6, False)
    reply = client.post("/api/v1/age/", {"file": sent(flyex_table(41))}).json()
    (one,) = reply["results"]
    assert (one["low"], one["high"], one["temporal_class"]) == (
        found.age.low,
        found.age.high,
        found.age.class_name,
    )
    assert one["channels"][1]["corrected_intensities"] == pytest.approx(
        found.corrected.intensities[:, 1], abs=1e-4
    )
    assert len(reply["clock"]["training_minutes"]) == AGE.shipped.card["images"]
    assert not File.objects.exists()


def test_an_embryo_of_cycle_13_gets_a_reason_and_its_nuclei(client):
    table = flyex_table(0, nuclei=1200, cycle="13")
    page = client.post("/confocal/", {"file": sent(table)}).text
    assert all(text in page for text in ("No age", "of cycle 13", "Without background"))
    (one,) = client.post("/api/v1/age/", {"file": sent(table)}).json()["results"]
    assert [one[name] for name in ("minutes", "low", "high", "temporal_class")] == [None] * 4


@pytest.mark.parametrize("url", ["/confocal/", "/api/v1/age/"])
@pytest.mark.parametrize(
    ("data", "given", "cause"),
    [
        (b"a,b\n1,2", {}, "one.txt"),
        (None, {"channels": "eve,hb"}, "has 3"),
        (None, {"eve": "9"}, "no channel"),
    ],
)
def test_a_bad_upload_gets_its_cause(client, url, data, given, cause):
    reply = client.post(url, {"file": sent(data or flyex_table(41)), **given})
    assert (reply.status_code, cause in reply.text) == (400, True)


def test_a_model_trained_here_shows_its_embryos_to_curators_alone(client, curator_client):
    AGE.activate(AGE.add(AgeModel(AGE.shipped.parameters, AGE.shipped.card | {"data": "Unpublished"})))
    for viewer, sees in ((client, False), (curator_client, True)):
        page = viewer.post("/confocal/", {"file": sent(flyex_table(41))}).text
        reply = viewer.post("/api/v1/age/", {"file": sent(flyex_table(41))}).json()
        assert ("a training embryo" in page, "mean of the training" in page) == (sees, sees)
        assert bool(reply["clock"]["training_minutes"]) == sees
        assert ("Unpublished" in viewer.get("/model/").text) == sees


def test_a_private_embryo_shows_nowhere(client, curator_client, tmp_path):
    (public,) = add_file(tmp_path, profile_table([10], labelled=True), "a.csv")
    (secret,) = add_file(tmp_path, flyex_table(41, name="secret"), collection="own", public=False)
    gene = public.genes[0].pk
    own = [secret.get_absolute_url(), f"{API}{secret.pk}/", f"{API}{secret.pk + 1}/table/"]
    lists = {"/confocal/embryos/": "secret", API: "secret", f"/genes/{gene}/": "from nuclei"}
    lists[f"/api/v1/genes/{gene}/confocal-profiles/"] = '"from_nuclei":true'
    for viewer, status in ((client, 404), (curator_client, 200)):
        assert {viewer.get(url).status_code for url in own} == {status}
        assert {text in viewer.get(url).text for url, text in lists.items()} == {status == 200}
    assert client.patch(f"{API}{public.pk}/", {"minutes": 3}, "application/json").status_code == 401
    assert client.post(API, {"file": sent(b"x"), "collection": "a"}).status_code == 401


def test_search_lists_and_pages_follow_a_curated_age(client, program, tmp_path):
    query, other, _ = add_file(tmp_path, profile_table([50, 48, 46]), "a.csv")

    def in_class_2():
        hits = client.get(f"/api/v1/images/{query.pk}/similar/?stage=14A-T2").json()["results"]
        listed = client.get(API, {"stage": "14A-T2", "gene": "eve"}).json()["results"]
        shown = client.get("/confocal/embryos/", {"stage": "14A-T2"}).context["page"]
        browsed = client.get("/browse/", {"stage": "14A-T2"}).context["images"]
        assert set(browsed) == set(Image.objects.filter(temporal_class=2))
        assert [one["id"] for one in hits] == [one["id"] for one in listed] == [one.pk for one in shown]
        return [one["id"] for one in hits]

    assert in_class_2() == []
    reply = program.patch(f"{API}{other.pk}/", {"minutes": 9, "revision": 0}, format="json").json()
    assert (reply["minutes"], reply["temporal_class"], reply["age_source"]) == (9, "14A-T2", "curated")
    assert reply["prediction"]["minutes"] == other.minutes
    assert in_class_2() == [other.pk]
    assert '9.0 min, 14A-T2 <span class="tag curated">' in client.get(other.get_absolute_url()).text
    assert '<b>14A-T2</b> <span class="tag curated">' in client.get(f"/images/{other.pk}/").text
    for body, status in (
        ({"minutes": 5, "revision": 0}, 409),
        ({"minutes": -1}, 400),
        ({"minutes": "NaN"}, 400),
        ({"temporal_class": "14A-T9"}, 400),
        ({"minuts": 3}, 400),
        ({"minutes": None}, 200),
    ):
        assert program.patch(f"{API}{other.pk}/", body, format="json").status_code == status, body
    assert in_class_2() == []


def test_the_downloaded_tables_hold_the_nuclei_and_read_back(client, tmp_path):
    (embryo,) = add_file(tmp_path, flyex_table(41, name="=one"))
    (original,) = read_embryos(flyex_table(41), "one.txt")
    for query in ({}, {"flyex": "true"}):
        (again,) = read_embryos(client.get(f"{API}{embryo.pk}/table/", query).content, "again.txt")
        assert again.channels == original.channels
        np.testing.assert_allclose(again.nuclei.intensities, original.nuclei.intensities, atol=0.01)
    rows = list(csv.DictReader(io.StringIO(client.get(f"{API}{embryo.pk}/table/?corrected=true").text)))
    assert rows[0]["embryo"] == "'=one"
    assert np.mean([float(row["eve"]) for row in rows if float(row["ap"]) < 15]) < 5


def test_the_number_of_queries_does_not_grow_with_the_embryos(curator_client, tmp_path):
    counts = []
    for ages in ([50], [10, 30, 40]):
        gene = add_file(tmp_path, profile_table(ages), f"{len(ages)}.csv")[0].genes[0]
        with CaptureQueriesContext(connection) as queries:
            for url in ("/confocal/embryos/", API, ADMIN, "/admin/cycle14/channel/", f"/genes/{gene.pk}/"):
                assert curator_client.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_curator_imports_corrects_and_deletes_in_admin(curator_client, django_capture_on_commit_callbacks):
    def upload(**given):
        files = [sent(flyex_table(41)), sent(b"junk", "b.zip")]
        with django_capture_on_commit_callbacks(execute=True):
            return curator_client.post(f"{ADMIN}add/", {"uploads": files, "collection": "new", **given})

    assert "lack a name" in upload(channels="eve,,hb").text
    assert "nothing was stored" in curator_client.get(upload(dry_run="on").url).text
    assert not Image.objects.exists()
    assert "b.zip is not a whole zip" in curator_client.get(upload().url).text
    assert not any("files" in job.parameters for job in Job.objects.all())
    embryo = ConfocalEmbryo.objects.get()
    fields = {"seen_revision": 0, "genotype": "wild type", "collection": embryo.collection_id}
    url = f"{ADMIN}{embryo.pk}/change/"
    assert "Clear the age" in curator_client.post(url, fields | {"curated_class": 1, "curated_stage": 4}).text
    assert curator_client.post(url, fields | {"curated_class": 1}).status_code == 302
    assert "in the meantime" in curator_client.post(url, fields | {"curated_minutes": 9}).text
    assert "14A-T1, curated" in curator_client.get(ADMIN, {"age": "curated", "q": "ONE"}).text
    assert "14A-T1, curated" not in curator_client.get(ADMIN, {"age": "predicted"}).text
    history = curator_client.get(f"{ADMIN}{embryo.pk}/history/", follow=True).context["cl"].result_list
    assert {change.field for change in history} == {"curated_class", "curated_stage"}
    assert not embryo.public
    with django_capture_on_commit_callbacks(execute=True):
        curator_client.post(
            ADMIN, {"action": "delete_selected", "post": "yes", "_selected_action": embryo.pk}
        )
    assert (Image.objects.exists(), default_storage.exists(embryo.measurements.name)) == (False, False)


def test_a_program_imports_through_a_job(program, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        job = program.post(API, {"file": sent(profile_table([30]), "a.csv"), "collection": "new"}).json()
    (image,) = program.get(job["url"]).json()["report"]["images"]
    detail = program.get(f"{API}{image}/").json()
    assert (detail["name"], detail["nuclei"], detail["analysis"]["channels"][0]["image"]) == (
        "e0",
        None,
        image,
    )
    assert "only profiles" in program.get(f"{API}{image}/table/?flyex=true").text


def test_training_in_admin_needs_a_clock_and_enough_embryos(
    curator_client, django_capture_on_commit_callbacks
):
    url = "/admin/catalog/modelversion/?kind=age"
    assert "required" in curator_client.post(url, {"train": ""}).text
    with django_capture_on_commit_callbacks(execute=True):
        curator_client.post(url, {"train": "", "clock": "Ours"})
    assert "20" in Job.objects.get(state="failed").error


def test_the_command_reports_and_fails_after_a_bad_file(tmp_path, capsys):
    (tmp_path / "a.csv").write_bytes(profile_table([30, 40]))
    (tmp_path / "b.csv").write_bytes(b"x,y")
    with pytest.raises(SystemExit, match="1"):
        call_command("import", "confocal", str(tmp_path), "--collection=lab", "--public", "--simulated")
    assert "2 embryos added" in capsys.readouterr().err
    assert {(image.public, image.simulated) for image in Image.objects.all()} == {(True, True)}


ODD_TABLES = {
    "two points": "ap,ch1\n10,1\n90,2",
    "blank channel": "ap,eve,hb\n" + "\n".join(f"{ap},0," for ap in range(100)),
    "negative": "ap,eve\n" + "\n".join(f"{ap},{-ap}" for ap in range(100)),
    "huge": "ap,eve\n" + "\n".join(f"{ap},{ap % 7}e300" for ap in range(100)),
    "tiny": "ap,eve\n" + "\n".join(f"{ap},{ap % 7}e-300" for ap in range(100)),
    "one nucleus": "ap,dv,eve\n50,50,3",
    "a row of nuclei": "ap,dv,eve,hb\n" + "\n".join(f"{ap},50,{ap % 7}," for ap in range(100)),
    "odd names": "embryo,ap,<i>eve\n" + "\n".join(f'"a/\r\n<script>",{ap},{ap % 7}' for ap in range(100)),
    "nul": "embryo,ap,eve\n" + "\n".join(f"a\0b,{ap},{ap % 7}" for ap in range(100)),
    "too old": "minutes,ap,eve\n" + "\n".join(f"900,{ap},{ap % 7}" for ap in range(100)),
}


@pytest.mark.parametrize("table", ODD_TABLES.values(), ids=ODD_TABLES)
def test_an_odd_table_is_refused_everywhere_or_shown_everywhere(client, tmp_path, table):
    (tmp_path / "a.csv").write_bytes(table.encode())
    report = import_path(tmp_path / "a.csv", Options(), public=True)
    replies = [
        client.post(url, {"file": sent(table.encode(), "a.csv")}) for url in ("/confocal/", "/api/v1/age/")
    ]
    for image in Image.objects.all():
        own = [f"/confocal/embryos/{image.pk}/", f"{API}{image.pk}/", f"{API}{image.pk}/table/"]
        genes = [f"{root}/genes/{gene.pk}/{end}" for gene in image.genes for root, end in GENE_ROUTES]
        replies += map(client.get, own + genes)
    assert {reply.status_code for reply in replies} == {400 if report.problems else 200}
    pages = [reply.text for reply in replies if "html" in reply["Content-Type"]]
    assert not any(re.search(r"<script>|[ M,]nan[ ,]", page) for page in pages)


def test_a_channel_says_whose_age_it_has_and_is_no_photograph(curator_client, tmp_path):
    for minutes in (30, 31):
        (tmp_path / f"{minutes}.txt").write_bytes(flyex_table(minutes))
    import_path(tmp_path, Options(), collection="lab")
    first = Image.objects.earliest("pk")
    hits = curator_client.get(f"/api/v1/images/{first.pk}/similar/?stage=14A").json()["results"]
    assert {hit["age_source"] for hit in hits} == {"predicted"}
    assert curator_client.get(f"/images/{first.pk}/photograph").status_code == 404
    assert "confocal embryos" in curator_client.get("/api/v1/images/zip/").json()["detail"]
