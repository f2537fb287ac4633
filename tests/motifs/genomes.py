"""Gene sets for the tests and benchmarks of motif finding: simulated ones, and the real ones."""

import csv
import gzip
from collections import defaultdict

import numpy as np
from Bio.motifs.matrix import PositionSpecificScoringMatrix
from Bio.Seq import reverse_complement
from Bio.SeqIO.FastaIO import SimpleFastaParser

from clustering.motifs.formats import read_motif_file
from clustering.motifs.matrices import Motif

PENG_SPECIES = ("dmel", "dsim", "dyak", "dere", "dana", "dpse", "dvir", "dmoj")


def random_dna(rng, length, gc=0.43):
    shares = [(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]
    return rng.choice(np.frombuffer(b"ACGT", np.uint8), length, p=shares).tobytes().decode()


def mutated(rng, text, rate):
    """Each base becomes one of the other three with this chance."""
    codes = np.frombuffer(b"ACGT", np.uint8).searchsorted(np.frombuffer(text.encode(), np.uint8))
    codes = (codes + (rng.random(len(text)) < rate) * rng.integers(1, 4, len(text))) % 4
    return np.frombuffer(b"ACGT", np.uint8)[codes].tobytes().decode()


def planted(rng, text, word, copies=1, rate=0.0):
    """Copies at random places that do not overlap, on either strand."""
    for slot in rng.choice(len(text) // len(word), copies, replace=False) * len(word):
        site = mutated(rng, word, rate)
        text = (
            text[:slot]
            + (reverse_complement(site) if rng.random() < 0.5 else site)
            + text[slot + len(word) :]
        )
    return text


def records(path):
    with gzip.open(path, "rt") as file:
        return list(SimpleFastaParser(file))


def upstream_regions(data):
    return [text for _, text in records(data / "sequences/dmel_upstream2000.fa.gz")]


def enhancers(data, species=None):
    """Sequences by species, by enhancer."""
    found = defaultdict(dict)
    for title, text in records(data / "sequences/redfly_crms_11species.fa.gz"):
        name, assembly, _, _ = title.rsplit(":", 3)
        if species is None or assembly[:4].lower() in species:
            found[name][assembly[:4].lower()] = [text]
    return dict(found)


def enhancer_set(data, name, species=None):
    """The set's enhancers, and all the others."""
    with (data / "sequences/redfly_crms_sets.tsv").open() as file:
        members = {row["crm"] for row in csv.DictReader(file, delimiter="\t") if row["set"] == name}
    every = enhancers(data, species).items()
    return [each for key, each in every if key in members], [
        each for key, each in every if key not in members
    ]


def known_motifs(data, name="JASPAR2026_CORE_insects.jaspar"):
    return read_motif_file((data / "motifs" / name).read_bytes(), name).motifs


def resembles(found, word):
    """On either strand and at some offset, all but one of the word's bases are there, or eight of them."""
    padded = [
        strand.center(len(strand) + 2 * len(word), "-") for strand in (found, reverse_complement(found))
    ]
    agreement = (sum(map(str.__eq__, text[at:], word)) for text in padded for at in range(len(text)))
    return max(agreement) >= min(len(word) - 1, 8)


def motif_of(word):
    return Motif(word, [[float(base == letter) for base in "ACGT"] for letter in word])


def biopython_hits(motif, texts, background, least):
    """Scores by sequence, start and whether on the minus strand."""
    rows = dict(zip("ACGT", motif.log_odds(background).T.tolist(), strict=True))
    matrix = PositionSpecificScoringMatrix("ACGT", rows)
    hits = {}
    for reverse, strand in enumerate([matrix, matrix.reverse_complement()]):
        for number, text in enumerate(texts):
            scores = np.atleast_1d(strand.calculate(text) if len(text) >= motif.width else [])
            hits |= {(number, int(at), bool(reverse)): scores[at] for at in np.flatnonzero(scores >= least)}
    return hits
