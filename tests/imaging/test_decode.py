import io
import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from flyexpress.errors import InputError
from flyexpress.imaging import containers
from flyexpress.imaging.decode import MAX_PIXELS, MAX_PLANES, decode
from tests.imaging.scenes import drawn_frame, encoded, fluorescent_photograph, photograph

RGB = photograph(drawn_frame(), seed=1, size=(240, 180))[0]
GREY = np.asarray(Image.fromarray(RGB).convert("L"))
GLOW = fluorescent_photograph(drawn_frame(), seed=1, size=(240, 180))[0]
OPAQUE = np.dstack([RGB, np.full_like(GREY, 255)])


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **options)
    return file.getvalue()


def twelve_bits(pixels):
    return np.rint(pixels / 255 * 4095).astype(np.uint16)


def refusal(data, **options):
    with pytest.raises(InputError) as raised:
        decode(data, **options)
    return str(raised.value)


COPIES = {
    "png": lambda p: encoded(p, "PNG"),
    "bmp": lambda p: encoded(p, "BMP"),
    "tiff": tiff,
    "lzw tiff": lambda p: tiff(p, compression="lzw"),
    "tiled big-endian bigtiff": lambda p: tiff(p, tile=(64, 64), bigtiff=True, byteorder=">"),
    "16-bit tiff": lambda p: tiff(p * np.uint16(257)),
    "shifted 16-bit tiff": lambda p: tiff(p * np.uint16(256)),
    "16-bit png": lambda p: bytes(imagecodecs.png_encode(p * np.uint16(257))),
    "12-bit tiff": lambda p: tiff(twelve_bits(p)),
    "12-bit png": lambda p: bytes(imagecodecs.png_encode(twelve_bits(p))),
    "8 bits in 32": lambda p: tiff(p.astype(np.int32), photometric="rgb" if p.ndim == 3 else None),
    "float to 1": lambda p: tiff(p / np.float32(255), photometric="rgb" if p.ndim == 3 else None),
    "float to 255": lambda p: tiff(p.astype(float), photometric="rgb" if p.ndim == 3 else None),
}
COLOUR_COPIES = {
    "webp": encoded(RGB, "WEBP", lossless=True),
    "rgba png": encoded(OPAQUE, "PNG"),
    "rgba tiff": encoded(OPAQUE, "TIFF"),
    "12-bit rgba png": bytes(imagecodecs.png_encode(twelve_bits(OPAQUE))),
    "cmyk tiff": encoded(Image.fromarray(RGB).convert("CMYK"), "TIFF"),
    "planar tiff": tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "imagej composite": tiff(RGB.transpose(2, 0, 1) * np.uint16(257), imagej=True, metadata={"axes": "CYX"}),
}


@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["colour", "grey"])
@pytest.mark.parametrize("kind", COPIES)
def test_every_depth_gives_the_8_bit_pixels(kind, pixels):
    photo = decode(COPIES[kind](pixels))
    np.testing.assert_array_equal(photo.pixels, pixels)
    assert (photo.size, photo.planes, photo.fluorescent) == ((240, 180), (), False)


@pytest.mark.parametrize("kind", COLOUR_COPIES)
def test_every_colour_layout_gives_the_rgb_pixels(kind):
    np.testing.assert_array_equal(decode(COLOUR_COPIES[kind]).pixels, RGB)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
def test_a_palette_is_looked_up(kind):
    image = Image.fromarray(RGB).quantize()
    np.testing.assert_array_equal(decode(encoded(image, kind)).pixels, image.convert("RGB"))


@pytest.mark.parametrize(
    "data",
    [encoded(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=98), tiff(RGB, compression="jpeg")],
    ids=["cmyk jpeg", "jpeg in tiff"],
)
def test_lossy_colour_spaces_come_back_as_rgb(data):
    assert np.abs(decode(data).pixels - RGB.astype(int)).mean() < 3


def test_a_tiff_whose_zero_is_white_is_inverted():
    np.testing.assert_array_equal(decode(tiff(255 - GREY, photometric="miniswhite")).pixels, GREY)


def test_transparency_is_white():
    pixels = OPAQUE.copy()
    pixels[:20] = 0
    assert (decode(encoded(pixels, "PNG")).pixels[:20] == 255).all()


def test_a_hot_pixel_does_not_darken_12_bits():
    values = twelve_bits(GREY)
    values[0, 0] = 65535
    np.testing.assert_array_equal(decode(tiff(values)).pixels[1:], GREY[1:])


