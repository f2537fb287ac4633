import numpy as np
from PIL import ImageColor

from flyexpress.imaging.decode import Photo, decode
from flyexpress.imaging.frames import to_grey
from flyexpress.imaging.pictures import (
    MASK_COLOURS,
    OUTLINE_COLOUR,
    SILHOUETTE_COLOUR,
    Tile,
    contact_sheet,
    outlined,
    pattern_picture,
    preview,
)
from flyexpress.imaging.standardize import find_embryos
from tests.imaging.scenes import drawn_frame, encoded, photograph

FRAME = drawn_frame()
MASKS = np.zeros((3, 32, 80), bool)
MASKS[0, :, 20:50] = MASKS[1, :, 30:50] = MASKS[2, :, 40:50] = True


def showing(picture, colour):
    return np.abs(np.asarray(picture, int) - ImageColor.getrgb(colour)).max(axis=2) < 30


def test_a_pattern_is_three_blues_inside_a_grey_embryo_on_white():
    for frame in (FRAME, to_grey(FRAME)):
        picture = pattern_picture(frame, MASKS)
        assert picture.size == (320, 128)
        found = [picture.getpixel(place) for place in [(2, 2), (40, 64), (100, 64), (140, 64), (180, 64)]]
        assert found == [ImageColor.getrgb(name) for name in ("white", SILHOUETTE_COLOUR, *MASK_COLOURS)]


def test_a_preview_is_small_and_a_dim_fluorescent_one_is_brightened():
    pixels = np.tile(np.arange(2000) // 50, (1000, 1)).astype(np.uint8)
    assert preview(Photo(pixels, (2000, 1000))).size == (1000, 500)
    assert preview(Photo(pixels, (2000, 1000), fluorescent=True)).getextrema() == (0, 255)


def test_the_outline_is_drawn_around_the_embryo():
    pixels, mask = photograph(FRAME, seed=1, size=(720, 512))
    photo = decode(encoded(pixels, "JPEG"))
    drawn = np.argwhere(showing(outlined(photo, find_embryos(photo)[0]), OUTLINE_COLOUR)) * 4
    truth = np.argwhere(mask)
    np.testing.assert_allclose([drawn.min(0), drawn.max(0)], [truth.min(0), truth.max(0)], atol=10)


def test_a_contact_sheet_shows_every_tile_whatever_its_caption():
    small = pattern_picture(FRAME, MASKS & False)
    tiles = [
        Tile("βTub56D " * 40, small, to_grey(drawn_frame(stain=0)), MASKS, problem)
        for problem in ("", "A\nB", "")
    ]
    one, three = (showing(contact_sheet(some), MASK_COLOURS[2]).sum() for some in (tiles[:1], tiles))
    assert three == 3 * one > 0
