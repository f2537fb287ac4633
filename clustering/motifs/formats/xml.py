"""Parsing the MEME Suite's XML safely, and the parts that its tools write alike."""

from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import errors

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser
from numpy.typing import NDArray

from clustering.motifs.formats import fields
from clustering.motifs.matrices import BASES
from flyexpress.errors import InputError

MOST_DEPTH = 30  # MEME's own goes to 7
MOST_ELEMENTS = 2_000_000
_ENDS_EARLY = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_PARTIAL_CHAR,
    )
}


class _BoundedBuilder(TreeBuilder):
    depth = elements = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth += 1
        self.elements += 1
        if self.depth > MOST_DEPTH or self.elements > MOST_ELEMENTS:
            raise InputError(
                f"its XML has more than {MOST_ELEMENTS:,} elements or {MOST_DEPTH} levels. "
                "Import the tool's text output instead"
            )
        return super().start(tag, attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag)


def parse(text: str) -> Element:
    """MEME's inline DTD is let through, but no entity and no default value from it is ever expanded."""
    parser = XMLParser(target=_BoundedBuilder())
    parser.parser.specified_attributes = True
    try:
        parser.feed(text)
        return parser.close()
    except DefusedXmlException:
        raise InputError(
            "its XML declares entities, which no motif tool writes and which are unsafe to expand"
        ) from None
    except ParseError as error:
        if error.code in _ENDS_EARLY:
            raise fields.cut_off("its XML is not closed") from None
        raise InputError(f"its XML is damaged or cut off ({error})") from None


def check_alphabet(root: Element) -> None:
    """Core letters are those that do not stand for others. Early DREME files name no alphabet."""
    alphabet = root.find(".//alphabet")
    if alphabet is None:
        return
    letters = alphabet.findall("letter")
    core = {each.get("symbol") for each in letters if not each.get("equals") and each.get("ambig") != "y"}
    if core != set(BASES) and alphabet.get("type") != "nucleotide":
        raise InputError(fields.NOT_DNA)


def positions(motif: Element) -> NDArray[np.float64]:
    """(width, 4) from the `pos` elements that STREME, DREME and MAST write."""
    rows = [
        [fields.number(pos.get(base), f"value for {base}") for base in BASES] for pos in motif.iter("pos")
    ]
    check_width(motif, len(rows))
    return np.array(rows)


def check_width(motif: Element, rows: int) -> None:
    width = fields.whole(motif.get("width") or motif.get("length"), "motif width")
    if rows != width or not rows:
        raise InputError(f'motif "{motif.get("id", "")[:40]}" is {width} wide but has {rows} positions')
