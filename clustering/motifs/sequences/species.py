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
# Others that have a genome. A header's `_Dxxx` is a species only if it is listed, since `sna_Dist` is none.
OTHER_EPITHETS = {
    f"D{name[:3]}": name
    for name in (
        *("albomicans", "americana", "arizonae", "biarmipes", "bipectinata", "busckii", "buzzatii"),
        *("elegans", "eugracilis", "ficusphila", "guanche", "hydei", "immigrans", "kikkawai", "mauritiana"),
        *("miranda", "navojoa", "novamexicana", "obscura", "orena", "rhopaloa", "santomea", "serrata"),
        *("subobscura", "suzukii", "takahashii", "teissieri"),
    )
}
PENG_SPECIES = ("Dmel", "Dsim", "Dyak", "Dere", "Dana", "Dpse", "Dvir", "Dmoj")  # Peng et al. 2007
MOST_EXPORTED = len(PENG_SPECIES)

_SPELLINGS = {
    **{f"dro{code[1:]}": code for code in OTHER_EPITHETS},
    **{f"{genus}{name}": code for code, name in OTHER_EPITHETS.items() for genus in ("d", "drosophila")},
    **{f"{genus}{code[1:]}": code for code in EPITHETS for genus in ("d", "dro")},
    **{f"{genus}{name}": code for code, name in EPITHETS.items() for genus in ("", "d", "drosophila")},
}
_ASSEMBLIES = {"dm2": "Dmel", "dm3": "Dmel", "dm6": "Dmel", "dp3": "Dpse", "dp4": "Dpse"}
_NAMES = EPITHETS | OTHER_EPITHETS
_BINOMIAL = re.compile(r"[(\[]?\b(?P<name>(?:D\.|Drosophila)[ _]?[a-z]{4,})\b[)\]]?")
_LATIN = re.compile(r"D\..*|Drosophila.(?!larva|pupa|analysis|data)[a-z]+(a|i|ae|is|ans|ens)")
_PLACES = {code: place for place, code in enumerate(EPITHETS)}


def recognize_species(text: str) -> str | None:
    """A listed species, from `Dyak`, `droYak2`, `D. yakuba` or an assembly's name."""
    if text == UNNAMED or text in OTHER_EPITHETS:  # only as written: Dsp1 and dRho are genes
        return text
    plain = re.sub(r"[ ._]", "", text.lower())
    return _ASSEMBLIES.get(plain) or _SPELLINGS.get(re.sub(r"\d$", "", plain))


def find_species(text: str) -> tuple[str | None, str]:
    """The species that a description names, and the rest of it."""
    for found in _BINOMIAL.finditer(text):
        if recognize_species(found["name"]) or _LATIN.fullmatch(found["name"]):
            return parse_species(found["name"]), text[: found.start()] + text[found.end() :]
    words = text.split()
    for place, word in enumerate(words):
        for size in (2, 1):
            code = recognize_species(" ".join(words[place : place + size]).strip("[](),;"))
            if code and not (place and word.strip("[](),;") in _ASSEMBLIES):  # as in "lifted from dm6"
                return code, " ".join(words[:place] + words[place + size :])
    return None, text


def parse_species(text: str) -> str:
    """Where a species is asked for, any other of the genus will do too."""
    if code := recognize_species(text):
        return code
    if re.fullmatch(r"D[a-z]{3}", text.strip()):
        return text.strip()
    if other := re.fullmatch(r"(?:D\.|Drosophila)[ _]?([a-z]{4,})", text.strip()):
        code = f"D{other[1][:3]}"
        if not _NAMES.get(code, other[1]).startswith(other[1]):
            raise InputError(
                f'"{text[:40]}" would be taken for {species_name(code)}. Write four other letters, as Dxyz'
            )
        return code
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
    return f"D. {_NAMES[code]}" if code in _NAMES else code
