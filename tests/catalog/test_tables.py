import csv
import gzip
import io
import zipfile
from contextlib import suppress
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flyexpress.catalog import tables
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.catalog.stages import looks_like_date
from flyexpress.errors import InputError

COLUMNS = {"gene": ("symbol",), "stage_range": (), "stage": ()}
CLEAN = 'gene,stage_range,note\nnan,4-6,"one, two"\nβTub,7-8,\n'
EXPECTED = [
    ({"gene": "nan", "stage_range": "4-6", "stage": ""}, {"note": "one, two"}),
    ({"gene": "βTub", "stage_range": "7-8", "stage": ""}, {}),
]
SHEET = [["gene", "stage_range", "note"], ["nan", "4-6", "one, two"], ["βTub", "7-8"]]
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


class Day(int):
    """A spreadsheet's number of a day, formatted as a date."""


def workbook(*sheets, first_row=1, first_column="A", merged="", hidden=0):
    def cell(column, number, value):
        place = f"{first_column[:-1]}{chr(ord(first_column[-1]) + column)}{number}"
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}" s="{int(isinstance(value, Day))}"><v>{float(value)}</v></c>'

    def row(number, values):
        return (
            f'<row r="{number}">{"".join(cell(at, number, value) for at, value in enumerate(values))}</row>'
        )

    states = ["visible", "hidden"]
    merges = merged and f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>'
    numbers = range(1, len(sheets) + 1)
    listed = "".join(
        f'<sheet name="S{n}" sheetId="{n}" state="{states[n == hidden]}" r:id="r{n}"/>' for n in numbers
    )
    links = "".join(
        f'<Relationship Id="r{n}" Type="{RELATIONS}/worksheet" Target="worksheets/s{n}.xml"/>'
        for n in numbers
    )
    members = {
        "_rels/.rels": (
            f'<Relationships><Relationship Id="r" Type="{RELATIONS}/officeDocument" '
            'Target="xl/workbook.xml"/></Relationships>'
        ),
        "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="16"/></cellXfs></styleSheet>',
    }
    for n, rows in zip(numbers, sheets, strict=True):
        body = "".join(row(number, values) for number, values in enumerate(rows, first_row))
        members[f"xl/worksheets/s{n}.xml"] = f"<worksheet><sheetData>{body}</sheetData>{merges}</worksheet>"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def read(data):
    data = data.encode() if isinstance(data, str) else data
    return list(tables.read_table(data, "t.csv", columns=COLUMNS, required=["gene"]))


FORMS = {
    "clean": CLEAN,
    "tabs": "gene\tstage_range\tnote\nnan\t4-6\tone, two\nβTub\t7-8",
    "semicolons": "sep=;\ngene;stage_range;note\nnan;4-6;one, two\nβTub;7-8;\n",
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "a title that names a column": "Gene, and where it is\n\n" + CLEAN,
    "empty rows": "\n,,\n" + CLEAN.replace("\nβ", "\n\n , ,\nβ") + ",,\n",
    "other spellings": CLEAN.replace("gene,stage_range", " Symbol ,Stage Range"),
    "padded cells": 'gene, stage_range, note,,\n nan\u00a0, 4-6 , "one, two" ,,\nβTub, 7-8\n',
    "joined files": CLEAN.replace("\nβ", "\ngene,stage_range,note\nβ"),
    "remarks": CLEAN + "# checked\n## Finished, at last\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(SHEET),
    "xlsx, away from A1": workbook([["Notes"]], SHEET, first_row=4, first_column="C"),
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_every_form_reads_as_the_clean_file(data):
    rows = read(data)
    assert [(row.cells, row.extra) for row in rows] == EXPECTED
    assert [row.problem for row in rows] == ["", ""]


def test_rows_have_the_numbers_that_the_user_sees():
    rows = read('Title\n\ngene,note\nsna,"two\nlines"\n\ntwi,\n')
    assert [row.where for row in rows] == ["t.csv, row 4", "t.csv, row 7"]
    assert [row.number for row in read(workbook(SHEET, first_row=4))] == [5, 6]


def test_every_sheet_with_the_header_is_read():
    rows = read(workbook([["gene"], ["sna"]], [["Notes"]], [["stage", "gene"], [5, "twi"]]))
    assert [(row.where, row.cells["gene"]) for row in rows] == [
        ("t.csv, sheet S1, row 2", "sna"),
        ("t.csv, sheet S3, row 2", "twi"),
    ]


def test_a_hidden_sheet_is_passed_over():
    (row,) = read(workbook([["gene"], ["old"]], [["gene"], ["new"]], hidden=1))
    assert row.cells["gene"] == "new"


def test_a_merged_cell_counts_for_each_of_its_rows():
    rows = read(workbook([["gene", "stage"], ["sna", 5], ["", 6], ["", 7]], merged="A2:A3"))
    assert [row.cells["gene"] for row in rows] == ["sna", "sna", ""]


def test_a_workbooks_numbers_and_dates_come_out_as_text():
    (row,) = read(workbook([["gene", "stage_range", "stage"], [1.28, Day(45447), 5]]))
    assert row.cells == {"gene": "1.28", "stage_range": "2024-06-04", "stage": "5"}
    assert looks_like_date(row.cells["stage_range"])


def test_no_cell_of_another_column_is_lost():
    (row,) = read(",gene,symbol,note,note\n0,sna,snail,a,b\n")
    assert row.cells["gene"] == "sna"
    assert row.extra == {"(column 1)": "0", "symbol": "snail", "note": "a", "note (column 5)": "b"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sna,4-6,surplus", "3 cells, but the table has 2 columns"),
        ("sna," + "x" * 200_000, "longer than"),
        (
            '"sna,4-6\nlost,4-6\n"lost too",4-6',
            "quotation mark is not closed, which takes in the rows down to 4",
        ),
    ],
    ids=["surplus", "long", "quotation"],
)
def test_a_broken_row_has_a_problem_and_the_next_is_read(line, cause):
    broken, good = read(f"gene,stage_range\n{line}\ntwi,7-8\n")
    assert broken.number == 2
    assert cause in broken.problem
    assert (good.cells["gene"], good.problem) == ("twi", "")


