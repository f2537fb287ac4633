from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flyexpress.anatomy.services import genes_predicted_in
from flyexpress.catalog.models import Image, Term
from flyexpress.catalog.terms import terms_named
from flyexpress.site.curators import sign_in_path
from tests.embryos import add_images, simulated
from tests.imaging.scenes import drawn_frame

pytestmark = pytest.mark.django_db


def test_a_gene_s_images_are_in_developmental_order(client):
    images = add_images(simulated()[30:38]) + add_images(
        simulated()[38:39], curated_stage=None, curated_view="dorsal", stage_range="7-8"
    )
    page = client.get("/find/", {"q": "sim-gut-1"}, follow=True)
    shown = [image for section in page.context["sections"] for image in section["images"]]
    assert shown == [images[-1], *sorted(images[:-1], key=lambda image: image.stage_score)]
    assert "embryonic midgut" in page.text


@pytest.mark.parametrize("symbol", ["l(2)gl", "Su(H)", "<script>alert(1)</script>", "a/b?c#d"])
def test_odd_symbols_are_found_and_stay_text(client, symbol):
    (image,) = add_images([replace(simulated()[0], gene=symbol)])
    page = client.get("/find/", {"q": symbol}, follow=True)
    assert page.context["gene"].symbol == symbol
    for text in (
        page.text,
        client.get(image.get_absolute_url()).text,
        client.get("/suggest/", {"q": symbol[:3]}).text,
    ):
        assert "<script>alert" not in text


def test_a_page_s_queries_do_not_grow_with_its_rows(curator_client):
    def queries(first):
        urls = [
            "/",
            f"/genes/{first.genes[0].pk}/",
            f"/images/{first.pk}/?stage=any&all_images=1",
            "/api/v1/images/",
            "/admin/catalog/image/",
        ]
        counts = []
        for url in urls:
            with CaptureQueriesContext(connection) as made:
                assert curator_client.get(url).status_code == 200
            counts.append(len(made))
        return counts

    first, _ = add_images(simulated()[:2])
    few = queries(first)
    add_images(simulated()[2:22])
    assert queries(first) == few


def test_an_unstained_embryo_has_empty_profiles_and_no_terms(client):
    (image,) = add_images([replace(simulated()[0], frame=drawn_frame(0, 0.0))])
    assert "shows no pattern" in client.get(image.get_absolute_url()).text
    assert image.term_prediction.probabilities == {}
    assert client.get(f"/api/v1/images/{image.pk}/profiles/").json()["blobs"] == []
    for kind in ("pattern", "blobs", "weighted-blobs", "eigen", "image-eigen", "wavelet"):
        assert client.get(image.picture_url(kind))["Content-Type"] == "image/png"


def test_a_curator_s_verdict_decides_the_term_s_page(curator_client):
    (image,) = add_images([replace(simulated()[42], terms=())])
    name = max(image.term_prediction.probabilities, key=image.term_prediction.probabilities.get)
    term = terms_named([name])[name]
    for revision, (field, genes) in enumerate((("accept_term", image.genes), ("reject_term", []))):
        curator_client.post(f"/review/{image.pk}/", {field: name, "revision": revision})
        assert list(genes_predicted_in(term, None)) == genes
        assert ("sim-cord-1" in curator_client.get(term.get_absolute_url()).text) == bool(genes)
    assert "Rejected by a curator" in curator_client.get(image.get_absolute_url(), {"top": 1}).text


def test_a_branch_keeps_only_its_parts(client):
    (image,) = add_images(simulated()[42:43])
    names = sorted(image.term_prediction.probabilities)[:2]
    found = terms_named([*names, "branch"])
    Term.objects.update(mapped_to=["FBbt:00000001"])
    found[names[0]].links_up.create(parent=found["branch"], relation="part_of")
    url = f"/api/v1/images/{image.pk}/predicted-terms/?top=99&branch="
    assert [term["name"] for term in client.get(url + "Branch").json()["results"]] == names[:1]
    assert "no term" in client.get(url + "nonesuch").json()["detail"]


def test_the_queue_is_most_doubtful_first_and_skips_without_losing_its_place(curator_client):
    images = add_images(simulated()[:3])
    for image, urgency in zip(images, (0.2, 0.9, 0.2), strict=True):
        Image.objects.filter(pk=image.pk).update(urgency=urgency, doubts=["stage"])
    order, place = [], {}
    while image := curator_client.get("/review/", place).context["image"]:
        order.append(image)
        place = {"after": image.pk, "urgency": image.urgency}
    assert order == [images[1], images[0], images[2]]


def test_a_confident_disagreement_with_the_range_goes_to_the_curators():
    (image,) = add_images(simulated()[33:34], curated_stage=None, stage_range="4-6")
    assert image.stage > 9
    assert list(Image.objects.in_doubt("range")) == [image]


def test_the_sign_in_link_works_once(client):
    link = sign_in_path()
    assert client.get(link, follow=True).context["user"].is_superuser
    client.logout()
    assert client.get(link).status_code == 403
    assert not client.login(username="owner", password="")