def test_values_that_are_not_numbers_spoil_only_themselves():
    values = GREY / np.float32(255)
    values[90, :3] = np.nan, np.inf, -np.inf
    np.testing.assert_array_equal(decode(tiff(values)).pixels[:, 3:], GREY[:, 3:])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_exif_rotation_is_applied_once(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.open(io.BytesIO(encoded(RGB, kind))).convert("RGB")
    stored.getexif().update(exif)
    expected = ImageOps.exif_transpose(stored)
    photo = decode(encoded(RGB, kind, exif=exif))
    assert photo.size == expected.size
    np.testing.assert_array_equal(photo.pixels, expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_large_photograph_is_reduced_and_keeps_its_true_size(kind):
    large = Image.fromarray(RGB).resize((2001, 1501))
    photo = decode(encoded(large, kind, compress_level=0))
    assert photo.size == (2001, 1501)
    assert np.abs(photo.pixels - np.asarray(large.resize((1001, 751)), int)).mean() < 2


def test_a_large_jpeg_is_never_unpacked_whole():
    data = encoded(Image.new("L", (12_000, 9_000), 200), "JPEG")
    tracemalloc.start()
    photo = decode(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert photo.size == (12_000, 9_000)
    assert peak < 20e6


def test_the_colours_of_a_fluorescent_picture_are_planes():
    data = encoded(GLOW, "PNG")
    photo = decode(data)
    assert (photo.fluorescent, photo.planes, photo.plane) == (True, ("red", "green", "blue"), 1)
    np.testing.assert_array_equal(decode(data, plane=2).pixels, GLOW[..., 2])


def test_a_grey_fluorescent_picture_saved_as_rgb_offers_no_choice():
    photo = decode(encoded(GLOW[..., [1, 1, 1]], "PNG"))
    assert (photo.fluorescent, photo.planes, photo.pixels.ndim) == (True, (), 2)


def test_a_stack_names_its_pages_and_channels_and_prefers_the_pattern_to_the_counterstain():
    nuclei, pattern = GLOW[..., 2], GLOW[..., 1]
    stack = np.array([[nuclei, nuclei // 2], [nuclei, pattern]])
    photo = decode(tiff(stack, imagej=True, metadata={"axes": "ZCYX"}))
    assert photo.planes == tuple(f"page {z}, channel {c}" for z in (1, 2) for c in (1, 2))
    assert photo.plane == 3
    np.testing.assert_array_equal(photo.pixels, pattern)


def test_channels_stored_as_samples_are_planes():
    photo = decode(tiff(GLOW[..., [2, 1]], photometric="minisblack", planarconfig="contig"))
    assert (photo.planes, photo.plane) == (("channel 1", "channel 2"), 1)


def test_a_blank_channel_with_a_camera_offset_stays_dark():
    stack = GLOW.transpose(2, 0, 1) * np.uint16(12) + 200
    stack[0] = 200
    assert decode(tiff(stack, imagej=True), plane=0).fluorescent


def test_pages_of_different_sizes_are_planes_and_a_blank_one_is_passed_over():
    blank, small = Image.new("RGB", (240, 180), "white"), Image.fromarray(RGB).reduce(4)
    data = encoded(blank, "TIFF", save_all=True, append_images=[small, Image.fromarray(RGB)])
    photo = decode(data)
    assert photo.planes == ("page 1", "page 2", "page 3")
    np.testing.assert_array_equal(photo.pixels, RGB)
    assert {decode(data, plane=index).size for index in range(3)} == {(240, 180), (60, 45)}


@pytest.mark.parametrize(
    "pixels", [RGB * 0.35, Image.fromarray(RGB).rotate(30, expand=True)], ids=["dim", "rotated"]
)
def test_dark_brightfield_is_not_taken_for_fluorescence(pixels):
    assert not decode(encoded(np.asarray(pixels).astype(np.uint8), "JPEG")).fluorescent


@pytest.mark.parametrize("plane", [-1, 3])
def test_a_plane_that_is_not_there_is_refused(plane):
    assert "has 3" in refusal(encoded(GLOW, "PNG"), plane=plane)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "WEBP", "TIFF"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused(kind, share):
    data = encoded(RGB, kind)
    assert "damaged or cut short" in refusal(data[: int(len(data) * share)])


@given(st.sampled_from(["JPEG", "PNG", "BMP", "WEBP", "TIFF"]), st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_header_gives_a_picture_or_a_message(kind, place, value):
    data = bytearray(encoded(RGB[:48, :64], kind))
    data[place % len(data)] = value
    try:
        outcome = decode(bytes(data)).pixels.dtype == np.uint8
    except InputError as error:
        outcome = str(error)[0].islower() and ";" in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"gene,stage\n", "not a JPEG"),
        (b"RIFF\0\0\0\0WAVE", "not a JPEG"),
        (b"ZISRAWFILE\0\0", "Zeiss CZI"),
        (b"\xda\xce\xbe\x0a\0\0", "Nikon ND2"),
        (b"\x70\0\0\0\0\0", "Leica LIF"),
        (encoded(RGB[:8, :8], "JPEG"), "too few"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(data, words):
    message = refusal(data)
    assert words in message
    assert message[0].islower()
    assert not message.endswith(".")


def test_too_many_pixels_are_refused_from_the_header_alone():
    data = bytearray(encoded(GREY, "PNG"))
    data[16:24] = struct.pack(">II", 20_000, MAX_PIXELS // 20_000 + 1)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    assert "megapixels" in refusal(bytes(data))


def test_too_many_planes_are_refused():
    assert "projection" in refusal(tiff(np.zeros((MAX_PLANES + 1, 16, 16), np.uint8)))


def test_the_byte_limit_holds_for_the_file_and_for_what_it_unpacks_to(monkeypatch):
    monkeypatch.setattr(containers, "MAX_BYTES", 10**6)
    blank = np.zeros((1100, 1000), np.uint8)
    assert "over the limit of 1 MB" in refusal(tiff(blank))
    assert "unpacks" in refusal(tiff(blank, compression="zlib"))
