import csv
import io
from urllib.parse import unquote

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from rest_framework.authtoken.models import Token

from flyexpress.catalog.models import File, Image
from flyexpress.site.models import Upload
from tests.embryos import add_images, encoded, simulated

pytestmark = pytest.mark.django_db


@pytest.fixture
def images():
    return add_images(simulated()[30:46])


def test_images_are_listed_and_filtered(client, images):
    reply = client.get("/api/v1/images/", {"gene": "sim-gut-1", "stage": "13"}).json()
    expected = [image.name for image in images[:10] if image.stage == 13]
    assert [row["name"] for row in reply["results"]] == expected != []
    assert client.get(reply["results"][0]["frame"])["Content-Type"] == "image/jpeg"
    detail = client.get(f"/api/v1/images/{images[0].pk}/").json()
    assert (detail["gene"], detail["stage_source"], detail["terms"]) == (
        "sim-gut-1",
        "curated",
        ["embryonic midgut"],
    )
    assert sum(detail["prediction"]["votes"]) == pytest.approx(1, abs=0.01)


def test_similar_images_have_the_public_fields(client, images):
    reply = client.get(f"/api/v1/images/{images[0].pk}/similar/", {"stage": "any", "limit": 2}).json()
    assert [hit["gene"] for hit in reply["results"]] == ["sim-gut-1", "sim-cord-1"]
    assert {"id", "name", "gene", "stage", "similarity"} <= reply["results"][0].keys()
    assert (reply["searched"], reply["stage_filter"]) == (15, "any")


def test_hits_export_as_a_table_and_a_gene_list(client, images):
    url = f"/api/v1/images/{images[0].pk}/similar/?stage=any&export="
    assert client.get(url + "genes").text == "sim-gut-1\nsim-cord-1\n"
    assert [row["rank"] for row in csv.DictReader(io.StringIO(client.get(url + "csv").text))] == ["1", "2"]


def test_an_export_carries_the_message_and_is_refused_where_nothing_was_searched(client, images):
    reply = client.get(f"/api/v1/images/{images[0].pk}/similar/?stage=any&export=csv&genes=sim-cord-1,zβ")
    assert unquote(reply["FlyExpress-Message"]).endswith("unknown or ambiguous: zβ.")
    body = {"paint": np.zeros((32, 80), int).tolist(), "own_stage": 5, "export": "csv"}
    reply = client.post("/api/v1/search/painted/", body, content_type="application/json")
    assert (reply.status_code, "Nothing is painted" in reply.json()["detail"]) == (400, True)


def test_an_image_of_two_genes_is_a_hit_for_both_or_for_the_listed_one(client, images):
    url = f"/api/v1/images/{images[0].pk}/similar/?stage=any"
    nearest = client.get(url).json()["results"][0]["id"]
    Image.objects.get(pk=nearest).labels.add(images[-1].labels.get())
    (hit,) = client.get(url).json()["results"]
    assert (hit["id"], hit["gene"], hit["other_genes"]) == (nearest, "sim-cord-1", ["sim-gut-1"])
    assert client.get(f"{url}&export=genes").text == "sim-cord-1\nsim-gut-1\n"
    assert "sim-gut-1" in client.get(f"/images/{images[0].pk}/?stage=any").text.partition('"cards"')[2]
    (hit,) = client.get(f"{url}&genes=sim-gut-1").json()["results"]
    assert (hit["id"], hit["gene"], hit["other_genes"]) == (nearest, "sim-gut-1", [])


