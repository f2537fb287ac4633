"""From labelled frames to an `Annotator`.

The ridge is chosen, and every probability calibrated, on inner folds that keep each group on one side.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy import measures
from flyexpress.anatomy.annotator import Annotator
from flyexpress.anatomy.calibration import fit_logits
from flyexpress.anatomy.embedding import Embedding
from flyexpress.anatomy.evidence import Maps, fit_territories, stain_maps
from flyexpress.anatomy.features import PLACES, Encoder, with_constant
from flyexpress.anatomy.labels import FEWEST_PER_TERM, RANGES, Example, spatial_terms, term_matrix
from flyexpress.anatomy.lineages import lineage_matrix
from flyexpress.anatomy.modelfile import Parameters, probe
from flyexpress.anatomy.regression import SharedRidge, Task, ridge
from flyexpress.catalog.threads import batches
from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE, to_grey
from flyexpress.imaging.stain import extract_stain
from staging.calibration import fit_choice
from staging.features import Floats
from staging.partitions import FOLDS, draw_folds
from staging.training import Progress, counter

__all__ = ["STEPS", "Example", "check_examples", "fit", "train"]

FEWEST_GROUPS = 3
RIDGES = (0.6, 1.2, 2.5, 5.0)  # for features of about unit length
RANGE_RIDGE = 0.5
SAMPLED_STAINS = 500  # enough for their average
STEPS = 2 + len(RANGES) + FOLDS  # how many times `fit` ticks


@dataclass(frozen=True)
class _Range:
    """The labelled images of one stage range."""

    task: Task  # its targets are the terms that exist in the range, as 0 and 1
    exists: NDArray[np.bool_]  # (all terms,)
    term_counts: NDArray[np.intp]  # (images,), rare terms included
    inner_folds: NDArray[np.intp]
    stains: Maps

    @property
    def stained(self) -> NDArray[np.bool_]:
        return np.asarray(self.stains.any(axis=(1, 2)))


def check_examples(examples: Sequence[Example]) -> None:
    """Raise InputError unless these labels are enough to train on."""
    labelled = [each for each in examples if each.labelled]
    spatial = set(spatial_terms(labelled))
    counts = Counter((each.range_index, term) for each in labelled for term in spatial & set(each.terms))
    if max(counts.values(), default=0) < FEWEST_PER_TERM:
        raise InputError(
            f"too few labels: {len(labelled)} images have terms and a stage or range. A term is learned "
            f"once {FEWEST_PER_TERM} images of one stage range have it, and none that names a place does"
        )
    if len({each.group for each in labelled}) < FEWEST_GROUPS:
        raise InputError(
            "too few genes: probabilities are calibrated on genes that the model never saw, so give "
            f"terms to images of at least {FEWEST_GROUPS} genes or groups"
        )


def train(
    examples: Sequence[Example], *, data: str, credit: str, progress: Progress | None = None
) -> Annotator:
    """`data` and `credit` go on the card. Examples without terms teach only what each range looks like."""
    parameters, figures = fit(examples, counter(progress, STEPS))
    card = {
        "data": data,
        "credit": credit,
        "images": sum(each.labelled for each in examples),
        "size": list(SMALL_SIZE),
        "trained": datetime.now(UTC).date().isoformat(),
        "figures": figures,
    }
    return Annotator(parameters, card)


def fit(
    examples: Sequence[Example], tick: Callable[[], None] = lambda: None
) -> tuple[Parameters, dict[str, str]]:
    """What an annotator needs, and the figures of the inner validation."""
    check_examples(examples)
    examples = [each for each in examples if each.range_index >= 0]
    frames = [each.frame for each in examples]
    encoder = Encoder.fit(frames)
    tick()
    features = encoder.encode(frames)
    numbers: dict[str, int] = {}  # in order of appearance, so that renaming a group changes nothing
    groups = np.array([numbers.setdefault(each.group, len(numbers)) for each in examples])
    inner_folds = draw_folds(groups)
    tick()

    terms, ranges = spatial_terms(examples), []
    for index in range(len(RANGES)):
        rows = [row for row, each in enumerate(examples) if each.labelled and each.range_index == index]
        ranges.append(_gather([examples[row] for row in rows], terms, features[rows], inner_folds[rows]))
        tick()
    strength, scores = _validate(ranges, tick)

    exists = np.array([each.exists for each in ranges])
    known = exists.any(axis=0)
    names = np.array(terms)[known]
    territories = np.zeros((*exists.shape, *PLACES), np.uint8)
    for own, each in zip(territories, ranges, strict=True):
        if each.exists.any():
            present = list(compress(terms, each.exists))
            own[each.exists] = fit_territories(each.stains, present, each.task.targets > 0, each.task.weights)
    sample = np.random.default_rng(0).permutation(len(frames))[:SAMPLED_STAINS]
    parameters = Parameters(
        terms=names,
        encoder=encoder,
        probe=probe(encoder),
        range_weights=_fit_ranges(features, np.array([each.range_index for each in examples]), inner_folds),
        term_weights=_fit_terms(ranges, strength, scores)[..., known],
        exists=exists[:, known],
        territories=territories[:, known],
        embedding=Embedding.fit(
            _fit_unit_terms(ranges, strength)[..., known],
            names.tolist(),
            [with_constant(each.task.features) for each in ranges],
            [extract_stain(to_grey(frames[row])) for row in sample],
        ),
    )
    return parameters, {"Terms": str(len(names)), **_figures(ranges, scores)}


def _gather(
    examples: Sequence[Example], terms: Sequence[str], features: Floats, inner_folds: NDArray[np.intp]
) -> _Range:
    tagged = term_matrix(examples, terms)
    exists = tagged.sum(axis=0) >= FEWEST_PER_TERM
    # Terms belong to a gene, so its images share one gene's say.
    sizes = Counter(each.gene or each.group for each in examples)
    weights = np.array([1 / sizes[each.gene or each.group] for each in examples], np.float32)
    stains = [np.zeros((0, *PLACES), np.uint8)]
    for greys in batches(to_grey(each.frame) for each in examples):
        stains.append(stain_maps(greys, [extract_stain(grey) for grey in greys]))
    task = Task(features, tagged[:, exists].astype(np.float32), tagged @ lineage_matrix(terms), weights)
    return _Range(task, exists, tagged.sum(axis=1), inner_folds, np.concatenate(stains))


def _validate(ranges: Sequence[_Range], tick: Callable[[], None]) -> tuple[float, list[Floats]]:
    """The ridge with the least squared error on the inner folds, and each range's scores under it."""
    scores = [np.zeros((len(RIDGES), *each.task.targets.shape), np.float32) for each in ranges]
    for fold in range(FOLDS):
        tasks = [each.task.only(each.inner_folds != fold) for each in ranges]
        regression = SharedRidge(tasks)
        for choice, strength in enumerate(RIDGES):
            for own, each, task, weights in zip(
                scores, ranges, tasks, regression.solve(strength), strict=True
            ):
                held = each.inner_folds == fold
                own[choice, held] = (each.task.features[held] - task.mean(task.features)) @ weights
        tick()
    errors = np.zeros(len(RIDGES))
    for own, each in zip(scores, ranges, strict=True):
        targets = each.task.targets - each.task.mean(each.task.targets)
        errors += [each.task.weights @ np.square(choice - targets).sum(axis=1) for choice in own]
    return RIDGES[errors.argmin()], [own[errors.argmin()] for own in scores]


