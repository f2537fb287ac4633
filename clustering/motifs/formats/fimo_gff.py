"""FIMO's GFF, 1-based and inclusive. Its score column only restates the p-value, and is left out."""

from urllib.parse import unquote

from clustering.motifs.formats import fields
from clustering.motifs.formats.records import Mention, MotifFile, Site
from flyexpress.errors import InputError


def recognizes(head: str) -> bool:
    return head.startswith("##gff-version") or "\tfimo\t" in head


def read(lines: list[str]) -> MotifFile:
    result = MotifFile("FIMO GFF")
    names: dict[tuple[str, str], str] = {}
    if lines[-1].startswith("#") and not lines[-1].endswith("3"):
        raise fields.cut_off("it ends within its header")
    for index, line in enumerate(lines):
        cells = line.split("\t")
        if not line.strip() or (line.startswith("#") and len(cells) < 9):
            continue
        with fields.at_line(index):
            if len(cells) < 9:
                raise fields.cut_off("a row has fewer than nine fields")
            sequence, source, kind, first, last, _, strand, _, attributes = cells[:9]
            if source.lower() != "fimo":
                raise InputError("this GFF was not written by FIMO. Gene models go with the sequences")
            if kind == "polypeptide_motif":
                raise InputError(fields.NOT_DNA)
            pairs = (attribute.partition("=") for attribute in attributes.split(";"))
            given = {key.strip(): unquote(value.strip()) for key, _, value in pairs}
            if index == len(lines) - 1 and not given.get("sequence") and "sequence=;" not in attributes:
                raise fields.cut_off("its last row is incomplete")
            start, end = fields.whole(first, "start") - 1, fields.whole(last, "end")
            motif = given.get("Name") or given.get("motif_name", "")
            key = motif.removesuffix(f"_{sequence}{strand}"), given.get("Alias", "")
            if not "".join(key).isprintable():
                raise InputError("a motif's name holds a control character")
            if key not in names:
                names[key] = result.add_motif(Mention(*key, end - start))
            result.add_site(
                Site(
                    names[key],
                    sequence,
                    start,
                    end,
                    "-" if strand == "-" else "+",
                    p_value=fields.probability(given.get("pvalue")),
                    q_value=fields.probability(given.get("qvalue"), "q-value"),
                    text=fields.bases(given.get("sequence", "")),
                )
            )
    return result