def test_the_list_reads_a_filter_as_a_search_does(client, images):
    Image.objects.update(stage_range="")

    def listed(query):
        reply = client.get(f"/api/v1/images/?{query}").json()
        return reply.get("count", reply.get("detail"))

    assert listed("stage_range=13-16") == sum(image.stage >= 13 for image in images) > 0
    assert listed("view=any&genotype=any&assay=any") == listed("genes=sim-gut-1+sim-cord-1") == len(images)
    assert "unknown or ambiguous: sim-gut-11" in listed("genes=sim-cord-1,sim-gut-11")
    assert "sim-gut-11" in listed("gene=sim-gut-11")
    assert listed(f"collection={images[0].collection}") == len(images)
    assert 'no collection "mistyped"' in listed("collection=mistyped")
    assert "takes one value" in listed("gene=sim-gut-1&gene=sim-cord-1")
    url = f"/api/v1/images/{images[0].pk}/similar/?stage=any&genotype="
    assert client.get(url + "any").json()["searched"] == len(images) - 1
    assert client.get(url + "wildtype").json()["message"] == 'No image has the genotype "wildtype".'


def test_a_token_fetches_the_pictures_of_a_private_image(client, curator):
    (image,) = add_images(simulated()[:1], public=False)
    token = {"Authorization": f"Token {Token.objects.create(user=curator).key}"}
    found = client.get(f"/api/v1/images/{image.pk}/", headers=token).json()
    for address in (found["frame"], found["pattern"], f"/images/{image.pk}/original"):
        assert client.get(address, headers=token).status_code == 200
        assert client.get(address, headers={"Authorization": "Token 0"}).status_code == 404


def test_a_photograph_is_staged_annotated_and_searched_and_nothing_of_it_is_kept(client, images, gut_file):
    reply = client.post(
        "/api/v1/search/?top=3", {"image": gut_file, "stage": "any", "all_images": "true"}
    ).json()
    assert abs(reply["query"]["stage"] - simulated()[33].stage) <= 1
    assert reply["results"][0]["id"] == images[3].pk
    assert len(reply["query"]["predicted_terms"]) == 3
    assert (Upload.objects.count(), File.objects.count()) == (0, len(images))


def test_a_painting_is_searched(client, images):
    paint = np.zeros((32, 80), int)
    paint[24:30, 20:60] = 1
    body = {"paint": paint.tolist(), "own_stage": 14, "stage": "13-16", "genes": ["sim-cord-1", "sim-gut-1"]}
    reply = client.post("/api/v1/search/painted/", body, content_type="application/json").json()
    assert (reply["results"][0]["gene"], reply["method"]) == ("sim-cord-1", "overlap")


def test_profiles_and_predicted_terms_are_served(client, images):
    profiles = client.get(f"/api/v1/images/{images[0].pk}/profiles/").json()
    assert np.linalg.norm(profiles["wavelet"]) == pytest.approx(1, abs=0.01)
    assert (len(profiles["pattern_eigen"]), np.shape(profiles["masks"])) == (64, (3, 32, 80))
    assert profiles["blobs"]
    terms = client.get(f"/api/v1/images/{images[0].pk}/predicted-terms/?top=4&evidence=true").json()[
        "results"
    ]
    probabilities = [term["probability"] for term in terms]
    assert probabilities == sorted(images[0].term_prediction.probabilities.values(), reverse=True)[:4]
    assert np.shape(terms[0]["evidence"]) == (32, 80)


def test_suggestions_and_a_gene_across_time(client, images):
    add_images(simulated(100)[80:90])
    (gene,) = client.get("/api/v1/suggestions/?q=sim-gut-1").json()["genes"]
    timeline = client.get(f"/api/v1/genes/{gene['id']}/across-time/").json()
    assert [moment["stages"] for moment in timeline["moments"]] == ["9-10", "11-12", "13-16"]
    assert timeline["results"][0]["name"] == "sim-gut-2"
    for address in (f"/api/v1/genes/{gene['id']}/across-time/", f"/genes/{gene['id']}/across-time/"):
        assert client.get(address, {"export": "genes"}).text.split() == [
            one["name"] for one in timeline["results"]
        ]
        rows = csv.DictReader(io.StringIO(client.get(address, {"export": "csv"}).text))
        assert [(row["gene"], int(row["id"])) for row in rows] == [
            (one["name"], hit["id"]) for one in timeline["results"] for hit in one["hits"] if hit
        ]
        assert "ambiguous: zzz" in client.get(address, {"genes": "zzz"}).text
        assert "only one range within this filter" in client.get(address, {"stage_range": "9-10"}).text


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("stage=18", "between 1 and 17"),
        ("stage=x", "10E"),
        ("limit=0", "1 to 1000"),
        ("method=x", "wavelet"),
        ("view=x", "lateral"),
        ("min_score=nan", "number"),
        ("region=abc", "damaged"),
        ("term=x%00", "NUL"),
        ("stage=5&stage=6", "takes one value"),
    ],
)
def test_a_bad_option_gets_a_sentence(client, query, words):
    (image,) = add_images(simulated()[:1])
    reply = client.get(f"/api/v1/images/{image.pk}/similar/?{query}")
    assert (reply.status_code, words in reply.json()["detail"]) == (400, True)


