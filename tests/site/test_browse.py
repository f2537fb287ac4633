import re
from collections import Counter
from dataclasses import replace

import pytest
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flyexpress.catalog.genes import labels_for
from flyexpress.catalog.importers.ontology import import_ontology
from flyexpress.catalog.models import Annotation, Image, Term
from flyexpress.catalog.moments import Span
from flyexpress.catalog.tables import read_files
from flyexpress.catalog.terms import annotate, genes_expressed_in
from flyexpress.site.anatomy_tree import AnatomyTree
from flyexpress.site.views import browse
from tests.catalog.reference import collection, load_genes, load_ontology, term
from tests.embryos import add_images, simulated

pytestmark = pytest.mark.django_db


def cards(client, address):
    return [int(pk) for pk in re.findall(r'href="/images/(\d+)/"', client.get(address).text)]


def queries(client, address):
    with CaptureQueriesContext(connection) as captured:
        assert client.get(address).status_code == 200
    return len(captured)


def test_stages_are_counted_and_paged_in_developmental_order(client, monkeypatch):
    monkeypatch.setattr(browse, "IMAGES_A_PAGE", 4)
    vague, lost, *staged = add_images(simulated()[:20], simulated=True)
    unstaged = {"curated_stage": None, "stage": None, "stage_score": None}
    first, last = Span.of(4).first, Span.of(6).last
    Image.objects.filter(pk=vague.pk).update(**unstaged, first_moment=first, last_moment=last)
    Image.objects.filter(pk=lost.pk).update(**unstaged, first_moment=None, last_moment=None)
    add_images(simulated()[20:22], collection="secret", public=False)

    census = client.get("/api/v1/stages/").json()
    assert (census["images"], census["simulated"], census["unstaged"]) == (20, 20, 1)
    sizes = {int(row["id"].removeprefix("1-")): row["images"] for row in census["results"] if row["images"]}
    assert sizes == Counter(image.stage for image in staged)
    in_range = client.get("/api/v1/stages/?level=range").json()["results"][1]["images"]
    assert in_range == 1 + sum(4 <= image.stage <= 6 for image in staged)
    assert "20 images" in client.get("/browse/").text

    wanted = sorted((image for image in staged if 5 <= image.stage <= 7), key=lambda image: image.stage_score)
    pages = [cards(client, f"/browse/?stage=5-7&page={n + 1}") for n in range(-(-len(wanted) // 4))]
    assert len(pages) > 1
    assert [pk for page in pages for pk in page] == [image.pk for image in wanted]
    assert "1 more is staged too coarsely" in client.get("/browse/?stage=5").text
    assert cards(client, "/browse/?stage=none") == [lost.pk]
    assert cards(client, "/browse/?stage=5&view=dorsal") == []
    assert queries(client, "/browse/?stage=none") == queries(client, "/browse/?stage=5-7")


def test_a_private_collection_is_browsed_only_by_those_who_see_it(client, curator_client):
    (image,) = add_images(simulated()[:1], collection="secret", public=False)
    address = f"/browse/?stage={image.stage}"
    assert (cards(client, address), cards(curator_client, f"{address}&collection=secret")) == ([], [image.pk])
    assert client.get(f"{address}&collection=secret").status_code == 400
    assert [one.get("/api/v1/stages/").json()["images"] for one in (client, curator_client)] == [0, 1]


@pytest.mark.parametrize(
    ("address", "help"),
    [
        ("?stage=18", "between 1 and 17"),
        ("?view=top", "lateral, dorsal, ventral"),
        ("anatomy/?range=5", "1-3, 4-6"),
        ("anatomy/?term=x", "whole number"),
    ],
)
def test_bad_input_gets_a_sentence_that_helps(client, address, help):
    reply = client.get(f"/browse/{address}")
    assert reply.status_code == 400
    assert help in reply.text


def say(rows, where):
    labels = labels_for([(name, "") for name, _, _ in rows])
    annotate([(labels[name, ""], *rest) for name, *rest in rows], collection=where)


@pytest.fixture
def annotated():
    load_genes()
    public = [
        ("sna", "13-16", "brain glia"),
        ("CG3956", "13-16", "surface glial cell"),
        ("twi", "13-16", "glia of one corner"),
        ("twi", "11-12", "alpha' lobe"),
        ("dl", "7-8", "gut anlage"),
        ("dl", "13-16", "<b>lymph gland"),
        ("vas", "1-3", "maternal"),
        ("vas", "1-3", "flag_for_volker"),
        ("nan", "4-6", "no staining"),
        ("nan", "13-16", "embryonic/larval muscle system"),
    ]
    say(public, collection("open", public=True))
    Annotation.objects.filter(term__name__contains="muscle").update(withdrawn=True)
    say([("solo", "13-16", "embryonic brain"), ("solo", "4-6", "secret organ")], collection())


def listed(client, route=""):
    return {row["name"]: row["genes"] for row in client.get(f"/api/v1/anatomy/{route}").json()["results"]}


def test_without_an_ontology_the_terms_in_use_are_listed(client, annotated):
    names = [
        "brain glia",
        "surface glial cell",
        "glia of one corner",
        "alpha' lobe",
        "gut anlage",
        "<b>lymph gland",
    ]
    assert listed(client) == dict.fromkeys([*names, "maternal"], 1)
    assert listed(client, "?range=7-8") == {"gut anlage": 1}
    page = client.get("/browse/anatomy/").text
    assert "flyexpress import ontology" in page
    assert "&lt;b&gt;lymph gland" in page
    assert "secret" not in page
    assert client.get(f"/browse/anatomy/{term('secret organ').pk}/genes/").status_code == 404


def test_the_tree_counts_each_visible_gene_once_under_all_that_holds_it(client, curator_client, annotated):
    load_ontology()
    # "glia" leads only to the brain's glial cell, and so does "nervous system" to the brain.
    assert listed(client) == {"organism": 3, "brain glial cell": 2, "<b>lymph gland": 1, "maternal": 1}
    below = f"{term('organism').pk}/branches/"
    assert listed(client, below) == {"embryonic brain": 2, "endoderm": 1}
    assert listed(curator_client, below) == {"embryonic brain": 3, "endoderm": 1}
    assert listed(client, f"{below}?range=11-12") == {"alpha' lobe": 1}
    assert listed(client, f"{term('brain glia').pk}/branches/") == {
        "glia of one corner": 1,
        "surface glial cell": 1,
    }
    assert "<small>brain glia</small>" in client.get("/browse/anatomy/").text
    assert_agrees_with_the_terms_pages(Term.objects.all())


def assert_agrees_with_the_terms_pages(terms):
    visitor = AnonymousUser()
    whole = AnatomyTree(visitor)
    for one in terms:
        expected = sorted(genes_expressed_in(one, visitor).values_list("pk", flat=True))
        own = AnatomyTree(visitor, under=one)
        assert own.genes_within(one.pk).tolist() == expected, one
        if one.fbbt:
            assert (whole.genes_within(one.pk).tolist(), whole.below(one)) == (expected, own.below(one)), one


def test_the_real_tree_starts_from_organ_systems(client, real_data):
    import_ontology(read_files([real_data / "ontology"], marks=(".obo", "fbbt")))
    rows = [
        ("sna", "13-16", "embryonic brain"),
        ("twi", "13-16", "ventral nerve cord"),
        ("dl", "7-8", "mesoderm"),
    ]
    say(rows, collection("open", public=True))
    sections = dict(AnatomyTree(AnonymousUser()).landmarks())
    assert [branch.genes for branch in sections["Organ systems"]] == [2]
    assert_agrees_with_the_terms_pages(branch.term for branches in sections.values() for branch in branches)


def test_a_terms_genes_come_with_an_image_from_a_range_that_has_the_term(client, monkeypatch):
    monkeypatch.setattr(browse, "GENES_A_PAGE", 2)
    embryos = iter(simulated())

    def image(name, stage, **values):
        return add_images([replace(next(embryos), gene=name, stage=stage, terms=())], **values)[0].pk

    names = [f"g{number:02}" for number in range(40)]
    say([(name, "9-10", "mesoderm") for name in names], collection("open", public=True))
    image("g01", 5)
    image("g02", 9, collection="secret", public=False)
    image("g03", 9, genotype="twi-")
    image("g04", 9, curated_view="dorsal")
    wanted = [image(name, 10) for name in ("g04", "g20", "g39")]
    pane = f"/browse/anatomy/{term('mesoderm').pk}/genes/"
    assert cards(client, pane) == wanted[:2]
    assert cards(client, f"{pane}?{re.search(r'start=[0-9]+', client.get(pane).text)[0]}") == wanted[2:]
    assert re.findall(r"<i>(g\d+)</i>", client.get(f"{pane}?page=1").text) == names
    assert "0 genes" in client.get(f"{pane}?range=4-6").text

    route = f"/api/v1/anatomy/{term('mesoderm').pk}/genes/"
    rows = client.get(route).json()["results"]
    assert ([row["name"] for row in rows], [row["image"] for row in rows if row["image"]]) == (names, wanted)
    assert queries(client, f"{route}?limit=5") == queries(client, route)


def test_the_trees_queries_do_not_grow_with_its_terms(client, annotated):
    load_ontology()
    few = queries(client, "/browse/anatomy/")
    say([("sna", "4-6", f"organ {number}") for number in range(30)], collection("open"))
    assert queries(client, "/browse/anatomy/") == few
