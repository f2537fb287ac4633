"""Motif discovery: Zelda in blastoderm enhancers, false alarms on random genes, and power on planted sites.

python -m benchmarks.motif_discovery DATA [--runs 100] [PART…]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from clustering.motifs.comparison import nearest_known
from clustering.motifs.discovery import discover
from clustering.motifs.enrichment import known_enrichment
from clustering.motifs.matrices import Motif
from tests.motifs import genomes


def upstream(data: Path) -> list[dict]:
    return [{"dmel": [text]} for text in genomes.upstream_regions(data)]


def split(genes: list[dict], chosen: np.ndarray) -> tuple[list[dict], list[dict]]:
    members = set(chosen.tolist())
    return [genes[i] for i in chosen], [gene for i, gene in enumerate(genes) if i not in members]


def zelda(data: Path, runs: int) -> None:
    known = genomes.known_motifs(data)
    for label, species in ("11 species", None), ("8 species", genomes.PENG_SPECIES), ("1 species", ("dmel",)):
        genes, others = genomes.enhancer_set(data, "blastoderm.mapping1", species)
        for background, pool in ("other enhancers", others), ("imitations", []):
            if not (found := discover(genes, pool, limit=1).found):
                print(f"{label}, against {background}: nothing")
                continue
            first = found[0]
            [match] = nearest_known(first.motif, known, limit=1)
            best = known_enrichment(known, genes, pool)[0]
            print(
                f"{label}, against {background}: {first.motif.consensus} (word {first.word}), "
                f"p {first.p_value:.1g}, {first.genes} of {len(genes)} for {first.expected:.1f} expected; "
                f"nearest {match.known.factor}, E {match.e_value:.1g}; "
                f"most enriched {best.known.factor}, p {best.corrected:.1g}"
            )


def alarms(label: str, sets: list[tuple[list[dict], list[dict]]], known: list[Motif]) -> None:
    """Known motifs are tried on every seventh set."""
    found = [discover(genes, pool, seed=seed, limit=1).found for seed, (genes, pool) in enumerate(sets)]
    enriched = [known_enrichment(known, genes, pool)[0] for genes, pool in sets[::7]]
    words = [f"{each[0].word} in {len(genes)}" for each, (genes, _) in zip(found, sets, strict=True) if each]
    factors = [each.known.factor for each in enriched if each.corrected <= 0.05]
    print(
        f"{label}: a motif in {len(words)} of {len(sets)} runs {words[:8]}; "
        f"a known one in {len(factors)} of {len(enriched)} {factors[:8]}",
        flush=True,
    )


def random(data: Path, runs: int, *, pooled: bool = True) -> None:
    known = genomes.known_motifs(data)
    for label, every, sizes in (
        ("upstream regions", upstream(data), (5, 12, 30, 100, 300)),
        ("enhancers", list(genomes.enhancers(data).values()), (6, 12, 25, 37, 80)),
    ):
        rng = np.random.default_rng(8 if pooled else 9)  # the imitations were tuned on the sets of 8
        sets = [split(every, rng.choice(len(every), sizes[run % 5], replace=False)) for run in range(runs)]
        if pooled:
            alarms(f"random {label}, against the others", sets, known)
        else:
            alarms(f"random {label}, against imitations", [(genes, []) for genes, _ in sets], known)


def imitated(data: Path, runs: int) -> None:
    random(data, runs // 4, pooled=False)


def biased(data: Path, runs: int) -> None:
    """Sets that differ from the other genes in length or composition alone."""
    rng, known = np.random.default_rng(8), genomes.known_motifs(data)
    every = [{"dmel": [text[: rng.integers(200, 2001)]]} for text in genomes.upstream_regions(data)]
    texts = [gene["dmel"][0] for gene in every]
    lengths = np.array([len(text) for text in texts])
    gc = np.array([text.count("G") + text.count("C") for text in texts]) / lengths
    for label, measure in ("longest", lengths), ("most AT-rich", -gc), ("most GC-rich", gc):
        fifth = measure.argsort()[-len(every) // 5 :]
        sets = [split(every, rng.choice(fifth, 50, replace=False)) for _ in range(runs // 5)]
        alarms(f"50 regions from the {label} fifth", sets, known)


def planted(data: Path, runs: int) -> None:
    """Simulated: a random word in every one of some real upstream regions."""
    every, rng, runs = upstream(data), np.random.default_rng(8), runs // 10
    for width, copies, rate in (7, 1, 0), (8, 1, 0), (10, 1, 0.1), (10, 2, 0.1), (12, 1, 0.1):
        cells = []
        for size in 12, 30:
            recovered = 0
            for _ in range(runs):
                word = genomes.random_dna(rng, width, gc=0.5)
                genes, pool = split(every, rng.choice(len(every), size, replace=False))
                genes = [
                    {"dmel": [genomes.planted(rng, gene["dmel"][0], word, copies, rate)]} for gene in genes
                ]
                found = discover(genes, pool, limit=1).found
                recovered += bool(found) and genomes.resembles(found[0].motif.consensus, word)
            cells.append(f"{recovered} of {runs} with {size} genes")
        print(f"{width} bases, {copies} a gene, {rate:.0%} mutated: {', '.join(cells)}", flush=True)


def names(data: Path, runs: int) -> None:
    """FlyFactorSurvey's motifs against JASPAR, which took some of them in, and then their shuffles."""
    known, rng = genomes.known_motifs(data), np.random.default_rng(8)
    factors = {motif.factor.lower() for motif in known}
    survey = genomes.known_motifs(data, "fly_factor_survey_id.meme")
    named = [(each, each.name.split("_")[0].lower()) for each in survey]
    ranked = [(nearest_known(each, known), factor) for each, factor in named if factor in factors]
    first = sum(matches[0].known.factor.lower() == factor for matches, factor in ranked)
    among = sum(factor in {match.known.factor.lower() for match in matches} for matches, factor in ranked)
    print(f"{len(ranked)} motifs of factors in JASPAR: the factor is first for {first}, in three for {among}")
    shuffles = [replace(each, probabilities=rng.permuted(each.probabilities, axis=1)) for each in survey]
    false = sum(nearest_known(each, known)[0].significant for each in shuffles)
    print(f"{len(shuffles)} motifs with each position's bases shuffled: a significant match for {false}")


def speed(data: Path, runs: int) -> None:
    known, every, rng = genomes.known_motifs(data), upstream(data), np.random.default_rng(8)
    genes, pool = split(every, rng.choice(len(every), 500, replace=False))
    genes = [{"dmel": [genomes.planted(rng, gene["dmel"][0], "TCCGATAG")]} for gene in genes]
    for label, work in (
        ("discovery", lambda: discover(genes, pool)),
        ("enrichment of JASPAR", lambda: known_enrichment(known, genes, pool)),
    ):
        start = time.perf_counter()
        work()
        print(f"500 genes, {label}: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (zelda, random, imitated, biased, planted, names, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_intermixed_args()
    for name in options.parts or parts:
        parts[name](options.data, options.runs)


if __name__ == "__main__":
    main()
