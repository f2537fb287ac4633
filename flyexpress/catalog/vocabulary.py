"""Which of BDGP's words name anatomy, which describe a pattern, and which are its curators' notes."""

import re

from flyexpress.catalog.models import Term
from flyexpress.catalog.spelling import term_key

NO_STAINING = "no staining"

_PATTERN = re.compile(
    rf"{NO_STAINING}|maternal|zygotic|subset|gap|pair rule|segment polarity|segmentally repeated"
    r"|rapidly degraded|apically cleared|anterior|middle|posterior|(.* )?ubiquitous"
)
_FLAG = re.compile(r"(flag|need|cat term|epi combo)\b|list \d")


def kind_of(name: str) -> Term.Kind:
    key = term_key(name)
    if _FLAG.match(key):
        return Term.Kind.FLAG
    return Term.Kind.PATTERN if _PATTERN.fullmatch(key) else Term.Kind.ANATOMY


def shown_name(name: str) -> str:
    """One spelling for `pair rule` and `Pair_rule`. A flag stays as its curator wrote it."""
    kind = kind_of(name)
    if kind is Term.Kind.PATTERN:
        return term_key(name)
    return " ".join((name if kind is Term.Kind.FLAG else name.replace("_", " ")).split())
