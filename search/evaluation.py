"""Every search method judged by nDCG@10, on images that no model behind it has seen.

A query is an image with spatial terms, and a hit's gain is the Jaccard index of its terms and the query's.
Candidates are the labelled images of other genes, from all folds. As in the product, an unstained embryo
finds nothing and is never found.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skimage.filters import threshold_otsu

from flyexpress.anatomy import training
from flyexpress.anatomy.crossvalidation import Row, Trial, as_rows, predicted_stages
from flyexpress.anatomy.labels import RANGES, Example
from flyexpress.anatomy.measures import Marks, mean, shown
from flyexpress.catalog.stages import STAGES
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame, to_grey
from search import eigen
from search.bits import weave
from search.blobs import SEARCH_WEIGHTED, SHORTLIST, blob_similarity, fit_blobs
from search.wavelet_profiles import wavelet_profile
from staging.features import Floats
from staging.outline import Outlines
from staging.training import Progress, counter

HITS = 10
DISCOUNTS = 1 / np.log2(np.arange(2, HITS + 2))
BLOCK = 256  # queries that are compared with every image at once
BEST = "best"

Rows = NDArray[np.intp]
# From some queries and the (queries, images) that each may find, to their similarities.
Similarity = Callable[[Rows, Marks], np.ndarray]


@dataclass(frozen=True)
class Method:
    similarity: Similarity
    usable: Marks  # (images,): those that it can search with, and find


@dataclass(frozen=True)
class Outcome:
    """For each query."""

    ndcg: NDArray[np.float64]
    hits: Rows  # (queries, HITS), padded with -1


@dataclass(frozen=True)
class Report:
    trial: Trial
    queries: Rows
    in_range: dict[str, Outcome]  # by method
    auto: Outcome  # of `best`
    auto_alone: Outcome  # the same hits, against the best order of the images in those stages

    def rows(self) -> list[Row]:
        return as_rows(
            {
                "Images": self._images(),
                "nDCG@10": ((name, shown(mean(each.ndcg))) for name, each in self.in_range.items()),
                "nDCG@10 of best": self._parts(),
                "Best under auto": self._auto(),
            }
        )

    def _images(self) -> Iterator[tuple[str, str]]:
        yield "candidates", str(len(self.trial.judged))
        yield "queries", str(len(self.queries))
        yield "unstained queries, which score 0", str((~self.trial.stained[self.queries]).sum())

    def _parts(self) -> Iterator[tuple[str, str]]:
        ndcg = self.in_range[BEST].ndcg
        yield "stained queries", shown(mean(ndcg[self.trial.stained[self.queries]]))
        for index, name in enumerate(RANGES):
            yield f"stages {name}", shown(mean(ndcg[self.trial.ranges[self.queries] == index]))
        for fold in self.trial.fold_numbers:
            yield f"fold {fold}", shown(mean(ndcg[self.trial.folds[self.queries] == fold]))

    def _auto(self) -> Iterator[tuple[str, str]]:
        yield "nDCG@10", shown(mean(self.auto.ndcg))
        yield "nDCG@10, against the best order of its own candidates", shown(mean(self.auto_alone.ndcg))
        stages = np.array([each.stage or 0 for each in self.trial.judged])
        own = stages[self.queries, None]
        for name, outcome in (("auto", self.auto), ("its range", self.in_range[BEST])):
            counted = (outcome.hits >= 0) & (own > 0) & (stages[outcome.hits] > 0)
            share = mean((stages[outcome.hits] == own)[counted])
            yield f"hits from the query's true stage, under {name}", shown(share, ".1%")


def evaluate(examples: Sequence[Example], *, progress: Progress | None = None) -> Report:
    """Examples with no folds are dealt into five, by group."""
    trial = Trial.of(examples)
    tick = counter(progress, len(trial.fold_numbers) * (training.STEPS + 1) + 1)
    methods = _methods(trial, tick)
    queries = np.flatnonzero(trial.tagged.any(axis=1))
    predicted = predicted_stages([each.frame for each in trial.judged])
    wanted = np.array([[not own or stage in own for stage in range(STAGES.stop)] for own in predicted])
    filed_under = np.array([own[0] if own else 0 for own in predicted])

    def in_range(rows: Rows) -> Marks:
        return trial.ranges[rows, None] == trial.ranges

    def in_stage(rows: Rows) -> Marks:
        return wanted[rows][:, filed_under]

    report = Report(
        trial,
        queries,
        {name: judge(trial, queries, method, in_range, in_range) for name, method in methods.items()},
        judge(trial, queries, methods[BEST], in_stage, in_range),
        judge(trial, queries, methods[BEST], in_stage, in_stage),
    )
    tick()
    return report


def judge(
    trial: Trial,
    queries: Rows,
    method: Method,
    searched: Callable[[Rows], Marks],
    ideal: Callable[[Rows], Marks],
) -> Outcome:
    """Rank what `searched` lets each query find, and compare that with the best order of `ideal`'s."""
    gain_of = jaccard(trial.tagged)
    ndcg, hits = np.zeros(len(queries)), np.full((len(queries), HITS), -1)
    for start in range(0, len(queries), BLOCK):
        block = slice(start, start + BLOCK)
        rows = queries[block]
        others = trial.genes[rows, None] != trial.genes
        findable = others & searched(rows) & method.usable & method.usable[rows, None]
        gains = gain_of(rows, others)
        hits[block] = _first(method.similarity(rows, findable), findable, HITS)
        got, most = (
            (np.take_along_axis(gains, own, axis=1) * (own >= 0)) @ DISCOUNTS
            for own in (hits[block], _first(gains, others & ideal(rows), HITS))
        )
        # Hits from outside the ideal's candidates could otherwise pass 1.
        ndcg[block] = np.minimum(np.divide(got, most, out=np.zeros_like(got), where=most > 0), 1)
    return Outcome(ndcg, hits)


