"""What a plain table's other columns hold, going by their headers."""

import re
from collections import defaultdict
from collections.abc import Sequence

from staging.cycle14.channels import is_unnamed

_IDENTIFIER = re.compile(
    r"(embryo|emb|sample|specimen|file|image|img|label|series|scene|replicate|rep)[\W_]*(id|name|number|no|nr)?"
    r"\.?|id",
    re.IGNORECASE,
)
_STATISTIC = r"sd|se|sem|std|stdd?ev|err|error|var|variance|cv|ci(95)?|n|lower|upper"
_MEASURE = re.compile(
    rf"((.*[\W_])?({_STATISTIC})|(sd|se|sem|std|stdd?ev)[\W_].*|s\.d\.|s\.e\.(m\.)?"
    r"|(centroid|cent(er|re)|pos(ition)?)?[\W_]*[xyz]m?|centroid|area|volume|perim(eter|\.)?|radius|diameter|size"
    r"|width|height|length|angle|major|minor|circ(ularity|\.)?|round(ness)?|solidity|eccentricity"
    r"|count|min|max|index|row|bin|slice|frame|time|age|stage|slide|well|batch)"
    r"([\W_]+(\d+|[uµμ]m\^?[23²³]?|microns?|px|pixels?)\)?)?",
    re.IGNORECASE,
)
_NUMBERED = r"(?:embryo|emb|e|sample|specimen|replicate|rep)[\W_]?\d+"
_OF_AN_EMBRYO = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<embryo>{_NUMBERED})(?:[\W_]+(?P<gene>.+))?",
        rf"(?P<gene>.+?)[\W_]+(?P<embryo>{_NUMBERED})\)?",
        r"(?P<gene>.+?) \((?P<embryo>column \d+)\)",  # a repeated header
        r"(?P<gene>.+?)[ _.#-]+(?P<embryo>\d+|[a-z])",
        r"(?P<gene>eve)(?P<embryo>\d+)",
    )
]
_WAVELENGTHS = frozenset({"405", "488", "514", "546", "555", "561", "568", "594", "633", "647"})
LONGEST_HEADER = 100  # characters; a longer one is not taken apart


def is_identifier(header: str) -> bool:
    """Whether the column may name embryos. It may as well number nuclei, which only its cells tell."""
    return len(header) <= LONGEST_HEADER and _IDENTIFIER.fullmatch(header) is not None


def is_no_stain(header: str) -> bool:
    """Statistics and geometry. Some spell genes too: sd is scalloped, N is Notch and y is yellow."""
    return is_identifier(header) or (len(header) <= LONGEST_HEADER and _MEASURE.fullmatch(header) is not None)


def embryos_across(headers: Sequence[str]) -> dict[str, dict[str, str]]:
    """Of a table with columns such as eve_1 and eve_2, each embryo's channels and their headers."""
    embryos: dict[str, dict[str, str]] = defaultdict(dict)
    for header in headers:
        matches = (pattern.fullmatch(header) for pattern in _OF_AN_EMBRYO if len(header) <= LONGEST_HEADER)
        if match := next(filter(None, matches), None):
            gene, embryo = match["gene"] or "channel 1", match["embryo"]
            a_channel = embryo in _WAVELENGTHS or (
                is_unnamed(gene) and (embryo.isdecimal() or len(embryo) < 2)
            )
            if not a_channel:
                embryos[embryo][gene] = header
    genes = {gene for columns in embryos.values() for gene in columns}
    if bare := {header: header for header in headers if header in genes}:  # as in eve, eve.1, eve.2
        embryos = {"": bare, **embryos}
    taken = {header for columns in embryos.values() for header in columns.values()}
    if not all(header in taken or is_unnamed(header) for header in headers):  # another gene is of one embryo
        return {}
    shared = any(all(gene in columns for columns in embryos.values()) for gene in genes)
    return dict(embryos) if shared and len(embryos) > 1 else {}
