"""Reading FlyBase's id table and NCBI's gene_info."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from flyexpress.catalog.models import GeneName
from flyexpress.catalog.models.genes import NameKind as Kind
from flyexpress.catalog.reports import Report
from flyexpress.catalog.spelling import (
    LONGEST_IDENTIFIER,
    LONGEST_NAME,
    check_name,
    plain_name,
    symbols_before_date,
)
from flyexpress.catalog.tables import Columns, Row, has_columns, parse_rows, read_table
from flyexpress.errors import InputError

Source = GeneName.Source

FLYBASE_REQUIRED: Columns = {"gene_symbol": (), "primary_FBgn": ()}
FLYBASE_OPTIONAL: Columns = {
    "organism_abbreviation": (),
    "secondary_FBgns": (),
    "annotation_ID": (),
    "secondary_annotation_IDs": (),
}
NCBI_REQUIRED: Columns = {"Symbol": (), "dbXrefs": ()}
NCBI_OPTIONAL: Columns = dict.fromkeys(
    ("tax_id", "LocusTag", "Synonyms", "Full_name_from_nomenclature_authority", "Other_designations"), ()
)
MELANOGASTER = "7227"  # in NCBI's taxonomy

_FBGN = re.compile(r"FBgn[0-9]{7}(?![0-9])")
_NOT_A_GENE_NAME = re.compile(r".*-P[A-Z]+|uncharacterized protein")  # sna-PA is an isoform


@dataclass(frozen=True, slots=True)
class GeneRow:
    where: str
    fbgn: str
    symbol: str
    cg: str
    full_name: str
    names: dict[str, Kind]  # all of them, each under its strongest kind


def read_gene_tables(files: Iterable[tuple[str, bytes]], report: Report) -> dict[Source, list[GeneRow]]:
    """The rows of each source, one for an FBgn. The two kinds of file are told apart by their headers."""
    rows: dict[Source, dict[str, GeneRow]] = {Source.FLYBASE: {}, Source.NCBI: {}}
    for name, data in files:
        source = next(
            (source for source, (required, *_) in _FORMS.items() if has_columns(data, name, required)), None
        )
        if source is None:
            raise InputError(
                f"{name} is neither FlyBase's fbgn_annotation_ID table, with the columns gene_symbol and "
                "primary_FBgn#, nor NCBI's gene_info, with Symbol and dbXrefs"
            )
        required, optional, parse = _FORMS[source]
        table = read_table(data, name, columns={**required, **optional}, required=list(required))
        for row in parse_rows(table, parse, report):
            if isinstance(row, str):
                report.counts[row] += 1
            elif (first := rows[source].setdefault(row.fbgn, row)) is not row:
                if first.names == row.names:
                    report.counts["repeated rows"] += 1
                else:
                    report.skip(row.where, f"{first.where} gives {row.fbgn} other names. Keep one of the two")
    return {source: list(by_fbgn.values()) for source, by_fbgn in rows.items()}


def _flybase_row(row: Row) -> GeneRow | str:
    """The gene, or the reason to count the row and pass over it."""
    cells = row.cells
    if cells["organism_abbreviation"].lower() not in ("dmel", ""):
        return "rows of other species"
    old_fbgns, old_cgs = (
        re.findall(r"[^,;|\s]+", cells[column]) for column in ("secondary_FBgns", "secondary_annotation_IDs")
    )
    for fbgn in (cells["primary_FBgn"], *old_fbgns):
        if not _FBGN.fullmatch(fbgn):
            raise InputError(f'"{fbgn[:40]}" is not an FBgn, which is written like FBgn0003448')
    others = dict.fromkeys(old_cgs, Kind.OLD_CG) | dict.fromkeys(old_fbgns, Kind.OLD_FBGN)
    return _gene_row(row, cells["primary_FBgn"], cells["gene_symbol"], cells["annotation_ID"], "", others)


def _ncbi_row(row: Row) -> GeneRow | str:
    cells = {column: "" if cell == "-" else cell for column, cell in row.cells.items()}
    if cells["tax_id"].removesuffix(".0") not in (MELANOGASTER, ""):
        return "rows of other species"
    if not (fbgn := _FBGN.search(cells["dbXrefs"])):
        return "rows that name no FBgn"
    designations = [
        name for name in cells["Other_designations"].split("|") if not _NOT_A_GENE_NAME.fullmatch(name)
    ]
    synonyms = dict.fromkeys(map(plain_name, (*cells["Synonyms"].split("|"), *designations)), Kind.SYNONYM)
    cg, full_name = cells["LocusTag"].removeprefix("Dmel_"), cells["Full_name_from_nomenclature_authority"]
    return _gene_row(row, fbgn[0], cells["Symbol"], cg, plain_name(full_name), synonyms)


def _gene_row(row: Row, fbgn: str, symbol: str, cg: str, full_name: str, others: dict[str, Kind]) -> GeneRow:
    check_name("the symbol", symbol)
    if symbol[0].isdigit() and symbols_before_date(symbol) is not None:
        raise InputError(f'the symbol "{symbol}" is a date: a spreadsheet rewrote it. Use the original file')
    if cg:
        check_name("the CG number", cg, LONGEST_IDENTIFIER)
    symbol = plain_name(symbol)
    names = others | {full_name: Kind.FULL_NAME, symbol: Kind.SYMBOL, cg: Kind.CG, fbgn: Kind.FBGN}
    usable = {text: kind for text, kind in names.items() if 0 < len(text) <= LONGEST_NAME}
    return GeneRow(row.where, fbgn, symbol, cg, full_name, usable)


_FORMS: dict[Source, tuple[Columns, Columns, Callable[[Row], GeneRow | str]]] = {
    Source.FLYBASE: (FLYBASE_REQUIRED, FLYBASE_OPTIONAL, _flybase_row),
    Source.NCBI: (NCBI_REQUIRED, NCBI_OPTIONAL, _ncbi_row),
}
