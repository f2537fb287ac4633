"""Reading FASTA files of DNA, and what their headers say of each sequence."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from clustering.motifs.sequences.species import REFERENCE, UNNAMED, parse_species, recognize_species
from flyexpress.catalog.spelling import check_name, is_identifier
from flyexpress.errors import InputError

LONGEST_REGION = 1_000_000  # bases; anything longer is a piece of a genome
MOST_RECORDS = 500_000
SUFFIXES = (".fa", ".fna", ".mfa", ".afa")  # ".fa" begins ".fas" and ".fasta" too

_LETTERS = b"ACGTRYKMSWBDHVN-"
_PLAIN = bytes.maketrans(_LETTERS.lower() + b"uU.xX", _LETTERS + b"TT-NN")
_ATTRIBUTE = re.compile(r"(?<!\S)(\w+)=([^\s;]+)")
_REDFLY = re.compile(r"(?P<name>.+):(?P<species>\w*):[^:]+:\d+-\d+")
_TSS = re.compile(r"(?:(\w{1,20}):)?([\w.]{1,100}):(\d{1,9}):([+-])")
_NO_GENE = re.compile(r"^Unspecified_|^[NX][MR]_\d|[_:]\d{4,}[_-]\d{4,}$")  # the last is a place in a genome


class Kind(StrEnum):
    UPSTREAM = "upstream"
    ENHANCER = "enhancer"


class Place(NamedTuple):
    """Where a sequence lies in its genome. On the minus strand it is the reverse complement of that span."""

    assembly: str = ""
    contig: str = ""
    start: int | None = None  # 0-based, of the span's leftmost base
    strand: str = ""


@dataclass(frozen=True, slots=True)
class Record:
    """One region in one species."""

    name: str
    kind: Kind
    species: str
    bases: str  # in capitals, with "-" for an alignment's gaps
    gene: tuple[str, str] | None  # a name, and an FBgn or CG number beside it
    place: Place = Place()  # noqa: RUF009


def is_fasta(data: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*(;[^\r\n]*[\r\n]\s*)*+>", data))


def read_fasta(data: bytes, name: str) -> Iterator[tuple[str, str]]:
    """Each header and its bases."""
    if not is_fasta(data):
        raise InputError(f'{name} is not FASTA: it does not begin with a ">" line')
    if data.count(b">") > MOST_RECORDS:
        raise InputError(f"{name} holds more than {MOST_RECORDS:,} sequences. Split it into smaller files")
    for entry in data.replace(b"\r", b"\n").partition(b">")[2].split(b"\n>"):
        line, _, body = entry.partition(b"\n")
        header = line.decode(errors="replace").strip()
        bases = body.translate(_PLAIN, b" \t\n")
        if strange := bases.translate(None, _LETTERS):
            raise InputError(
                f'{name}: the sequence "{header[:40]}" holds {chr(strange[0])!a}, which is no base. '
                "Only DNA can be imported, not protein"
            )
        yield header, bases.decode()


def read_regions(data: bytes, name: str, *, species: str = "", kind: Kind | None = None) -> list[Record]:
    """The regions in a FASTA file or a gapped alignment. `species` holds where a header names none."""
    stem = re.sub(r"(\.(fa|fas|fasta|fna|mfa|afa|aln|txt|gz))+$", "", name, flags=re.IGNORECASE)
    species = species or species_in_file_name(name)
    records: dict[tuple[str, str], Record] = {}
    for header, bases in read_fasta(data, name):
        try:
            record = _record(header, bases, stem, species, kind)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if records.setdefault((record.name, record.species), record).bases != bases:
            raise InputError(
                f'{name} has two different sequences for "{record.name}" in {record.species}. '
                "Give each a name of its own, or its species"
            )
    _check_alignments(list(records.values()), name)
    return list(records.values())


def species_in_file_name(name: str) -> str:
    return next(filter(None, map(recognize_species, re.split(r"[\W_]+", name))), REFERENCE)


def split_species(word: str) -> tuple[str, str | None]:
    """The name and the species in `eve_Dyak`, `Dyak|eve` or REDfly's `name:species:contig:span`."""
    if redfly := _REDFLY.fullmatch(word):
        written = redfly["species"]
        if species := recognize_species(written) if written else UNNAMED:
            return redfly["name"], species
    for pattern in (r"(?P<name>.+)[_|:.](?P<species>\w+)", r"(?P<species>\w+?)[_|:\\](?P<name>.+)"):
        if (parts := re.fullmatch(pattern, word)) and (species := recognize_species(parts["species"])):
            return parts["name"], species
    return word, None


