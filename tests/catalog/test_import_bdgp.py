"""BDGP's layout on a local server and in a folder, and the jobs that download the public files."""

from functools import cache

import pytest

from flyexpress.catalog.downloads import Downloader
from flyexpress.catalog.importers import bdgp, public
from flyexpress.catalog.jobs import run_job
from flyexpress.catalog.models import Annotation, Collection, File, Gene, Image, Job, Term
from flyexpress.errors import InputError
from tests.catalog import reference, servers
from tests.catalog.reference import DELTA, SNA, TWI, bdgp_table, load_genes
from tests.imaging import scenes

pytestmark = pytest.mark.django_db

GENES = {"sna": ("CG3956", SNA), "twi": ("CG2956", TWI), "Dl": ("CG3619", DELTA)}
IMAGE_TABLE, ANNOTATION_TABLE = (f"/insitu-mysql-dump/insitu_{name}.csv.gz" for name in ("images", "annot"))


def row(symbol, path, stage_range=2, view="lateral", flip="", magnification="low"):
    cg, fbgn = GENES[symbol]
    path = f"img_dir_1/insitu{path}.jpe" if isinstance(path, int) else path
    return cg, symbol, symbol, fbgn, "LD01", path, stage_range, view, flip, magnification


def address(number):
    return f"/insitu_image_storage/img_dir_1/insitu{number}.jpe"


ROWS = [
    row("sna", 1, flip="AP_DV_inverted"),
    row("sna", 2, 6, "dorsal", magnification=""),
    row("twi", 2, 6, "dorsal"),
    row("Dl", 3, view=""),
    row("sna", 4, magnification="high"),
    row("sna", "production_images/insituLD01_1.jpe", view="", magnification=""),
    row("sna", ""),
]


@cache
def photograph(number):
    return scenes.encoded(
        scenes.photograph(scenes.drawn_frame(number), seed=number, size=(400, 300))[0], "JPEG"
    )


def layout(rows=ROWS):
    annotations = [(cg, symbol, fbgn, 2, "yolk") for symbol, (cg, fbgn) in GENES.items()]
    tables = {IMAGE_TABLE: bdgp_table(rows), ANNOTATION_TABLE: bdgp_table(annotations)}
    return tables | {address(number): photograph(number) for number in range(1, 5)}


@pytest.fixture
def site(monkeypatch):
    with servers.serving(monkeypatch) as site:
        site.files |= layout()
        monkeypatch.setenv("FLYEXPRESS_BDGP_URL", site.url)
        for variable in public.ADDRESSES:
            monkeypatch.setenv(variable, f"{site.url}/{variable}")
        yield site


def plan(*genes, base="", **selection):
    with Downloader() as downloader:
        return bdgp.plan_import(bdgp.Source(downloader, base), bdgp.Selection(genes, **selection))


def run(*genes, base="", dry_run=False):
    with Downloader() as downloader:
        planned = bdgp.plan_import(bdgp.Source(downloader, base), bdgp.Selection(genes))
        return bdgp.carry_out(planned, dry_run=dry_run)


def test_everything_is_imported_once_with_its_labels_and_its_origin(site):
    report = run()
    assert report.problems == []
    assert {
        image.name: (
            {gene.symbol for gene in image.genes},
            image.stage_range,
            image.curated_view,
            image.curated_flip,
        )
        for image in Image.objects.all()
    } == {
        "insitu1.jpe": ({"sna"}, "4-6", "lateral", "ap_dv"),
        "insitu2.jpe": ({"sna", "twi"}, "13-16", "dorsal", ""),
        "insitu3.jpe": ({"Dl"}, "4-6", "", ""),
    }
    first = Image.objects.get(name="insitu1.jpe")
    assert (first.flip, first.probe, first.source, first.link) == (
        "ap_dv",
        "LD01",
        "BDGP",
        bdgp.SITE + address(1),
    )
    assert "Tomancak" in first.credit
    assert first.collection.public
    assert first.collection.annotations.count() == 3
    assert {name: count for name, count in (+report.counts).items() if "annotations" not in name} == {
        "rows read": 7,
        "images added": 3,
        "rows that repeat an image": 1,
        "rows of close-ups": 1,
        "rows of fields of many embryos": 1,
        "rows with no image": 1,
    }
    assert [len(site.hits(address(number))) for number in range(1, 5)] == [1, 1, 1, 0]


def test_genes_ranges_and_views_choose_the_rows(site):
    def chosen(*genes, **selection):
        return [int(entry.name[6]) for entry in plan(*genes, **selection).entries]

    assert chosen("sna") == chosen("CG3956") == chosen(SNA) == [1, 2]
    assert chosen(ranges=["4-6"]) == [1, 3]
    assert chosen(views=["dorsal", "ventral"]) == [2]
    assert chosen("snail") == chosen("dl") == []
    load_genes()
    assert chosen("snail") == [1, 2]
    assert chosen("Delta") == [3]
    assert [statement.genes for statement in plan("twist").statements] == [[("twi", TWI)]]
    assert plan("dl", "sna").report.problems == ['"dl": BDGP lists no image of it']


