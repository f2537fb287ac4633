"""Importing BDGP's in situ images and their annotations, from its site or from a mirror."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from flyexpress.catalog.downloads import GAVE_UP, Downloader, is_address
from flyexpress.catalog.importers import bdgp_tables, manifests
from flyexpress.catalog.importers.annotations import Statement, bdgp_statements, store_statements
from flyexpress.catalog.importers.destinations import collection_named
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.images import import_entries
from flyexpress.catalog.models import Image
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.resolver import Outcome, resolve, resolve_spellings
from flyexpress.catalog.spelling import plain_name
from flyexpress.catalog.stages import StageRange, View
from flyexpress.catalog.tables import Row, parse_rows, read_file, unpack
from flyexpress.errors import InputError

SITE = "https://insitu.fruitfly.org"
TABLES, IMAGES = "insitu-mysql-dump", "insitu_image_storage"
FIELDS = "production_images/"  # overviews of many embryos
CREDIT = "Berkeley Drosophila Genome Project (Tomancak et al. 2002, 2007)"
MEAN_BYTES = 1_800_000  # of a photograph: about 250 GB for the 138,867 rows of 2020

# Under the symbols that BDGP's tables use, so that they are found before any gene table is loaded.
STARTER_SET = (
    *("bcd", "gcl", "cad", "osk"),  # maternal
    *("hb", "Kr", "kni", "gt", "tll", "hkb", "btd", "ems", "oc", "kn", "cnc"),  # gap and head
    *("eve", "ftz", "h", "run", "odd", "prd", "slp1", "opa"),  # pair rule
    *("en", "wg", "slp2", "gsb"),  # segment polarity
    *("lab", "Dfd", "Scr", "Antp", "Ubx", "abd-A", "Abd-B"),  # homeotic
    *("twi", "sna", "sog", "tld", "zen", "brk", "rho", "vnd", "ind", "sim"),  # dorsoventral
    *("tin", "Mef2", "srp", "fkh", "byn", "trh"),  # organs
)


@dataclass(frozen=True)
class Selection:
    """An empty field leaves nothing out."""

    genes: Sequence[str] = STARTER_SET
    ranges: Sequence[StageRange] = ()
    views: Sequence[View] = ()


@dataclass(frozen=True)
class Size:
    """What an import is about to do."""

    images: int
    to_fetch: int

    @property
    def bytes(self) -> int:
        return self.to_fetch * MEAN_BYTES

    def __str__(self) -> str:
        size = f"{self.bytes / 1e9:,.1f} GB" if self.bytes >= 1e9 else f"{self.bytes / 1e6:,.0f} MB"
        return f"Photographs chosen: {self.images:,}. Still to fetch: {self.to_fetch:,}, about {size}."


@dataclass
class Plan:
    """The chosen images and annotations, read from the tables. Nothing is stored until `carry_out`."""

    entries: list[Entry]
    statements: list[Statement]
    size: Size
    report: Report = field(default_factory=Report)


class Source:
    """BDGP's site, another server in its layout, or a folder. A folder may leave out the two top levels."""

    def __init__(self, downloader: Downloader, base: str = "") -> None:
        self.downloader = downloader
        self.base = base or os.environ.get("FLYEXPRESS_BDGP_URL") or SITE
        if not is_address(self.base) and not Path(self.base).is_dir():
            raise InputError(f'"{self.base}" is neither a folder nor an address that starts with http')

    def table(self, stem: str) -> tuple[bytes, str]:
        if is_address(self.base):
            name = f"{stem}.csv.gz"
            url = f"{self.base.rstrip('/')}/{TABLES}/{name}"
            return self.downloader.fetch(url, check=lambda data: unpack(data, name)), name
        for pattern in (f"{stem}.csv*", f"{stem}*"):
            if found := sorted(self._folder(TABLES).glob(pattern)):
                return read_file(found[0]), found[0].name
        raise InputError(f"{self._folder(TABLES)} has no {stem}.csv.gz")

    def image(self, path: str) -> bytes:
        if is_address(self.base):
            return self.downloader.fetch(_address(self.base, path), check=_check_complete)
        return read_file(self._folder(IMAGES) / path)

    def _folder(self, name: str) -> Path:
        return Path(self.base, name) if Path(self.base, name).is_dir() else Path(self.base)


def plan_import(source: Source, selection: Selection, *, table: Path | None = None) -> Plan:
    report = Report()
    data, name = (read_file(table), table.name) if table else source.table("insitu_images")
    image_rows = _rows(data, name, bdgp_tables.IMAGE_COLUMNS)
    try:
        annotation_rows = _rows(*source.table("insitu_annot"), bdgp_tables.ANNOTATION_COLUMNS)
    except InputError as error:
        annotation_rows = []
        report.problems.append(f"the annotations: {error}")
    is_chosen = _gene_filter(selection.genes, image_rows, annotation_rows, report)
    entries = _entries(image_rows, partial(_entry, source, selection, is_chosen), report)
    of_annotations = Report()  # their rows are kept out of the counts of the image table
    statements = bdgp_statements(filter(is_chosen, annotation_rows), of_annotations)
    report.counts["rows of annotations skipped"] = len(of_annotations.problems)
    report.problems += of_annotations.problems
    stored = set(Image.objects.filter(collection__name=bdgp_tables.COLLECTION).values_list("link", flat=True))
    to_fetch = sum(entry.values["link"] not in stored for entry in entries)
    return Plan(entries, statements, Size(len(entries), to_fetch), report)