def gene_in_name(name: str) -> str:
    """`eve` of `eve_stripe2` and of `eve-RA`. Empty for a name that holds no gene's."""
    return "" if _NO_GENE.search(name) else re.sub(r"-R[A-Z]$", "", re.split(r"[_|]", name)[0])


def _record(header: str, bases: str, stem: str, species: str, kind: Kind | None) -> Record:
    check_name("a sequence's header", header, 10_000)
    said = {key.lower(): unquote(value) for key, value in _ATTRIBUTE.findall(header)}
    name, named_species = _name_and_species(header.split(), stem)
    name = said.get("region", name)
    check_name("the name", name)
    if len(bases) > LONGEST_REGION:
        raise InputError(
            f'"{name}" is {len(bases):,} bases long, and a region may have {LONGEST_REGION:,}. '
            "If this is a genome, import it together with its GFF"
        )
    species = parse_species(said["species"]) if "species" in said else named_species or species
    guess = gene_in_name(name)
    symbol = said.get("gene") or said.get("symbol") or said.get("name") or guess
    identifier = guess if is_identifier(guess) and guess != symbol else ""
    if said.get("kind") in list(Kind):
        kind = Kind(said["kind"])
    return Record(
        name,
        kind or _kind(name, stem, header),
        species,
        bases,
        (symbol, identifier) if symbol else None,
        _upstream_of(said, len(bases.replace("-", ""))),
    )


def _name_and_species(words: list[str], stem: str) -> tuple[str, str | None]:
    """An alignment's headers often name the species alone, and then its file names the region."""
    check_name("the name", words[0], 300)
    for alone in (" ".join(words[:2]), words[0], words[0].partition(".")[0]):
        if species := recognize_species(alone):
            return stem, species
    name, species = split_species(words[0])
    after = (recognize_species(" ".join(words[1:end]).strip("[]()")) for end in (3, 2))
    return name, species or next(filter(None, after), None)


def _kind(name: str, stem: str, header: str) -> Kind:
    """A sequence that is named after its gene alone is that gene's upstream region."""
    if _REDFLY.fullmatch(header.split()[0]) or re.search(r"enhancer|crm", stem, re.IGNORECASE):
        return Kind.ENHANCER
    if re.search(r"upstream|promoter|_up_", f"{name} {stem}", re.IGNORECASE):
        return Kind.UPSTREAM
    return Kind.ENHANCER if "_" in name or not gene_in_name(name) else Kind.UPSTREAM


def _upstream_of(said: dict[str, str], length: int) -> Place:
    """From `tss=dm3:chr2R:18024494:+`, the 1-based position of the first base after the sequence."""
    if not (tss := _TSS.fullmatch(said.get("tss", ""))):
        return Place()
    assembly, contig, position, strand = tss.groups("")
    start = int(position) - 1 - length if strand == "+" else int(position)
    return Place(assembly, contig, start, strand) if start >= 0 else Place()


def _check_alignments(records: list[Record], name: str) -> None:
    gapped = {record.name for record in records if "-" in record.bases}
    lengths = defaultdict(set)
    for record in records:
        if record.name in gapped:
            lengths[record.name].add(len(record.bases))
    for region, found in lengths.items():
        if len(found) > 1:
            raise InputError(
                f'{name}: the rows of the alignment "{region}" have from {min(found):,} to {max(found):,} '
                "columns. The file may be cut off"
            )