def test_the_size_is_known_first_and_a_dry_run_fetches_no_image(site):
    assert str(plan().size) == "Photographs chosen: 3. Still to fetch: 3, about 5 MB."
    counts = run(dry_run=True).counts
    assert (counts["images to fetch"], counts["annotations added"]) == (3, 3)
    assert {path for path, _ in site.requests} == {IMAGE_TABLE, ANNOTATION_TABLE}
    assert not Collection.objects.exists()


def test_passing_faults_cost_nothing(site):
    site.faults[IMAGE_TABLE] = [servers.error_page, servers.cut_off_with_no_length]
    site.faults[address(1)] = [servers.silence, servers.cut_off]
    site.faults[address(2)] = [servers.cut_off_with_no_length, servers.error_page]
    assert run().problems == []
    assert {file.content.read() for file in File.objects.all()} == {
        photograph(number) for number in (1, 2, 3)
    }


def test_lasting_faults_are_reported_and_the_next_run_fetches_only_what_is_missing(site):
    site.faults[address(1)] = [servers.status(404)]
    site.faults[address(3)] = [servers.error_page] * servers.BRISK.attempts
    missing, page = run().problems
    assert missing.startswith("insitu_images.csv.gz, row 1: ")
    assert ("404" in missing, "row 4" in page, "a web page" in page) == (True, True, True)
    assert plan().size.to_fetch == 2
    assert run().counts["images added"] == 2
    assert len(site.hits(address(2))) == 1
    assert (run().counts["images already there"], Image.objects.count()) == (3, 3)


def test_a_stored_image_gains_a_gene_without_being_fetched_again(site):
    run("twi")
    run("sna")
    assert {gene.symbol for gene in Image.objects.get(name="insitu2.jpe").genes} == {"sna", "twi"}
    assert len(site.hits(address(2))) == 1


def test_an_outage_ends_the_run_early_and_keeps_what_came(site):
    down = range(100, 140)
    site.files |= layout([row("sna", 1), *(row("sna", number) for number in down)])
    for number in down:
        site.faults[address(number)] = [servers.status(503)] * servers.BRISK.attempts
    report = run()
    assert (report.counts["images added"], report.counts["skipped"]) == (1, 40)
    assert len(report.problems) < 8
    assert "Run the import again" in report.problems[-1]
    assert len(site.requests) < 25


def test_bad_rows_are_reported_and_never_fetched(site):
    rows = {
        row("sna", "../other/a.jpe"): "does not lie within",
        row("sna", "/a.jpe"): "does not lie within",
        row("sna", 1, 7): "1 to 6",
        row("sna", 1, flip="upside"): 'flip "upside"',
        row("sna", 1, view="oblique"): 'view "oblique"',
    }
    site.files |= layout([row("twi", 2), *rows])
    planned = plan()
    assert len(planned.entries) == 1
    for number, (problem, cause) in enumerate(zip(planned.report.problems, rows.values(), strict=True), 2):
        assert f"row {number}: " in problem
        assert cause in problem


def test_without_the_image_table_nothing_starts(site):
    site.files[IMAGE_TABLE] = site.files[ANNOTATION_TABLE]
    with pytest.raises(InputError, match="not in BDGP's layout"):
        run()
    assert not Annotation.objects.exists()


def test_a_mirror_and_the_site_continue_each_other(site, tmp_path):
    for path, data in layout().items():
        if path != address(3):
            (tmp_path / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path[1:]).write_bytes(data)
    (problem,) = run(base=str(tmp_path)).problems
    assert "insitu3.jpe: No such file" in problem
    assert site.requests == []
    run()
    assert [len(site.hits(address(number))) for number in (1, 2, 3)] == [0, 0, 1]


def job(kind):
    started = Job.objects.create(kind=kind)
    run_job(started.pk)
    return Job.objects.get(pk=started.pk)


def test_the_starter_set_job(site):
    done = job("download bdgp")
    assert (done.state, done.report["problems"], done.report["counts"]["images added"]) == ("done", [], 2)
    assert "Photographs chosen: 2." in done.report["notes"][0]


@pytest.mark.parametrize("listed", [True, False])
def test_the_genes_job_takes_flybases_newest_file(site, monkeypatch, listed):
    name, table = reference.flybase_file()
    monkeypatch.setenv("FLYEXPRESS_FLYBASE_URL", f"{site.url}/genes/")
    site.files["/FLYEXPRESS_NCBI_URL"] = reference.ncbi_file()[1]
    if listed:
        links = "".join(f'<a href="{one}">x</a>' for one in (name, name.replace("2030", "2029")))
        site.files |= {"/genes/": f"<html>{links}</html>".encode(), f"/genes/{name}": table}
    else:
        site.files["/genes/fbgn_annotation_ID.tsv.gz"] = table
    assert job("download genes").state == "done"
    assert Gene.objects.get(cg="CG3956").name == "snail"


def test_the_ontology_job_stores_nothing_unless_both_files_come(site):
    site.files["/FLYEXPRESS_FBBT_URL"] = reference.OBO.encode()
    failed = job("download ontology")
    assert (failed.state, "404" in failed.error, Term.objects.count()) == ("failed", True, 0)
    site.files["/FLYEXPRESS_TERM_MAP_URL"] = reference.TERM_MAP.encode()
    assert job("download ontology").report["counts"]["terms added"] == 9
