"""Motifs in MEME's format, and their hits, from a file or from the genome scan, as rows, BED and CSV."""

import math
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from clustering.motifs.genome import check_current, hits_of, ranking_of
from clustering.motifs.matrices import write_meme
from clustering.motifs.models import Motif, Region, Scan, Sequence
from clustering.motifs.sequences.strands import reverse_complement
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.errors import InputError


class Source(StrEnum):
    FILE = "file"
    SCAN = "scan"


class Layout(StrEnum):
    CSV = "csv"
    BED = "bed"
    GENOME_BED = "genome-bed"


class Hit(NamedTuple):
    """`start` and `end` are 0-based and half-open, as in BED. So are those in the genome."""

    motif: str
    sequence: str
    gene: str | None
    species: str | None
    start: int | None
    end: int | None
    strand: str
    score: float | None
    p_value: float | None
    q_value: float | None
    site: str
    assembly: str | None = None
    contig: str | None = None
    genome_start: int | None = None
    genome_end: int | None = None
    genome_strand: str | None = None


class Ranked(NamedTuple):
    rank: int
    sequence: Sequence
    sites: int
    expected: float
    p_value: float

    @property
    def region(self) -> Region:
        return self.sequence.region


def ranked_genes(scan: Scan, start: int = 0, stop: int | None = None) -> list[Ranked]:
    ids, *columns = (column[start:stop].tolist() for column in ranking_of(scan))
    sequences = Sequence.objects.select_related("region__label__gene").defer("bases")
    found = {one.pk: one for one in sequences.filter(pk__in=any_of(ids, "bigint"))}
    rows = enumerate(zip(ids, *columns, strict=True), start + 1)
    return [Ranked(rank, found[pk], *values) for rank, (pk, *values) in rows if pk in found]


def meme_text(motifs: Iterable[Motif]) -> str:
    if not (matrices := [motif.matrix for motif in motifs if motif.matrix]):
        raise InputError("there is no matrix to export: the file gave only sites")
    return write_meme(matrices)


def hits_for(motif: Motif, source: Source | None = None) -> Iterator[Hit]:
    """By default the scan's if there is one, and otherwise the file's."""
    scan = Scan.objects.filter(motif=motif).first()
    if source is Source.FILE or (source is None and scan is None and motif.sites.exists()):
        return _of_file(motif)
    if scan is None:
        raise InputError(f'the genome has not been scanned for "{motif}" yet')
    check_current(scan)
    return _of_scan(motif, scan)


def hit_lines(hits: Iterable[Hit], layout: Layout) -> Iterator[str]:
    if layout is Layout.CSV:
        # A strand's sign would be taken for a formula, and so be written with an apostrophe.
        words = {"+": "plus", "-": "minus", None: None}
        rows = (
            hit._replace(strand=words[hit.strand] or "", genome_strand=words[hit.genome_strand])
            for hit in hits
        )
        return csv_lines(Hit._fields, rows)
    if layout is Layout.BED:
        return (_bed(hit, hit.sequence, hit.start, hit.end, hit.strand) for hit in hits if hit.end)
    hits = list(hits)
    placed = [hit for hit in hits if hit.contig]
    if hits and not placed:
        raise InputError("the place of these sequences in the genome is not known. Export plain BED")
    # The upstream regions of two genes may overlap, and then share a site.
    lines = (_bed(hit, hit.contig, hit.genome_start, hit.genome_end, hit.genome_strand) for hit in placed)
    return iter(dict.fromkeys(lines))


def _bed(hit: Hit, sequence: str | None, start: int | None, end: int | None, strand: str | None) -> str:
    """The score is −10 log₁₀ of the p-value, within BED's 0 to 1000."""
    score = 0 if hit.p_value is None else round(-10 * math.log10(np.clip(hit.p_value, 1e-100, 1)))
    cells = (sequence, start, end, hit.motif, score, strand)
    return "\t".join("_".join(str(cell).split()) for cell in cells) + "\n"


def _of_file(motif: Motif) -> Iterator[Hit]:
    for site in motif.sites.select_related("gene", "sequence").defer("sequence__bases").iterator():
        names = (site.sequence_name, site.gene and site.gene.symbol, site.sequence and site.sequence.species)
        values = (site.start, site.end, site.strand, site.score, site.p_value, site.q_value, site.text)
        hit = Hit(motif.name, *names, *values)  # type: ignore[arg-type]
        yield _placed(hit, site.sequence) if site.sequence else hit


def _of_scan(motif: Motif, scan: Scan) -> Iterator[Hit]:
    hits, width = hits_of(scan), len(motif.probabilities) // 4
    wanted = Sequence.objects.filter(pk__in=any_of(set(hits.sequence.tolist()), "bigint"))
    sequences = {one.pk: one for one in wanted.select_related("region__label__gene")}
    for pk, start, reverse, score, p_value in zip(*(column.tolist() for column in hits), strict=True):
        if (sequence := sequences.get(pk)) is None:
            continue  # replaced since the scan
        region, bases = sequence.region, sequence.ungapped[start : start + width]
        hit = Hit(
            motif.name,
            str(sequence),
            region.gene.symbol if region.gene else None,
            sequence.species,
            start,
            start + width,
            "-" if reverse else "+",
            round(score, 3),
            float(f"{p_value:.3g}"),
            None,
            reverse_complement(bases) if reverse else bases,
        )
        yield _placed(hit, sequence)


def _placed(hit: Hit, sequence: Sequence) -> Hit:
    if sequence.start is None or hit.start is None or hit.end is None:
        return hit
    first = sequence.start + (sequence.length - hit.end if sequence.strand == "-" else hit.start)
    return hit._replace(
        assembly=sequence.assembly,
        contig=sequence.contig,
        genome_start=first,
        genome_end=first + hit.end - hit.start,
        genome_strand="+" if hit.strand == sequence.strand else "-",
    )
