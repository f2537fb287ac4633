"""Sequences as MEME, PhyME and PhyloCon read them."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote

from clustering.motifs.models import Region, Sequence
from clustering.motifs.sequences.choice import Choice, sequences_of
from clustering.motifs.sequences.species import species_name
from clustering.motifs.sequences.strands import reverse_complement, reversed_against
from flyexpress.errors import InputError

LINE = 80  # bases


class Tool(StrEnum):
    MEME = "meme"
    PHYME = "phyme"
    PHYLOCON = "phylocon"
    ALIGNED = "aligned"


FILES = {
    Tool.MEME: ("sequences.fa", "text/plain; charset=utf-8"),
    Tool.PHYME: ("sequences-phyme.zip", "application/zip"),
    Tool.PHYLOCON: ("sequences-phylocon.txt", "text/plain; charset=utf-8"),
    Tool.ALIGNED: ("sequences-aligned.fa", "text/plain; charset=utf-8"),
}


@dataclass
class Export:
    """The chosen regions in the chosen species."""

    choice: Choice
    species: list[str]
    lengths: dict[tuple[int, str], int]  # by region and species, of the sequences that there are

    @classmethod
    def of(cls, choice: Choice, species: list[str]) -> "Export":
        rows = sequences_of(choice.regions).filter(species__in=species)
        found = rows.values_list("region", "species", "length")
        return cls(choice, species, {(region, code): length for region, code, length in found})

    def missing(self) -> dict[str, list[Region]]:
        """By species, the regions that have no sequence in it."""
        regions = self.choice.regions
        lacking = {
            code: [one for one in regions if (one.pk, code) not in self.lengths] for code in self.species
        }
        return {code: absent for code, absent in lacking.items() if absent}

    def remarks(self) -> list[str]:
        """Sentences that name all that was asked for and is not in the file."""
        missing, regions = self.missing(), self.choice.regions
        absent = [species_name(code) for code, lacking in missing.items() if len(lacking) == len(regions)]
        return [
            *self.choice.remarks(),
            *([f"None has a sequence in {', '.join(absent)}."] if absent else []),
            *(
                f"Missing in {species_name(code)}: {', '.join(region.title for region in lacking)}."
                for code, lacking in missing.items()
                if len(lacking) < len(regions)
            ),
        ]

    def write(self, tool: Tool) -> bytes:
        if not self.lengths:
            advice = "" if Sequence.objects.exists() else " No sequences have been imported yet."
            raise InputError(f"there is no sequence to export. {' '.join(self.remarks())[:600]}{advice}")
        if tool is Tool.PHYME:
            return self._for_phyme()
        pieces = self._for_phylocon() if tool is Tool.PHYLOCON else self._fasta(gaps=tool is Tool.ALIGNED)
        return "".join(pieces).encode()

    def groups(self) -> Iterator[tuple[Region, list[Sequence]]]:
        found = defaultdict(list)
        for sequence in sequences_of(self.choice.regions).filter(species__in=self.species):
            found[sequence.region_id].append(sequence)
        for region in self.choice.regions:
            if region.pk in found:
                yield region, sorted(found[region.pk], key=lambda one: self.species.index(one.species))

    def _fasta(self, *, gaps: bool) -> Iterator[str]:
        for region, sequences in self.groups():
            said = {"gene": region.gene and region.gene.symbol, "region": region.name, "kind": region.kind}
            about = " ".join(f"{key}={quote(value, safe='()/:+')}" for key, value in said.items() if value)
            for one in sequences:
                yield f">{region.handle}_{one.species} {about}\n{_lines(one.bases if gaps else one.ungapped)}"

    def _for_phylocon(self) -> Iterator[str]:
        """The format of the program Consensus, with two backslashes after each group of orthologs."""
        for region, sequences in self.groups():
            for one, bases in zip(sequences, on_one_strand(sequences), strict=True):
                yield f"{region.handle}_{one.species}\n\\\n{_lines(bases)}\\\n"
            yield "\\\\\n"

    def _for_phyme(self) -> bytes:
        """A file for each region. PhyME aligns every ortholog to the first, so that one must be there."""
        packed, remarks = io.BytesIO(), self.remarks()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for region, sequences in self.groups():
                if sequences[0].species != self.species[0]:
                    remarks.append(f"{region.title} is left out, having no sequence in the first species.")
                    continue
                entries = (
                    f">SPECIES_{self.species.index(one.species)}\n{_lines(bases)}"
                    for one, bases in zip(sequences, on_one_strand(sequences), strict=True)
                )
                archive.writestr(f"sequences/{region.handle}.fna", "".join(entries))
            numbered = (f"SPECIES_{place}\t{species_name(code)}\n" for place, code in enumerate(self.species))
            archive.writestr("species.txt", "".join(numbered))
            archive.writestr("missing.txt", "".join(f"{remark}\n" for remark in remarks))
        return packed.getvalue()


def turned(sequences: list[Sequence]) -> list[bool]:
    """Which of a region's sequences run against the first. An alignment's rows never do."""
    first, *others = sequences
    if not others or any("-" in one.bases for one in sequences):
        return [False] * len(sequences)
    return [False, *reversed_against(first.bases, (one.bases for one in others))]


def on_one_strand(sequences: list[Sequence]) -> list[str]:
    return [
        reverse_complement(one.ungapped) if turn else one.ungapped
        for one, turn in zip(sequences, turned(sequences), strict=True)
    ]


def _lines(bases: str) -> str:
    return "".join(f"{bases[start : start + LINE]}\n" for start in range(0, len(bases), LINE))
