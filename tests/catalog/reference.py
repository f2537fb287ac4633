"""Small gene tables, an ontology and BDGP tables in the public files' layouts, made up for the tests."""

import csv
import gzip
import io

from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.importers.ontology import import_ontology
from flyexpress.catalog.models import Collection, File, Gene, Image, Term

SNA, TWI, DORSAL, DELTA, TUBULIN = "FBgn0003448", "FBgn0003900", "FBgn0260632", "FBgn0000463", "FBgn0284243"
OLD_SNA, SPLIT = "FBgn9000001", "FBgn9000002"

# Symbol, FBgn, old FBgns, CG number, old CG numbers
FLYBASE = [
    ("sna", SNA, OLD_SNA, "CG3956", "CG90001"),
    ("sn", "FBgn0003447", "", "CG32858", ""),
    ("twi", TWI, "", "CG2956", ""),
    ("dl", DORSAL, "", "CG6667", ""),
    ("Delta", DELTA, "", "CG3619", ""),
    ("nan", "FBgn0036414", "", "CG5842", ""),
    ("betaTub56D", TUBULIN, "FBgn9000003", "CG9277", ""),
    ("vas", "FBgn0283442", SPLIT, "CG46283", ""),
    ("solo", "FBgn0283440", SPLIT, "CG46282", ""),
    ("Septin2", "FBgn0014029", "", "CG4173", ""),
    ("dec", "FBgn0000427", "", "CG2175", ""),
    ("l(2)gl", "FBgn0002121", "", "CG2671", ""),
    ("Su(H)", "FBgn0004837", "", "CG3497", ""),
    ("d", "FBgn0262029", "", "CG42840", ""),
]
# Symbol, FBgn, CG number, synonyms, full name
NCBI = [
    ("sna", SNA, "CG3956", "Sco|sn|Dmel\\CG3956", "snail"),
    ("twi", TWI, "CG2956", "-", "twist"),
    ("dl", DORSAL, "CG6667", "Dl", "dorsal"),
    ("Delta", DELTA, "CG3619", "Dl", "-"),
    ("nan", "FBgn0036414", "CG5842", "-", "nanchung"),
    ("Tub56", "FBgn9000003", "CG9277", "-", "beta-Tubulin at 56D"),  # under an outdated id and symbol
    ("Septin2", "FBgn0014029", "CG4173", "Sep2", "Septin 2"),
    ("dec", "FBgn0000427", "CG2175", "dec-1", "defective chorion"),
    ("oldlocus", OLD_SNA, "", "-", "a locus merged into snail"),
    ("splitlocus", SPLIT, "", "-", "-"),
    ("dab", "FBgn9000004", "", "-", "a locus with no sequence"),
]

OBO = r"""format-version: 1.2

[Term]
id: FBbt:00000001
name: organism

[Term]
id: FBbt:00000010
name: nervous system
def: "The \"wiring\"! All of it." [FBC:test]
synonym: "NS" EXACT []
relationship: part_of FBbt:00000001 ! organism

[Term]
id: FBbt:00000011
name: embryonic brain
alt_id: FBbt:00000091
relationship: part_of FBbt:00000010 {source="test"} ! nervous system
relationship: develops_from FBbt:00000020 ! endoderm

[Term]
id: FBbt:00000012
name: brain glial cell
synonym: "brain glia" RELATED []
is_a: FBbt:00000013 ! glia
relationship: part_of FBbt:00000011 ! embryonic brain

[Term]
id: FBbt:00000013
name: glia

[Term]
id: FBbt:00000014
name: alpha' lobe
relationship: part_of FBbt:00000011

[Term]
id: FBbt:00000015
name: surface glial cell
is_a: FBbt:00000012

[Term]
id: FBbt:00000020
name: endoderm
relationship: part_of FBbt:00000001

[Term]
id: FBbt:00000030
name: embryonic/larval muscle system
relationship: part_of FBbt:00000001

[Term]
id: FBbt:00000090
name: old gut
is_obsolete: true
replaced_by: FBbt:00000020

[Typedef]
id: part_of
name: part of
"""
TERM_MAP = """#stage_name\tBGDP_term\tBDGP_id\tFBbt_id
stage13-16\tembryonic brain\t1\tFBbt:00000011
stage11-12\tembryonic brain\t2\tFBbt:00000020
stage13-16\tbrain glia\t3\tFBbt:00000012
stage13-16\tglia of one corner\t4\tFBbt:00000012
stage7-8\tgut anlage\t5\tFBbt:00000090
stage4-6\tsubset\t6\tFBbt:00000020
stage4-6\tno staining\t7\tFBbt:00000001
stage4-6\tfaint ubiquitous\t8\tFBbt:00000001
stage1-3\tflag_for_volker\t9\tnone
stage13-16\tlymph gland\t10\tnone
"""


def flybase_file(rows=FLYBASE):
    lines = [
        "## A table of ids",
        "",
        "##gene_symbol\torganism_abbreviation\tprimary_FBgn#\tsecondary_FBgn#(s)\tannotation_ID"
        "\tsecondary_annotation_ID(s)",
        *("\t".join((symbol, "Dmel", *rest)) for symbol, *rest in rows),
        "## Finished",
    ]
    return "fbgn_annotation_ID_fb_2030_01.tsv.gz", gzip.compress("\n".join(lines).encode())


def ncbi_file(rows=NCBI):
    lines = ["#tax_id\tSymbol\tLocusTag\tSynonyms\tdbXrefs\tFull_name_from_nomenclature_authority"]
    for symbol, fbgn, cg, synonyms, name in rows:
        lines.append(f"7227\t{symbol}\t{f'Dmel_{cg}' if cg else '-'}\t{synonyms}\tFLYBASE:{fbgn}\t{name}")
    return "fly.gene_info", "\n".join(lines).encode()


def bdgp_table(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return gzip.compress(text.getvalue().encode("latin-1"))


def load_genes():
    return import_genes([flybase_file(), ncbi_file()])


def load_ontology():
    return import_ontology([("anatomy.obo", OBO.encode()), ("map.tsv", TERM_MAP.encode())])


def gene(symbol):
    return Gene.objects.get(symbol=symbol)


def term(name):
    return Term.objects.get(name=name)


def collection(name="lab", *, public=False):
    return Collection.objects.get_or_create(name=name, defaults={"public": public})[0]


def image_of(label, where):
    """A row for an image, with no picture behind it."""
    file = File.objects.create(sha256=f"{File.objects.count():064}", size=1, width=1, height=1)
    image = Image.objects.create(collection=where, name="embryo.jpg", file=file)
    image.labels.add(label)
    return image
