import pytest
from django.contrib.auth.models import AnonymousUser

from flyexpress.catalog import terms
from flyexpress.catalog.genes import labels_for
from flyexpress.catalog.models import Annotation, Term
from flyexpress.catalog.vocabulary import kind_of
from tests.catalog.reference import collection, gene, load_genes, load_ontology, term

pytestmark = pytest.mark.django_db
VISITOR = AnonymousUser()


def say(where, *rows):
    labels = labels_for((name, "") for name, _, _ in rows)
    return terms.annotate([(labels[name, ""], *rest) for name, *rest in rows], collection=where)


def expressed(name, viewer=None):
    return [found.symbol for found in terms.genes_expressed_in(term(name), viewer)]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (
            "pattern",
            ["no staining", "Maternal", "subset", "gap", "faint ubiquitous", "ubiquitous", "pair_rule"],
        ),
        ("flag", ["flag_for_volker", "need new term(localised)", "cat_term:PNS", "list_4-6:ubiquitous"]),
        ("anatomy", ["flagellum", "anterior midgut primordium", "gap junction", "yolk"]),
    ],
)
def test_the_kinds_of_term(kind, names):
    assert {kind_of(name) for name in names} == {kind}


def test_spellings_and_repeats_make_one_annotation():
    lab = collection()
    rows = [("eve", "4-6", name) for name in ("pair_rule", "pair rule", "Pair Rule", "pair rule")]
    assert (say(lab, *rows), say(lab, *rows)) == (1, 0)
    assert list(Term.objects.values_list("name", flat=True)) == ["pair rule"]


def test_an_id_of_the_ontology_stands_for_its_term():
    load_ontology()
    say(collection(), ("sna", "4-6", "FBbt:00000020"))
    assert expressed("endoderm") == ["sna"]


def test_a_curators_edit_withdraws_and_revives_and_no_import_undoes_it(django_assert_num_queries):
    lab, other = collection(), collection("other")
    rows = [("sna", "4-6", "yolk"), ("sna", "4-6", "flag_for_volker"), ("sna", "7-8", "yolk")]
    say(lab, *rows)
    say(other, rows[0])
    label = Annotation.objects.first().label
    pairs = [(label.pk, name) for name in ("4-6", "7-8", "9-10")]

    terms.set_terms(label, "4-6", ["mesoderm", "flag_for_volker"], collection=lab)
    assert say(lab, *rows) == 0
    with django_assert_num_queries(1):
        found = terms.curated_terms(pairs, collection=lab)
    assert [found[pair] for pair in pairs] == [["flag_for_volker", "mesoderm"], ["yolk"], []]
    assert terms.curated_terms(pairs[:1], collection=other) == {pairs[0]: ["yolk"]}

    terms.set_terms(label, "4-6", ["Yolk"], collection=lab)
    assert terms.curated_terms(pairs[:1], collection=lab) == {pairs[0]: ["yolk"]}
    assert expressed("mesoderm") == []


def test_a_genes_terms_come_in_range_order_once_each_and_without_flags():
    load_genes()
    say(
        collection(), ("sna", "11-12", "yolk"), ("CG3956", "11-12", "yolk"), ("sna", "1-3", "flag_for_volker")
    )
    say(collection("other"), ("sna", "4-6", "yolk"), ("sna", "4-6", "gap"), ("twi", "7-8", "yolk"))
    found = terms.terms_by_range([gene("sna")], None)
    assert list(found.items()) == [("4-6", [term("gap"), term("yolk")]), ("11-12", [term("yolk")])]


def test_asking_for_a_term_finds_the_genes_of_its_parts_and_never_an_unstained_one():
    load_ontology()
    say(
        collection(),
        ("a", "13-16", "brain glia"),
        ("b", "13-16", "surface glial cell"),
        ("c", "7-8", "gut anlage"),
        ("unstained", "4-6", "no staining"),
        ("patterned", "4-6", "subset"),
        ("patterned", "4-6", "faint ubiquitous"),
    )
    assert expressed("organism") == ["a", "b", "c"]
    assert expressed("nervous system") == expressed("glia") == expressed("brain glia") == ["a", "b"]
    assert expressed("endoderm") == ["c"]
    assert expressed("subset") == ["patterned"]
    assert expressed("no staining") == []


def test_private_annotations_and_the_terms_only_they_use_stay_private():
    load_genes()
    load_ontology()
    lab = collection()
    say(lab, ("sna", "4-6", "secret organ"), ("sna", "4-6", "endoderm"))

    def seen():
        return (
            terms.find_terms("secret", VISITOR),
            terms.terms_by_range([gene("sna")], VISITOR),
            expressed("organism", VISITOR),
        )

    assert seen() == ([], {}, [])
    assert Term.objects.visible_to(VISITOR).count() == Term.objects.count() - 1
    lab.public = True
    lab.save()
    assert seen() == ([term("secret organ")], {"4-6": [term("endoderm"), term("secret organ")]}, ["sna"])


def test_the_exact_term_comes_first_and_then_those_with_the_word():
    load_ontology()
    say(collection(public=True), ("a", "13-16", "glia of one corner"), ("a", "1-3", "flag_for_glia"))
    expected = {
        "Glia": ["glia", "glia of one corner", "brain glia", "brain glial cell", "surface glial cell"],
        "α′ lobe": ["alpha' lobe"],
        "embryonic/larval muscle system": ["embryonic/larval muscle system"],
        "system muscle": ["embryonic/larval muscle system"],
        "NS": ["nervous system"],
        "fbbt_00000091": ["embryonic brain"],
        **{text: [] for text in ("%", "_", "\0", "")},
    }
    assert {text: [found.name for found in terms.find_terms(text, VISITOR)] for text in expected} == expected
