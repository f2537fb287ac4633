import numpy as np

from flyexpress.imaging.frames import to_grey
from staging.references import average_embryos


def test_a_fold_that_wanders_between_embryos_stays_sharp():
    down, across = np.ogrid[-1:1:128j, -1:1:320j]
    places = np.linspace(-0.05, 0.05, 5)
    frames = [
        np.where(np.hypot(down, across) < 1, 200 - 90 * (abs(across - at) < 0.012), 255) for at in places
    ]
    greys = np.stack([to_grey(each.astype(np.uint8)) for each in frames] * 15)
    references = average_embryos(greys, np.repeat(np.arange(3, 18), 5), np.zeros(75))

    def width(profile):
        return np.sum(profile < (profile.min() + np.median(profile)) / 2)

    assert references.shape == (15, 128, 320)
    assert (references[:, 0, 0] == 255).all()
    assert width(references[0, 64, 100:220]) < 0.6 * width(np.mean(frames, axis=0)[64, 100:220])
