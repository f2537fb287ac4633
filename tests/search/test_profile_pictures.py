import numpy as np
import pytest

from search.blobs import fit_blobs
from search.profile_pictures import blob_picture, eigen_picture, wavelet_picture
from tests.imaging.scenes import drawn_frame
from tests.search.test_wavelet_profiles import COLUMNS, ROWS, stain_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def blueness(picture):
    """Above 0 where the picture is blue, below where it is orange, and 0 where it is white or grey."""
    assert (picture.size, picture.mode) == ((320, 128), "RGB")
    pixels = np.asarray(picture, int)
    return pixels[..., 2] - pixels[..., 0]


def test_an_even_ellipse_is_drawn_over_itself():
    y, x = np.mgrid[:128, :320] - np.array([50, 120])[:, None, None]
    ellipse = (x / 60) ** 2 + ((y - x / 3) / 20) ** 2 < 1
    rows, columns = np.nonzero(ellipse)
    (xx, xy), (_, yy) = np.cov(columns, rows)
    blobs = np.array([[120.5, 50.5, xx, xy, yy, ellipse.sum(), 1]], np.float32)
    drawn = blueness(blob_picture(drawn_frame(), blobs)) > 60
    assert (drawn & ellipse).sum() / (drawn | ellipse).sum() > 0.92


def test_blobs_differ_in_colour_and_darker_stain_is_filled_more_strongly():
    blobs = np.array([[100, 64, 100, 0, 100, 1200, 1], [220, 64, 100, 0, 100, 1200, 1]], np.float32)
    strong = blueness(blob_picture(drawn_frame(), blobs))
    blobs[:, -1] = 0.4
    faint = blueness(blob_picture(drawn_frame(), blobs))
    assert strong[64, 100] > faint[64, 100] > 0 > faint[64, 220] > strong[64, 220]


def test_weights_are_bars_up_or_down_scaled_without_the_mean():
    profile = np.zeros(64)
    profile[[0, 1, 63]] = 0.9, 0.2, -0.1
    colours = blueness(eigen_picture(profile))
    assert np.flatnonzero(colours[:, 6] > 0).tolist() == list(range(6, 64))
    assert np.flatnonzero(colours[:, 316] < 0).tolist() == list(range(65, 94))
    assert not colours[:, 10:315].any()


@pytest.mark.parametrize(
    ("stripes", "band"),
    [(COLUMNS % 2 < 1, np.s_[2:62, 162:]), (ROWS % 4 < 2, np.s_[34:62, :78])],
    ids=["fine and upright", "coarse and level"],
)
def test_stripes_show_in_their_own_wavelet_band(stripes, band):
    colours = blueness(wavelet_picture(stain_of(stripes)))
    assert (colours[band] > 0).all()
    assert (colours[:30, :78] > 0).all()
    assert not colours[66:].any()
    assert not colours[:62, 82:158].any()


def test_no_pattern_draws_no_colour():
    (blobs,) = fit_blobs([stain_of(0)])
    for picture in (
        blob_picture(drawn_frame(), blobs),
        eigen_picture([0] * 64),
        wavelet_picture(stain_of(0)),
    ):
        assert not blueness(picture).any()
        assert picture.getpixel((0, 0)) == (255, 255, 255)