def carry_out(plan: Plan, *, progress: Progress = no_progress, dry_run: bool = False) -> Report:
    """Store the annotations, then the images batch by batch. A dry run fetches no image."""
    report = plan.report
    collection = collection_named(bdgp_tables.COLLECTION, public=True)
    of_annotations = Report()
    store_statements(plan.statements, collection, of_annotations, dry_run=dry_run)
    if dry_run:
        report.counts["images to fetch"] = plan.size.to_fetch
        report.counts["images already there"] = plan.size.images - plan.size.to_fetch
    else:
        import_entries(plan.entries, collection=collection, report=report, progress=progress)
    tried = [problem for problem in report.problems if not problem.endswith(GAVE_UP)]
    if untried := len(report.problems) - len(tried):
        report.problems = [*tried, f"{untried:,} more files: {GAVE_UP}. Run the import again to continue"]
    report.counts.update(of_annotations.counts)
    report.notes += of_annotations.notes
    return report


def _rows(data: bytes, name: str, columns: tuple[str, ...]) -> list[Row]:
    if not bdgp_tables.has_layout(data, name, columns):
        raise InputError(
            f"{name} is not in BDGP's layout, which has no header and the columns {', '.join(columns)}"
        )
    return list(bdgp_tables.rows(data, name, columns))


def _gene_filter(
    names: Sequence[str], image_rows: list[Row], annotation_rows: list[Row], report: Report
) -> Callable[[Row], bool]:
    """A name means the gene that the resolver finds. Failing that, it means the rows that BDGP gives it."""
    if not names:
        return lambda row: True
    pictured = set(map(bdgp_tables.gene_of, image_rows))
    listed = list(pictured.union(map(bdgp_tables.gene_of, annotation_rows)))
    by_gene, by_name = defaultdict(set), defaultdict(set)
    for gene, resolution in zip(listed, resolve_spellings([gene.spelling for gene in listed]), strict=True):
        by_gene[resolution.gene].add(gene)
        for name in gene.names:
            by_name[plain_name(name)].add(gene)
    chosen: set[bdgp_tables.RowGene] = set()
    for resolution in resolve(list(dict.fromkeys(names))):
        known = resolution.outcome is Outcome.RESOLVED
        found = by_gene[resolution.gene] if known else by_name[plain_name(resolution.query)]
        chosen |= found
        if not found & pictured:
            remark = f'"{resolution.query}": BDGP lists no image of it'
            if names is STARTER_SET:
                report.notes.append(remark)
            else:
                report.problems.append(
                    remark if known or found else f"{remark}. {resolution.message}".strip()
                )
    return lambda row: bdgp_tables.gene_of(row) in chosen


def _entry(source: Source, selection: Selection, is_chosen: Callable[[Row], bool], row: Row) -> Entry | str:
    """The row's image, or the reason to count the row and pass over it."""
    cells, path = row.cells, row.cells["path"]
    if not is_chosen(row):
        return "rows of other genes"
    if not path:
        return "rows with no image"
    if path.startswith(FIELDS):
        return "rows of fields of many embryos"
    if cells["magnification"].lower() == "high":
        return "rows of close-ups"
    if not re.fullmatch(r"[^/\\:]+(/[^/\\:]+)*", path) or ".." in path.split("/") or len(path) > 255:
        raise InputError(f'the path "{path[:80]}" does not lie within BDGP\'s image folder')
    given = {"stage_range": bdgp_tables.range_of(row), "view": cells["view"], "flip": cells["flip"]}
    # The link is BDGP's own wherever the file came from, so a mirror and the site continue each other.
    origin = {"probe": cells["clone"], "source": "BDGP", "link": _address(SITE, path), "credit": CREDIT}
    values = manifests.parse_values(given | origin)
    if (selection.ranges and values["stage_range"] not in selection.ranges) or (
        selection.views and values.get("curated_view") not in selection.views
    ):
        return "rows of other ranges or views"
    genes = (bdgp_tables.checked_gene(row),)
    return Entry(row.where, PurePosixPath(path).name, partial(source.image, path), genes, values=values)


def _entries(rows: list[Row], parse: Callable[[Row], Entry | str], report: Report) -> list[Entry]:
    """One entry for each photograph, with the genes of all its rows."""
    entries: dict[str, Entry] = {}
    for entry in parse_rows(rows, parse, report):
        if isinstance(entry, str):
            report.counts[entry] += 1
        elif (first := entries.setdefault(entry.values["link"], entry)) is not entry:
            report.counts["rows that repeat an image"] += 1
            for name in ("stage_range", "curated_view", "curated_flip"):
                if name in first.values and first.values[name] != entry.values.get(name, first.values[name]):
                    what = name.removeprefix("curated_").replace("_", " ")
                    report.note(entry.where, f"{first.where} gives this image another {what}, which stays")
            genes = tuple(dict.fromkeys(first.genes + entry.genes))
            entries[entry.values["link"]] = replace(first, genes=genes, values=entry.values | first.values)
    return list(entries.values())


def _address(base: str, path: str) -> str:
    return f"{base.rstrip('/')}/{IMAGES}/{quote(path)}"


def _check_complete(data: bytes) -> None:
    """A server that states no length can cut a JPEG short unnoticed, but for the end-of-image marker."""
    if data.startswith(b"\xff\xd8") and b"\xff\xd9" not in data[max(data.rfind(b"\xff\xda"), 0) :]:
        raise InputError("the download was cut off")
