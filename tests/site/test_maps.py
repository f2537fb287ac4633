import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from matplotlib import colormaps
from PIL import Image as Pillow

from flyexpress.catalog.models import Collection
from search.bits import to_masks
from tests.embryos import add_images, simulated

VENTRAL = "x=60&y=88"
FROM_PAGE = {"Referer": "http://testserver/maps/"}  # whose links carry all of its address
FILES = ["5/picture", "5/figure", "5/masks", "5/csv", "5/genes", "5", "sheet", "film", "arrays"]


def furrows(*names, stage=5):
    """One ventral pattern, a little different each time, under these genes."""
    early = [embryo for embryo in simulated(150) if "furrow" in embryo.gene and embryo.stage <= 6]
    return [replace(early[n], gene=name, stage=stage) for n, name in enumerate(names)]


@pytest.fixture
def images(db):
    return add_images(furrows("=1+1", "<b>twi", "nan"), simulated=True)


def test_the_routes_agree_with_the_images_masks(client, images):
    masks = np.array([to_masks(image.pattern.masks)[1] for image in images])
    listed = client.get("/api/v1/maps/").json()["results"]
    assert [
        (row["id"], row["genes"], row["images"], row["simulated"]) for row in listed if row["images"]
    ] == [("5", 3, 3, 3)]
    assert client.get("/api/v1/maps/5/").json()["counts"] == masks.sum(axis=0).tolist()

    arrays = np.load(io.BytesIO(client.get("/api/v1/maps/arrays/?level=range").content))
    assert arrays["periods"].tolist() == ["1-3", "4-6", "7-8", "9-10", "11-12", "13-16"]
    assert arrays["simulated"].tolist() == [0, 3, 0, 0, 0, 0]
    assert np.array_equal(arrays["counts"][1], masks.sum(axis=0))
    each = np.load(io.BytesIO(client.get("/api/v1/maps/5/masks/").content))
    for image, mask in zip(images, masks, strict=True):
        assert np.array_equal(each["masks"][each["symbols"].tolist().index(image.genes[0].symbol)], mask)


