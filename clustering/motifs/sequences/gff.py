"""Cutting each gene's upstream region out of a genome, by a GFF3 or GTF file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from clustering.motifs.sequences.fasta import Kind, Record
from clustering.motifs.sequences.headers import Place
from clustering.motifs.sequences.strands import reverse_complement
from flyexpress.catalog.reports import Report
from flyexpress.catalog.spelling import check_name, is_identifier
from flyexpress.errors import InputError

UPSTREAM_BASES = 2000
LONGEST_CUT = 20_000
MOST_LINES = 5_000_000
SUFFIXES = (".gff", ".gtf")

_GENES = (b"gene", b"ncRNA_gene", b"protein_coding_gene")
_PARTS = (b"transcript", b"mRNA", b"exon")  # all that some GTF files have
_FEATURE = re.compile(
    rb"^[^#\t\r\n][^\t\r\n]*(\t[^\t\r\n]*){2}(\t\d+){2}\t[^\t\r\n]*\t[-+.?]\t", re.MULTILINE
)
_ATTRIBUTE = re.compile(r'(?:^|;)\s*(\w+)(?:=| +)"?([^;"]*)')


@dataclass
class Locus:
    name: str
    symbol: str
    contig: str
    strand: str
    start: int  # 0-based and half-open
    end: int


def is_gff(data: bytes) -> bool:
    return b"##gff-version" in data[:100] or bool(_FEATURE.search(data[:100_000]))


def read_loci(data: bytes, name: str) -> list[Locus]:
    """Each gene's span, so that its start is its outermost start of transcription."""
    loci: dict[tuple[str, str], Locus] = {}
    if max(map(data.count, b"\r\n")) > MOST_LINES:
        raise InputError(f"{name} has more than {MOST_LINES:,} lines. Keep only those of genes")
    for number, line in enumerate(data.splitlines(), 1):
        if line.startswith((b"##FASTA", b">")):
            break
        if line.removeprefix(b"\xef\xbb\xbf").startswith(b"#") or not line.strip():
            continue
        cells = line.split(b"\t", 8)
        if len(cells) < 9 or not all(cell.isdigit() and len(cell) < 10 for cell in cells[3:5]):
            raise InputError(
                f"{name}, line {number}: this is not nine columns between tabs with a start and an end. "
                "The file may be cut off"
            )
        if cells[2] in _GENES or (cells[2] in _PARTS and b'gene_id "' in cells[8]):
            try:
                locus = _locus([cell.decode(errors="replace").strip() for cell in cells])
            except InputError as error:
                raise InputError(f"{name}, line {number}: {error}") from None
            known = loci.setdefault((locus.name, locus.contig), locus)
            known.start, known.end = min(known.start, locus.start), max(known.end, locus.end)
    if not loci:
        raise InputError(f'{name} has no feature of the type "gene", and no transcript with a gene_id')
    return list(loci.values())


def _locus(cells: list[str]) -> Locus:
    said = {key: unquote(value) for key, value in _ATTRIBUTE.findall(cells[8])}
    symbol = next((said[key] for key in ("gene_symbol", "gene_name", "Name", "gene") if said.get(key)), "")
    symbol = re.sub(r"^D[a-z]{3}\\", "", symbol)  # FlyBase writes Dyak\eve
    fbgn = re.search(r"FBgn\d{7}", " ".join(said.get(key, "") for key in ("ID", "gene_id", "Dbxref")))
    name = fbgn[0] if fbgn else said.get("gene_id") or symbol or said.get("ID", "")
    check_name("the gene's ID", name)
    check_name("the gene's name", symbol or name)
    check_name("the contig", cells[0], 100)
    if not 1 <= int(cells[3]) <= int(cells[4]):
        raise InputError("the start must be 1 or more, and not beyond the end")
    return Locus(name, symbol or name, cells[0], cells[6], int(cells[3]) - 1, int(cells[4]))


def cut_upstream(
    loci: list[Locus], genome: Mapping[str, str], *, species: str, length: int, name: str, report: Report
) -> Iterator[Record]:
    """The `length` bases before each gene, read towards it. A contig's end may leave fewer."""
    contigs = {contig.removeprefix("chr"): contig for contig in genome}
    placed = [locus for locus in loci if locus.contig.removeprefix("chr") in contigs]
    if not placed:
        raise InputError(
            f'{name} names contigs such as "{loci[0].contig}", but the genome names them like '
            f'"{next(iter(genome))[:40]}". Take both files from one release'
        )
    done = set()
    for locus in placed:
        contig = contigs[locus.contig.removeprefix("chr")]
        if locus.end > len(genome[contig]):
            raise InputError(
                f"{name}: {locus.name} lies beyond the end of {contig}. "
                "The genome is cut off, or is of another release"
            )
        if locus.strand not in ("+", "-") or locus.name in done:
            continue
        done.add(locus.name)
        start = max(locus.start - length, 0) if locus.strand == "+" else locus.end
        bases = genome[contig][start : locus.start if locus.strand == "+" else locus.end + length]
        identifier = locus.name if is_identifier(locus.name) and locus.name != locus.symbol else ""
        yield Record(
            locus.name,
            Kind.UPSTREAM,
            species,
            bases if locus.strand == "+" else reverse_complement(bases),
            (locus.symbol, identifier),
            Place("", contig, start, locus.strand),
        )
    if left := list(dict.fromkeys(locus.name for locus in loci if locus.name not in done)):
        report.note(
            name, f"{len(left):,} genes, such as {left[0]}, have no strand or no contig in the genome"
        )
