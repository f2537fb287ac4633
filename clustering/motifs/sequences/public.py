"""The public genome of D. melanogaster and its genes, from which the upstream regions are cut."""

import os

from flyexpress.catalog.downloads import Downloader
from flyexpress.catalog.importers.public import fetch_files
from flyexpress.catalog.reports import Progress, no_progress

# Each is overridden by the environment variable of its name. The second holds FlyBase's genes, by FBgn.
ADDRESSES = {
    "FLYEXPRESS_GENOME_URL": "https://hgdownload.soe.ucsc.edu/goldenPath/dm6/bigZips/dm6.fa.gz",
    "FLYEXPRESS_GFF_URL": "https://hgdownload.soe.ucsc.edu/goldenPath/dm6/bigZips/genes/dm6.ensGene.gtf.gz",
}


def fetch_genome(progress: Progress = no_progress) -> list[tuple[str, bytes]]:
    urls = [os.environ.get(variable) or usual for variable, usual in ADDRESSES.items()]
    with Downloader() as downloader:
        return fetch_files(downloader, urls, progress)
