"""Splits of the labelled images that keep each group, the images of one gene, on one side."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flyexpress.errors import InputError

FOLDS = 5
RATIOS = (0.5, 0.6, 0.7, 0.8, 0.9)  # the share of the images that a model trains on


def draw_partitions(groups: NDArray, count: int, seed: int = 0) -> NDArray[np.bool_]:
    """(count × 5, images): whether each partition leaves each image out. The ratios cycle fastest.

    A round shuffles the groups into a ring, and its five validation sets follow one another around
    it. They go round one and a half times, so every round leaves every image out at least once.
    """
    random = np.random.default_rng(seed)
    shares = 1 - np.array(RATIOS)
    starts = np.cumsum(shares) - shares
    nudge = 1e-9  # or rounding could drop a group that lies exactly between two sets
    rounds = [(_ring(groups, random) + nudge - starts[:, None]) % 1 < shares[:, None] for _ in range(count)]
    return np.concatenate(rounds)


def draw_folds(groups: NDArray, seed: int = 0) -> NDArray[np.intp]:
    """Each image's fold, from 0 to 4, in folds of about equal size."""
    return (_ring(groups, np.random.default_rng(seed)) * FOLDS).astype(np.intp)


def _ring(groups: NDArray, random: np.random.Generator) -> NDArray[np.float64]:
    """The middle of each image's group, from 0 to 1, when the groups are laid end to end at random."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    middles = np.empty(len(sizes))
    middles[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    return middles[members] / len(groups)


class Grouped(Protocol):
    @property
    def group(self) -> str: ...

    @property
    def fold(self) -> int | None: ...


def folds_of(examples: Sequence[Grouped]) -> NDArray[np.intp]:
    """The examples' own folds, or five that are dealt by group if they have none."""
    groups = np.array([each.group for each in examples])
    given = np.array([-1 if each.fold is None else each.fold for each in examples])
    if (given < 0).all():
        return draw_folds(groups)
    if (given < 0).any():
        raise InputError(
            f'an image of group "{groups[given.argmin()]}" has no fold. Give one to every image, or to none'
        )
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    if (astray := given != given[firsts][members]).any():
        raise InputError(
            f'group "{groups[astray.argmax()]}" is in two folds. Keep the images of a group in one'
        )
    return given