def jaccard(sets: ArrayLike) -> Similarity:
    bits = np.asarray(sets, np.float32)
    bits = bits.reshape(len(bits), -1)
    sizes = bits.sum(axis=1)

    def similarity(rows: Rows, _: Marks) -> np.ndarray:
        shared = bits[rows] @ bits.T
        return shared / np.maximum(sizes[rows, None] + sizes - shared, 1)

    return similarity


def inner_product(vectors: Floats) -> Similarity:
    return lambda rows, _: vectors[rows] @ vectors.T


def _first(similarities: np.ndarray, allowed: Marks, count: int) -> Rows:
    """(queries, count): the most similar allowed images, with ties to the earlier, and then -1."""
    found = np.full((len(allowed), count), -1)
    for own, values, marks in zip(found, similarities, allowed, strict=True):
        columns = np.flatnonzero(marks)
        own[: len(columns)] = columns[np.argsort(-values[columns], kind="stable")[:count]]
    return found


def _methods(trial: Trial, tick: Callable[[], None]) -> dict[str, Method]:
    masks = np.array([stain.masks for stain in trial.stains])
    wavelet = inner_product(np.array([wavelet_profile(stain) for stain in trial.stains]))
    random = np.random.default_rng(0)
    baselines: dict[str, Similarity] = {
        "random": lambda _, allowed: random.random(allowed.shape),
        "classic Otsu overlap": jaccard([_otsu(each.frame) for each in trial.judged]),
    }
    ours = {
        "overlap": jaccard([weave(each) for each in masks]),
        **{
            f"overlap, {name} mask": jaccard(masks[:, i])
            for i, name in enumerate(("faint", "middle", "strong"))
        },
        "eigen": _eigen(trial, tick),
        "wavelet": wavelet,
        "blobs": _blobs(trial, wavelet),
        BEST: inner_product(_best_vectors(trial, tick)),
    }
    return {
        name: Method(each, trial.stained | (name in baselines)) for name, each in (baselines | ours).items()
    }


def _otsu(frame: Frame) -> Marks:
    """The darker part of the embryo, whose rim is left out because it is mixed with the white surround."""
    grey = to_grey(frame)
    inside = Outlines.of(grey[None]).inside[0] > 0
    return inside & (grey < threshold_otsu(grey[inside])) if inside.any() else inside


def _best_vectors(trial: Trial, tick: Callable[[], None]) -> Floats:
    """Each fold's model has axes of its own, so all are restated on the terms themselves."""
    vectors: dict[int, Floats] = {}
    for _, rows, annotator in trial.annotators(tick):
        found = annotator.describe(*trial.inputs(rows), [()] * len(rows))
        stored = np.array([each.vector for each in found], np.float16).astype(np.float32)
        named = annotator.parameters.embedding.on_named_axes(stored, annotator.terms, trial.terms)
        vectors.update(zip(rows.tolist(), named, strict=True))
    return np.array([vectors[row] for row in range(len(trial.judged))])


def _eigen(trial: Trial, tick: Callable[[], None]) -> Similarity:
    """A candidate lies on its range's basis from the other folds, and a query is projected on that one.

    With too few images to fit bases, the shipped ones serve, as they do in the product.
    """
    ranges = [RANGES[index] for index in trial.ranges]
    parts = []
    for fold in trial.fold_numbers:
        held, rest = np.flatnonzero(trial.folds == fold), np.flatnonzero(trial.folds != fold)
        try:
            samples = zip(*trial.inputs(rest), (ranges[row] for row in rest), strict=True)
            bases = eigen.fit(samples, data="", credit="")
        except InputError:
            bases = eigen.EigenBases.load(eigen.SHIPPED)
        profiles = bases.pattern_profiles(trial.inputs(held)[1], [ranges[row] for row in held])
        queries = [bases.query_vectors(stain)[key] for stain, key in zip(trial.stains, ranges, strict=True)]
        parts.append((held, profiles, np.array(queries)))
        tick()

    def similarity(rows: Rows, allowed: Marks) -> np.ndarray:
        found = np.zeros(allowed.shape, np.float32)
        for held, profiles, queries in parts:
            found[:, held] = queries[rows] @ profiles.T
        return found

    return similarity


def _blobs(trial: Trial, shortlist: Similarity) -> Similarity:
    blobs = fit_blobs(trial.stains, weighted=SEARCH_WEIGHTED)

    def similarity(rows: Rows, allowed: Marks) -> np.ndarray:
        found = np.full(allowed.shape, -1, np.float32)
        for own, row, listed in zip(
            found, rows, _first(shortlist(rows, allowed), allowed, SHORTLIST), strict=True
        ):
            columns = listed[listed >= 0]
            own[columns] = blob_similarity(blobs[row], [blobs[column] for column in columns])
        return found

    return similarity
