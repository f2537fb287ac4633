"""Reading FASTA files of DNA, and what their headers say of each sequence."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from clustering.motifs.sequences import headers
from clustering.motifs.sequences.headers import Place, gene_in_name
from clustering.motifs.sequences.species import REFERENCE, parse_species, recognize_species
from flyexpress.catalog.spelling import LONGEST_NAME, check_name, is_identifier
from flyexpress.errors import InputError

LONGEST_REGION = 1_000_000  # bases; anything longer is a piece of a genome
MOST_RECORDS = 500_000
SUFFIXES = (".fa", ".fna", ".mfa", ".afa")  # ".fa" begins ".fas" and ".fasta" too

_LETTERS = b"ACGTRYKMSWBDHVN-"
_PLAIN = bytes.maketrans(_LETTERS.lower() + b"uU.xX", _LETTERS + b"TT-NN")
_ATTRIBUTE = re.compile(r"(?<!\S)(\w+)=([^\s;]+)")
_PLACEHOLDER = re.compile(rb"\s*(Sequence unavailable|No \w+ is annotated for this \w+)\s*")  # BioMart's
# "Enhancer of zeste" and "stripe" are the full names of genes.
_ENHANCER = re.compile(
    r"\b(?!(?-i:Enhancer of ))(enhancers?|enh|CRMs?|CRE|silencer|cis-regulatory|stripes?[ _-]?\d\w*)\b",
    re.IGNORECASE,
)
_UPSTREAM = re.compile(r"upstream|promoter|_up_", re.IGNORECASE)


class Kind(StrEnum):
    UPSTREAM = "upstream"
    ENHANCER = "enhancer"


KIND_NAMES = {Kind.UPSTREAM: "upstream region", Kind.ENHANCER: "enhancer"}


@dataclass(frozen=True, slots=True)
class Record:
    """One region in one species."""

    name: str
    kind: Kind
    species: str
    bases: str  # in capitals, with "-" for an alignment's gaps
    gene: tuple[str, str] | None  # a name, and an FBgn or CG number beside it
    place: Place = Place()  # noqa: RUF009
    kind_guessed: bool = False  # whether nothing but the form of its name told the kind


def is_fasta(data: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*(;[^\r\n]*[\r\n]\s*)*+>", data))


def read_fasta(data: bytes, name: str) -> Iterator[tuple[str, str]]:
    """Each header and its bases, without the numbers of numbered lines. A placeholder has no bases."""
    if not is_fasta(data):
        raise InputError(f'{name} is not FASTA: it does not begin with a ">" line')
    if data.count(b">") > MOST_RECORDS:
        raise InputError(f"{name} holds more than {MOST_RECORDS:,} sequences. Split it into smaller files")
    for entry in data.replace(b"\r", b"\n").partition(b">")[2].split(b"\n>"):
        line, _, body = entry.partition(b"\n")
        header = line.decode(errors="replace").strip()
        bases = b"" if _PLACEHOLDER.fullmatch(body) else body.translate(_PLAIN, b" \t\n0123456789")
        if strange := bases.translate(None, _LETTERS):
            protein = strange[:1].isalpha() or strange.startswith(b"*")
            raise InputError(
                f'{name}: the sequence "{header[:40]}" holds {chr(strange[0])!a}, which is no base. '
                + ("Only DNA can be imported, not protein" if protein else "Remove it")
            )
        yield header, bases.decode()


def sequence_names(data: bytes) -> set[str]:
    return {name.decode(errors="replace") for name in re.findall(rb">[ \t]*(\S+)", data)}


def read_regions(data: bytes, name: str, *, species: str = "", kind: Kind | None = None) -> list[Record]:
    """The regions in a FASTA file or a gapped alignment. `species` holds where a header names none."""
    stem = re.sub(r"(\.(fa|fas|fasta|fna|mfa|afa|aln|txt|gz))+$", "", name, flags=re.IGNORECASE)
    species = species or species_in_file_name(name)
    records: dict[tuple[str, Kind, str], Record] = {}
    for header, bases in read_fasta(data, name):
        try:
            record = _record(header, bases, stem, species, kind)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        key = record.name, record.kind, record.species
        if key not in records or not records[key].bases:
            records[key] = record
        elif bases and records[key].bases != bases:
            raise InputError(
                f'{name} has two different sequences for the {KIND_NAMES[record.kind]} "{record.name}" in '
                f"{record.species}, of {length_of(records[key].bases):,} and {length_of(bases):,} bases. "
                "Give each a name of its own, or its species"
            )
    _check_alignments(list(records.values()), name)
    return list(records.values())


def species_in_file_name(name: str) -> str:
    return next(filter(None, map(recognize_species, re.split(r"[\W_]+", name))), REFERENCE)


def length_of(bases: str) -> int:
    return len(bases) - bases.count("-")


def _record(header: str, bases: str, stem: str, species: str, kind: Kind | None) -> Record:
    check_name("a sequence's header", header, 10_000)
    said = {key.lower(): unquote(value) for key, value in _ATTRIBUTE.findall(header)}
    words = header.split()
    check_name("the name", words[0], 300)
    title = headers.read_title(words, said)
    name = said.get("region") or title.name or stem
    check_name("the name", name)
    if len(bases) > LONGEST_REGION:
        raise InputError(
            f'"{name}" is {len(bases):,} bases long, and a region may have {LONGEST_REGION:,}. '
            "If this is a genome, import it together with its GFF"
        )
    species = parse_species(said["species"]) if "species" in said else title.species or species
    prose = "region" not in said and headers.is_prose(title)
    guess = "" if prose else gene_in_name(name)
    symbol = said.get("gene") or said.get("symbol") or said.get("name") or guess
    identifier = guess if is_identifier(guess) and guess != symbol else ""
    stated = kind or _stated_kind(words[0], name, title.description, stem)
    kind = Kind(said["kind"]) if said.get("kind") in list(Kind) else stated or _guessed_kind(name)
    if prose or (kind is Kind.ENHANCER and guess and "_" not in name and "region" not in said):
        name = f"{name} {title.description}"[:LONGEST_NAME].strip()  # one gene has many enhancers
    return Record(
        name,
        kind,
        species,
        bases,
        (symbol, identifier) if symbol else None,
        headers.read_place(words[0], said, length_of(bases)),
        kind_guessed=not (stated or "tss" in said or is_identifier(guess)),
    )


def _stated_kind(word: str, name: str, description: str, stem: str) -> Kind | None:
    """What the header says or, failing that, the file's name."""
    if headers.is_redfly(word) or _ENHANCER.search(description):
        return Kind.ENHANCER
    if _UPSTREAM.search(description):
        return Kind.UPSTREAM
    after_gene = " ".join(name.split("_")[1:])  # crm is a gene too
    if re.search(r"enhancer|crm", stem, re.IGNORECASE) or _ENHANCER.search(after_gene):
        return Kind.ENHANCER
    return Kind.UPSTREAM if _UPSTREAM.search(f"{name} {stem}") else None


def _guessed_kind(name: str) -> Kind:
    """A sequence that is named after its gene or transcript alone is that gene's upstream region."""
    alone = headers.is_transcript(name) or ("_" not in name and gene_in_name(name))
    return Kind.UPSTREAM if alone else Kind.ENHANCER


def _check_alignments(records: list[Record], name: str) -> None:
    gapped = {record.name for record in records if "-" in record.bases}
    lengths = defaultdict(set)
    for record in records:
        if record.name in gapped and record.bases:
            lengths[record.name].add(len(record.bases))
    for region, found in lengths.items():
        if len(found) > 1:
            raise InputError(
                f'{name}: the rows of the alignment "{region}" have from {min(found):,} to {max(found):,} '
                "columns. The file may be cut off"
            )
