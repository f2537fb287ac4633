import csv
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from skimage import data as samples

from flyexpress.imaging import standardize
from flyexpress.imaging.decode import decode
from flyexpress.imaging.frames import FRAME_SIZE, Flip, to_grey, turn
from flyexpress.imaging.stain import Expression, extract_stain
from flyexpress.imaging.standardize import embryo_mask, find_embryos
from tests.imaging.scenes import drawn_frame, encoded, fluorescent_photograph, overlap, photograph

FRAME = drawn_frame(3)
SIZE = (640, 480)
PIXELS, MASK = photograph(FRAME, seed=1, angle=10, length=420, size=SIZE)


def read(pixels, plane=None):
    photo = decode(encoded(pixels, "BMP"), plane)
    return photo, find_embryos(photo)


def assert_outlined(pixels, mask, least=0.93):
    photo, (embryo, *_) = read(pixels)
    assert embryo.problem == ""
    assert not embryo.framed
    assert overlap(embryo_mask(photo, embryo), mask) > least
    return embryo


def difference(first, second):
    """The mean difference of two frames in grey levels, apart from exposure."""
    first, second = (to_grey(frame)[6:-6, 12:-12].astype(float) for frame in (first, second))
    return np.abs(first * second.mean() / first.mean() - second).mean()


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.integers(0, 2), st.sampled_from([None, 0.0, 1.0]))
def test_the_central_embryo_is_outlined_alone(seed, neighbours, stain):
    frame = drawn_frame(seed, stain)
    assert_outlined(
        *photograph(frame, seed=seed, neighbours=neighbours, size=SIZE, scale_bar=True), least=0.9
    )


@pytest.mark.parametrize(
    ("angle", "flip"), [(0, Flip.NONE), (70, Flip.NONE), (-70, Flip.NONE), (130, Flip.AP_DV)]
)
def test_the_frame_is_levelled_by_the_smallest_rotation(angle, flip):
    frame = assert_outlined(*photograph(FRAME, seed=2, angle=angle, size=SIZE)).frame
    assert frame.shape == (128, 320, 3)
    assert difference(frame, turn(FRAME, flip)) < 4


def test_the_frame_touches_four_sides_on_white_and_passes_for_a_frame():
    frame = assert_outlined(PIXELS, MASK).frame
    assert all((side < 255).any() for side in (frame[0], frame[-1], frame[:, 0], frame[:, -1]))
    assert (frame[:8, :8] == 255).all()
    assert read(frame)[1][0].framed


def test_a_cast_and_uneven_light_are_divided_out():
    light = np.linspace(0.5, 0.8, SIZE[0])[:, None] * [1, 0.9, 0.7]
    frame = assert_outlined((PIXELS * light).astype(np.uint8), MASK).frame
    ratio = (frame / assert_outlined(PIXELS, MASK).frame)[32:96, 64:256].mean(axis=0)
    np.testing.assert_allclose(ratio, ratio.mean(), rtol=0.04)
    assert 0.85 < ratio.mean() < 1.15


@pytest.mark.parametrize(
    ("change", "flip"),
    [
        (ImageOps.mirror, Flip.AP),
        (lambda image: image.resize((1600, 1200)), Flip.NONE),
        (lambda image: image.resize((200, 150)), Flip.NONE),
        (lambda image: image.rotate(35, Image.Resampling.BICUBIC, expand=True), Flip.NONE),
        (lambda image: image.rotate(35, Image.Resampling.BICUBIC, expand=True, fillcolor="white"), Flip.NONE),
        (lambda image: ImageOps.expand(image, 60), Flip.NONE),
        (lambda image: image.convert("L"), Flip.NONE),
    ],
    ids=["mirrored", "enlarged", "thumbnail", "black corners", "white corners", "border", "grey"],
)
def test_a_copy_gives_the_same_frame(change, flip):
    _, (embryo,) = read(change(Image.fromarray(PIXELS)))
    assert embryo.problem == ""
    assert difference(turn(embryo.frame, flip), FRAME) < 5


