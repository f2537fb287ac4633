"""What a sequence's name and description say: its gene, its species and its place in a genome."""

import re
from typing import NamedTuple

from clustering.motifs.sequences.species import UNNAMED, find_species, recognize_species

_CHROMOSOME = (
    r"(?:(?i:chr(?:\d+[LR]?|[IVX]+|[YMU]|Un|MT))|[23][LR]|[XYU]|MT|mitochondrion_genome)(?:Het|extra)?"
)
_SPAN = r"(?P<contig>[\w.]{1,100}):(?P<start>\d{1,9})-(?P<end>\d{1,9})(?:\((?P<strand>[-+.]?)\))?"
_BEDTOOLS = re.compile(rf"(?P<name>.*)::{_SPAN}")
_REDFLY = re.compile(r"(?P<name>.+):(?P<species>\w*):[^:]+:\d+-\d+")
_UCSC = re.compile(r"(?P<assembly>[a-z]{2,3}(?:[A-Z][a-z]{2})?\d)_(?:ct_[^_]+_\d+|[^_]+)(?:_(?P<name>.+))?")
_TRANSCRIPT = re.compile(r"[NX][MR]_\d+(\.\d+)?|FBtr\d{7}")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?|NA|NaN")
_NO_GENE = re.compile(r"Unspecified_|[NX][MR]_\d|FBtr\d|(?i:peak|region|seq)[_-]?\d+$|VT\d{4}|GMR\d\d[A-H]\d")
_PROSE = re.compile(r"(?i:an?|the|my) (?!upstream|promoter|enhancer|arc\b)[a-z]")
_ENDS_IN_PLACE = re.compile(r"[_:]\d{4,}[_-]\d{4,}$")
_LENGTH = re.compile(r"[(\[]?\b\d[\d,.]* ?(bp|nt|kb)\b[)\]]?", re.IGNORECASE)


class Place(NamedTuple):
    """Where a sequence lies in its genome. On the minus strand it is the reverse complement of that span."""

    assembly: str = ""
    contig: str = ""
    start: int | None = None  # 0-based, of the span's leftmost base
    strand: str = ""


class Title(NamedTuple):
    name: str  # empty where the header names a species alone, as an alignment's often do
    species: str | None
    description: str = ""  # less the species, the length and any key=value


def read_title(words: list[str], said: dict[str, str]) -> Title:
    """From a header's words, and those of them that are key=value."""
    if "range" in said and (ucsc := _UCSC.fullmatch(words[0])):
        return Title(ucsc["name"] or said["range"], recognize_species(ucsc["assembly"]))
    for alone in (" ".join(words[:2]), words[0], words[0].partition(".")[0]):
        if species := recognize_species(alone):
            return Title("", species)
    name, species = split_species(words[0])
    described, rest = find_species(" ".join(word for word in words[1:] if "=" not in word))
    if name in ("Drosophila", "D.") and (other := find_species(" ".join(words[:2]))[0]):
        return Title("", other)
    return Title(name, species or described, " ".join(_LENGTH.sub("", rest).split()).strip(" ,;"))


def split_species(word: str) -> tuple[str, str | None]:
    """The name and the species in `eve_Dyak`, `Dyak|eve` or REDfly's `name:species:contig:span`.

    The place and strand that bedtools adds to a name are dropped.
    """
    if bedtools := _bedtools(word):
        word = bedtools["name"] if bedtools["name"].strip(".") else word.partition("::")[2]
    elif redfly := _REDFLY.fullmatch(word):
        written = redfly["species"]
        if species := recognize_species(written) if written else UNNAMED:
            return redfly["name"], species
    elif not re.fullmatch(_SPAN, word):
        word = re.sub(r"(?<=.)\([-+]\)$", "", word)
    for pattern in (r"(?P<name>.+)[_|:.](?P<species>\w+)", r"(?P<species>\w+?)[_|:\\](?P<name>.+)"):
        if (parts := re.fullmatch(pattern, word)) and (species := recognize_species(parts["species"])):
            return parts["name"], species
    return word, None


def gene_in_name(name: str) -> str:
    """`eve` of `eve_stripe2` and of `eve-RA`. Empty for a name that holds no gene's."""
    if is_place_or_number(name) or _NO_GENE.match(name) or _ENDS_IN_PLACE.search(name):
        return ""
    return re.sub(r"-R[A-Z]$", "", re.split(r"[_|]", name)[0])


def is_place_or_number(name: str) -> bool:
    """Some are also synonyms of genes, as `chr1` and `2.1` are, but nobody means those."""
    return bool(re.match(rf"{_CHROMOSOME}($|[_:|])|{_SPAN}$", name)) or is_number(name)


def is_prose(title: Title) -> bool:
    """`a` is the symbol of the gene arc, but not in `a new enhancer`."""
    return bool(_PROSE.match(f"{title.name} {title.description}"))


def is_chromosome(name: str) -> bool:
    return bool(re.fullmatch(rf"{_CHROMOSOME}(_\w+)?", name))


def is_number(name: str) -> bool:
    return bool(_NUMBER.fullmatch(name))


def is_transcript(name: str) -> bool:
    return bool(_TRANSCRIPT.fullmatch(name))


def is_redfly(word: str) -> bool:
    return bool(_REDFLY.fullmatch(word)) and not _bedtools(word)


def read_place(word: str, said: dict[str, str], length: int) -> Place:
    """From `tss=`, UCSC's `range=` and `strand=`, or a span in the name, if it is as long as the sequence."""
    if tss := re.fullmatch(r"(?:(\w{1,20}):)?([\w.]{1,100}):(\d{1,9}):([+-])", said.get("tss", "")):
        assembly, contig, position, strand = tss.groups("")  # of the first base after the sequence, from 1
        start = int(position) - 1 - length if strand == "+" else int(position)
        return Place(assembly, contig, start, strand) if start >= 0 else Place()
    span = _bedtools(word) or re.fullmatch(_SPAN, said.get("range", word))
    if not span or (start := int(span["end"]) - length) < 0:
        return Place()
    if int(span["start"]) - start not in (0, 1):  # bedtools counts from 0, and the others from 1
        return Place()
    ucsc = _UCSC.fullmatch(word) if "range" in said else None
    strand = "-" if (span["strand"] or said.get("strand")) == "-" else "+"
    return Place(ucsc["assembly"] if ucsc else "", span["contig"], start, strand)


def _bedtools(word: str) -> re.Match[str] | None:
    """REDfly's headers look the same where their species is empty, but have no strand, and name scaffolds."""
    parts = _BEDTOOLS.fullmatch(word)
    sure = parts and (parts["strand"] is not None or is_chromosome(parts["contig"]) or not parts["name"])
    return parts if sure else None
