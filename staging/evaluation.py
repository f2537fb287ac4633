"""Staging judged by fold: train on the other folds, then stage this one as a user's frames are staged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import STAGES, stage_name
from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE, Flip, to_grey
from staging import training, voting
from staging.calibration import calibration_error, softmax
from staging.features import Floats, describe
from staging.partitions import RATIOS, folds_of
from staging.pool import ALGORITHMS, DensePool
from staging.solver import Loss
from staging.stager import Assessment, Hint, Stager
from staging.training import Example, Progress

CONFIDENT_SHARE = 0.7

# The rows of Table 2 in Yuan et al. 2014.
SUBSETS = {
    "SVM + sparse algorithms": set(Loss),
    "SVM": {Loss.HINGE},
    "sparse algorithms": {Loss.SQUARED, Loss.LOGISTIC},
    "SVM + logistic algorithms": {Loss.HINGE, Loss.LOGISTIC},
}


@dataclass(frozen=True)
class Verdict:
    """All that models from other folds made of one image."""

    example: Example
    automatic: Assessment  # from the image alone, the flip included
    upright: Assessment  # told the flip
    with_range: Assessment  # told the flip and the curated range, where there is one
    choices: NDArray[np.int8]  # (rounds, ratios, algorithms): the stage from each uncompressed model
    subset_choices: tuple[int, ...]  # the vote of each of SUBSETS, uncompressed
    vote: int  # of the whole compressed pool, without the neighbours


@dataclass(frozen=True)
class Report:
    verdicts: Sequence[Verdict]

    def rows(self) -> list[dict[str, str]]:
        sections = {
            "Stage": self._stage,
            "With the range as a prior": self._prior,
            "Confidence": self._confidence,
            "Orientation and scope": self._orientation,
            "By fold": self._by_fold,
            "By stage": self._by_stage,
            "Single models": self._single_models,
            "Disagreement between algorithms": self._disagreement,
            "Subsets of the pool": self._subsets,
        }
        return [
            {"section": section, "measure": measure, "value": value}
            for section, figures in sections.items()
            for measure, value in figures()
        ]

    def confusion(self) -> NDArray[np.int64]:
        """(15, 16): images by the experts' stage and the predicted one. The last column is no stage."""
        counts = np.zeros((len(STAGES), len(STAGES) + 1), np.int64)
        for verdict in self.verdicts:
            counts[
                verdict.example.stage - STAGES[0], (verdict.automatic.stage or STAGES.stop) - STAGES[0]
            ] += 1
        return counts

    def confusion_png(self) -> bytes:
        from matplotlib.figure import Figure  # slow to import, and needed only here

        counts, names = self.confusion(), [stage_name(stage) for stage in STAGES]
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        figure = Figure(figsize=(7.5, 6.2), dpi=130, layout="constrained")
        axes = figure.subplots()
        figure.colorbar(
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="Share of the row", shrink=0.8
        )
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", size=8, color=colour)
        axes.set_xticks(range(len(names) + 1), [*names, "none"])
        axes.set_yticks(range(len(names)), names)
        exact = np.trace(counts) / counts.sum()
        axes.set(
            xlabel="Predicted stage",
            ylabel="Labelled stage",
            title=f"{counts.sum():,} images by fold: {exact:.1%} exact",
        )
        picture = BytesIO()
        figure.savefig(picture, format="png")
        return picture.getvalue()

    @property
    def _truth(self) -> NDArray[np.int64]:
        return np.array([verdict.example.stage for verdict in self.verdicts])

    def _errors(self, way: str = "automatic") -> NDArray[np.float64]:
        """In stages; infinite for an image that was given none."""
        return np.abs([getattr(verdict, way).stage or np.inf for verdict in self.verdicts] - self._truth)

    def _stage(self) -> Iterator[tuple[str, str]]:
        yield "images", str(len(self.verdicts))
        yield "models for each fold", str(self.verdicts[0].choices.size)
        yield "exact", _percent(self._errors() == 0)
        yield "within one", _percent(self._errors() <= 1)
        yield "exact, flip given", _percent(self._errors("upright") == 0)
        yield "within one, flip given", _percent(self._errors("upright") <= 1)
        yield (
            "same as the uncompressed pool",
            _percent([each.vote == each.subset_choices[0] for each in self.verdicts]),
        )

    def _prior(self) -> Iterator[tuple[str, str]]:
        ranged = np.array([verdict.example.stage_range is not None for verdict in self.verdicts])
        yield "images with a range", str(ranged.sum())
        yield "exact, all images", _percent(self._errors("with_range") == 0)
        yield "exact, images with a range", _percent(self._errors("with_range")[ranged] == 0)
        yield "exact, those images without the prior", _percent(self._errors("upright")[ranged] == 0)
        yield (
            "sent to the curators",
            _percent(np.array([each.with_range.range_conflict for each in self.verdicts])[ranged]),
        )

    def _confidence(self) -> Iterator[tuple[str, str]]:
        right = self._errors() == 0
        confidences = np.array([verdict.automatic.confidence or 0 for verdict in self.verdicts])
        surest = np.argsort(-confidences, kind="stable")[: round(CONFIDENT_SHARE * len(right))]
        seconds = np.array([verdict.automatic.runner_up or 0 for verdict in self.verdicts])
        yield f"exact, most confident {CONFIDENT_SHARE:.0%}", _percent(right[surest])
        yield "calibration error", f"{calibration_error(confidences, right):.3f}"
        yield "called uncertain", _percent(seconds > 0)
        yield (
            "uncertain, and one of the two is right",
            _percent((right | (seconds == self._truth))[seconds > 0]),
        )

    def _orientation(self) -> Iterator[tuple[str, str]]:
        right = np.array([verdict.automatic.suggested_flip is Flip.NONE for verdict in self.verdicts])
        confidences = np.array([max(verdict.automatic.flip_probabilities) for verdict in self.verdicts])
        lateral = np.array([verdict.example.lateral for verdict in self.verdicts])
        refused = np.isinf(self._errors())
        yield "right flip of four", _percent(right)
        yield "right flip of four, from stage 6 on", _percent(right[self._truth >= 6])
        yield "calibration error of the flip", f"{calibration_error(confidences, right):.3f}"
        yield "lateral frames turned away", _percent(refused[lateral])
        yield "dorsal and ventral frames turned away", _percent(refused[~lateral])

    def _by_fold(self) -> Iterator[tuple[str, str]]:
        folds = np.array([verdict.example.fold for verdict in self.verdicts])
        for fold in np.unique(folds):
            yield f"fold {fold}", _percent(self._errors()[folds == fold] == 0)

    def _by_stage(self) -> Iterator[tuple[str, str]]:
        for stage in STAGES:
            yield f"stage {stage_name(stage)}", _percent(self._errors()[self._truth == stage] == 0)

    def _single_models(self) -> Iterator[tuple[str, str]]:
        right = np.array([verdict.choices == verdict.example.stage for verdict in self.verdicts])
        for index, name in enumerate(ALGORITHMS):
            yield name, _percent(right[..., index])
        for index, ratio in enumerate(RATIOS):
            yield f"trained on {ratio:.0%}", _percent(right[:, :, index])

    def _disagreement(self) -> Iterator[tuple[str, str]]:
        """How often the seven algorithms of one partition are not unanimous."""
        split = np.array([np.ptp(verdict.choices, axis=2) > 0 for verdict in self.verdicts])
        for index, ratio in enumerate(RATIOS):
            yield f"trained on {ratio:.0%}", _percent(split[:, :, index])

    def _subsets(self) -> Iterator[tuple[str, str]]:
        errors = np.abs(np.array([verdict.subset_choices for verdict in self.verdicts]).T - self._truth)
        for name, own in zip(SUBSETS, errors, strict=True):
            yield f"{name}, exact", _percent(own == 0)
            yield f"{name}, within one", _percent(own <= 1)