def test_the_outline_is_in_the_pixels_of_a_photograph_that_was_reduced():
    size = (1920, 1440)
    assert_outlined(Image.fromarray(PIXELS).resize(size), np.asarray(Image.fromarray(MASK).resize(size)))


def test_an_embryo_is_found_inside_a_round_field_stop():
    pixels, mask = photograph(FRAME, seed=4, length=330, size=(600, 600))
    stop = cv2.circle(np.zeros((600, 600), np.uint8), (300, 300), 280, 1, cv2.FILLED)
    assert_outlined(pixels * stop[..., None], mask)


def test_a_tight_crop_is_neither_a_frame_nor_cut_off():
    pixels, mask = photograph(FRAME, seed=5, angle=0, length=500, size=SIZE, debris=0)
    box = Image.fromarray(mask).getbbox()
    assert_outlined(Image.fromarray(pixels).crop(box), np.asarray(Image.fromarray(mask).crop(box)), least=0.9)


def test_a_field_gives_its_whole_embryos_with_the_central_one_first():
    field = Image.new("RGB", (1000, 700), (240, 240, 240))
    tile = Image.fromarray(drawn_frame(1, 0.4)).resize((200, 80), Image.Resampling.NEAREST)
    body = Image.fromarray(np.asarray(tile).min(axis=2) < 255)
    whole = [(400, 310), (420, 232), (390, 388), (597, 320), (80, 60), (700, 560)]
    for corner in [*whole, (-90, 400), (900, 100)]:
        field.paste(tile, corner, body)
    _, embryos = read(field)
    centres = np.array([embryo.outline.mean(axis=0) for embryo in embryos]) - (100, 40)
    assert [embryo.problem for embryo in embryos] == [""] * len(whole)
    np.testing.assert_allclose(centres[0], whole[0], atol=4)
    np.testing.assert_allclose(sorted(centres.tolist()), sorted(whole), atol=4)


@pytest.mark.parametrize(
    "frame", [FRAME, to_grey(FRAME), to_grey(FRAME, (160, 64))], ids=["full", "small", "half"]
)
def test_a_frame_keeps_its_pixels(frame):
    photo, (embryo,) = read(frame)
    assert embryo.framed
    np.testing.assert_array_equal(embryo.frame, frame)
    assert overlap(embryo_mask(photo, embryo), to_grey(frame, photo.size) < 250) > 0.93


@pytest.mark.parametrize("size", [(400, 200), (640, 256)])
def test_a_large_frame_is_reduced(size):
    _, (embryo,) = read(Image.fromarray(FRAME).resize(size))
    assert embryo.framed
    assert embryo.frame.shape[1::-1] == FRAME_SIZE


def cropped(box):
    return np.asarray(Image.fromarray(PIXELS).crop(box))


def shape(draw):
    picture = Image.new("RGB", SIZE, (230, 230, 230))
    draw(ImageDraw.Draw(picture))
    return picture


@pytest.mark.parametrize(
    ("pixels", "problem"),
    [
        (cropped((0, 0, 330, 480)), standardize.CUT_OFF),
        (cropped((70, 140, 350, 380)), standardize.CLOSE_UP),
        (np.full((300, 400, 3), 230, np.uint8), standardize.NO_EMBRYO),
        (np.full((128, 320), 255, np.uint8), standardize.NO_EMBRYO),
        (np.zeros((300, 400), np.uint8), standardize.NO_EMBRYO),
        (shape(lambda pen: pen.circle((320, 240), 120, "navy")), standardize.MISSHAPEN),
        (shape(lambda pen: pen.rectangle((120, 160, 520, 320), "navy")), standardize.MISSHAPEN),
        (shape(lambda pen: pen.polygon([(100, 150), (100, 330), (560, 240)], "navy")), standardize.MISSHAPEN),
        (Image.fromarray(PIXELS).resize((52, 39)), standardize.TOO_SMALL),
    ],
    ids=["cut off", "close-up", "blank", "blank frame", "black", "disc", "box", "wedge", "tiny"],
)
def test_what_is_no_whole_embryo_gets_one_frame_and_the_reason(pixels, problem):
    _, (embryo,) = read(pixels)
    assert embryo.problem == problem
    assert embryo.frame.shape[1::-1] == FRAME_SIZE


