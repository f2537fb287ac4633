import pytest
from django.contrib.auth.models import AnonymousUser, User

from flyexpress.catalog.genes import labels_for
from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.resolver import Outcome, resolve, resolve_spellings, suggest
from flyexpress.catalog.terms import annotate
from tests.catalog.reference import (
    DELTA,
    OLD_SNA,
    SNA,
    SPLIT,
    TWI,
    collection,
    flybase_file,
    image_of,
    load_genes,
)

pytestmark = pytest.mark.django_db


def symbols(matches):
    return [match.gene.symbol for match in matches]


def test_each_kind_of_name_finds_its_gene():
    load_genes()
    expected = {
        SNA: ("sna", "FBgn"),
        SNA.lower(): ("sna", "FBgn"),
        OLD_SNA: ("sna", "old FBgn"),
        "cg3956": ("sna", "CG number"),
        "CG90001": ("sna", "old CG number"),
        " sna ": ("sna", "symbol"),
        "snail": ("sna", "full name"),
        "Sco": ("sna", "synonym"),
        "SNAIL": ("sna", "full name in another case"),
        "sn": ("sn", "symbol"),  # and a synonym of sna
        "dl": ("dl", "symbol"),
        "nan": ("nan", "symbol"),
        "dec-1": ("dec", "synonym"),
        "l(2)gl": ("l(2)gl", "symbol"),
        **dict.fromkeys(["βTub56D", "betaTub56D", "&bgr;Tub56D"], ("betaTub56D", "symbol")),
    }
    found = {one.query: (one.gene.symbol, one.matches[0].matched_by) for one in resolve(list(expected))}
    assert found == expected


def test_an_outdated_id_says_so_and_a_split_one_is_ambiguous():
    load_genes()
    current, outdated, split = resolve([SNA, OLD_SNA, SPLIT])
    assert current.message == ""
    assert f"is outdated: the gene is now sna ({SNA})" in outdated.message
    assert (split.gene, symbols(split.matches)) == (None, ["solo", "vas"])
    assert "was split" in split.message


def test_Dl_is_never_silently_dorsal():
    import_genes([flybase_file()])
    (without_synonyms,) = resolve(["Dl"])
    assert (without_synonyms.gene, symbols(without_synonyms.matches)) == (None, ["dl"])
    load_genes()
    for found in resolve(["Dl", "DL"]):
        assert (found.gene, symbols(found.matches)) == (None, ["Delta", "dl"])


def test_a_date_is_flagged_with_a_suggestion():
    load_genes()
    found = resolve(["2-Sep", "1-Dec", "4-Jun"])
    assert [(one.outcome, one.gene) for one in found] == [(Outcome.DATE, None)] * 3
    assert [symbols(one.matches) for one in found] == [["Septin2"], ["dec"], []]
    assert "spreadsheet" in found[0].message


def test_the_identifier_on_the_row_settles_a_name_unless_they_disagree():
    load_genes()
    expected = {
        ("Dl", DELTA): "Delta",
        ("Dl", "CG6667"): "dl",
        ("vas", SPLIT): "vas",
        ("2-Sep", "CG4173"): "Septin2",
        ("my name for it", SNA): "sna",
        ("sna", "FBgn9999999"): "sna",
        ("sn", SNA): "sna",
        ("", SNA): "sna",
        ("neither", SPLIT): None,
        ("sna", TWI): None,
    }
    found = resolve_spellings(list(expected))
    assert [one.gene and one.gene.symbol for one in found] == list(expected.values())
    assert symbols(found[-1].matches) == ["twi", "sna"]


def test_ten_thousand_names_take_a_few_queries_and_each_has_an_outcome(django_assert_max_num_queries):
    load_genes()
    names = [f"CG{number}" for number in range(10_000)] + [
        "",
        "a\0b",
        "\ud800",
        "%",
        "x" * 5000,
        "sna",
        "sna",
    ]
    with django_assert_max_num_queries(5):
        found = resolve(names, AnonymousUser())
    assert [one.query for one in found] == names
    assert found[3956].gene.symbol == found[-1].gene.symbol == "sna"
    assert all(one.gene or one.message for one in found)


def test_a_provisional_gene_is_offered_beside_the_candidates_only_to_those_who_may_see_it():
    load_genes()
    lab, member = collection(), User.objects.create_user("member")
    lab.users.add(member)
    labels = labels_for([("Dl", ""), ("secret", "FBgn9999999"), ("noted", "")])
    image_of(labels["Dl", ""], lab)
    image_of(labels["secret", "FBgn9999999"], lab)
    annotate([(labels["noted", ""], "4-6", "yolk")], collection=lab)
    names = ["Dl", "secret", "SECRET", "FBgn9999999", "noted"]

    seen = resolve(names, member)
    assert [symbols(one.matches) for one in seen] == [["Delta", "dl", "Dl"], *[["secret"]] * 3, ["noted"]]
    assert [bool(one.gene) for one in seen] == [False, True, False, True, True]
    assert symbols(suggest("sec", member)) == ["secret"]

    hidden = resolve(names, AnonymousUser())
    assert [symbols(one.matches) for one in hidden] == [["Delta", "dl"], [], [], [], []]
    assert hidden[1].message == resolve(["absent"])[0].message.replace("absent", "secret")
    assert suggest("sec", AnonymousUser()) == []


def test_suggestions_put_the_exact_match_first():
    load_genes()
    expected = {
        "d": ["d", "dl", "dec", "Delta", "dab"],
        "sn": ["sn", "sna"],
        "Dl": ["Delta", "dl"],
        "l(2": ["l(2)gl"],
        "su(h": ["Su(H)"],
        "β": ["betaTub56D"],
        "nanch": ["nan"],
        "CG395": ["sna"],
        **{text: [] for text in ("%", "_", "\\", " ", "\0")},
    }
    assert {text: symbols(suggest(text, AnonymousUser())) for text in expected} == expected
    assert symbols(suggest("d", None, limit=2)) == ["d", "dl"]
