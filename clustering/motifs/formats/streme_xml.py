"""The XML of STREME and of its forerunner DREME. Neither lists sites."""

from xml.etree.ElementTree import Element

from clustering.motifs.formats import fields, xml
from clustering.motifs.formats.records import MotifFile
from clustering.motifs.matrices import Motif


def read(root: Element) -> MotifFile:
    xml.check_alphabet(root)
    result = MotifFile(f"{root.tag.upper()} XML")
    for element in root.iterfind("motifs/motif"):
        given = element.attrib
        if "train_pos_count" in given:  # STREME's text gives this sum as the number of sites
            sites = sum(
                fields.whole(given.get(f"{part}_pos_count", "0"), "count") for part in ("train", "test")
            )
            given = {"nsites": str(sites), **given}
        result.add_motif(
            Motif(
                given.get("seq") or given.get("id", ""),  # as each tool's text names it
                xml.positions(element),
                given.get("alt", ""),
                fields.site_count(given.get("nsites")),
                fields.e_value(given.get("evalue") or given.get("test_evalue")),
            )
        )
    return result