def _fit_terms(ranges: Sequence[_Range], strength: float, scores: Sequence[Floats]) -> Floats:
    """(ranges, features + 1, all terms), giving log odds for stained embryos, as no others get terms."""
    solved = SharedRidge([each.task for each in ranges]).solve(strength)
    layers = []
    for each, weights, own in zip(ranges, solved, scores, strict=True):
        rows = each.stained if each.stained.any() else ~each.stained
        slopes, intercepts = fit_logits(own[rows], each.task.targets[rows] > 0, each.task.weights[rows])
        layers.append(_layer(each, weights * slopes, intercepts))
    return np.stack(layers)


def _fit_unit_terms(ranges: Sequence[_Range], strength: float) -> Floats:
    """The same for an image's terms as a unit vector, whose inner products follow Jaccard's index."""
    lengths = [np.sqrt(each.term_counts.clip(1)[:, None], dtype=np.float32) for each in ranges]
    tasks = [
        replace(each.task, targets=each.task.targets / own) for each, own in zip(ranges, lengths, strict=True)
    ]
    solved = zip(ranges, tasks, SharedRidge(tasks).solve(strength), strict=True)
    return np.stack([_layer(each, weights, task.mean(task.targets)) for each, task, weights in solved])


def _layer(stage_range: _Range, weights: Floats, intercepts: Floats) -> Floats:
    """Weights of centred features and a range's own terms, restated for plain features and all terms."""
    layer = np.zeros((len(weights) + 1, len(stage_range.exists)), np.float32)
    centre = stage_range.task.mean(stage_range.task.features)
    layer[:, stage_range.exists] = np.vstack([weights, intercepts - centre @ weights])
    return layer


def _fit_ranges(features: Floats, ranges: NDArray[np.intp], inner_folds: NDArray[np.intp]) -> Floats:
    """(features + 1, ranges), giving calibrated log probabilities."""
    features, targets = with_constant(features), np.eye(len(RANGES), dtype=np.float32)[ranges]
    gram, products, scores = features.T @ features, features.T @ targets, np.empty_like(targets)
    for held in np.unique(inner_folds)[:, None] == inner_folds:
        own = features[held]
        scores[held] = own @ ridge(gram - own.T @ own, products - own.T @ targets[held], RANGE_RIDGE)
    sharpness = max(float(fit_choice(scores[..., None], ranges)[0]), 1)
    return ridge(gram, products, RANGE_RIDGE) * sharpness


def _figures(ranges: Sequence[_Range], scores: Sequence[Floats]) -> dict[str, str]:
    aucs = []
    for index in measures.JUDGED_RANGES:
        tagged = ranges[index].task.targets > 0
        offered = np.where(ranges[index].stained[:, None], scores[index], -np.inf)
        aucs.append(
            measures.mean(measures.auc(tagged[:, t], offered[:, t]) for t in measures.commonest(tagged))
        )
    return {"AUC of each range's ten commonest terms, on inner folds": measures.shown(measures.mean(aucs))}
