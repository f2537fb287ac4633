import numpy as np
import pytest

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Flip, to_grey, turn
from staging.features import describe, mirror


@pytest.mark.parametrize("size", [SMALL_SIZE, FRAME_SIZE])
@pytest.mark.parametrize("flip", Flip)
def test_mirrored_features_are_those_of_the_mirrored_frame(embryos, size, flip):
    grey = to_grey(embryos[0].frame, size)
    original, flipped = describe(np.stack([grey, turn(grey, flip)]))
    assert original.shape == (24, 16, 40)
    np.testing.assert_allclose(mirror(original, flip), flipped, atol=1e-3)


def test_a_darker_print_is_nearer_than_the_next_stage(shipped):
    eight, nine = (to_grey(each) for each in shipped.references[5:7])
    darker = np.rint(255 * (eight / 255) ** 3).astype(np.uint8)
    own, dark, other = describe(np.stack([eight, darker, nine]))
    assert np.linalg.norm(own - dark) < 0.5 * np.linalg.norm(own - other)


def test_black_and_white_frames_give_finite_features():
    assert np.isfinite(
        describe(np.stack([np.zeros((32, 80), np.uint8), np.full((32, 80), 255, np.uint8)]))
    ).all()
