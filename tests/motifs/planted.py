"""Simulated genes of which some share a pattern and a motif, and the files that bring them into a site."""

import random
from dataclasses import dataclass

from Bio.Seq import reverse_complement

from tests.clustering import planted as patterns

WORD = "GATCCGTA"
LENGTH = 400
OWN = [f"sim-own-{number}" for number in range(8)]  # imaged in three ranges, so they form the set
FURTHER = [f"sim-further-{number}" for number in range(9)]  # with the pattern and the motif, in one range
OTHERS = [f"sim-other-{number}" for number in range(16)]
UNSEEN = [f"sim-unseen-{number}" for number in range(200)]  # with no image


def random_bases(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def fasta(records):
    return "".join(f">{name}\n{bases}\n" for name, bases in records.items()).encode()


def jaspar(**words):
    """A library with a sharp motif for each factor."""
    return "".join(
        f">MA{number:04}.1 {factor}\n"
        + "".join(f"{base} [ {' '.join('30' if base == one else '1' for one in word)} ]\n" for base in "ACGT")
        for number, (factor, word) in enumerate(words.items(), 1)
    ).encode()


LIBRARY = jaspar(vfl=WORD, twi="AACATATGTT", hb="TTTTTATGCC")


@dataclass(frozen=True)
class Upstream:
    bases: dict  # by gene
    sites: dict  # by gene, each planted site's start and strand


def upstream():
    """Three sites for each planted gene. Ten others have one, so that a scan retrieves some of those too."""
    chance, bases, sites = random.Random(0), {}, {}
    for gene in OWN + FURTHER + OTHERS + UNSEEN:
        letters = random_bases(LENGTH, gene)
        copies = 3 if gene in OWN + FURTHER else int(gene in OTHERS[:10])
        sites[gene] = [(100 * copy + chance.randrange(90), chance.choice("+-")) for copy in range(copies)]
        for start, strand in sites[gene]:
            site = WORD if strand == "+" else reverse_complement(WORD)
            letters = letters[:start] + site + letters[start + len(WORD) :]
        bases[gene] = letters
    return Upstream(bases, sites)


def embryos():
    ranges = list(patterns.RANGES)
    unseen = [(gene, name) for n, gene in enumerate(FURTHER) for name in ranges if name != ranges[n % 3]]
    return patterns.planted(OWN + FURTHER, OTHERS, without=unseen).embryos


def shuffle_patterns(seed):
    """In each range, deal the images of the genes outside the set out among those genes."""
    from flyexpress.catalog.models import Image

    chance = random.Random(seed)
    for name in patterns.RANGES:
        links = Image.labels.through.objects.exclude(genelabel__text__in=OWN).order_by("image")
        links = [link for link in links.select_related("image") if link.image.range_in_force == name]
        labels = chance.sample(sorted(link.genelabel_id for link in links), len(links))
        for link, label in zip(links, labels, strict=True):
            link.genelabel_id = label
        Image.labels.through.objects.bulk_update(links, ["genelabel"])
