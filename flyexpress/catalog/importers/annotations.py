"""Importing annotations, from BDGP's table or from a plain one with a header."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from flyexpress.catalog import genes, terms
from flyexpress.catalog.bulk import analyze, collector_paused, sole_writer
from flyexpress.catalog.importers import bdgp_tables, manifests
from flyexpress.catalog.importers.destinations import collection_named
from flyexpress.catalog.importers.entries import Spelling
from flyexpress.catalog.models import Annotation, Collection, GeneLabel, Term
from flyexpress.catalog.reports import Report
from flyexpress.catalog.stages import StageRange, parse_stage, parse_stage_range
from flyexpress.catalog.tables import Columns, Row, has_columns, parse_rows, read_table
from flyexpress.catalog.vocabulary import NO_STAINING
from flyexpress.errors import InputError

COLUMNS: Columns = {
    **{column: manifests.COLUMNS[column] for column in ("gene", "fbgn", "cg", "stage_range", "stage")},
    "term": ("terms", "annotation", "anatomy"),
}


class Statement(NamedTuple):
    """What one row says."""

    where: str
    genes: Sequence[Spelling]
    stage_range: StageRange
    terms: Sequence[str]


@collector_paused()
def import_annotations(
    data: bytes, name: str, *, collection: str = "", public: bool = False, dry_run: bool = False
) -> Report:
    """Load one table in one transaction. BDGP's goes to its public collection unless another is named."""
    report = Report()
    layout = bdgp_tables.ANNOTATION_COLUMNS
    if not has_columns(data, name, {"term": COLUMNS["term"]}) and bdgp_tables.has_layout(data, name, layout):
        statements = bdgp_statements(bdgp_tables.rows(data, name, layout), report)
        target = collection_named(collection or bdgp_tables.COLLECTION, public=public or not collection)
    else:
        statements = list(parse_rows(_plain_rows(data, name), _plain_statement, report))
        target = collection_named(collection or name.partition(".")[0][:100] or "annotations", public=public)
        # Two files may share a name, so only a user who names the collection may mix public and private.
        if not collection and target.public != public:
            state = "public" if target.public else "private"
            raise InputError(f'the collection "{target}" exists and is {state}. Choose one with --collection')
    if not report.counts["rows read"]:
        raise InputError(f"{name} has a header but no rows")
    with sole_writer(dry_run=dry_run):
        store_statements(statements, target, report, dry_run=dry_run)
        if public and collection and statements and not dry_run:
            Collection.objects.filter(name=target.name).update(public=True)
    return report


def bdgp_statements(rows: Iterable[Row], report: Report) -> list[Statement]:
    check_term = cache(terms.check_term)  # a few hundred terms fill all the rows

    def parse(row: Row) -> Statement:
        gene, stage_range = bdgp_tables.checked_gene(row), bdgp_tables.range_of(row)
        check_term(row.cells["term"])
        return Statement(row.where, [gene], stage_range, [row.cells["term"]])

    return list(parse_rows(rows, parse, report))


def _plain_rows(data: bytes, name: str) -> Iterator[Row]:
    if bdgp_tables.has_layout(data, name, bdgp_tables.IMAGE_COLUMNS):
        raise InputError(f"{name} is BDGP's table of images. Give it to `import bdgp` with --table")

    def first_present(*choices: str) -> str:
        return next((one for one in choices if has_columns(data, name, {one: COLUMNS[one]})), choices[0])

    required = [first_present("gene", "fbgn", "cg"), first_present("stage_range", "stage"), "term"]
    return read_table(data, name, columns=COLUMNS, required=required)


def _plain_statement(row: Row) -> Statement:
    cells = row.cells
    spellings = manifests.parse_genes(cells["gene"], cells["fbgn"] or cells["cg"])
    names = manifests.parse_terms(cells["term"])
    for what, given in (
        ("gene", spellings),
        ("stage range", cells["stage_range"] or cells["stage"]),
        ("term", names),
    ):
        if not given:
            raise InputError(f"the {what} is missing")
    return Statement(row.where, spellings, _range_of(cells["stage_range"], cells["stage"]), names)


