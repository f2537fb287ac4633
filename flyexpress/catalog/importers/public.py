"""Where the current public files are, and the jobs that download and import them."""

import os
import re
from urllib.parse import urlsplit

from flyexpress.catalog.downloads import Downloader
from flyexpress.catalog.importers import bdgp
from flyexpress.catalog.importers.genes import import_genes
from flyexpress.catalog.importers.ontology import import_ontology
from flyexpress.catalog.models import Job
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.tables import unpack
from flyexpress.errors import InputError

# Each is overridden by the environment variable of its name.
ADDRESSES = {
    "FLYEXPRESS_FLYBASE_URL": "https://s3ftp.flybase.org/releases/current/precomputed_files/genes/",
    "FLYEXPRESS_NCBI_URL": (
        "https://ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO/Invertebrates/Drosophila_melanogaster.gene_info.gz"
    ),
    "FLYEXPRESS_FBBT_URL": "https://purl.obolibrary.org/obo/fbbt/fbbt-simple.obo",
    "FLYEXPRESS_TERM_MAP_URL": (
        "https://raw.githubusercontent.com/BgeeDB/bgee_pipeline/2a1110d328be84d5fe31cfb3fc777bb158b94bc8"
        "/source_files/In_situ/BDGP_terms_to_FBbt_terms.tsv"
    ),
}


def fetch_gene_tables(progress: Progress = no_progress) -> list[tuple[str, bytes]]:
    with Downloader() as downloader:
        flybase = _address("FLYEXPRESS_FLYBASE_URL")
        if flybase.endswith("/"):
            flybase += _newest_id_table(downloader, flybase)
        return fetch_files(downloader, [flybase, _address("FLYEXPRESS_NCBI_URL")], progress)


def fetch_ontology(progress: Progress = no_progress) -> list[tuple[str, bytes]]:
    with Downloader() as downloader:
        return fetch_files(
            downloader, [_address("FLYEXPRESS_FBBT_URL"), _address("FLYEXPRESS_TERM_MAP_URL")], progress
        )


def download_genes(job: Job, progress: Progress) -> Report:
    return import_genes(fetch_gene_tables(progress))


def download_ontology(job: Job, progress: Progress) -> Report:
    return import_ontology(fetch_ontology(progress))


def download_bdgp(job: Job, progress: Progress) -> Report:
    with Downloader() as downloader:
        plan = bdgp.plan_import(bdgp.Source(downloader), bdgp.Selection())
        plan.report.notes.insert(0, str(plan.size))
        Job.objects.filter(pk=job.pk).update(report=Report(notes=[str(plan.size)]).as_json())
        return bdgp.carry_out(plan, progress=progress)


def _address(variable: str) -> str:
    return os.environ.get(variable) or ADDRESSES[variable]


def _newest_id_table(downloader: Downloader, folder: str) -> str:
    """The file's name holds the release. Where the folder cannot be listed, FlyBase's plain name is tried."""
    try:
        listing = downloader.fetch(folder, page=True)
    except InputError:
        listing = b""
    names = re.findall(rb"fbgn_annotation_ID_fb_[0-9]{4}_[0-9]{2}\.tsv\.gz", listing)
    return max(names, default=b"fbgn_annotation_ID.tsv.gz").decode()


def fetch_files(downloader: Downloader, urls: list[str], progress: Progress) -> list[tuple[str, bytes]]:
    files: list[tuple[str, bytes]] = []
    for url in urls:
        progress(len(files), len(urls))
        try:
            data = downloader.fetch(url, check=lambda data: unpack(data, "the download"))
        except InputError as error:
            raise InputError(f"{error}. Try again later, or fetch the file yourself and import it") from None
        files.append((urlsplit(url).path.rpartition("/")[2], data))
    progress(len(files), len(urls))
    return files
