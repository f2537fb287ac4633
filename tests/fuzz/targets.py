"""Each of our parsers as a function of bytes, with inputs to start from.

A parser may refuse with InputError. Anything else that it raises, and any broken promise, is a finding.
"""

import gzip
import io
import math
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import parse_qsl

import numpy as np
import tifffile
from django.db import transaction
from PIL import Image

from clustering.motifs.formats import read_motif_file
from clustering.motifs.sequences.fasta import read_regions
from clustering.motifs.sequences.gff import read_loci
from flyexpress.catalog import moments, stages, tables
from flyexpress.catalog.importers import bdgp
from flyexpress.catalog.importers.annotations import import_annotations
from flyexpress.catalog.importers.gene_tables import read_gene_tables
from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.importers.manifests import parse_flip, read_manifest
from flyexpress.catalog.importers.obo import read_obo
from flyexpress.catalog.importers.ontology import import_ontology
from flyexpress.catalog.importers.sources import list_bundle, zip_members
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.reports import Report
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.errors import InputError
from flyexpress.imaging.decode import decode
from flyexpress.site.analysis import parse_corrections
from search.bits import pack_mask, unpack_mask
from search.maps.periods import parse_period
from search.maps.spots import Spot
from search.options import Options
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.flyex import POSITION_TITLES, TITLES
from staging.cycle14.versions import AGE
from tests import bombs
from tests.catalog import reference
from tests.motifs import samples

TARGETS = {}


def target(*seeds):
    def register(parse):
        def attempt(data):
            try:
                parse(data)
            except InputError as error:
                str(error).encode()
                return False
            return True

        TARGETS[parse.__name__] = (
            attempt,
            [seed.encode() if isinstance(seed, str) else seed for seed in seeds],
        )
        return parse

    return register


def assert_storable(*texts):
    """Postgres takes neither NUL nor half a character."""
    assert b"\0" not in "".join(texts).encode()


TABLE = 'Title\n\nGene;"stage range";note\r\nsna;4-6;"a ""b""\nc"\n\'=x;;\n## end\n'
MANIFEST = (
    "image,gene,fbgn,stage,stage range,view,flip,threshold,terms,embryo,plane,link,reviewed,lab\n"
    "a.png,sna,FBgn0003448,5.0,stage04-06,Lateral,AP_inverted,low,yolk|gut,all,2,https://a.example/b,yes,x\n"
    "..\\b\\c.JPG,&bgr;Tub|2-Sep,,4-Jun,,,,,,1,,,,\n"
)
ANNOTATIONS = "CG3956,sna,FBgn0003448,2,mesoderm anlage\nCG1,\\N,,6,no staining\n"
BDGP_IMAGES = "CG3956,sna,sna,FBgn0003448,RE1,img_dir_1/insitu1.jpe,2,lateral,AP_inverted,low\n"
GENE_TABLES = gzip.decompress(reference.flybase_file()[1]), reference.ncbi_file()[1]


@target(TABLE, TABLE.replace(";", "\t"), gzip.compress(TABLE.encode()))
def table(data):
    def read(data):
        rows = tables.read_table(data, "t", columns={"gene": (), "stage_range": ()}, required=["gene"])
        return [tuple(row.cells.values()) for row in rows if not row.problem]

    rows = read(data)
    assert_storable(*(cell for row in rows for cell in row))
    plain = [row for row in rows if any(row) and not row[0].startswith(("#", "gene"))]
    assert read("".join(csv_lines(["gene", "stage_range"], plain)).encode()) == plain


@target(bombs.IMAGE + '<row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2"><v>5.0</v></c></row>')
def workbook(data):
    merged = '<mergeCells><mergeCell ref="A2:A4"/></mergeCells>'
    book = bombs.workbook(data.decode("latin-1"), strings="<si><t>a.png</t></si>", after=merged)
    list(tables.read_table(book, "t.xlsx", columns={"image": ()}, required=["image"]))


@target(MANIFEST)
def manifest(data):
    for entry in read_manifest(data, "m.csv", find=lambda path: bytes, report=Report()):
        assert_storable(entry.name, *entry.terms, *(text for pair in entry.genes for text in pair))
        assert entry.values.get("curated_stage", 3) in stages.STAGES
        assert 0 < len(entry.name) <= 255


@target(bombs.zipped({"lab/m.csv": "image\né.png\n", "lab/é.png": "x"}), bombs.zipped({"a.png": "x" * 99}))
def archive(data):
    for entry in list_bundle(zip_members(io.BytesIO(data), "a.zip", 10**9), report=Report()):
        assert_storable(entry.name)
        entry.read()


@target(reference.OBO)
def obo(data):
    for stanza in read_obo(data, "a.obo", Report()):
        assert_storable(stanza.id, stanza.name, stanza.definition, *stanza.synonyms)


@target(*GENE_TABLES)
def gene_table(data):
    for rows in read_gene_tables([("t", data)], Report()).values():
        for row in rows:
            assert_storable(*row.names)
            assert row.symbol in row.names


