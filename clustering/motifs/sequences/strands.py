"""The two strands of a sequence, and which of them an ortholog was written on."""

from collections.abc import Iterable

WORD = 10  # bases: two unrelated 2 kb sequences share about four such words, and orthologs dozens
_COMPLEMENTS = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


def reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENTS)[::-1]


def reversed_against(reference: str, orthologs: Iterable[str]) -> list[bool]:
    """Whether each ortholog shares more words with the reference's other strand."""
    forward, backward = _words(reference), _words(reverse_complement(reference))
    return [len(words & backward) > len(words & forward) for words in map(_words, orthologs)]


def _words(bases: str) -> set[str]:
    return {bases[start : start + WORD] for start in range(len(bases) - WORD + 1)}