@pytest.mark.parametrize(
    "name", ["astronaut", "camera", "chelsea", "coffee", "coins", "horse", "page", "rocket"]
)
def test_a_picture_of_something_else_has_a_problem(name):
    assert read(Image.fromarray(getattr(samples, name)()).convert("RGB"))[1][0].problem


@settings(max_examples=25)
@given(st.integers(16, 300), st.integers(16, 300), st.integers(1, 40), st.integers(0, 1000))
def test_blotches_of_any_size_give_well_formed_embryos(width, height, grain, seed):
    blotches = np.random.default_rng(seed).integers(
        0, 256, (height // grain + 1, width // grain + 1), np.uint8
    )
    _, embryos = read(cv2.resize(blotches, (width, height)))
    assert embryos
    for embryo in embryos:
        assert np.isfinite(embryo.outline).all()
        assert extract_stain(embryo.frame).masks.shape == (3, 32, 80)


@pytest.mark.parametrize("nuclei", [True, False])
def test_a_fluorescent_embryo_gives_the_pattern_of_its_brightfield_twin(nuclei):
    pixels, mask = fluorescent_photograph(FRAME, seed=6, angle=20, neighbours=1, size=SIZE, nuclei=nuclei)
    frame = assert_outlined(pixels, mask, least=0.9).frame
    assert frame.ndim == 2
    assert overlap(extract_stain(frame).masks, extract_stain(FRAME).masks) > 0.7


def test_fluorescent_channels_share_their_embryos_and_differ_in_pattern():
    pixels, _ = fluorescent_photograph(FRAME, seed=7, neighbours=2, length=200, size=SIZE)
    red, green, blue = (read(pixels, plane)[1] for plane in range(3))
    assert len(green) == 3
    for other in (red, blue):
        np.testing.assert_array_equal([e.outline for e in other], [e.outline for e in green])
    found = [extract_stain(embryos[0].frame).expression for embryos in (red, green, blue)]
    assert found == [Expression.NONE, Expression.PATTERNED, Expression.UBIQUITOUS]


def test_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        frames = [embryos[0].frame for _, embryos in pool.map(read, [PIXELS] * 8)]
    np.testing.assert_array_equal(frames, [frames[0]] * 8)


def real(path):
    photo = decode(path.read_bytes())
    return photo, find_embryos(photo)


def test_raw_photographs_give_one_embryo_that_matches_the_published_masks(real_data):
    folder = real_data / "embryos"
    overlaps = []
    for row in csv.DictReader((folder / "raw.csv").read_text().splitlines()):
        photo, (embryo,) = real(folder / row["image"])
        assert embryo.problem == "", row["image"]
        if row["mask"]:
            truth = np.asarray(Image.open(folder / row["mask"]).convert("L")) < 128
            overlaps.append(overlap(embryo_mask(photo, embryo), truth))
    assert len(overlaps) == 2
    assert min(overlaps) >= 0.93


def test_overview_fields_give_their_whole_embryos(real_data):
    counts = [len(real(path)[1]) for path in sorted((real_data / "embryos/overview").iterdir())]
    assert counts == [12, 10]  # model-labelled


@pytest.mark.parametrize(("prefix", "whole"), [("magnification_high", False), ("magnification_low", True)])
def test_bdgp_close_ups_are_told_from_whole_embryos(real_data, prefix, whole):
    paths = (real_data / "embryos/thumbnails").glob(f"{prefix}*")
    assert [not real(path)[1][0].problem for path in paths] == [whole] * 5


def test_every_published_frame_passes_for_one(real_data):
    paths = [*(real_data / "embryos/colour").iterdir(), *(real_data / "embryos/staged").iterdir()]
    assert len(paths) > 3000
    assert [path.name for path in paths if not real(path)[1][0].framed] == []