@target(BDGP_IMAGES, ANNOTATIONS + BDGP_IMAGES)
def bdgp_table(data):
    files = {"insitu_images": data, "insitu_annot": data}
    source = SimpleNamespace(table=lambda stem: (files[stem], stem), image=lambda path: path)
    for entry in bdgp.plan_import(source, bdgp.Selection(genes=())).entries:
        assert ".." not in entry.read().split("/")
        assert not entry.read().startswith("/")


@target(*GENE_TABLES, reference.OBO, reference.TERM_MAP, ANNOTATIONS, "gene,stage,term\nsna,5,yolk|gut\n")
def stored_reference(data):
    """As far as the database, whose constraints and lengths the parsers must have foreseen."""
    with transaction.atomic():
        for store in (import_genes, import_ontology):
            with suppress(InputError):
                store([("t", data)], dry_run=True)
        with suppress(InputError):
            import_annotations(data, "t", dry_run=True)
        transaction.set_rollback(True)


@target("Stage 05", "4–6", "9L to 10E-a", "13-17", "4-Jun", "14A-T3", "10-3of8", "1,5e0", "AP_DV_inverted")
def stage_and_number(data):
    text = data.decode(errors="replace")
    for parse in (stages.parse_stage_range, stages.parse_view, parse_flip, parse_period):
        with suppress(InputError):
            parse(text)
    with suppress(InputError):
        assert stages.parse_stage(text) in stages.STAGES
    with suppress(InputError):
        assert math.isfinite(parse_number("n", text, 0, 18) or 0)
    with suppress(InputError):
        span = moments.parse_span(text)
        assert moments.parse_span(str(span)) == span


def _pictures():
    rgb = np.random.default_rng(0).integers(0, 4, (18, 20, 3), np.uint8) * 80
    for form, mode in (("JPEG", "RGB"), ("PNG", "P"), ("PNG", "LA"), ("BMP", "P"), ("WEBP", "RGBA")):
        Image.fromarray(rgb).convert(mode).save(file := io.BytesIO(), form)
        yield file.getvalue()
    stack = rgb.transpose(2, 0, 1).astype(np.uint16) * 16
    for values, options in (
        (rgb, {"compression": "jpeg", "tile": (16, 16)}),
        (rgb[..., 0].astype(np.float32), {"compression": "lzw"}),
        (stack[:2], {"imagej": True, "compression": "zlib"}),
        (stack[:2], {"ome": True, "metadata": {"axes": "CYX"}, "compression": "zlib"}),
    ):
        tifffile.imwrite(file := io.BytesIO(), values, **options)
        yield file.getvalue()
    yield bombs.png(32, depth=16)


@target(*_pictures())
def image(data):
    photo = decode(data)
    assert photo.pixels.dtype == np.uint8
    assert photo.pixels.shape[2:] in ((), (3,))


@target(pack_mask(np.eye(32, 80, dtype=bool)))
def drawing(data):
    mask = unpack_mask("region", data.decode(errors="replace"))
    assert np.array_equal(unpack_mask("region", pack_mask(mask)), mask)


@target(
    "stage=9L-10E&view=dorsal&method=overlap&mask=faint&limit=5&all_images=on&genes=a,b&min_score=1,5",
    "stage=14A-T3&stage_range=4-6&max_score=7&flip=ap&own_stage=5&threshold=low&x=50&y=50.5",
)
def search_options(data):
    given = dict(parse_qsl(data.decode(errors="replace")))
    for parse in (parse_corrections, Spot.parse):
        with suppress(InputError):
            parse(given)
    options = Options.parse(given)
    assert 1 <= options.limit <= 1000
    assert Options.parse({"stage": str(options.stage)}).stage == options.stage


@target(*samples.EVERY.values())
def motif_file(data):
    for motif in read_motif_file(data, "m").motifs:
        assert_storable(motif.name)


@target(">eve_stripe2_Dyak gene=eve tss=dm6:2R:9979318:+\nACGT-N\nacgu\n", ";a\n>a:dmel:2L:1-5\nACGTA\n")
def fasta(data):
    for record in read_regions(data, "a.fa"):
        assert_storable(record.name, record.bases, *(record.gene or ()), record.place.contig)


@target("##gff-version 3\n2L\ta\tgene\t5\t90\t.\t-\t.\tID=FBgn0003448;Name=Dyak\\sna%2C\n")
def gff(data):
    for locus in read_loci(data, "a.gff"):
        assert_storable(locus.name, locus.symbol, locus.contig)
        assert 0 <= locus.start < locus.end


_NUCLEI = [f"{n} {n * 2.4:.1f} {45 + n % 9} {200 * (n % 5 < 2)} {n}" for n in range(1, 41)]


@target(
    "\n".join(
        [TITLES, "ab1 14A T4 eve bcd", f"{POSITION_TITLES} <channel 1 - eve, channel 2 - bcd>", *_NUCLEI]
    ),
    "\n".join(["nucleus ap dv eve bcd", *_NUCLEI]).replace(" ", ","),
    "embryo,ap,eve,minutes,furrow_um,temporal_class\n"
    + "".join(f"a,{n * 5},{n % 3},20,9,T3\n" for n in range(21)),
    *_pictures(),
)
def confocal(data):
    """As far as the age, since anyone may upload one."""
    for embryo in read_embryos(data, "a.txt"):
        age = analyse(embryo, AGE.shipped).age
        assert age is None or math.isfinite(age.minutes)