def test_a_bad_upload_is_named(client):
    reply = client.post("/api/v1/search/", {"image": SimpleUploadedFile("notes.png", b"not a picture")})
    assert (reply.status_code, reply.json()["detail"].startswith("notes.png: ")) == (400, True)
    assert "image" in client.post("/api/v1/search/", {}).json()["fields"]
    assert client.post("/api/v1/search/", {}, CONTENT_LENGTH=str(2**31)).status_code == 413


def test_a_program_adds_images_and_follows_the_job(program, django_capture_on_commit_callbacks):
    files = [SimpleUploadedFile("a.png", encoded(simulated()[0].frame)), SimpleUploadedFile("b.png", b"junk")]
    with django_capture_on_commit_callbacks(execute=True):
        reply = program.post(
            "/api/v1/images/", {"image": files, "collection": "new", "gene": "eve", "stage": "5"}
        )
    assert reply.status_code == 202
    job = program.get(reply["Location"]).json()
    image = Image.objects.get()
    assert (job["state"], job["report"]["images"], job["report"]["problems"][0][:6]) == (
        "done",
        [image.pk],
        "b.png:",
    )
    assert (image.stage, image.genes[0].symbol, image.collection.public) == (5, "eve", False)


def test_a_repeated_field_of_an_import_is_refused(program, gut_file):
    reply = program.post("/api/v1/images/", {"image": gut_file, "collection": "lab", "gene": ["sna", "twi"]})
    assert (reply.status_code, "takes one value" in reply.json()["detail"]) == (400, True)


def test_a_program_sets_and_clears_curated_values(program):
    (image,) = add_images(simulated()[30:31])
    url = f"/api/v1/images/{image.pk}/"
    reply = program.patch(url, {"stage": 14, "terms": ["yolk"], "revision": 0}, format="json").json()
    assert (reply["stage"], reply["terms"], reply["revision"]) == (14, ["yolk"], 1)
    assert program.patch(url, {"stage": 9, "revision": 0}, format="json").status_code == 409
    assert program.patch(url, {"stgae": 9}, format="json").status_code == 400
    assert program.patch(url, {"stage": None}, format="json").json()["stage_source"] == "predicted"
    assert [row["field"] for row in program.get(url + "history/").json()["results"]] == [
        "curated_stage",
        "terms",
        "curated_stage",
    ]


def test_writes_need_a_curator(client, django_user_model):
    (image,) = add_images(simulated()[:1])
    for status in (401, 403):
        assert (
            client.patch(
                f"/api/v1/images/{image.pk}/", {"stage": 9}, content_type="application/json"
            ).status_code
            == status
        )
        assert client.post("/api/v1/images/", {}).status_code == status
        assert client.get(f"/api/v1/images/{image.pk}/history/").status_code == status
        client.force_login(django_user_model.objects.get_or_create(username="visitor")[0])


def test_the_schema_is_valid_and_has_no_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yml")
    assert "/api/v1/images/{id}/similar/" in (tmp_path / "schema.yml").read_text()