def _percent(cases: Sequence[bool] | NDArray[np.bool_]) -> str:
    return f"{np.mean(cases):.1%}" if len(cases) else "no images"


def evaluate(
    examples: Sequence[Example],
    *,
    size: tuple[int, int] = SMALL_SIZE,
    partitions: int = 3,
    folds: Sequence[int] | None = None,
    checkpoints: Path | None = None,
    progress: Progress | None = None,
) -> Report:
    """Judge `folds`, or all of them. Examples with no folds are dealt into five, by group."""
    training.check_examples(examples)
    examples = _with_folds(examples)
    present = sorted({each.fold for each in examples if each.fold is not None})
    if absent := sorted(set(folds or ()) - set(present)):
        raise InputError(f"no image is in fold {absent[0]}. The folds are {', '.join(map(str, present))}")
    others = {fold: [each for each in examples if each.fold != fold] for fold in folds or present}
    for fold, rest in others.items():
        try:
            training.check_examples(rest)
        except InputError as error:
            raise InputError(f"without fold {fold}, {error}") from None
    tick = training.counter(progress, len(others) * training.steps_of(partitions))
    verdicts: list[Verdict] = []
    for fold, rest in others.items():
        parameters, pool = training.fit(rest, size, partitions, checkpoints, tick)
        verdicts += judge(Stager(parameters, {}), pool, [each for each in examples if each.fold == fold])
    return Report(verdicts)


def _with_folds(examples: Sequence[Example]) -> Sequence[Example]:
    return [
        replace(each, fold=fold) for each, fold in zip(examples, folds_of(examples).tolist(), strict=True)
    ]


def judge(stager: Stager, pool: DensePool, examples: Sequence[Example]) -> list[Verdict]:
    """Stage examples that the stager never saw. `pool` is its own, before compression."""
    greys = [to_grey(each.frame, stager.size) for each in examples]
    features, compressed = describe(np.stack(greys)), stager.parameters.pool
    decisions = pool.decide(features)
    choices = (decisions.argmax(axis=2) + STAGES[0]).astype(np.int8)
    subset_choices = []
    for losses in SUBSETS.values():
        members = np.tile([each.loss in losses for each in ALGORITHMS.values()], len(pool.weights))
        subset_choices.append(_winners(decisions, compressed.accuracies * members))
    columns = (
        examples,
        stager.assess(greys),
        stager.assess(greys, [Hint(flip=Flip.NONE)] * len(greys)),
        stager.assess(greys, [Hint(flip=Flip.NONE, stage_range=each.stage_range) for each in examples]),
        choices.reshape(len(greys), -1, len(RATIOS), len(ALGORITHMS)),
        zip(*subset_choices, strict=True),
        _winners(compressed.decide(features), compressed.accuracies),
    )
    return [Verdict(*row) for row in zip(*columns, strict=True)]


def _winners(decisions: Floats, accuracies: Floats) -> list[int]:
    votes, means = voting.tally(decisions, accuracies)
    return [STAGES[index] for index in voting.histogram(votes, softmax(means)).argmax(axis=1)]
