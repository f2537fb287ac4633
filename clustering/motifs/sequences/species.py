"""Fly species, by FlyBase's four letters, however a file or a user writes them."""

import re
from collections.abc import Iterable

from flyexpress.errors import InputError

REFERENCE = "Dmel"
UNNAMED = "Dsp"  # some of REDfly's orthologs leave their species empty
# By distance from the reference.
EPITHETS = {
    "Dmel": "melanogaster",
    "Dsim": "simulans",
    "Dsec": "sechellia",
    "Dyak": "yakuba",
    "Dere": "erecta",
    "Dana": "ananassae",
    "Dpse": "pseudoobscura",
    "Dper": "persimilis",
    "Dwil": "willistoni",
    "Dvir": "virilis",
    "Dmoj": "mojavensis",
    "Dgri": "grimshawi",
}
PENG_SPECIES = ("Dmel", "Dsim", "Dyak", "Dere", "Dana", "Dpse", "Dvir", "Dmoj")  # Peng et al. 2007
MOST_EXPORTED = len(PENG_SPECIES)

_SPELLINGS = {
    UNNAMED.lower(): UNNAMED,
    **{f"{genus}{code[1:]}": code for code in EPITHETS for genus in ("d", "dro")},
    **{f"{genus}{name}": code for code, name in EPITHETS.items() for genus in ("", "d", "drosophila")},
}
_ASSEMBLIES = {"dm2": "Dmel", "dm3": "Dmel", "dm6": "Dmel", "dp3": "Dpse", "dp4": "Dpse"}
_PLACES = {code: place for place, code in enumerate(EPITHETS)}


def recognize_species(text: str) -> str | None:
    """One of the twelve sequenced species, from `Dyak`, `droYak2`, `D. yakuba` or an assembly's name."""
    plain = re.sub(r"[ ._]", "", text.lower())
    return _ASSEMBLIES.get(plain) or _SPELLINGS.get(re.sub(r"\d$", "", plain))


def parse_species(text: str) -> str:
    """Where a species is asked for, any other of the genus will do too."""
    if code := recognize_species(text):
        return code
    if other := re.fullmatch(r"D([a-z]{3})|(?:D\.|Drosophila)[ _]?([a-z]{3})[a-z]+", text.strip()):
        return f"D{other[1] or other[2]}"
    raise InputError(f'"{text[:40]}" is not a species. Write it as Dyak or as D. yakuba')


def parse_species_list(given: Iterable[str]) -> list[str]:
    """The reference comes first. None at all stands for the paper's eight."""
    chosen = {parse_species(name) for text in given for name in text.split(",") if name.strip()}
    if len(chosen) > MOST_EXPORTED:
        raise InputError(f"{len(chosen)} species are chosen, and the limit is {MOST_EXPORTED}")
    return by_distance(chosen or PENG_SPECIES)


def by_distance(codes: Iterable[str]) -> list[str]:
    return sorted(codes, key=lambda code: (_PLACES.get(code, len(_PLACES)), code))


def species_name(code: str) -> str:
    if code == UNNAMED:
        return "D. sp."
    return f"D. {EPITHETS[code]}" if code in EPITHETS else code
