"""A private image, with a gene and a term of its own, beside a public one with the same pattern."""

from dataclasses import replace

import pytest

from flyexpress.catalog.models import Term
from tests.embryos import add_images, simulated

pytestmark = pytest.mark.django_db


@pytest.fixture
def pair():
    embryo = simulated()[33]
    (public,) = add_images([embryo])
    (private,) = add_images(
        [replace(embryo, gene="secretgene", terms=("secret organ",))], collection="secretlab", public=False
    )
    private.name = "secret.png"
    private.save()
    return public, private


def own_addresses(image):
    gene, term = image.genes[0].pk, Term.objects.get(name="secret organ").pk
    pictures = ["", "frame", "pattern", "overlay", "blobs", "eigen", "wavelet", "original"]
    routes = ["", "similar/", "profiles/", "predicted-terms/"]
    return [
        *(f"/images/{image.pk}/{kind}" for kind in pictures),
        *(f"/api/v1/images/{image.pk}/{route}" for route in routes),
        *(f"{root}/genes/{gene}/{route}" for root in ("", "/api/v1") for route in ("", "across-time/")),
        *(f"{root}/terms/{term}/" for root in ("", "/api/v1")),
    ]


def listings(public):
    return [
        *("/", "/suggest/?q=sec", "/find/?q=sec", "/api/v1/suggestions/?q=sec"),
        *("/api/v1/images/", "/api/v1/images/csv/", "/api/v1/genes/", "/api/v1/terms/"),
        *(
            f"/images/{public.pk}/",
            f"/images/{public.pk}/?export=csv",
            f"/api/v1/images/{public.pk}/similar/",
        ),
    ]


def test_a_stranger_sees_nothing_of_it(client, pair):
    public, private = pair
    assert [url for url in own_addresses(private) if client.get(url).status_code != 404] == []
    assert [url for url in listings(public) if b"secret" in client.get(url).getvalue()] == []
    assert client.get("/api/v1/images/").json()["count"] == 1
    assert client.get(f"/api/v1/images/{public.pk}/similar/").json()["searched"] == 0


@pytest.mark.parametrize("admitted", ["curator", "user", "group", "published"])
def test_those_admitted_see_it_everywhere(client, pair, curator, django_user_model, admitted):
    public, private = pair
    user = django_user_model.objects.create_user("colleague")
    if admitted == "user":
        private.collection.users.add(user)
    elif admitted == "group":
        private.collection.groups.add(user.groups.create(name="lab"))
    client.force_login(curator if admitted in ("curator", "published") else user)
    if admitted == "published":
        client.post(
            "/admin/catalog/collection/", {"action": "publish", "_selected_action": private.collection_id}
        )
        client.logout()
    assert [url for url in own_addresses(private) if client.get(url).status_code != 200] == []
    assert [url for url in listings(public) if b"secret" not in client.get(url).getvalue()] == []


def test_curation_is_closed_to_a_colleague(client, pair, django_user_model):
    user = django_user_model.objects.create_user("colleague")
    pair[1].collection.users.add(user)
    client.force_login(user)
    for url in ("/review/", "/admin/catalog/image/", f"/images/{pair[1].pk}/photograph"):
        assert client.get(url).status_code == 302
    for url in (f"/review/{pair[1].pk}/", "/download/genes/"):
        assert client.post(url, {"verdict": "dismiss", "revision": 0})["Location"].startswith("/signin/")


def test_an_empty_site_says_what_to_do(client, curator_client):
    assert "flyexpress import images" in client.get("/").text
    assert "/download/bdgp/" not in client.get("/").text
    assert "/download/bdgp/" in curator_client.get("/").text
    add_images(simulated()[:1], public=False)
    assert "The images here are private" in client.get("/").text
