"""The public genome of D. melanogaster and its genes, from which the upstream regions are cut."""

import os
from urllib.parse import urlsplit

from flyexpress.catalog.downloads import Downloader
from flyexpress.catalog.reports import Progress, no_progress
from flyexpress.catalog.tables import unpack
from flyexpress.errors import InputError

# Each is overridden by the environment variable of its name. The second holds FlyBase's genes, by FBgn.
ADDRESSES = {
    "FLYEXPRESS_GENOME_URL": "https://hgdownload.soe.ucsc.edu/goldenPath/dm6/bigZips/dm6.fa.gz",
    "FLYEXPRESS_GFF_URL": "https://hgdownload.soe.ucsc.edu/goldenPath/dm6/bigZips/genes/dm6.ensGene.gtf.gz",
}


def fetch_genome(progress: Progress = no_progress) -> list[tuple[str, bytes]]:
    files: list[tuple[str, bytes]] = []
    with Downloader() as downloader:
        for url in (os.environ.get(variable) or usual for variable, usual in ADDRESSES.items()):
            progress(len(files), len(ADDRESSES))
            try:
                data = downloader.fetch(url, check=lambda data: unpack(data, "the download"))
            except InputError as error:
                raise InputError(f"{error}. Try again later, or import a genome and its GFF") from None
            files.append((urlsplit(url).path.rpartition("/")[2], data))
    progress(len(files), len(ADDRESSES))
    return files
