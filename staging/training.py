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
from staging import distortions, voting
from staging.calibration import RangePrior, fit_balance, softmax
from staging.compression import compress
from staging.features import WAVELENGTHS, Floats, Greys, describe
from staging.memory import Memory, canonical, fingerprint
from staging.neighbours import Neighbours
from staging.orientation import FlipOdds, Templates, fit_templates, match_held_out, split_by_symmetry
from staging.partitions import RATIOS, draw_folds, draw_partitions
from staging.pool import ALGORITHMS, DensePool, fit_pool
from staging.references import average_embryos
from staging.scope import Scope, Sighting
from staging.stager import FLIPS, Parameters, Stager
from staging.voting import Integers

Progress = Callable[[int, int], None]  # steps done, and steps in all

SCOPE_SAMPLE = 1000  # the images from which the scope checks' counter-examples are made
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
    random = np.random.default_rng(0)
    features = describe(greys)
    retakes = np.stack([distortions.rephotograph(grey, random) for grey in greys])
    altered = describe(retakes)
    tick()

    templates, flip_odds, scope, matches = _fit_orientation(greys, features, retakes, stages, groups, random)
    offsets = [canonical(grey)[1] for grey in greys]
    from_canonical = np.array([[FLIPS.index(offset.then(flip)) for flip in Flip] for offset in offsets])
    tick()

    left_out = draw_partitions(groups, partitions)
    pool = fit_pool(features, altered, stages, left_out, checkpoints, tick)
    region_weights = pool.region_weights()  # before balancing mixes the stages
    accuracies, votes, decisions = balance_and_validate(pool, features, stages, left_out)
    neighbours, opinions = Neighbours.fit(greys, features, stages, groups, decisions)
    histograms = voting.histogram(votes, softmax(decisions))
    probabilities = neighbours.combine(decisions, opinions)
    winners = probabilities.argmax(axis=1) + STAGES[0]
    parameters = Parameters(
        width=size[0],
        height=size[1],
        pool=compress(pool, accuracies, altered),
        neighbours=neighbours,
        range_prior=RangePrior.fit(stages, [each.stage_range for each in lateral]),
        thirds=voting.fit_thirds(winners, voting.stage_scores(histograms, winners)),
        templates=templates,
        flip_odds=flip_odds,
        scope=scope,
        memory=Memory(
            fingerprints=np.array(list(distinct), np.uint64),
            votes=votes.astype(np.float16),
            decisions=decisions.astype(np.float16),
            opinions=opinions.astype(np.float16),
            matches=np.take_along_axis(matches, from_canonical[..., None], axis=1).astype(np.float16),
        ),
        references=average_embryos(greys, stages, probabilities[np.arange(len(stages)), stages - STAGES[0]]),
        region_weights=region_weights,
    )
    tick()
    return parameters, pool


def balance_and_validate(
    pool: DensePool, features: Floats, stages: Integers, left_out: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """Make the pool's decision values log-probabilities, judging each model on the images it left out.

    Returns the models' accuracies, and each image's votes and mean decisions among those models.
    """
    decisions = pool.decide(features, left_out).reshape(len(stages), *pool.intercepts.shape)
    means = decisions.sum(axis=1) / left_out.sum(axis=0)[:, None, None]  # (images, algorithms, stages)
    spreads = means.std(axis=2).mean(axis=0) + 1e-6  # the losses work on different scales
    balances = [fit_balance(means[:, index] / spread, stages) for index, spread in enumerate(spreads)]
    matrices, offsets = (np.array(each, np.float32) for each in zip(*balances, strict=True))
    matrices /= spreads[:, None, None]
    pool.balance(matrices, offsets)
    for index, matrix in enumerate(matrices):
        decisions[:, :, index] = decisions[:, :, index] @ matrix + offsets[index]
    decisions = decisions.reshape(len(stages), -1, len(STAGES))

    unseen = np.repeat(left_out, len(ALGORITHMS), axis=0).T
    right = unseen & (decisions.argmax(axis=2) + STAGES[0] == stages[:, None])
    # Laplace's rule, so that no model of a tiny training set has a say of zero.
    accuracies = ((right.sum(axis=0) + 1) / (unseen.sum(axis=0) + 2)).astype(np.float32)
    return accuracies, *voting.tally(decisions, unseen * accuracies)


def _fit_orientation(
    greys: Greys,
    features: Floats,
    retakes: Greys,
    stages: Integers,
    groups: np.ndarray,
    random: np.random.Generator,
) -> tuple[Templates, FlipOdds, Scope, Floats]:
    """The flip and the scope checks, and each image's matches to templates that never saw its group."""
    folds = draw_folds(groups)
    parts = split_by_symmetry(features)
    templates = fit_templates(parts, stages, folds)
    matches = match_held_out(templates, parts, folds)
    flip_odds = FlipOdds.fit(matches, stages)

    def sight(greys: Greys, folds: np.ndarray) -> Sighting:
        parts = split_by_symmetry(describe(greys))
        matches = match_held_out(templates, parts, folds)
        return Sighting(greys, parts[0].copy(), matches, flip_odds.joint(matches))

    def partner(image: int) -> int:
        """Half the time the embryo itself, and otherwise one of its stage and fold."""
        alike = np.flatnonzero((stages == stages[image]) & (folds == folds[image]))
        return image if random.random() < 0.5 else int(random.choice(alike))

    some = random.permutation(len(greys))[:SCOPE_SAMPLE]
    symmetric = np.stack([distortions.symmetrize(greys[i], greys[partner(i)], random) for i in some])
    impostors = np.stack([distortions.impostor(grey, random) for grey in greys[some]])
    scope = Scope.fit(
        Sighting(greys, parts[0], matches, flip_odds.joint(matches)),
        folds,
        sample=some,
        altered=sight(retakes[some], folds[some]),
        symmetric=sight(symmetric, folds[some]),
        impostors=sight(impostors, folds[some]),
    )
    return templates[-1], flip_odds, scope, matches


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
