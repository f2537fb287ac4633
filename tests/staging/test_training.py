import json
from dataclasses import replace

import numpy as np
import pytest

from flyexpress.catalog.stages import View
from flyexpress.errors import InputError
from flyexpress.imaging.frames import FRAME_SIZE, Flip, turn
from staging.training import check_examples, train


def accuracy(stager, embryos):
    found = stager.assess([each.frame for each in embryos])
    return np.mean([got.stage == each.stage for got, each in zip(found, embryos, strict=True)])


def test_a_small_pool_stages_new_embryos_and_has_a_card(trained, embryos):
    assert accuracy(trained, embryos) > 0.8
    card = json.loads(json.dumps(trained.card))
    assert [card[key] for key in ("data", "credit", "images", "size", "models")] == [
        "simulated",
        "nobody",
        75,
        [80, 32],
        35,
    ]
    assert "Exact stage, out of bag" in card["figures"]


def test_a_rerun_gives_the_same_version_whatever_is_repeated_or_dorsal(
    trained, examples, embryos, checkpoints
):
    steps = []
    more = [*examples, examples[0], replace(examples[0], frame=embryos[0].frame, view=View.DORSAL)]
    again = train(
        more,
        partitions=1,
        data="",
        credit="",
        checkpoints=checkpoints,
        progress=lambda *step: steps.append(step),
    )
    assert again.version == trained.version
    assert steps == [(done, len(steps)) for done in range(1, len(steps) + 1)]


def test_a_training_image_is_scored_by_models_that_never_saw_its_wrong_label(examples):
    seven = next(each for each in examples if each.stage == 7)
    mislabelled = [replace(each, stage=14) if each is seven else each for each in examples]
    stager = train(mislabelled, size=FRAME_SIZE, partitions=1, data="", credit="")
    touched = seven.frame.copy()
    touched[64, 160] ^= 4
    *known, unknown = stager.assess([*(turn(seven.frame, flip) for flip in Flip), touched])
    assert [(each.stage, each.flip) for each in known] == [(7, flip) for flip in Flip]
    assert known[0].votes[14 - 3] < 0.1 < 0.3 < unknown.votes[14 - 3]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda examples: [], "too few labels: 0"),
        (lambda examples: examples[::5], "too few labels: 15"),
        (lambda examples: examples[5:], "no lateral image is labelled stage 1-3"),
        (lambda examples: examples[:-3], "too few labels of stage 17"),
        (lambda examples: [replace(each, view=View.VENTRAL) for each in examples], "too few labels: 0"),
        (lambda examples: [replace(each, group="one") for each in examples], "too few genes"),
        (lambda examples: [*examples, replace(examples[0], stage=18)], "stage 18"),
    ],
)
def test_too_few_labels_or_a_missing_stage_is_refused(examples, spoil, message):
    with pytest.raises(InputError, match=message):
        check_examples(spoil(examples))


@pytest.mark.parametrize(
    ("settings", "message"), [({"size": (64, 64)}, "not 64×64"), ({"partitions": 0}, "at least 1")]
)
def test_impossible_settings_are_refused(examples, settings, message):
    with pytest.raises(InputError, match=message):
        train(examples, data="", credit="", **settings)


def test_copies_of_one_picture_are_not_enough(examples):
    with pytest.raises(InputError, match="too few labels: 1 "):
        train([replace(each, frame=examples[0].frame) for each in examples], data="", credit="")
