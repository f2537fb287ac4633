"""From labelled frames to a `Stager`. Every calibration is fitted on images that the models left out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import numpy as np

from flyexpress.catalog.stages import STAGES, StageRange, View, stage_name
from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE, Flip, Frame, to_grey
from staging import voting
from staging.calibration import Calibration
from staging.compression import compress
from staging.features import WAVELENGTHS, Floats, describe
from staging.memory import Memory, canonical, fingerprint
from staging.orientation import FlipOdds, Templates, fit_templates
from staging.partitions import RATIOS, draw_folds, draw_partitions
from staging.pool import ALGORITHMS, DensePool, fit_pool
from staging.references import average_embryos
from staging.stager import FLIPS, Parameters, Stager
from staging.voting import Integers

Progress = Callable[[int, int], None]  # steps done, and steps in all

FEWEST_PER_STAGE = 3
FEWEST_GROUPS = 10  # so that a tenth of them can be left out
LARGEST_GROUP = 1 / 3  # of the images; a larger one could leave a partition nothing to train on


@dataclass(frozen=True)
class Example:
    frame: Frame  # upright
    stage: int
    group: str  # images of one group, usually a gene, are never on both sides of a split
    fold: int | None = None
    stage_range: StageRange | None = None
    view: View | None = None

    @property
    def lateral(self) -> bool:
        return self.view in (None, View.LATERAL)


def check_examples(examples: Sequence[Example]) -> None:
    """Raise InputError unless these labels are enough to train on."""
    lateral = [example for example in examples if example.lateral]
    stages, groups = Counter(each.stage for each in lateral), Counter(each.group for each in lateral)
    need = f"Staging needs at least {FEWEST_PER_STAGE} lateral images of every stage from 1-3 to 17"
    if unknown := sorted(set(stages) - set(STAGES)):
        raise InputError(f"stage {unknown[0]} is not between 3 and 17. Label stages 1 and 2 as 3")
    if len(lateral) < FEWEST_PER_STAGE * len(STAGES):
        raise InputError(f"too few labels: {len(lateral)} lateral images have an exact stage. {need}")
    if missing := [stage_name(stage) for stage in STAGES if not stages[stage]]:
        raise InputError(f"no lateral image is labelled stage {', '.join(missing)}. {need}")
    if scarce := [stage_name(stage) for stage in STAGES if stages[stage] < FEWEST_PER_STAGE]:
        raise InputError(f"too few labels of stage {', '.join(scarce)}. {need}")
    if len(groups) < FEWEST_GROUPS or max(groups.values()) > LARGEST_GROUP * len(lateral):
        raise InputError(
            "too few genes: models are judged on genes that they never saw, so label images of at "
            f"least {FEWEST_GROUPS} genes or groups, with no more than a third of them from any one"
        )


def train(
    examples: Sequence[Example],
    *,
    size: tuple[int, int] = SMALL_SIZE,
    partitions: int = 30,
    data: str,
    credit: str,
    checkpoints: Path | None = None,
    progress: Progress | None = None,
) -> Stager:
    """Train 7 algorithms × 5 ratios × `partitions` models, on grey frames of `size`.

    `data` and `credit` go on the card. A run resumes from the partitions in `checkpoints` that were
    fitted to the same images with the same settings.
    """
    check_examples(examples)
    parameters, _ = fit(examples, size, partitions, checkpoints, counter(progress, steps_of(partitions)))
    card = {
        "data": data,
        "credit": credit,
        "images": len(parameters.memory.fingerprints),
        "size": list(size),
        "models": len(parameters.pool.accuracies),
        "trained": datetime.now(UTC).date().isoformat(),
        "figures": _figures(Stager(parameters, {}), examples),
    }
    return Stager(parameters, card)


def steps_of(partitions: int) -> int:
    """How many times `fit` ticks."""
    return partitions * len(RATIOS) + 3


def counter(progress: Progress | None, steps: int) -> Callable[[], None]:
    done = count(1)
    return lambda: progress(next(done), steps) if progress else None


def fit(
    examples: Sequence[Example],
    size: tuple[int, int],
    partitions: int,
    checkpoints: Path | None = None,
    tick: Callable[[], None] = lambda: None,
) -> tuple[Parameters, DensePool]:
    """What a stager needs, and the pool before compression."""
    if size not in WAVELENGTHS:
        raise InputError(f"models are trained at 80×32 or 320×128, not {size[0]}×{size[1]}")
    if partitions < 1:
        raise InputError(f"{partitions} partitions are too few: ask for at least 1")
    # A picture that is listed twice counts once, or it could sit on both sides of a split.
    distinct = {
        fingerprint(canonical(to_grey(each.frame, size))[0]): each for each in examples if each.lateral
    }
    lateral = list(distinct.values())
    check_examples(lateral)
    greys = np.stack([to_grey(each.frame, size) for each in lateral])
    stages, groups = np.array([each.stage for each in lateral]), np.array([each.group for each in lateral])
    features = np.concatenate([describe(part) for part in np.array_split(greys, len(greys) // 128 + 1)])
    tick()

    left_out = draw_partitions(groups, partitions)
    pool = fit_pool(features, stages, left_out, checkpoints, tick)
    accuracies, votes, decisions = _out_of_bag(pool, features, stages, left_out)
    calibration = Calibration.fit(decisions, stages, [each.stage_range for each in lateral])
    probabilities = calibration.probabilities(decisions)
    histograms = voting.histogram(votes, probabilities)
    winners = histograms.argmax(axis=1) + STAGES[0]
    compressed = compress(pool, accuracies, features)
    tick()

    templates, matches = _cross_fitted_templates(features, stages, groups)
    offsets = [canonical(grey)[1] for grey in greys]
    from_canonical = np.array([[FLIPS.index(offset.then(flip)) for flip in Flip] for offset in offsets])
    parameters = Parameters(
        width=size[0],
        height=size[1],
        pool=compressed,
        calibration=calibration,
        thirds=voting.fit_thirds(winners, voting.stage_scores(histograms, winners)),
        templates=templates,
        flip_odds=FlipOdds.fit(matches, stages),
        memory=Memory(
            fingerprints=np.array(list(distinct), np.uint64),
            votes=votes.astype(np.float16),
            decisions=decisions.astype(np.float16),
            matches=np.take_along_axis(matches, from_canonical[..., None], axis=1).astype(np.float16),
        ),
        references=average_embryos(greys, stages, probabilities[np.arange(len(stages)), stages - STAGES[0]]),
        region_weights=pool.region_weights(),
    )
    tick()
    return parameters, pool


def _out_of_bag(
    pool: DensePool, features: Floats, stages: Integers, left_out: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """Each model's validation accuracy, and each image's tally among the models that left it out."""
    decisions = pool.decide(features, left_out)
    unseen = np.repeat(left_out, len(ALGORITHMS), axis=0).T
    right = unseen & (decisions.argmax(axis=2) + STAGES[0] == stages[:, None])
    # Laplace's rule, so that no model of a tiny training set has a say of zero.
    accuracies = ((right.sum(axis=0) + 1) / (unseen.sum(axis=0) + 2)).astype(np.float32)
    return accuracies, *voting.tally(decisions, unseen * accuracies)


def _cross_fitted_templates(
    features: Floats, stages: Integers, groups: np.ndarray
) -> tuple[Templates, Floats]:
    """Templates from all the images, and each image's matches to templates that never saw its group."""
    folds = draw_folds(groups)
    held = np.unique(folds)[:, None] == folds
    *partial, whole = fit_templates(features, stages, np.vstack([~held, np.ones(len(folds), bool)]))
    matches = np.empty((len(features), len(Flip), len(STAGES)), np.float32)
    for templates, own in zip(partial, held, strict=True):
        matches[own] = templates.match(features[own])
    return whole, matches


def _figures(stager: Stager, examples: Sequence[Example]) -> dict[str, str]:
    """A stager scores its own training images with the models that left them out."""
    lateral = [each for each in examples if each.lateral]
    found = stager.assess([each.frame for each in lateral])
    errors = np.array(
        [abs((got.stage or np.inf) - each.stage) for got, each in zip(found, lateral, strict=True)]
    )
    return {
        "Exact stage, out of bag": f"{np.mean(errors == 0):.1%}",
        "Within one stage, out of bag": f"{np.mean(errors <= 1):.1%}",
        "The right flip of four, cross-validated": f"{np.mean([got.flip is Flip.NONE for got in found]):.1%}",
    }
