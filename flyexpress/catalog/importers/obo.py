"""Reading the terms of an ontology in OBO format, with their is-a and part-of links."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from flyexpress.catalog.models import TermLink
from flyexpress.catalog.reports import Report
from flyexpress.catalog.spelling import LONGEST_IDENTIFIER, check_name
from flyexpress.catalog.tables import lines_of, unpack
from flyexpress.errors import InputError

LONGEST_TERM = 500  # FBbt names some neurons by their whole course
PART_OF = ("part_of", "BFO:0000050")

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_COMMENT = re.compile(r"(?:^|\s)!.*")
_MODIFIERS = re.compile(r"\s\{[^{}=]*=[^{}]*\}$")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPES = {"n": " ", "t": " ", "W": " "}


@dataclass(frozen=True)
class Stanza:
    where: str
    id: str
    name: str
    definition: str
    synonyms: list[str]
    alt_ids: list[str]
    obsolete: bool
    replaced_by: list[str]
    parents: list[tuple[TermLink.Relation, str]]


def is_obo(data: bytes, name: str) -> bool:
    return bool(re.search(rb"^[ \t]*\[Term\]", unpack(data, name), re.MULTILINE)) or ".obo" in name.lower()


def read_obo(data: bytes, name: str, report: Report) -> list[Stanza]:
    stanzas = []
    blocks = list(_blocks(lines_of(unpack(data, name), name)))
    if not blocks:
        raise InputError(f"{name} has no [Term] in it, so it is not an ontology in OBO format")
    for number, tags in blocks:
        report.counts["terms read"] += 1
        try:
            stanzas.append(_stanza(f"{name}, line {number}", tags))
        except InputError as error:
            report.skip(f"{name}, line {number}", error)
    return stanzas


def _blocks(lines: list[str]) -> Iterator[tuple[int, dict[str, list[str]]]]:
    """Each [Term]'s line number, and its values by tag."""
    start, tags = 0, defaultdict[str, list[str]](list)
    for number, line in enumerate([*lines, "[End]"], 1):
        line = line.strip()
        if line.startswith("["):
            if start:
                yield start, tags
            start, tags = number if line.startswith("[Term]") else 0, defaultdict(list)
        elif start:
            tag, _, value = line.partition(":")
            tags[tag].append(value.strip())


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPES.get(match[1], match[1]), text) if "\\" in text else text


def _stanza(where: str, tags: dict[str, list[str]]) -> Stanza:
    def plain(tag: str) -> list[str]:
        values = (_MODIFIERS.sub("", _COMMENT.sub("", value).strip()) for value in tags[tag])
        return [_unescape(value).strip() for value in values if value]

    def quoted(tag: str) -> list[str]:
        return [_unescape(match[1]) for value in tags[tag] if (match := _QUOTED.match(value))]

    ids, names, obsolete = plain("id"), plain("name"), plain("is_obsolete") == ["true"]
    if len(ids) != 1:
        raise InputError(f"a term needs one id, and this has {len(ids)}")
    check_name("the id", ids[0], LONGEST_IDENTIFIER)
    if not obsolete:
        if not names:
            raise InputError(f"{ids[0]} has no name")
        check_name("the name", names[0], LONGEST_TERM)
    relationships = [words for value in plain("relationship") if len(words := value.split()) > 1]
    return Stanza(
        where=where,
        id=ids[0],
        name=" ".join(names[0].split()) if names else "",
        definition=" ".join(quoted("def")),
        synonyms=quoted("synonym"),
        alt_ids=plain("alt_id"),
        obsolete=obsolete,
        replaced_by=plain("replaced_by"),
        parents=[(TermLink.Relation.IS_A, parent) for parent in plain("is_a")]
        + [(TermLink.Relation.PART_OF, words[1]) for words in relationships if words[0] in PART_OF],
    )
