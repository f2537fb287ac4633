"""Importing regions from FASTA files, alignments, or a genome with its GFF."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from clustering.motifs import models
from clustering.motifs.models import Region
from clustering.motifs.sequences import fasta, gff, headers
from clustering.motifs.sequences.fasta import Kind, Record
from clustering.motifs.sequences.species import REFERENCE, parse_species
from clustering.motifs.sequences.storing import SET_COLUMNS, store_records, store_sets
from flyexpress.catalog.bulk import analyze, sole_writer
from flyexpress.catalog.models import Gene, GeneLabel
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.spelling import check_name
from flyexpress.catalog.tables import Row, has_columns, parse_rows, read_table, unpack
from flyexpress.errors import InputError

FILE_MARKS = (*fasta.SUFFIXES, *gff.SUFFIXES, "sets", "orthologs")
ORTHOLOG_COLUMNS = {"ortholog": ["Ortholog_FBgn_ID"], "gene": ["FBgn_ID"]}
# By how their files begin.
OTHER_FORMATS = {
    b"CLUSTAL": "a Clustal alignment",
    b"MUSCLE": "a Clustal alignment",
    b"# STOCKHOLM": "a Stockholm alignment",
    b"##maf": "a MAF alignment",
    b"#NEXUS": "a NEXUS alignment",
    b"LOCUS  ": "a GenBank record",
}

File = tuple[str, bytes]


@dataclass(frozen=True)
class Options:
    species: str = ""  # for sequences whose headers name none; by default from the file's name, or Dmel
    kind: Kind | None = None  # by default from the names
    length: int = gff.UPSTREAM_BASES  # to cut from a genome
    replace: bool = False  # whether other bases take the place of stored ones


def import_sequences(
    files: Sequence[File], options: Options, *, dry_run: bool = False, progress: Progress = no_progress
) -> Report:
    """The content tells each file's format. A file that is refused stores nothing, and the rest go on."""
    if not 1 <= options.length <= gff.LONGEST_CUT:
        raise InputError(f"the length must be from 1 to {gff.LONGEST_CUT:,} bases")
    options = replace(options, species=options.species and parse_species(options.species))
    report = Report()
    sorted_files: dict[str, list[File]] = {"fasta": [], "gff": [], "sets": [], "orthologs": []}
    for name, packed in files:
        try:
            data = unpack(packed, name)
            sorted_files[_format(data, name)].append((name, data))
        except InputError as error:
            _refuse(error, report)
    orthologs = _read_orthologs(sorted_files["orthologs"], report)
    batches, of_regions = [], sorted_files["fasta"]
    if sorted_files["gff"]:
        cut, of_regions = _cut_from_genome(sorted_files["gff"], sorted_files["fasta"], options, report)
        batches.append(cut)
    for name, data in of_regions:
        try:
            batches.append((name, fasta.read_regions(data, name, species=options.species, kind=options.kind)))
        except InputError as error:
            _refuse(error, report)
    with sole_writer(dry_run=dry_run):
        for done, (name, records) in enumerate(batches):
            progress(done, len(batches))
            records = [_of_reference_gene(record, orthologs) for record in records]
            store_records(name, records, report, replace=options.replace)
        for name, data in sorted_files["sets"]:
            try:
                store_sets(name, data, report)
            except InputError as error:
                _refuse(error, report)
    if report.counts["sequences added"] and not Gene.objects.of_flybase().exists():
        report.note("Genes", "no gene table is loaded, so an FBgn, a CG number and a symbol do not yet meet")
    progress(len(batches), len(batches))
    analyze(Region, models.Sequence, GeneLabel)
    return report


def _refuse(error: InputError, report: Report) -> None:
    report.counts["files refused"] += 1
    report.problems.append(str(error))


def _format(data: bytes, name: str) -> str:
    if fasta.is_fasta(data):
        return "fasta"
    if gff.is_gff(data):
        return "gff"
    if not data.strip():
        raise InputError(f"{name} is empty")
    for start, what in OTHER_FORMATS.items():
        if data[:100].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(start):
            raise InputError(f"{name} is {what}, which is not read. Save it as FASTA, with any gaps")
    with suppress(InputError):  # it is no table
        if has_columns(data, name, SET_COLUMNS):
            return "sets"
        if has_columns(data, name, ORTHOLOG_COLUMNS):
            return "orthologs"
    raise InputError(
        f"{name} is not FASTA or GFF, nor a table with the columns set and region, or ortholog and gene"
    )


def _read_orthologs(files: list[File], report: Report) -> dict[str, str]:
    def pair(row: Row) -> tuple[str, str]:
        for column in ORTHOLOG_COLUMNS:
            check_name(f"the {column}", row.cells[column])
        return row.cells["ortholog"], row.cells["gene"]

    orthologs: dict[str, str] = {}
    for name, data in files:
        rows = read_table(data, name, columns=ORTHOLOG_COLUMNS, required=list(ORTHOLOG_COLUMNS))
        orthologs.update(parse_rows(rows, pair, report))
    return orthologs


def _of_reference_gene(record: Record, orthologs: dict[str, str]) -> Record:
    """Another species' gene stands under its ortholog. Its own identifier says nothing of that gene."""
    if record.species == REFERENCE or not record.gene:
        return record
    gene = orthologs.get(record.name) or orthologs.get(record.gene[0])
    return replace(record, gene=(gene, "")) if gene else record


def _cut_from_genome(
    annotations: list[File], pieces: list[File], options: Options, report: Report
) -> tuple[tuple[str, list[Record]], list[File]]:
    """The upstream regions, and the FASTA files that are no part of the genome."""
    (name, data), *others = annotations
    if others:
        raise InputError(f"{name} and {others[0][0]} are both GFF files. Import one genome at a time")
    if b"\n>" in data:
        pieces = [*pieces, (name, data[data.index(b"\n>") :])]
    if not pieces:
        raise InputError(f"{name} tells where the genes are. Import it together with the genome's FASTA file")
    loci = gff.read_loci(data, name)
    contigs = {locus.contig.removeprefix("chr") for locus in loci}
    apart = [piece for piece in pieces if not _is_of_genome(piece[1], contigs)]
    if len(apart) == len(pieces):
        apart = []  # the genome is of another release, as cutting will say
    for other, _ in apart:
        report.note(other, f"holds none of the contigs of {name}, so it is read as regions")
    pieces = [piece for piece in pieces if piece not in apart]
    genome = {
        "".join(header.split()[:1]): bases
        for piece_name, piece in pieces
        for header, bases in fasta.read_fasta(piece, piece_name)
    }
    species = options.species or fasta.species_in_file_name(f"{pieces[0][0]} {name}")
    cut = gff.cut_upstream(loci, genome, species=species, length=options.length, name=name, report=report)
    return (name, list(cut)), apart


def _is_of_genome(data: bytes, contigs: set[str]) -> bool:
    """A chromosome with no genes may have a file of its own."""
    names = fasta.sequence_names(data)
    return any(name.removeprefix("chr") in contigs for name in names) or all(
        map(headers.is_chromosome, names)
    )
