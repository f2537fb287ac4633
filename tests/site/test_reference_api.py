import pytest
from django.contrib.auth.models import User
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema
from rest_framework.routers import SimpleRouter

from flyexpress.catalog.genes import labels_for
from flyexpress.catalog.terms import annotate
from flyexpress.site.api import reference
from tests.catalog.reference import OLD_SNA, SNA, collection, gene, load_genes, load_ontology, term


@pytest.fixture(autouse=True)
def catalog(db):
    load_genes()
    load_ontology()
    sna, twi, secret = (labels_for([(name, "")])[name, ""] for name in ("sna", "twi", "secret"))
    annotate(
        [(sna, "13-16", "brain glia"), (sna, "1-3", "flag_for_volker")],
        collection=collection("open", public=True),
    )
    annotate([(twi, "13-16", "embryonic brain"), (secret, "4-6", "secret organ")], collection=collection())


def names(client, path, **query):
    return [row["name"] for row in client.get(f"/api/v1/{path}", query).json()["results"]]


def resolve(client, body):
    return client.post("/api/v1/genes/resolve/", body, content_type="application/json")


def test_a_gene_is_found_by_any_name(client):
    expected = {"CG3956": ["sna"], "nan": ["nan"], "Dl": ["Delta", "dl"], "l(2)gl": ["l(2)gl"], "none": []}
    assert {name: names(client, "genes/", name=name) for name in expected} == expected
    assert names(client, "genes/", search="d")[:3] == ["d", "dl", "dec"]
    detail = client.get(f"/api/v1/genes/{gene('sna').pk}/").json()
    assert (detail["name"], detail["full_name"], detail["fbgn"], detail["cg"]) == (
        "sna",
        "snail",
        SNA,
        "CG3956",
    )
    assert {OLD_SNA, "Sco"} <= set(detail["other_names"])


def test_many_names_are_resolved_in_order(client, django_assert_max_num_queries):
    given = [OLD_SNA, "Dl", "2-Sep", "", "a\0", *(f"name{number}" for number in range(10_000))]
    with django_assert_max_num_queries(5):
        results = resolve(client, {"names": given}).json()["results"]
    assert [row["query"] for row in results] == given
    assert [row["outcome"] for row in results[:4]] == ["resolved", "ambiguous", "date", "unknown"]
    sna = gene("sna").pk
    assert results[0]["gene"] == sna
    assert results[0]["matches"] == [{"id": sna, "name": "sna", "fbgn": SNA, "matched_by": "old FBgn"}]
    assert results[0].keys() == reference.ResolutionSerializer().fields.keys()


@pytest.mark.parametrize("body", [{}, [], {"names": "sna"}, {"names": [None]}, {"names": ["a"] * 50_001}])
def test_a_bad_list_is_refused_with_a_sentence(client, body):
    response = resolve(client, body)
    assert response.status_code == 400
    assert response.json()["detail"]


def test_a_genes_terms_and_a_terms_parts_and_genes(client):
    (row,) = client.get(f"/api/v1/genes/{gene('sna').pk}/terms/").json()["results"]
    assert (row["stage_range"], [one["name"] for one in row["terms"]]) == ("13-16", ["brain glia"])
    assert names(client, "terms/", search="glia")[0] == "glia"
    assert "surface glial cell" in names(client, f"terms/{term('glia').pk}/parts/")
    assert names(client, f"terms/{term('organism').pk}/genes/") == ["sna"]
    assert "flag_for_volker" not in names(client, "terms/")


def test_private_names_show_only_to_the_collections_readers(client):
    def seen():
        return [
            "secret" in names(client, "genes/"),
            bool(names(client, "genes/", name="secret")),
            bool(names(client, "genes/", search="secr")),
            bool(resolve(client, {"names": ["secret"]}).json()["results"][0]["matches"]),
            client.get(f"/api/v1/genes/{gene('secret').pk}/").status_code != 404,
            bool(client.get(f"/api/v1/genes/{gene('twi').pk}/terms/").json()["results"]),
            "secret organ" in names(client, "terms/"),
            bool(names(client, "terms/", search="secret")),
            *(
                client.get(f"/api/v1/terms/{term('secret organ').pk}/{part}").status_code != 404
                for part in ("", "parts/", "genes/")
            ),
            "twi" in names(client, f"terms/{term('organism').pk}/genes/"),
        ]

    assert not any(seen())
    member = User.objects.create_user("member")
    client.force_login(member)
    assert not any(seen())
    collection().users.add(member)
    assert all(seen())


def test_the_schema_is_valid_and_gives_no_warning():
    router = SimpleRouter()
    router.register("genes", reference.GeneViewSet, "gene")
    router.register("terms", reference.TermViewSet, "term")
    GENERATOR_STATS.reset()
    schema = SchemaGenerator(patterns=router.urls).get_schema(public=True)
    validate_schema(schema)
    assert not GENERATOR_STATS
    assert len(schema["paths"]) == 8
