"""What every evaluation starts from: the labelled images, and for each fold a model that never saw it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy import training
from flyexpress.anatomy.annotator import Annotator
from flyexpress.anatomy.labels import Example, spatial_terms, term_matrix
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip, Frame
from flyexpress.imaging.stain import Stain, extract_stain
from staging.partitions import folds_of
from staging.stager import SHIPPED, Hint, Stager

Row = dict[str, str]


@dataclass(frozen=True)
class Trial:
    """Every array has a row for each of `judged`, unless it says otherwise."""

    examples: Sequence[Example]
    example_folds: NDArray[np.intp]  # for each of `examples`
    judged: Sequence[Example]  # those with terms
    folds: NDArray[np.intp]
    ranges: NDArray[np.intp]
    genes: NDArray[np.intp]  # numbers; an image with no gene has its group's
    terms: list[str]
    tagged: NDArray[np.bool_]  # (judged, terms)
    stains: list[Stain]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Trial":
        """Raises InputError at once if the rest of any fold is too little to train on."""
        training.check_examples(examples)
        example_folds = folds_of(examples)
        labelled = np.array([each.labelled for each in examples])
        judged = [each for each in examples if each.labelled]
        terms = spatial_terms(judged)
        trial = cls(
            examples=examples,
            example_folds=example_folds,
            judged=judged,
            folds=example_folds[labelled],
            ranges=np.array([each.range_index for each in judged]),
            genes=np.unique([each.gene or each.group for each in judged], return_inverse=True)[1],
            terms=terms,
            tagged=term_matrix(judged, terms),
            stains=[extract_stain(each.frame) for each in judged],
        )
        for fold in trial.fold_numbers:
            try:
                training.check_examples(trial.without(fold))
            except InputError as error:
                raise InputError(f"with fold {fold} left out, {error}") from None
        return trial

    @property
    def fold_numbers(self) -> list[int]:
        return sorted(set(self.folds.tolist()))

    @property
    def stained(self) -> NDArray[np.bool_]:
        return np.array([stain.masks.any() for stain in self.stains])

    def without(self, fold: int) -> list[Example]:
        return [each for each, own in zip(self.examples, self.example_folds, strict=True) if own != fold]

    def annotators(self, tick: Callable[[], None]) -> Iterator[tuple[int, NDArray[np.intp], Annotator]]:
        """Each fold, its rows, and the model of the other folds. Ticks `training.STEPS` times for each."""
        for fold in self.fold_numbers:
            parameters, _ = training.fit(self.without(fold), tick)
            yield fold, np.flatnonzero(self.folds == fold), Annotator(parameters, {})

    def inputs(self, rows: NDArray[np.intp]) -> tuple[list[Frame], list[Stain]]:
        return [self.judged[row].frame for row in rows], [self.stains[row] for row in rows]


def predicted_stages(frames: Sequence[Frame]) -> list[tuple[int, ...]]:
    """The shipped stager's stage, then its runner-up where it is uncertain; none where it gives none.

    It sees the upright frame alone, and scores its own training images by the models that left them out.
    """
    found = Stager.load(SHIPPED).assess(frames, [Hint(flip=Flip.NONE)] * len(frames))
    return [tuple(stage for stage in (each.stage, each.runner_up) if stage) for each in found]


def as_rows(sections: dict[str, Iterator[tuple[str, str]]]) -> list[Row]:
    return [
        {"section": section, "measure": measure, "value": value}
        for section, figures in sections.items()
        for measure, value in figures
    ]
