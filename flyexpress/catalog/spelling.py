"""How the names of genes and terms are compared, whichever way they were typed."""

import calendar
import re
import unicodedata

from django.core.exceptions import ValidationError

from flyexpress.catalog.stages import looks_like_date
from flyexpress.errors import InputError

LONGEST_NAME = 200
LONGEST_IDENTIFIER = 40

_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_ENTITIES = "a b g d e z ee th i k l m n x o p r s t u ph kh ps oh"  # ISO 8879: &agr; is alpha
_GREEK = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _LETTERS.split(), strict=True))
_BY_ENTITY = dict(zip(_ENTITIES.split(), _LETTERS.split(), strict=True))
_ENTITY = re.compile(
    rf"&(?:({'|'.join(_BY_ENTITY)})gr\b;?|({'|'.join(_GREEK.values())});)", re.IGNORECASE | re.ASCII
)
_PLAIN = str.maketrans(
    {
        **_GREEK,
        **{letter.upper(): name.capitalize() for letter, name in _GREEK.items()},
        **{chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)},  # full-width forms
        "\N{MICRO SIGN}": "mu",
        "ß": "beta",  # what a German keyboard offers for β
        **dict.fromkeys("‘’′", "'"),
        **dict.fromkeys("‐‑‒–—−", "-"),
        **dict.fromkeys("\u200b\ufeff\u00ad"),
    }
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\x01-\x08\x0e-\x1b\x7f]")
_IDENTIFIER = re.compile(r"FBgn[0-9]{7}|C[GR][0-9]+", re.IGNORECASE)
_MONTHS = [month.lower() for month in calendar.month_name[1:]]


def _spell_entity(match: re.Match[str]) -> str:
    written = match[1] or match[2]
    name = _BY_ENTITY[written.casefold()] if match[1] else written.casefold()
    return name.capitalize() if written[0].isupper() else name


def plain_name(text: str) -> str:
    """Spell out Greek letters as FlyBase's tables do, and make dashes, primes and spaces plain."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", _UNSTORABLE.sub("\ufffd", text)).translate(_PLAIN)
    if "&" in text:
        text = _ENTITY.sub(_spell_entity, text)
    return " ".join(text.split()).removeprefix("Dmel\\")


def gene_key(text: str) -> str:
    """What all capitalizations of a gene's name share."""
    return plain_name(text).casefold()


def term_key(text: str) -> str:
    return gene_key(text.replace("_", " "))


def is_identifier(text: str) -> bool:
    """Whether the text has the form of an FBgn or of a CG or CR number."""
    return bool(_IDENTIFIER.fullmatch(text))


def check_name(what: str, text: str, longest: int = LONGEST_NAME) -> None:
    """Refuse a name that cannot be stored."""
    if not text:
        raise InputError(f"{what} is missing")
    if len(text) > longest:
        raise InputError(f'{what} "{text[:30]}…" is longer than {longest} characters')
    if _UNSTORABLE.search(text) or _CONTROL.search(text) or not term_key(text):
        raise InputError(f"{what} {text!a} is blank or holds control characters")


def validate_name(text: str) -> None:
    """`check_name` for a model's field."""
    try:
        check_name("the name", text)
    except InputError as error:
        raise ValidationError(str(error)) from None


def symbols_before_date(text: str) -> list[str] | None:
    """The keys of the symbols that a spreadsheet may have turned into this date. None for other text."""
    if not looks_like_date(text):
        return None
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if word := re.search(r"[a-z]{3,}", text.lower()):
        readings = [(month, numbers[0]) for month in _MONTHS if month.startswith(word[0])]
        if not readings:
            return None  # septin-2 and Marf-1 only begin like a month
    else:
        if re.fullmatch(r"\d\d?-\d\d?-\d", text.strip()):
            return None  # 14-3-3 has no year
        first, second = numbers[1:3] if numbers[0] > 31 else numbers[:2]
        pairs = [(first, second)] if numbers[0] > 31 else [(first, second), (second, first)]
        readings = [(_MONTHS[month - 1], day) for month, day in pairs if 1 <= month <= 12]
    return [
        f"{stem}{dash}{day}"
        for month, day in readings
        for stem in dict.fromkeys((month[:3], month[:4], month))
        for dash in ("", "-")
    ]
