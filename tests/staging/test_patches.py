import numpy as np

from flyexpress.imaging.frames import to_grey
from staging.patches import count_shapes, learn_shapes


def test_shapes_are_counted_where_they_lie_at_any_size_and_in_any_batch(shipped):
    greys = np.stack([to_grey(each) for each in shipped.references])
    shapes = learn_shapes(greys)
    counts = count_shapes(greys, shapes)
    np.testing.assert_allclose(count_shapes(shipped.references[5:6], shapes)[0], counts[5], atol=1e-4)
    folded = greys[:1].copy()
    folded[0, 10:22, 20] //= 2
    change = np.abs(count_shapes(folded, shapes) - counts[0]).reshape(6, 14, -1).sum(axis=(0, 2))
    assert change.argmax() == 3
    assert change[8:].max() < 0.01 * change.max()


def test_blank_frames_give_finite_counts():
    blank = np.stack([np.full((32, 80), level, np.uint8) for level in (0, 255)])
    assert np.isfinite(count_shapes(blank, learn_shapes(blank))).all()
