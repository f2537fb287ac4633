import numpy as np
import pytest

from flyexpress.anatomy.features import Encoder
from flyexpress.imaging.frames import to_grey
from tests.anatomy import simulated
from tests.imaging.scenes import drawn_frame


@pytest.fixture
def encoder():
    return simulated.annotator().parameters.encoder


def test_a_colour_frame_is_seen_as_its_small_grey_copy(encoder):
    frame = drawn_frame(1)
    colour, grey = encoder.encode([frame, to_grey(frame)])
    assert colour == pytest.approx(grey, abs=1e-6)


def test_exposure_matters_far_less_than_the_pattern(encoder):
    frame = to_grey(drawn_frame(1))
    dim = np.where(frame < 250, frame * 0.8, frame).astype(np.uint8)
    same, dimmed, other = encoder.encode([frame, dim, drawn_frame(2)])
    assert np.linalg.norm(same - dimmed) < 0.3 * np.linalg.norm(same - other)


def test_contributions_add_up_to_the_score(encoder):
    frame = drawn_frame(3)
    weights = np.random.default_rng(0).standard_normal((encoder.components.shape[1], 4), np.float32)
    maps = encoder.contributions(frame, weights)
    assert maps.sum(axis=(1, 2)) == pytest.approx(encoder.encode([frame])[0] @ weights, abs=1e-4)


def test_blank_frames_can_be_learned_from_and_encoded():
    blanks = [np.full((32, 80), level, np.uint8) for level in (0, 128, 255)]
    assert np.isfinite(Encoder.fit(blanks).encode(blanks)).all()