def _range_of(stage_range: str, stage: str) -> StageRange:
    """Tables with only a column `stage` hold exact stages there, or ranges."""
    try:
        return parse_stage_range(stage_range or stage)
    except InputError:
        if stage_range:
            raise
        return StageRange.of(parse_stage(stage))


def store_statements(
    statements: Sequence[Statement], collection: Collection, report: Report, *, dry_run: bool
) -> None:
    if not statements:
        return
    with sole_writer(dry_run=dry_run):
        saved, _ = Collection.objects.get_or_create(
            name=collection.name, defaults={"public": collection.public}
        )
        labels = genes.labels_for(gene for statement in statements for gene in statement.genes)
        named = terms.terms_named(name for statement in statements for name in statement.terms)
        listed = [
            (labels[gene], statement.stage_range, name)
            for statement in statements
            for gene in statement.genes
            for name in statement.terms
        ]
        distinct = len({(label.pk, stage_range, named[name].pk) for label, stage_range, name in listed})
        added = terms.annotate(listed, collection=saved)
        if added and not dry_run:
            analyze(Annotation, GeneLabel, Term)
        report.counts.update(
            {
                "annotations listed": len(listed),
                "annotations added": added,
                "annotations already there": distinct - added,
                "annotations repeated in the table": len(listed) - distinct,
            }
        )
        waiting, remarks = _gene_notes(statements, labels)
        report.counts["gene names wait for a curator"] += len(waiting)
        report.counts["gene names outdated or written otherwise"] += len(remarks)
        report.notes += waiting
        _note_unplaced_terms(statements, named, report)
        _note_conflicts(statements, labels, named, report)
        report.notes += remarks  # last, since they ask nothing of anyone


def _gene_notes(
    statements: Sequence[Statement], labels: dict[Spelling, GeneLabel]
) -> tuple[list[str], list[str]]:
    """On the names that wait, and on those that were resolved with a remark, each at its first row."""
    first_rows: dict[GeneLabel, str] = {}
    for statement in statements:
        for gene in statement.genes:
            first_rows.setdefault(labels[gene], statement.where)
    waiting, remarks = [], []
    for (label, where), found in zip(first_rows.items(), genes.explain_all(list(first_rows)), strict=True):
        if label.status in GeneLabel.WAITING:
            waiting.append(f"{where}: {found.message} It waits for a curator.")
        elif label.status == GeneLabel.Status.RESOLVED and found.message:
            remarks.append(f"{where}: {found.message}")
    return waiting, remarks


def _note_unplaced_terms(statements: Sequence[Statement], named: dict[str, Term], report: Report) -> None:
    """Most are slips of the keyboard, and no search through the ontology will find them."""
    if not Term.objects.exclude(fbbt="").exists():
        return
    unplaced = {
        name
        for name, term in named.items()
        if term.kind == Term.Kind.ANATOMY and not (term.fbbt or term.mapped_to)
    }
    report.counts["terms outside the ontology"] += len({named[name].pk for name in unplaced})
    for statement in statements:
        for name in unplaced.intersection(statement.terms):
            unplaced.remove(name)
            report.note(statement.where, f'"{name}" is not in the ontology, so only its own name finds it')


def _note_conflicts(
    statements: Sequence[Statement], labels: dict[Spelling, GeneLabel], named: dict[str, Term], report: Report
) -> None:
    unstained: dict[tuple[int | Spelling, StageRange], tuple[str, str]] = {}
    stained = defaultdict(set)
    for statement in statements:
        for gene in statement.genes:
            pair = (labels[gene].gene_id or gene, statement.stage_range)
            for term in (named[name] for name in statement.terms):
                if term.key == NO_STAINING:
                    unstained.setdefault(pair, (statement.where, gene[0]))
                elif term.kind != Term.Kind.FLAG:
                    stained[pair].add(term.name)
    for pair, (where, name) in unstained.items():
        if pair in stained:
            report.counts[f'conflicts of "{NO_STAINING}" with another term'] += 1
            others = ", ".join(sorted(stained[pair]))
            report.note(
                where, f'{name} has "{NO_STAINING}" in stages {pair[1]} beside {others}. All are kept'
            )
