import numpy as np

from flyexpress.imaging.frames import Flip, turn
from staging.memory import Memory, canonical, fingerprint


def test_an_image_is_recalled_under_any_flip_but_not_with_a_pixel_changed():
    greys = np.random.default_rng(0).integers(0, 255, (3, 32, 80), dtype=np.uint8)
    nothing = np.empty(0, np.float16)
    memory = Memory(np.array([fingerprint(canonical(each)[0]) for each in greys], np.uint64), *[nothing] * 4)
    changed = greys[2].copy()
    changed[9, 9] += 1
    asked = [changed, *(turn(greys[2], flip) for flip in Flip)]
    assert memory.recall(np.stack([canonical(each)[0] for each in asked])) == ([1, 2, 3, 4], [2] * 4)
    for each in asked:
        mirroring, flip = canonical(each)
        np.testing.assert_array_equal(turn(each, flip), mirroring)