REFUSED = {
    "is empty": b" \n\n",
    'no column named gene. Row 2 reads "name, stage"': b"Title\nname,stage\nsna,5\n",
    'two columns are named "Gene"': b"gene,Gene\na,b\n",
    "row 2: this is not UTF-8": "gene\nß\n".encode("cp1252"),
    "is not UTF-8 text": CLEAN.encode("utf-16"),
    "damaged or cut off": gzip.compress(CLEAN.encode())[:-9],
    "not an .xlsx workbook": workbook(SHEET)[:300],
    "spans more than": workbook(SHEET, first_row=1_000_000, first_column="XFA"),
}


@pytest.mark.parametrize(("cause", "data"), REFUSED.items(), ids=list(REFUSED))
def test_a_file_that_cannot_be_read_is_refused_by_name_and_cause(cause, data):
    with pytest.raises(InputError, match=f"^t.csv.*{cause}"):
        tables.read_table(data, "t.csv", columns=COLUMNS, required=["gene"])


@pytest.mark.parametrize(
    "data", [gzip.compress(b"gene\n" * 10_000), workbook([["gene" * 10_000]])], ids=["gzip", "xlsx"]
)
def test_the_size_limit_holds_for_the_unpacked_file(data, monkeypatch):
    monkeypatch.setattr(tables, "MOST_BYTES", 10_000)
    assert len(data) < 10_000
    with pytest.raises(InputError, match="holds more than"):
        read(data)


def test_a_headerless_latin_1_table():
    rows = tables.read_headerless(
        "Title\né;1\n\nb, c;2\n".encode("latin-1"), "t", columns=["a", "n"], encoding="latin-1"
    )
    assert [(row.number, row.cells) for row in rows] == [
        (2, {"a": "é", "n": "1"}),
        (4, {"a": "b, c", "n": "2"}),
    ]


def test_a_folder_gives_its_marked_files(tmp_path):
    for name in ("a.obo", "._a.obo", "README"):
        (tmp_path / name).write_text(name)
    assert tables.read_files([tmp_path], marks=[".obo"]) == [("a.obo", b"a.obo")]
    with pytest.raises(InputError, match="holds no file with fbgn"):
        tables.read_files([tmp_path], marks=["fbgn"])


cells = st.text("ab,;\t\"'=+-@ \n\rβ", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), max_size=5))
def test_what_the_product_writes_reads_back_unchanged(rows):
    text = "".join(csv_lines(["gene", "stage"], rows))
    assert [(row.cells["gene"], row.cells["stage"]) for row in read(text)] == rows


@given(st.lists(st.tuples(cells, cells).filter(lambda row: "'" not in "".join(row))), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_reads_back_with_any_delimiter(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("gene", "stage"), *rows])
    assert [(row.cells["gene"], row.cells["stage"]) for row in read(text.getvalue())] == rows


@given(
    st.sampled_from([CLEAN.encode(), FORMS["gzip"], FORMS["xlsx"]]),
    st.integers(0, 2000),
    st.binary(max_size=8),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(data, place, noise):
    place %= len(data)
    with suppress(InputError):
        read(data[:place] + noise + data[place + len(noise) :])
