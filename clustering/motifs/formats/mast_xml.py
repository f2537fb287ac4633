"""MAST's XML, with 1-based positions. From version 4.11 it holds log-odds, which give the matrices back."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.formats import fields, xml
from clustering.motifs.formats.records import Mention, MotifFile, Site
from clustering.motifs.matrices import BASES, UNIFORM, Motif
from flyexpress.errors import InputError

RECOVERED = "MAST keeps rounded log-odds, so the probabilities recovered from them are good to about 1%."


def read(root: Element) -> MotifFile:
    xml.check_alphabet(root)
    result = MotifFile("MAST XML")
    backgrounds = {
        str(index): _background(db.find("background"))
        for index, db in enumerate(root.iterfind("motif_dbs/motif_db"))
    }
    motifs = {}  # by what a hit calls it: its index, or in old files its id
    for index, element in enumerate(root.iterfind("motifs/motif")):
        width = fields.whole(element.get("length") or element.get("width"), "motif width")
        if element.find("pos") is None:
            name = result.add_motif(Mention(element.get("name") or element.get("id", ""), width=width))
        else:
            name = result.add_motif(_motif(element, backgrounds.get(element.get("db", ""), UNIFORM)))
        motifs["idx", str(index)] = motifs["motif", element.get("id", "")] = name, width
    for sequence in root.iterfind("sequences/sequence"):
        for segment in sequence.iterfind("seg"):
            letters = "".join(segment.findtext("data", "").split())
            first = fields.whole(segment.get("start"), "segment start") - 1
            for hit in segment.iterfind("hit"):
                key = "idx" if "idx" in hit.attrib else "motif"
                if (key, hit.get(key, "")) not in motifs:
                    raise InputError("a hit is of a motif that the file does not list")
                name, width = motifs[key, hit.get(key, "")]
                start = fields.whole(hit.get("pos"), "position") - 1
                strand = "-" if hit.get("rc") == "y" or hit.get("strand") == "reverse" else "+"
                text = fields.along_motif(letters[start - first : start - first + width], strand)
                p_value = fields.probability(hit.get("pvalue"))
                where = sequence.get("name", "")
                result.add_site(Site(name, where, start, start + width, strand, p_value=p_value, text=text))
    if result.motifs:
        result.notes.append(RECOVERED)
    return result


def _background(element: Element | None) -> NDArray[np.float64]:
    if element is None:
        return UNIFORM
    return np.array([fields.number(element.get(base), "background frequency", 0, 1) for base in BASES])


def _motif(element: Element, background: NDArray[np.float64]) -> Motif:
    bits = xml.positions(element) / 100
    return Motif(
        element.get("id", ""),
        background * np.exp2(bits - bits.max(axis=1, keepdims=True)),
        element.get("alt", ""),
        fields.site_count(element.get("nsites")),
        fields.e_value(element.get("evalue")),
    )
