import pytest

from flyexpress.catalog.importers.annotations import import_annotations
from flyexpress.catalog.models import Annotation, Collection, GeneLabel, Term
from flyexpress.errors import InputError
from tests.catalog.reference import (
    DELTA,
    OLD_SNA,
    SPLIT,
    TWI,
    bdgp_table,
    collection,
    load_genes,
    load_ontology,
)

pytestmark = pytest.mark.django_db

BDGP = bdgp_table(
    [
        ("CG3956", "sna", OLD_SNA, 2, "pair rule"),
        ("CG3956", "sna", OLD_SNA, 2, "pair_rule"),
        ("CG3956", "sna", OLD_SNA, 2, "no staining"),
        ("CG3619", "Dl", "", 6, "embryonic brain"),
        ("", "", TWI, 1, "flag_for_volker"),
        ("", "", TWI, 1, "no staining"),
        ("CG5842", "nan", r"\N", 3, "tête, or head"),
        ("", "", SPLIT, 4, "endoderm"),
        ("CG3956", "sna", OLD_SNA, 7, "endoderm"),
    ]
)


def stored():
    return set(Annotation.objects.values_list("label__gene__symbol", "stage_range", "term__name"))


def load(text, **options):
    return import_annotations(text.encode(), "lab.csv", **options)


def test_bdgps_table_goes_to_its_public_collection_and_its_counts_reconcile():
    load_genes()
    load_ontology()
    report = import_annotations(BDGP, "insitu_annot.csv.gz")
    assert stored() == {
        ("sna", "4-6", "pair rule"),
        ("sna", "4-6", "no staining"),
        ("Delta", "13-16", "embryonic brain"),
        ("twi", "1-3", "flag_for_volker"),
        ("twi", "1-3", "no staining"),
        ("nan", "7-8", "tête, or head"),
        (SPLIT, "9-10", "endoderm"),
    }
    assert list(Collection.objects.values_list("name", "public")) == [("BDGP", True)]
    counts = ["rows read", "skipped", "annotations added", "annotations repeated in the table"]
    assert [report.counts[name] for name in counts] == [9, 1, 7, 1]
    assert report.problems == [
        'insitu_annot.csv.gz, row 9: the range "7" is not one of BDGP\'s numbers, 1 to 6'
    ]
    notes = [
        f'row 8: "{SPLIT}" was split',
        'row 7: "tête, or head" is not in the ontology',
        'row 3: sna has "no staining" in stages 4-6 beside pair rule',
        f'row 1: "{OLD_SNA}" is outdated',
    ]
    assert all(part in note for part, note in zip(notes, report.notes, strict=True))

    again = import_annotations(BDGP, "insitu_annot.csv.gz")
    assert (again.counts["annotations added"], again.counts["annotations already there"]) == (0, 7)


@pytest.mark.parametrize(
    "text",
    [
        f"gene,fbgn,stage_range,term\nDl,{DELTA},4-6,yolk\nDl,{DELTA},4-6,gap\n",
        "Our notes\n\nGene Symbol;Stage Range;Terms\nDelta;stage04-06;yolk | gap\n",
        "FlyBase ID\tstage\tannotation\nFBgn0000463\t5.0\tyolk\nFBgn0000463\t4–6\tgap\n",
    ],
)
def test_plain_tables_are_private_and_read_as_meant(text):
    load_genes()
    assert load(text).problems == []
    assert stored() == {("Delta", "4-6", "yolk"), ("Delta", "4-6", "gap")}
    assert list(Collection.objects.values_list("name", "public")) == [("lab", False)]


def test_each_bad_row_is_reported_and_the_rest_go_in():
    lines = {
        "sna,4-Jun,yolk": "is a date: a spreadsheet rewrote the cell",
        "sna,4-7,yolk": "is not one of 1-3",
        "sna,,yolk": "the stage range is missing",
        ",4-6,yolk": "the gene is missing",
        "sna,4-6,": "the term is missing",
        "sna,4-6,yolk,gap": "4 cells",
        f"sna,4-6,{'x' * 201}": "longer than 200",
    }
    report = load("\n".join(["gene,stage_range,term", *lines, "2-Sep,4-6,yolk", "twi,4-6,=yolk"]))
    for number, (problem, cause) in enumerate(zip(report.problems, lines.values(), strict=True), 2):
        assert problem.startswith(f"lab.csv, row {number}: ")
        assert cause in problem
    assert stored() == {(None, "4-6", "yolk"), ("twi", "4-6", "=yolk")}
    assert 'row 9: "2-Sep" is a date' in report.notes[0]


def test_a_dry_run_and_a_failure_store_nothing(monkeypatch):
    assert import_annotations(BDGP, "a.gz", dry_run=True).counts["annotations added"] == 7
    monkeypatch.setattr("flyexpress.catalog.importers.annotations._note_conflicts", lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_annotations(BDGP, "a.gz")
    assert [model.objects.count() for model in (Annotation, Collection, GeneLabel, Term)] == [0] * 4


@pytest.mark.parametrize("public", [True, False])
def test_a_files_name_alone_never_mixes_public_and_private(public):
    collection("lab", public=public)
    text = "gene,stage_range,term\nsna,4-6,yolk\n"
    with pytest.raises(InputError, match="--collection"):
        load(text, public=not public)
    load(text, collection="lab", public=not public)
    assert Collection.objects.get().public


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gene,term\nsna,yolk\n", "no column named stage_range"),
        ("gene,stage_range,term\n", "no rows"),
        ("CG1,a,a,FBgn0000001,LD1,img_dir_1/insitu1.jpe,2,lateral,,low\n", "table of images"),
    ],
)
def test_the_wrong_table_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)
