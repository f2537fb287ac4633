"""`import genes|ontology|annotations|bdgp` and `genes`, as a user runs them."""

import io
import json

import pytest
from django.core.management import execute_from_command_line

from flyexpress.catalog.models import Annotation, Gene, Image
from tests.catalog import reference, servers, test_import_bdgp

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)  # the test's transaction must last

    def run(*arguments):
        try:
            execute_from_command_line(["flyexpress", *map(str, arguments)])
            code = 0
        except SystemExit as end:
            code = end.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def site(monkeypatch):
    with servers.serving(monkeypatch) as site:
        site.files |= test_import_bdgp.layout()
        monkeypatch.setenv("FLYEXPRESS_BDGP_URL", site.url)
        yield site


def test_one_folder_serves_the_three_imports(run, tmp_path):
    files = dict([reference.flybase_file(), reference.ncbi_file()]) | {
        "anatomy.obo": reference.OBO.encode(),
        "BDGP_to_FBbt.tsv": reference.TERM_MAP.encode(),
        "annotations.csv": b"gene,stage_range,term\nCG3956,13-16,brain glia\nsna,4-Jun,yolk\n",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert run("import", "genes", tmp_path, "--dry-run")[0] == 0
    assert not Gene.objects.exists()
    code, out, err = run("import", "annotations", tmp_path)
    assert (code, out) == (1, "")
    assert 'Skipped: annotations.csv, row 3: stage range "4-Jun" is a date' in err
    assert [run("import", kind, tmp_path)[0] for kind in ("genes", "ontology")] == [0, 0]
    assert list(Annotation.objects.values_list("label__gene__symbol", "term__mapped_to")) == [
        ("sna", ["FBbt:00000012"])
    ]


def test_with_no_path_the_files_are_downloaded(run, site, monkeypatch):
    for variable, (name, data) in (("FLYBASE", reference.flybase_file()), ("NCBI", reference.ncbi_file())):
        site.files[f"/{name}"] = data
        monkeypatch.setenv(f"FLYEXPRESS_{variable}_URL", f"{site.url}/{name}")
    assert run("import", "genes")[0] == 0
    assert reference.gene("sna").name == "snail"


def test_bdgp_states_the_size_first(run, site):
    code, _, err = run(
        "import", "bdgp", "sna", "--range", "stage 4-6", "--view", "Lateral", "--source", site.url
    )
    assert code == 0
    assert err.startswith("Photographs chosen: 1.")
    assert Image.objects.get().name == "insitu1.jpe"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["genes", "absent.tsv"], "absent.tsv: No such file"),
        (["bdgp", "sna", "--all"], "not both"),
        (["bdgp", "--range", "5"], "is not one of 1-3"),
        (["bdgp", "--source", "absent"], "neither a folder nor an address"),
    ],
)
def test_a_mistake_gets_a_sentence(run, site, arguments, cause):
    code, _, err = run("import", *arguments)
    assert code == 1
    assert cause in err


def test_genes_prints_a_row_for_each_candidate(run):
    reference.load_genes()
    code, out, err = run("genes", "nan", "Dl", "=none", "--format", "csv")
    assert code == 1
    assert [line.split(",")[:4] for line in out.splitlines()] == [
        ["query", "fbgn", "symbol", "matched_by"],
        ["nan", "FBgn0036414", "nan", "symbol"],
        ["Dl", reference.DELTA, "Delta", "synonym"],
        ["Dl", reference.DORSAL, "dl", "synonym"],
        ["'=none", "", "", ""],
    ]
    assert '"=none" is not a known gene' in err


def test_genes_reads_a_list_from_standard_input(run, monkeypatch):
    reference.load_genes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\ufeffnan\r\n\r\nβTub56D\r\n".encode())))
    code, out, _ = run("genes", "-", "--format", "json")
    assert (code, [row["symbol"] for row in json.loads(out)]) == (0, ["nan", "betaTub56D"])