def test_a_picture_has_the_colours_of_its_stated_scale(client, images):
    def colour(top, x, y):
        picture = Pillow.open(io.BytesIO(client.get(f"/api/v1/maps/5/picture/?top={top}").content))
        return np.array(picture.getpixel((x * picture.width // 100, y * picture.height // 100))) / 255

    add_images([replace(simulated()[10], gene="anterior", stage=5)])
    counts = np.array(client.get("/api/v1/maps/5/").json()["counts"])
    assert (counts[27:30, 47:50] == 3).all()
    assert (counts[5:8, 47:50] == 0).all()
    for top, y, share in ((100, 88, 0.75), (50, 88, 1.0), (100, 20, 0.0)):
        assert colour(top, 60, y) == pytest.approx(colormaps["viridis"](share)[:3], abs=0.04)


def test_the_animation_has_a_frame_for_each_map_with_images(client, images):
    add_images(furrows("a", "b", "c", "d", stage=9)[3:])
    assert Pillow.open(io.BytesIO(client.get("/api/v1/maps/film/").content)).n_frames == 2
    assert "no film" in client.get("/api/v1/maps/film/?view=dorsal").json()["detail"]


def test_a_spot_lists_its_genes_and_their_names_stay_text(client, images):
    names = {"=1+1", "<b>twi", "nan"}
    assert {row["name"] for row in client.get(f"/api/v1/maps/5/genes/?{VENTRAL}").json()["results"]} == names
    assert client.get("/api/v1/maps/5/genes/?x=60&y=15").json()["count"] == 0
    rows = list(csv.DictReader(io.StringIO(client.get(f"/api/v1/maps/5/csv/?{VENTRAL}").text)))
    assert {(row["gene"], row["simulated"]) for row in rows} == {
        (name, "True") for name in ("'=1+1", "<b>twi", "nan")
    }
    for address in (f"/maps/?stage=5&{VENTRAL}", f"/maps/spot/?stage=5&{VENTRAL}"):
        page = client.get(address).text
        assert "3 of 3 genes are expressed" in page
        assert "&lt;b&gt;twi" in page
        assert "<b>twi" not in page


def test_simulated_images_are_marked_in_the_page_and_in_every_file(client, images):
    assert "3 genes, 3 images, all simulated" in client.get("/maps/").text
    for route in ("5/figure", "5/masks", "5/csv", "sheet", "film", "arrays"):
        reply = client.get(f"/api/v1/maps/{route}/?{VENTRAL}", headers=FROM_PAGE)
        assert 'filename="simulated-' in reply["Content-Disposition"]
    assert "simulated" not in client.get("/api/v1/maps/9/figure/")["Content-Disposition"]


def test_a_private_map_is_for_those_who_see_all_its_collections(client, curator_client, images):
    add_images(furrows("a", "b", "c", "unpublished")[3:], collection="secret", public=False, genotype="odd")
    both = f"collection=lab&collection=secret&genotype=any&{VENTRAL}"
    addresses = ["/maps/", "/maps/spot/", "/api/v1/maps/", *(f"/api/v1/maps/{route}/" for route in FILES)]
    assert "unpublished" in curator_client.get(f"/maps/?{both}").text
    assert "Take in secret" in curator_client.get("/maps/").text
    assert {client.get(f"{url}?{both}", headers=FROM_PAGE).status_code for url in addresses} == {400}

    page = client.get(f"/maps/?genotype=any&{VENTRAL}").text
    assert "3 genes, 3 images" in page
    assert "unpublished" not in page
    assert "secret" not in page
    assert "no image in these collections" in client.get("/api/v1/maps/?genotype=odd").json()["detail"]

    member = User.objects.create_user("member")
    Collection.objects.get(name="secret").users.add(member)
    client.force_login(member)
    assert {client.get(f"{url}?{both}", headers=FROM_PAGE).status_code for url in addresses} == {200}


def test_a_browser_keeps_a_picture_only_while_it_is_current(client, images):
    address = client.get("/api/v1/maps/5/").json()["picture"]
    assert "max-age" in client.get(address)["Cache-Control"]
    add_images(furrows("a", "b", "c", "d")[3:])
    assert client.get("/api/v1/maps/5/").json()["picture"] != address
    assert "max-age" not in client.get(address)["Cache-Control"]


@pytest.mark.parametrize(
    ("query", "help"),
    [
        ("stage=18", "Use a range"),
        ("level=minute", "range, stage, substage, eighth"),
        ("view=top", "lateral, dorsal, ventral"),
        ("stain=blue", "faint, middle, strong"),
        ("scale=log", "neither shared nor own"),
        ("x=nan&y=1", "from 0 to 100"),
        ("x=50", "needs x and y"),
    ],
)
def test_bad_input_gets_a_sentence_that_helps(client, db, query, help):
    reply = client.get(f"/maps/?{query}")
    assert reply.status_code == 400
    assert help in reply.text


def test_an_empty_site_says_why_its_maps_are_empty(client, db):
    assert "There are no images for these maps" in client.get("/maps/?x=100&y=100").text
    for route in set(FILES) - {"film"}:
        assert client.get(f"/api/v1/maps/{route}/?x=0&y=0", headers=FROM_PAGE).status_code == 200
    add_images(furrows(""))
    assert "leaves out the 1 image without one" in client.get("/maps/").text


def test_the_queries_do_not_grow_with_the_maps_or_the_genes(client, db):
    def queries(address):
        client.get(address)
        with CaptureQueriesContext(connection) as captured:
            client.get(address)
        return len(captured)

    add_images(furrows("a"))
    few = queries(f"/maps/?stage=5&{VENTRAL}")
    add_images(furrows(*"abcdefgh")[1:])
    assert queries(f"/maps/?stage=5&{VENTRAL}") == few
    assert queries("/maps/?level=eighth") == queries("/maps/?level=range")
