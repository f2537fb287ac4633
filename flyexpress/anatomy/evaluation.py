"""Predicted terms judged by fold, our way and the paper's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy import peng, training
from flyexpress.anatomy.crossvalidation import Row, Trial, as_rows, predicted_stages
from flyexpress.anatomy.labels import FEWEST_PER_TERM, RANGES, Example
from flyexpress.anatomy.measures import Marks, auc, aucs_within_ranges, commonest, f1, mean, shown
from flyexpress.catalog.stages import StageRange
from staging.calibration import calibration_error
from staging.features import Floats
from staging.training import Progress, counter

CALLED = 0.5  # the probability from which a term counts as predicted
CURATED, PREDICTED, UNKNOWN = "the curated range", "the predicted stage, as for an upload", "no stage"

# The five terms of the paper's Table 1, which are judged in stages 11-12.
TABLE_1 = (
    "hindgut proper primordium",
    "posterior midgut primordium",
    "anterior midgut primordium",
    "proventriculus primordium",
    "dorsal epidermis primordium",
)

Figures = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Report:
    trial: Trial
    probabilities: dict[str, Floats]  # (judged, terms), for each thing that the model was told of the stage
    paper_scores: dict[str, Floats]  # the same for each classifier; NaN where a term had none
    paper_ranges: NDArray[np.intp]  # (judged,)

    def rows(self) -> list[Row]:
        return as_rows(
            {
                **{f"Our way, given {told}": self._ours(own) for told, own in self.probabilities.items()},
                f"Our way by range and fold, given {CURATED}": self._parts(),
                **{f"The paper's way, {name}": self._paper(own) for name, own in self.paper_scores.items()},
                "The paper's stage ranges": self._ranges(),
            }
        )

    def _within(self, scores: Floats, judged: Marks | bool = True) -> float:
        return mean(aucs_within_ranges(self.trial.tagged, scores, self.trial.ranges, judged).values())

    def _ours(self, probabilities: Floats) -> Figures:
        tagged = self.trial.tagged
        top, offered = commonest(tagged), probabilities > 0
        yield "AUC within ranges", shown(self._within(probabilities))
        yield "AUC pooled", shown(mean(auc(tagged[:, t], probabilities[:, t]) for t in top))
        stained = self.trial.stained
        yield (
            "AUC pooled, stained images",
            shown(mean(auc(tagged[stained, t], probabilities[stained, t]) for t in top)),
        )
        yield "macro F1 pooled", shown(mean(f1(tagged[:, t], probabilities[:, t] >= CALLED) for t in top))
        for name, cases in (
            ("terms on offer", offered),
            (f"terms from {CALLED} up", probabilities >= CALLED),
        ):
            error = (
                calibration_error(probabilities[cases].astype(float), tagged[cases])
                if cases.any()
                else np.nan
            )
            yield f"calibration error, {name}", shown(error)
        yield f"terms from {CALLED} up that are right", shown(mean(tagged[probabilities >= CALLED]), ".1%")

    def _parts(self) -> Figures:
        trial, probabilities = self.trial, self.probabilities[CURATED]
        yield "images", str(len(trial.judged))
        yield "images with no stain, and so no terms", str((~trial.stained).sum())
        for index, value in aucs_within_ranges(trial.tagged, probabilities, trial.ranges).items():
            yield f"AUC within {RANGES[index]}", shown(value)
        for fold in trial.fold_numbers:
            yield f"AUC within ranges, fold {fold}", shown(self._within(probabilities, trial.folds == fold))
        pooled = pool(probabilities, trial.genes * len(RANGES) + trial.ranges)
        yield "AUC within ranges, a gene's images averaged", shown(self._within(pooled))

    def _paper(self, scores: Floats) -> Figures:
        trial = self.trial
        yield "AUC within ranges", shown(self._within(np.nan_to_num(scores, nan=-np.inf)))
        rates = {}
        for index in range(len(RANGES)):
            rows = trial.ranges == index
            for term in np.flatnonzero(np.isfinite(scores[rows]).any(axis=0)):
                truth, called = trial.tagged[rows, term], scores[rows, term] > 0
                rates[RANGES[index], trial.terms[term]] = (called[truth].mean(), (called == truth).mean())
        yield "pairs of a term and a range", str(len(rates))
        table = [rates[key] for term in TABLE_1 if (key := (StageRange.R11_12, term)) in rates]
        for name, own in (("all pairs", list(rates.values())), ("the terms of Table 1", table)):
            yield f"recall on the small class, {name}", shown(mean(recall for recall, _ in own), ".1%")
            yield f"overall accuracy, {name}", shown(mean(accuracy for _, accuracy in own), ".1%")

    def _ranges(self) -> Figures:
        yield "accuracy", shown(mean(self.paper_ranges == self.trial.ranges), ".1%")
        for index, name in enumerate(RANGES):
            counts = np.bincount(self.paper_ranges[self.trial.ranges == index], minlength=len(RANGES))
            yield f"{name}, by predicted range", " ".join(map(str, counts))


def pool(probabilities: Floats, owners: NDArray[np.intp]) -> Floats:
    """Give each image the mean of all images with its owner."""
    _, members, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), probabilities.shape[1]), np.float32)
    np.add.at(totals, members, probabilities)
    return np.asarray(totals / sizes[:, None], np.float32)[members]


def evaluate(examples: Sequence[Example], *, progress: Progress | None = None) -> Report:
    """Examples with no folds are dealt into five, by group."""
    trial = Trial.of(examples)
    tick = counter(progress, len(trial.fold_numbers) * (training.STEPS + len(RANGES)))
    stages = {
        CURATED: [tuple(RANGES[index].stages) for index in trial.ranges],
        PREDICTED: predicted_stages([each.frame for each in trial.judged]),
        UNKNOWN: [()] * len(trial.judged),
    }
    probabilities = {told: np.zeros(trial.tagged.shape, np.float32) for told in stages}
    for _, rows, annotator in trial.annotators(tick):
        columns = [trial.terms.index(term) for term in annotator.terms]
        for told, own in stages.items():
            found = annotator.describe(*trial.inputs(rows), [own[row] for row in rows])
            probabilities[told][rows[:, None], columns] = [each.probabilities for each in found]
    return Report(trial, probabilities, *_the_papers_way(trial, tick))


def _the_papers_way(trial: Trial, tick: Callable[[], None]) -> tuple[dict[str, Floats], NDArray[np.intp]]:
    features = peng.wavelet_features([each.frame for each in trial.judged])
    scores = {name: np.full(trial.tagged.shape, np.nan, np.float32) for name in peng.CLASSIFIERS}
    ranges = np.empty_like(trial.ranges)
    for fold in trial.fold_numbers:
        held = trial.folds == fold
        ranges[held] = peng.predict_ranges(features[~held], trial.ranges[~held], features[held])
        for index in range(len(RANGES)):
            known, unseen = ((trial.ranges == index) & side for side in (~held, held))
            counts = trial.tagged[known].sum(axis=0)
            terms = (counts >= FEWEST_PER_TERM) & (counts < known.sum())
            if terms.any() and unseen.any():
                found = peng.predict_terms(features[known], trial.tagged[known][:, terms], features[unseen])
                for name, own in found.items():
                    scores[name][np.ix_(unseen, terms)] = own
            tick()
    return scores, ranges
