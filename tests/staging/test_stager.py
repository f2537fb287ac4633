import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from flyexpress.catalog.stages import StageRange, View
from flyexpress.imaging.frames import Flip, to_grey, turn
from staging.stager import BATCH, SHIPPED, Hint, Stager


@pytest.fixture
def twelve(shipped):
    return shipped.references[12 - 3]


def one(stager, frame, **known):
    return stager.assess([frame], [Hint(**known)])[0]


def test_the_shipped_model_has_the_whole_pool_and_its_credit(shipped):
    assert (shipped.card["models"], shipped.card["size"]) == (1050, [80, 32])
    assert all(name in shipped.card["credit"] for name in ("Berkeley", "FlyExpress", "Yuan"))
    assert SHIPPED.stat().st_size <= 12_000_000
    assert shipped.region_weights.shape == (15, 16, 40)


def test_each_reference_embryo_gets_its_own_stage(shipped):
    found = shipped.assess(list(shipped.references))
    assert (
        [each.stage for each in found] == [np.argmax(each.votes) + 3 for each in found] == list(range(3, 18))
    )
    assert all(abs(each.score - each.stage) < 0.5 and sum(each.votes) == pytest.approx(1) for each in found)
    assert [each.late is None and each.third is None for each in found] == [True] + [False] * 13 + [True]
    json.dumps([asdict(each) for each in found], allow_nan=False)


def test_all_four_mirrorings_end_the_same_way_up_even_for_noise(shipped, embryos):
    noise = np.random.default_rng(0).integers(0, 256, (3, 128, 320), dtype=np.uint8)
    for frame in [*(each.frame for each in embryos[::7]), *noise]:
        mirrorings = [turn(frame, flip) for flip in Flip]
        found = shipped.assess(mirrorings)
        assert len({turn(each, got.flip).tobytes() for each, got in zip(mirrorings, found, strict=True)}) == 1
        assert len({got.stage for got in found}) == 1
        for got in found:
            assert list(Flip)[np.argmax(got.flip_probabilities)] is got.suggested_flip
            assert sum(got.flip_probabilities) == pytest.approx(1)


def test_a_given_flip_wins_and_the_model_still_says_its_own(shipped, twelve):
    found = one(shipped, turn(twelve, Flip.AP), flip=Flip.NONE, framed=True)
    assert (found.flip, found.suggested_flip) == (Flip.NONE, Flip.AP)
    assert one(shipped, turn(twelve, Flip.AP), flip=Flip.AP).votes == pytest.approx(
        one(shipped, twelve).votes
    )


def test_a_curated_dorsal_view_has_no_stage_and_is_turned_only_if_it_came_raw(shipped, twelve):
    raw, framed = (
        one(shipped, turn(twelve, Flip.AP), view=View.DORSAL, framed=each) for each in (False, True)
    )
    assert (raw.stage, raw.predicted_stage, raw.score, raw.lateral_probability) == (None, None, None, 0)
    assert "dorsal view" in raw.reason
    assert (raw.flip, framed.flip) == (Flip.AP, Flip.NONE)


@pytest.mark.parametrize(("curated", "late"), [(11, True), (13, False)])
def test_a_curated_stage_wins_and_is_refined_even_out_of_scope(shipped, twelve, curated, late):
    found = one(shipped, twelve, stage=curated)
    assert (found.stage, found.predicted_stage, found.late) == (curated, 12, late)
    assert one(shipped, twelve, stage=curated, view=View.VENTRAL).score == found.score


def test_a_range_that_a_sure_image_contradicts_is_flagged_and_not_obeyed(shipped, twelve):
    found = one(shipped, twelve, stage_range=StageRange.R4_6)
    assert (found.stage, found.range_conflict, found.runner_up) == (12, True, None)
    assert not one(shipped, twelve, stage_range=StageRange.R11_12).range_conflict


def test_an_embryo_between_two_stages_is_uncertain_until_a_range_decides(shipped):
    ten, eleven = shipped.references[7:9]
    blends = [np.rint(share * eleven + (1 - share) * ten).astype(np.uint8) for share in np.linspace(0, 1, 21)]
    found = shipped.assess(blends)
    least = int(np.argmin([each.confidence for each in found]))
    assert {found[least].stage, found[least].runner_up} == {10, 11}
    assert found[-1].runner_up is None
    assert [one(shipped, blends[least], stage_range=StageRange.of(stage)).stage for stage in (10, 11)] == [
        10,
        11,
    ]


def test_colour_size_batch_and_thread_do_not_change_the_verdict(shipped, embryos):
    frames = [each.frame for each in embryos[:10]]
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda frame: one(shipped, frame).score, frames))
    many = shipped.assess([to_grey(each) for each in frames] * (BATCH // 10 + 1))
    assert [each.score for each in many[-10:]] == pytest.approx(alone, abs=0.005)
    assert shipped.assess([]) == []
    with pytest.raises(ValueError, match="1 hints for 10 frames"):
        shipped.assess(frames, [Hint()])


def test_a_saved_model_is_the_same_model(trained, embryos):
    file = BytesIO()
    trained.save(file)
    loaded, frames = Stager.load(file), [each.frame for each in embryos[:5]]
    assert (loaded.version, loaded.card) == (trained.version, trained.card)
    assert loaded.assess(frames) == trained.assess(frames)


def test_staging_imports_no_heavy_library():
    code = "import sys, staging.stager; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"django", "celery", "sklearn", "skimage", "matplotlib"} & set(loaded.split())


def test_real_colour_frames_fall_in_their_range(shipped, real_data):
    with (real_data / "embryos" / "colour.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["view"] == "lateral"]
    found = shipped.assess(
        [np.asarray(Image.open(real_data / "embryos" / row["image"]).convert("RGB")) for row in rows]
    )
    assert (
        np.mean(
            [got.stage in StageRange(row["stage_range"]).stages for got, row in zip(found, rows, strict=True)]
        )
        >= 0.88
    )
