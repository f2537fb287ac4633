"""MEME's XML, whose positions are already 0-based. Its sites are those that built each motif."""

from xml.etree.ElementTree import Element

import numpy as np

from clustering.motifs.formats import fields, xml
from clustering.motifs.formats.records import MotifFile, Site
from clustering.motifs.matrices import BASES, Motif
from flyexpress.errors import InputError


def read(root: Element) -> MotifFile:
    xml.check_alphabet(root)
    result = MotifFile("MEME XML")
    letters = {each.get("id"): each.get("symbol", "") for each in root.iterfind("training_set/*/letter")}
    sequences = {each.get("id"): each.get("name", "") for each in root.iterfind("training_set/sequence")}
    for element in root.iterfind("motifs/motif"):
        motif = _motif(element, letters)
        name = result.add_motif(motif)
        for site in element.iterfind("contributing_sites/contributing_site"):
            if site.get("sequence_id") not in sequences:
                raise InputError(f'a site of motif "{name}" is in a sequence that the file does not list')
            start = fields.whole(site.get("position"), "position")
            text = "".join(
                letters.get(each.get("letter_id"), "N") for each in site.iterfind("site/letter_ref")
            )
            result.add_site(
                Site(
                    name,
                    sequences[site.get("sequence_id")],
                    start,
                    start + motif.width,
                    "-" if site.get("strand") == "minus" else "+",
                    p_value=fields.probability(site.get("pvalue")),
                    text=fields.bases(text),
                )
            )
    return result


def _motif(element: Element, letters: dict[str | None, str]) -> Motif:
    rows = []
    for array in element.iterfind("probabilities/alphabet_matrix/alphabet_array"):
        values = {letters.get(value.get("letter_id")): value.text for value in array}
        rows.append([fields.number(values.get(base), f"probability of {base}") for base in BASES])
    xml.check_width(element, len(rows))
    return Motif(
        element.get("name", ""),
        np.array(rows),
        element.get("alt", ""),
        fields.site_count(element.get("sites")),
        fields.e_value(element.get("e_value")),
    )
