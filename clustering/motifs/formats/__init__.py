"""Reading the files of motif finders, scanners and databases. The content tells the format."""

import re
from pathlib import PurePath

from clustering.motifs.formats import (
    counts,
    fimo_gff,
    fimo_table,
    mast_hits,
    mast_text,
    mast_xml,
    meme_text,
    meme_xml,
    phyme,
    streme_xml,
    xml,
)
from clustering.motifs.formats.records import MOST_SITES, Mention, MotifFile, Site
from flyexpress.catalog.tables import unpack
from flyexpress.errors import InputError

__all__ = ["Mention", "MotifFile", "Site", "read_motif_file"]

FORMATS = "MEME, STREME, DREME, JASPAR, MAST, FIMO and PhyME files, and plain count matrices"
HEAD = 10_000  # characters that tell the format
MOST_LINES = 2 * MOST_SITES
MOST_LINE = 100_000  # characters
_XML = {"meme": meme_xml, "streme": streme_xml, "dreme": streme_xml, "mast": mast_xml}
_TEXT = (mast_text, meme_text, phyme, mast_hits, fimo_table, fimo_gff)


def read_motif_file(data: bytes, name: str) -> MotifFile:
    """Read a whole file, gzipped or not, or raise an InputError that begins with its name."""
    text = unpack(data, name).decode("utf-8-sig", "replace")
    try:
        return _read(text, PurePath(name).name.partition(".")[0] or "motif")
    except InputError as error:
        raise InputError(f"{name}{', ' if str(error).startswith('line ') else ': '}{error}") from None


def _read(text: str, stem: str) -> MotifFile:
    head = text[:HEAD].lstrip().replace("\r", "\n")
    if not head:
        raise InputError("it is empty")
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Import the file as the tool wrote it")
    if re.match(r"<(!doctype )?html", head, re.I):
        raise InputError("it is a web page. Import the .txt, .tsv or .xml file that the tool wrote beside it")
    if head.startswith("<"):
        return _read_xml(text.lstrip())
    for module in _TEXT:
        if module.recognizes(head):
            return module.read(_lines(text))
    if counts.recognizes(head):
        return counts.read(_lines(text), stem)
    if head.startswith("Query_ID") or head.startswith("#Query ID"):
        raise InputError(f"it is Tomtom's comparison of motifs, with no matrix or site. Import {FORMATS}")
    raise InputError(f"it is in no known format, or is cut off. Import {FORMATS}")


def _read_xml(text: str) -> MotifFile:
    root = xml.parse(text)
    kind = root.tag.rpartition("}")[2].lower()
    if kind in ("fimo", "cis-element-search"):
        raise InputError("FIMO's XML is not read. Import fimo.tsv or fimo.gff from the same folder")
    if kind not in _XML or root.find("motifs") is None:
        raise InputError("it is not the XML of MEME, STREME, DREME or MAST")
    return _XML[kind].read(root)


def _lines(text: str) -> list[str]:
    """The last is empty if the file ends with a line break, which helps to tell that it is whole."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", MOST_LINES)
    if len(lines) > MOST_LINES or max(map(len, lines)) > MOST_LINE:
        raise InputError(f"it has more than {MOST_LINES:,} lines, or one of over {MOST_LINE:,} characters")
    return lines
