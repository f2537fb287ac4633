"""The public files as they stand, checked against counts made without the product's readers."""

import csv
import gzip
from collections import defaultdict

import networkx
import pytest

from flyexpress.catalog import genes, terms
from flyexpress.catalog.importers import bdgp
from flyexpress.catalog.importers.annotations import import_annotations
from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.importers.ontology import import_ontology
from flyexpress.catalog.models import Annotation, Term
from flyexpress.catalog.tables import read_files

pytestmark = pytest.mark.django_db


def lines(path):
    with gzip.open(path, "rt", encoding="latin-1") as file:
        return [line.rstrip("\n") for line in file if line.strip() and not line.startswith("#")]


def test_flybase_ncbi_and_bdgps_annotations(real_data):
    table = real_data / "bdgp/insitu_annot.csv.gz"
    rows = list(csv.reader(lines(table)))
    annotated = import_annotations(table.read_bytes(), table.name)
    distinct = {(*row[:4], row[4].replace("_", " ")) for row in rows}
    assert (annotated.counts["rows read"], Annotation.objects.count()) == (len(rows), len(distinct))

    ncbi, flybase = (lines(path) for path in sorted((real_data / "genes").iterdir()))
    report = import_genes(read_files([real_data / "genes"], marks=["fbgn", "gene_info"]))
    assert report.problems == annotated.problems == []
    assert report.counts["rows of FlyBase taken"] == len(flybase)
    assert report.counts["rows of NCBI taken"] + report.counts["rows that name no FBgn"] == len(ncbi)
    assert report.counts["gene names wait for a curator"] == 5

    listed = [line.split("\t") for line in flybase]
    for column in (0, 2, 4):  # symbol, FBgn and CG number
        found = genes.resolve([row[column] for row in listed])
        assert [one.gene and one.gene.fbgn for one in found] == [row[2] for row in listed]
    expected = {
        "CG3956": ["sna"],
        "Dl": ["Delta", "dl"],
        "2-Sep": ["Septin2"],
        "FBgn0262526": ["solo", "vas"],
    }
    found = genes.resolve(list(expected))
    assert {one.query: [match.gene.symbol for match in one.matches] for one in found} == expected
    assert set(bdgp.STARTER_SET) <= {row[1] for row in rows}
    assert all(one.gene for one in genes.resolve(bdgp.STARTER_SET))


def test_fbbt_has_the_parts_that_a_graph_library_finds(real_data):
    report = import_ontology(read_files([real_data / "ontology"], marks=[".obo", "fbbt"]))
    assert (report.problems, report.notes) == ([], [])
    text = lines(real_data / "ontology/fbbt-simple.obo.gz")
    assert report.counts["terms added"] + report.counts["obsolete terms"] == text.count("[Term]")
    children = defaultdict(list)
    for words in map(str.split, text[: text.index("[Typedef]")]):
        if words[0] == "id:":
            child = words[1]
        elif words[0] == "is_a:" or words[:2] == ["relationship:", "part_of"]:
            children[words[1] if words[0] == "is_a:" else words[2]].append(child)
    graph = networkx.DiGraph(children)
    for name in ("organism", "embryonic brain", "glial cell", "embryonic/larval muscle system"):
        term = Term.objects.get(name=name)
        found = terms.parts(term)
        below = {term.fbbt, *networkx.descendants(graph, term.fbbt)}
        assert below <= {part.fbbt for part in found}
        assert all(part.fbbt in below or below & {*part.mapped_to} for part in found)
