import itertools
from contextlib import suppress

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.catalog.genes import labels_for
from flyexpress.catalog.importers.obo import read_obo
from flyexpress.catalog.importers.ontology import import_ontology
from flyexpress.catalog.models import Term, TermLink
from flyexpress.catalog.reports import Report
from flyexpress.catalog.terms import annotate, parts
from flyexpress.errors import InputError
from tests.catalog.reference import OBO, TERM_MAP, collection, load_ontology, term


def load(text, name="anatomy.obo", **options):
    return import_ontology([(name, text.encode())], **options)


def names(name):
    return {part.name for part in parts(term(name))}


def state():
    return (
        list(
            Term.objects.values_list("name", "kind", "fbbt", "definition", "synonyms", "old_ids", "mapped_to")
        ),
        set(TermLink.objects.values_list("child__name", "relation", "parent__name")),
    )


def annotate_with(*names):
    (label,) = labels_for([("sna", "")]).values()
    annotate([(label, "4-6", name) for name in names], collection=collection())


def test_a_stanza_is_read_without_its_comments_modifiers_and_escapes():
    _, system, brain, *_ = read_obo(OBO.replace("\n", "\r\n").encode(), "a.obo", Report())
    assert (system.where, system.definition, system.synonyms) == (
        "a.obo, line 7",
        'The "wiring"! All of it.',
        ["NS"],
    )
    assert brain.parents == [("part_of", "FBbt:00000010")]


@given(st.lists(st.sampled_from([*OBO.splitlines(), "id:", "name: \\", 'def: "', "relationship: part_of"])))
def test_shuffled_lines_are_read_or_refused_and_every_stanza_is_counted(lines):
    report = Report()
    with suppress(InputError):
        stanzas = read_obo("\n".join(lines).encode(), "a.obo", report)
        assert len(stanzas) + len(report.problems) == lines.count("[Term]")


def test_parts_follow_is_a_and_part_of_only(db, django_assert_num_queries):
    load_ontology()
    glia = {"brain glial cell", "surface glial cell", "brain glia", "glia of one corner"}
    assert names("embryonic brain") == {"embryonic brain", "alpha' lobe", *glia}
    assert names("glia") == {"glia", *glia}
    assert names("endoderm") == {"endoderm", "gut anlage"}  # not the brain, which develops from it
    root = term("organism")
    with django_assert_num_queries(1):
        assert len(parts(root)) == 11


def test_a_word_has_the_parts_of_its_target_only_if_it_is_that_structure(db):
    load_ontology()
    assert "surface glial cell" in names("brain glia")
    assert names("glia of one corner") == {"glia of one corner"}


def test_a_cycle_ends(db):
    load("[Term]\nid: X:1\nname: a\nis_a: X:2\nis_a: X:1\n[Term]\nid: X:2\nname: b\nis_a: X:1\n")
    assert names("a") == {"a", "b"}


def test_the_ontology_the_map_and_annotations_give_one_result_in_any_order(db):
    steps = [
        lambda: load(OBO),
        lambda: load(TERM_MAP, "map.tsv"),
        lambda: annotate_with("Embryonic_Brain", "subset"),
    ]
    results = []
    for order in itertools.permutations(steps):
        with transaction.atomic():
            for step in order:
                step()
            results.append(state())
            transaction.set_rollback(True)
    assert all(result == results[0] for result in results)
    assert ("gut anlage", "same_as", "endoderm") in results[0][1]


def test_the_counts_reconcile_and_a_dry_or_second_run_changes_nothing(db):
    assert load(OBO, dry_run=True).counts["terms added"] == 9
    assert not Term.objects.exists()
    read = {
        "terms read": 10,
        "obsolete terms": 1,
        "rows read": 10,
        "rows that map a term": 5,
        "rows that map a term to nothing": 1,
        "rows of patterns and flags, kept out of the tree": 4,
    }
    assert +load_ontology().counts == read | {"terms added": 9, "terms mapped anew": 4, "links added": 11}
    before = state()
    assert +load_ontology().counts == read | {"terms already there": 9}
    assert state() == before


def test_a_later_release_keeps_annotated_names_in_the_tree(db):
    load(OBO)
    annotate_with("embryonic brain")
    later = OBO.replace("name: embryonic brain", "name: early brain").replace(
        "name: glia\n", "name: glial cell\n"
    )
    load(later)
    assert "embryonic brain" in names("nervous system")
    assert "alpha' lobe" in names("embryonic brain")
    assert not Term.objects.filter(name="glia").exists()
    before = state()
    load(later)
    assert state() == before


def test_two_terms_may_trade_ids_or_share_a_name(db):
    stanzas = "[Term]\nid: X:1\nname: {}\n[Term]\nid: X:2\nname: {}\n"
    for first, second in ("ab", "ba", "aA"):
        load(stanzas.format(first, second))
        assert term(first).fbbt == "X:1"
    assert term("A (X:2)").fbbt == "X:2"


def test_bad_stanzas_and_rows_are_reported_by_place_and_cause(db):
    obo = "[Term]\nid: X:1\nname: a\nis_a: X:9\n[Term]\nname: b\n[Term]\nid: X:3\n[Term]\nid: X:1\nname: c\n"
    table = "BDGP term,FBbt id\nyolk,35\n,X:1\ngut,X:8\n"
    report = import_ontology([("a.obo", obo.encode()), ("map.csv", table.encode())])
    assert report.problems == [
        "a.obo, line 5: a term needs one id, and this has 0",
        "a.obo, line 7: X:3 has no name",
        'map.csv, row 2: "35" is not an id such as FBbt:00001060, nor "none"',
        "map.csv, row 3: the term is missing",
        "a.obo, line 9: X:1 is already defined in a.obo, line 1",
    ]
    assert ["X:9" in report.notes[0], "X:8" in report.notes[1]] == [True, True]


@pytest.mark.parametrize("text", ["<html>Not found</html>", "[Term]\nid: X:1\nis_obsolete: true\n"])
def test_a_file_with_no_term_leaves_the_loaded_ontology_alone(db, text):
    load(OBO)
    before = state()
    with pytest.raises(InputError):
        import_ontology([("map.tsv", TERM_MAP.encode()), ("anatomy.obo", text.encode())])
    assert state() == before
