"""Labels, and the import of gene tables that they follow."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection, transaction

from flyexpress.catalog import genes
from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.models import Gene, GeneLabel, GeneName
from flyexpress.errors import InputError
from tests.catalog.reference import (
    DELTA,
    FLYBASE,
    NCBI,
    OLD_SNA,
    SNA,
    SPLIT,
    TWI,
    flybase_file,
    gene,
    load_genes,
    ncbi_file,
)

pytestmark = pytest.mark.django_db

SPELLINGS = {
    ("CG3956", ""): ("sna", "resolved"),
    ("oldlocus", ""): ("sna", "resolved"),
    ("Tub56", ""): ("betaTub56D", "resolved"),
    ("Dl", DELTA): ("Delta", "resolved"),
    ("Dl", ""): ("Dl", "ambiguous"),
    ("splitlocus", ""): ("splitlocus", "ambiguous"),
    (SPLIT, ""): (SPLIT, "ambiguous"),
    ("βgal", ""): ("betagal", "unknown"),
    ("&bgr;gal", ""): ("betagal", "unknown"),
    ("2-Sep", ""): (None, "unknown"),
}


def label(text, identifier=""):
    return genes.labels_for([(text, identifier)])[text, identifier]


def state():
    labels = GeneLabel.objects.values_list("text", "identifier", "gene__symbol", "status")
    return (
        {(text, identifier): (symbol, status) for text, identifier, symbol, status in labels},
        set(Gene.objects.values_list("fbgn", "symbol", "cg", "name")),
        set(GeneName.objects.values_list("gene__fbgn", "text", "kind", "source")),
    )


def test_labels_and_the_two_tables_give_one_result_in_any_order():
    steps = [
        lambda: genes.labels_for(SPELLINGS),
        lambda: import_genes([flybase_file()]),
        lambda: import_genes([ncbi_file()]),
    ]
    results = []
    for order in itertools.permutations(steps):
        with transaction.atomic():
            for step in order:
                step()
            results.append(state())
            transaction.set_rollback(True)
    assert results[0][0] == SPELLINGS
    assert ("FBgn0284243", "betaTub56D", "CG9277", "beta-Tubulin at 56D") in results[0][1]
    assert all(result == results[0] for result in results)


def test_with_no_gene_table_a_name_has_a_page_and_does_not_wait():
    plain, identified = label("sna"), label("sna", SNA)
    assert plain.gene == identified.gene
    assert (plain.gene.provisional, plain.status) == (True, "unchecked")
    load_genes()
    assert not Gene.objects.provisional().exists()


def test_the_counts_reconcile_and_a_second_run_changes_nothing():
    rows = {
        "rows read": len(FLYBASE) + len(NCBI),
        "rows of FlyBase taken": len(FLYBASE),
        "rows of NCBI taken": len(NCBI),
    }
    first = load_genes()
    assert +first.counts == rows | {"genes added": len(FLYBASE) + 1, "names added": GeneName.objects.count()}
    stored = list(GeneName.objects.order_by("pk").values())
    assert +load_genes().counts == rows
    assert list(GeneName.objects.order_by("pk").values()) == stored


def test_a_dry_run_reports_what_a_real_one_does_and_stores_nothing():
    label("sna")
    before = state()
    dry = import_genes([flybase_file(), ncbi_file()], dry_run=True)
    assert state() == before
    assert dry.counts == load_genes().counts


def test_a_failure_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr("flyexpress.catalog.importers.genes.refresh_labels", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load_genes()
    assert not Gene.objects.exists()


def test_bad_rows_are_reported_by_row_and_cause():
    rows = [
        ("sna", SNA, "", "CG3956", ""),
        ("twi", "FBgn39", "", "", ""),
        ("", TWI, "", "", ""),
        ("2-Sep", TWI, "", "", ""),
        ("other", SNA, "", "", ""),
        ("sna", SNA, "", "CG3956", ""),
    ]
    report = import_genes([flybase_file(rows)])
    causes = [
        'row 5: "FBgn39" is not an FBgn',
        "row 6: the symbol is missing",
        'row 7: the symbol "2-Sep" is a date',
        "row 8: ",
    ]
    assert all(cause in problem for cause, problem in zip(causes, report.problems, strict=True))
    assert [report.counts[name] for name in ("rows read", "skipped", "repeated rows", "genes added")] == [
        6,
        4,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"gene,stage\nsna,5\n", "neither FlyBase's"), (ncbi_file()[1].replace(b"7227", b"9606"), "no gene of")],
    ids=["another table", "another species"],
)
def test_the_wrong_file_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        import_genes([("file.tsv", data)])


def test_a_curators_choice_is_logged_outlasts_imports_and_can_be_taken_back(admin_user):
    load_genes()
    waiting = label("Dl")
    assert [match.gene.symbol for match in genes.explain(waiting).matches] == ["Delta", "dl"]
    genes.settle(waiting, gene("Delta"), user=admin_user)
    load_genes()
    assert state()[0] == {("Dl", ""): ("Delta", "curated")}
    assert not Gene.objects.provisional().exists()
    assert list(LogEntry.objects.values_list("user", "change_message")) == [
        (admin_user.pk, f"Chose Delta ({DELTA}).")
    ]
    genes.unsettle(waiting, user=admin_user)
    assert state()[0] == {("Dl", ""): ("Dl", "ambiguous")}


def test_a_later_release_renames_renumbers_merges_and_splits(admin_user):
    load_genes()
    for text, symbol in (("renumbered", "sna"), ("merged", "sn"), ("split", "twi")):
        genes.settle(label(text), gene(symbol), user=admin_user)
    label("nan")
    page = gene("sna").pk
    later = flybase_file(
        [
            ("sna", "FBgn9100001", f"{SNA},{OLD_SNA},FBgn0003447", "CG3956", ""),
            ("twiA", "FBgn9100002", TWI, "CG91002", "CG2956"),
            ("twiB", "FBgn9100003", TWI, "CG91003", "CG2956"),
            ("nanchung", "FBgn0036414", "", "CG5842", ""),
        ]
    )
    assert import_genes([later]).counts["genes merged or split"] == 2
    assert state()[0] == {
        ("renumbered", ""): ("sna", "curated"),
        ("merged", ""): ("sna", "curated"),
        ("split", ""): ("split", "unknown"),
        ("nan", ""): ("nanchung", "resolved"),
    }
    assert gene("sna").pk == page
    assert [match.gene.symbol for match in genes.resolve(["twi"])[0].matches] == ["twiA", "twiB"]

    before = state()
    import_genes([later])
    earlier = import_genes([flybase_file(FLYBASE[:3])])
    assert state() == before
    assert len(earlier.problems) == 3
    assert f"{SNA} has since become FBgn9100001" in earlier.problems[0]


def test_a_name_that_cannot_be_stored_is_refused():
    for spelling in [("", ""), ("x" * 201, ""), ("sna", "x" * 41), ("a\0", "")]:
        with pytest.raises(InputError):
            genes.labels_for([spelling])


@pytest.mark.django_db(transaction=True)
def test_labels_made_beside_an_import_of_genes_end_up_resolved():
    def alone(step):
        try:
            step()
        finally:
            connection.close()

    steps = [*[lambda: genes.labels_for(SPELLINGS)] * 2, load_genes, lambda: genes.labels_for(SPELLINGS)]
    with ThreadPoolExecutor(len(steps)) as pool:
        list(pool.map(alone, steps))
    assert state()[0] == SPELLINGS
