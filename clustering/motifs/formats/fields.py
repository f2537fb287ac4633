"""Numbers, bases and the refusals that all the formats share."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager

from flyexpress.errors import InputError

NOT_DNA = "its motifs are protein or RNA, and only DNA motifs can be imported"
_DNA = re.compile(r"[ACGTMRWSYKVHDBNX]*")
_COMPLEMENTS = str.maketrans("ACGTMRYKVHDB", "TGCAKYRMBDHV")


def cut_off(sign: str) -> InputError:
    return InputError(f"it is cut off: {sign}. Copy it again, or let the tool finish")


@contextmanager
def at_line(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {index + 1}: {error}") from None


def number(text: str | None, meaning: str, least: float = -math.inf, most: float = math.inf) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) and least <= value <= most):
        raise InputError(f'"{(text or "")[:40]}" is not a valid {meaning}')
    return value


def whole(text: str | None, meaning: str) -> int:
    value = number(text, meaning, 0, 2**31 - 1)
    if value % 1:
        raise InputError(f"the {meaning} {value:g} is not a whole number")
    return int(value)


def probability(text: str | None, meaning: str = "p-value") -> float | None:
    return number(text, meaning, 0, 1) if text and text != "NA" else None


def e_value(text: str | None) -> float | None:
    """None also for one beyond floating point, which MEME prints for a very poor motif."""
    if not text or re.fullmatch(r"inf|[\d.]+e\+0*([3-9]\d\d|[1-9]\d{3,})", text):
        return None
    return number(text, "E-value", 0)


def site_count(text: str | None) -> int | None:
    return (round(number(text, "number of sites", 0, 2**31 - 1)) or None) if text else None


def bases(text: str) -> str:
    if not text.isalpha() and text:
        raise InputError(f'"{text[:40]}" is not a sequence')
    if not _DNA.fullmatch(text := text.upper()):
        raise InputError(NOT_DNA)
    return text


def along_motif(forward: str, strand: str) -> str:
    return bases(forward).translate(_COMPLEMENTS)[::-1] if strand == "-" else bases(forward)
