import numpy as np
import pytest
from PIL import Image
from skimage import data

from staging.scope import CLOSE_UP, NO_EMBRYO, NOT_LATERAL, Gate
from staging.stager import Hint

OUTSIDE = np.hypot(*np.ogrid[-1:1:128j, -1:1:320j]) > 1


def in_an_ellipse(picture):
    frame = np.array(Image.fromarray(picture).resize((320, 128)))
    frame[OUTSIDE] = 255
    return frame


def noise(shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


@pytest.mark.parametrize(
    "frame",
    [
        pytest.param(np.full((128, 320), 255, np.uint8), id="white"),
        pytest.param(np.zeros((128, 320), np.uint8), id="black"),
        pytest.param(in_an_ellipse(np.full((9, 9), 150, np.uint8)), id="a flat ellipse"),
        pytest.param(in_an_ellipse(noise((128, 320))), id="noise"),
        pytest.param(in_an_ellipse(noise((8, 20))), id="clouds"),
        pytest.param(in_an_ellipse(data.astronaut()), id="a portrait"),
        pytest.param(in_an_ellipse(data.text()), id="handwriting"),
    ],
)
def test_what_is_no_embryo_gets_a_reason_and_no_stage(shipped, frame):
    (found,) = shipped.assess([frame])
    assert (found.reason, found.stage, found.confidence, found.lateral_probability) == (
        NO_EMBRYO,
        None,
        None,
        0,
    )
    assert np.isfinite([*found.votes, *found.flip_probabilities]).all()


def test_a_crop_is_called_a_close_up(shipped, embryos):
    assert {each.reason for each in shipped.assess([each.frame[30:100, 80:240] for each in embryos])} == {
        CLOSE_UP
    }


def test_a_symmetric_embryo_is_not_lateral_unless_a_curator_says_so(shipped):
    frames = [np.vstack([each[:63:-1], each[64:]]) for each in shipped.references[4:]]
    assert np.mean([each.reason == NOT_LATERAL for each in shipped.assess(frames)]) > 0.7
    assert all(
        each.reason != NOT_LATERAL for each in shipped.assess(frames, [Hint(view="lateral")] * len(frames))
    )
    assert min(each.lateral_probability for each in shipped.assess(list(shipped.references[4:]))) > 0.95


def test_a_gate_turns_away_the_share_of_real_frames_that_it_may():
    random = np.random.default_rng(0)
    real, fresh, refused = (
        random.normal(2, 1, (2000, 1)),
        random.normal(2, 1, (20_000, 1)),
        random.normal(-2, 1, (2000, 1)),
    )
    gate = Gate.fit(real, refused, real, 0.01)
    assert np.mean(gate.probabilities(fresh) < gate.threshold) == pytest.approx(0.01, abs=0.005)
    assert np.mean(gate.probabilities(refused) < gate.threshold) > 0.9
