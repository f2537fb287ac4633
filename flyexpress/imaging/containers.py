"""Read the pictures out of an image file, within limits that are checked before decoding."""

import io
import itertools
import math
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import BmpImagePlugin, ExifTags, Image, ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from flyexpress.errors import InputError
from flyexpress.imaging import bounds

if TYPE_CHECKING:
    import tifffile

MAX_BYTES = (
    1_000_000_000  # of the file, and of a TIFF's pages once unpacked; 120 megapixels of 16-bit RGBA fit
)
MAX_PIXELS = 120_000_000  # of one page
MAX_PLANES = 256
MIN_SIDE = 16
LARGE_BYTES = 200_000_000  # a process unpacks only one picture of this size at a time

# A picture this long is halved, which still leaves an embryo that fills it twice a frame's detail.
# It is reduced further only to fit LARGEST_COPY, since it may be a field of many small embryos.
HALVED_FROM = 1400
LARGEST_COPY = 2048
BAND_PIXELS = 2_000_000  # converted at a time, so that no conversion holds the whole picture

Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is lower. It refuses at twice this
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels; crop it or export a smaller copy"

# Keyed by a pattern for the first bytes.
PILLOW_READERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RIFF....WEBP": WebPImagePlugin.WebPImageFile,
}
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
VENDOR_SIGNATURES = {b"ZISRAWFILE": "Zeiss CZI", b"\xda\xce\xbe\x0a": "Nikon ND2", b"\x70\0\0\0": "Leica LIF"}
PNG_DEPTH_OFFSET = 24
# Makers' TIFFs that are read as plain pages, since tifffile would make up as many as their metadata state.
PLAIN_TIFF: dict[str, Any] = dict.fromkeys(("is_mmstack", "is_ndtiff", "is_scanimage", "is_ndpi"), False)

# EXIF orientation: whether to transpose, then the steps along rows and columns.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}

_unpacking_large = threading.Lock()


@dataclass(frozen=True)
class Page:
    """One grey or RGB picture of a file, upright and perhaps reduced."""

    pixels: NDArray[np.uint8]
    size: tuple[int, int]  # width and height before any reduction
    label: str = ""  # empty for a file's only picture


def read_pages(data: bytes) -> list[Page]:
    """Every page and channel of a JPEG, PNG, BMP, WebP or TIFF file, told apart by content."""
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is over the limit of {MAX_BYTES // 10**6:,} MB; export a smaller copy")
    for signature, vendor in VENDOR_SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(
                f"this is a {vendor} file, which is not read directly; open it in Fiji or the "
                "microscope's own software and save it as a TIFF (in Fiji, File > Save As > Tiff)"
            )
    try:
        if data.startswith(TIFF_SIGNATURES):
            return _tiff_pages(data)
        for signature, reader in PILLOW_READERS.items():
            if re.match(signature, data, re.DOTALL):
                image = reader(io.BytesIO(data))
                _check_size(*image.size)
                with _in_turn(4 * image.width * image.height):
                    return [_pillow_page(image, data)]
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is {TOO_MANY_PIXELS}") from error
    except Exception as error:  # the codecs raise a dozen unrelated types on damaged input
        raise InputError("the file is damaged or cut short; copy or export it again") from error
    if not data:
        raise InputError("the file is empty; copy or export it again")
    raise InputError("the file is not a JPEG, PNG, BMP, WebP or TIFF image; export it as one of those")


def _in_turn(unpacked_bytes: int) -> AbstractContextManager[object]:
    return _unpacking_large if unpacked_bytes > LARGE_BYTES else nullcontext()


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"the image is {width:,}×{height:,} pixels, {TOO_MANY_PIXELS}")
    if min(width, height) < MIN_SIDE * _reduction(width, height):
        raise InputError(
            f"the image is {width:,}×{height:,} pixels, too few to show an embryo; use the full photograph"
        )


def _reduction(width: int, height: int) -> int:
    """The power of two by which the working copy is smaller."""
    longest = max(width, height)
    return 1 if longest < HALVED_FROM else max(2, 2 ** math.ceil(math.log2(longest / LARGEST_COPY)))


def _bands(width: int, height: int, factor: int) -> list[slice]:
    rows = factor * max(1, BAND_PIXELS // (width * factor))
    return [slice(top, min(height, top + rows)) for top in range(0, height, rows)]


def _pillow_page(image: ImageFile.ImageFile, data: bytes) -> Page:
    size = image.size
    factor = _reduction(*size)
    if image.format == "PNG" and data[PNG_DEPTH_OFFSET] == 16:
        import imagecodecs  # Pillow would keep only the high byte of 16-bit colour

        bounds.check_png_length(data, (8 * size[0] + 8) * size[1])
        samples = np.atleast_3d(imagecodecs.png_decode(data))
        pixels = _working_copy(samples, factor, alpha=samples.shape[2] in (2, 4))
        # Pillow decodes a whole PNG in search of late EXIF, unless asked through the base class.
        return _upright(pixels, size, Image.Image.getexif(image).get(ExifTags.Base.Orientation))

    if image.format == "JPEG":
        bounds.check_scans(data)
    image.draft(None, (size[0] // factor, size[1] // factor))  # JPEG skips the detail we would drop
    factor //= round(size[0] / image.width)
    grey = image.mode in ("1", "L", "LA")
    mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    bands = []
    for rows in _bands(*image.size, factor):
        whole = rows.stop - rows.start == image.height
        band = image if whole else image.crop((0, rows.start, image.width, rows.stop))
        samples = np.atleast_3d(np.asarray(band if band.mode == mode else band.convert(mode)))
        bands.append(_reduce(_on_white(samples) if mode.endswith("A") else samples, factor))
    return _upright(np.concatenate(bands), size, image.getexif().get(ExifTags.Base.Orientation))


def _tiff_pages(data: bytes) -> list[Page]:
    with open_tiff(data) as stacks:
        return _series_pages(stacks)


@contextmanager
def open_tiff(data: bytes) -> Iterator[list["tifffile.TiffPageSeries"]]:
    """The series that hold pictures at full size, once they are known to be safe to unpack."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data), is_lsm=False, **PLAIN_TIFF) as tiff:
        # One by one, since pages can form a ring.
        pages = list(itertools.islice(tiff.pages, MAX_PLANES + 1))
        _check_planes(len(pages))
        if tiff.is_ome:
            _check_planes(bounds.ome_planes(tiff.pages.first.description) / 3)  # RGB counts as channels there
        if any(np.add(page.dataoffsets, page.databytecounts).max() > len(data) for page in pages):
            raise ValueError("pixels beyond the end of the file")
        if sum(sum(page.databytecounts) for page in pages) > MAX_BYTES:
            raise ValueError("the same bytes over and over")
    with tifffile.TiffFile(io.BytesIO(data), _multifile=False, **PLAIN_TIFF) as tiff:
        stacks = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series[:1]
        for series in stacks:
            _check_size(series.keyframe.imagewidth, series.keyframe.imagelength)
        if (unpacked := sum(series.nbytes for series in stacks)) > MAX_BYTES:
            raise InputError(
                f"the TIFF unpacks to more than the limit of {MAX_BYTES // 10**6:,} MB; "
                "export a projection, a single page or a smaller copy"
            )
        _check_planes(sum(_plane_count(series) for series in stacks))
        for series in stacks:
            bounds.check_pieces(series, data)
        with _in_turn(unpacked):
            yield stacks


def _series_pages(stacks: list["tifffile.TiffPageSeries"]) -> list[Page]:
    found = []
    pages_before = 0
    for series in stacks:
        stack = tiff_stack(series)
        # A dim plane is given more gain than the brightest, but not so much that a blank turns grey.
        least_bits = max(_full_scale(plane)[1] for planes in stack for plane in planes) - 2
        for page, channel in np.ndindex(stack.shape[:2]):
            picture = _tiff_page(stack[page, channel], series.keyframe, least_bits)
            names = [f"page {pages_before + page + 1}"] * (len(stacks) > 1 or len(stack) > 1)
            names += [f"channel {channel + 1}"] * (stack.shape[1] > 1)
            found.append(Page(picture.pixels, picture.size, ", ".join(names)))
        pages_before += len(stack)
    if not found:
        raise ValueError("no pages")
    return found


def _check_planes(count: float) -> None:
    if count > MAX_PLANES:
        raise InputError(
            f"the file has more than {MAX_PLANES} pages and channels; export a projection or a single page"
        )


def _colour_samples(page: "tifffile.TiffPage") -> int:
    """How many of a pixel's samples make one picture: all, unless they are a microscope's channels."""
    channels = page.photometric in (0, 1) and not _has_alpha(page)
    return 1 if channels else page.samplesperpixel


def _has_alpha(page: "tifffile.TiffPage") -> bool:
    return len(page.extrasamples) == 1 and page.extrasamples[0] != 0


def _plane_count(series: "tifffile.TiffPageSeries") -> int:
    page = series.keyframe
    return series.size // (page.imagewidth * page.imagelength * _colour_samples(page))


def tiff_stack(series: "tifffile.TiffPageSeries") -> NDArray[Any]:
    """A series as (pages, channels, height, width, samples)."""
    page = series.keyframe
    samples = _colour_samples(page)
    channel_axes = "C" if samples > 1 else "CS"
    last = [series.axes.index(axis) for axis in dict.fromkeys(channel_axes + "YXS") if axis in series.axes]
    values = np.moveaxis(series.asarray(maxworkers=1), last, range(-len(last), 0))
    channels = math.prod(series.sizes.get({"C": "channel", "S": "sample"}[axis], 1) for axis in channel_axes)
    return values.reshape(-1, channels, page.imagelength, page.imagewidth, samples)


def _tiff_page(samples: NDArray[Any], page: "tifffile.TiffPage", least_bits: int) -> Page:
    from tifffile import PHOTOMETRIC

    size = (page.imagewidth, page.imagelength)
    factor = _reduction(*size)
    jpeg = page.compression == bounds.JPEG_COMPRESSION  # its codec returns RGB
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = _to_bytes(page.colormap.T, _full_scale(page.colormap))
        pixels = np.concatenate(
            [_reduce(palette[samples[rows, :, 0]], factor) for rows in _bands(*size, factor)]
        )
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        inks = _working_copy(samples[..., :4], factor, alpha=False)
        pixels = np.asarray(Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes()).convert("RGB"))
    elif page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or jpeg:
        alpha = _has_alpha(page)
        pixels = _working_copy(
            samples if alpha else samples[..., :3], factor, alpha=alpha, least_bits=least_bits
        )
    elif page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = 255 - _working_copy(samples[..., :1], factor, alpha=False)
    else:
        raise InputError("the TIFF is in an unusual colour space; export it as RGB or grey")
    return _upright(pixels, size, page.tags.valueof("Orientation"))


def _working_copy(
    samples: NDArray[Any], factor: int, *, alpha: bool, least_bits: int = 0
) -> NDArray[np.uint8]:
    """(height, width, samples) of any number type, as reduced 8-bit pixels without transparency."""
    colours = samples[..., :-1] if alpha else samples
    black, bits = _full_scale(colours)
    scale = (black, max(bits, least_bits))
    opaque = _full_scale(samples[..., -1]) if alpha else scale
    bands = []
    for rows in _bands(samples.shape[1], samples.shape[0], factor):
        band = _to_bytes(colours[rows], scale)
        if alpha:
            band = _on_white(np.dstack([band, _to_bytes(samples[rows, :, -1], opaque)]))
        bands.append(_reduce(band, factor))
    return np.concatenate(bands)


def _full_scale(values: NDArray[Any]) -> tuple[float, int]:
    """The black level, and the bits that the camera filled: 0 stands for a range of 0 to 1.

    Files rarely say that 12 bits are stored in 16, so the values decide. A few hot pixels do not.
    """
    if values.dtype == np.uint8:
        return 0, 8
    step = max(1, min(values.shape[:2]) // 256)
    sample = np.nan_to_num(values[::step, ::step].astype(np.float32), posinf=0, neginf=0)
    low, high = np.quantile(sample, [0.0001, 0.9999], method="nearest").tolist()
    black = min(low, 0)
    if values.dtype.kind in "fb" and high - black < 2:
        return black, 0
    return black, max(8, 2 * math.ceil(math.log2(high - black + 1) / 2))


def _to_bytes(values: NDArray[Any], scale: tuple[float, int]) -> NDArray[np.uint8]:
    if values.dtype == np.uint8:
        return values
    black, bits = scale
    levels = np.nan_to_num(values.astype(np.float32), copy=False, posinf=2.0**bits, neginf=0) - black
    # Dropping low bits undoes both ways of widening a byte: shifting it, and repeating its bits.
    levels = levels * 255 + 0.5 if bits == 0 else levels / 2.0 ** (bits - 8)
    return np.clip(levels, 0, 255).astype(np.uint8)


def _on_white(samples: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lay a picture whose last sample is its opacity over a white sheet."""
    ink = (255 - samples[..., :-1]) * samples[..., -1:].astype(np.uint16)
    return (255 - (ink + 127) // 255).astype(np.uint8)


def _reduce(samples: NDArray[np.uint8], factor: int) -> NDArray[np.uint8]:
    if factor == 1:
        return samples
    size = (math.ceil(samples.shape[1] / factor), math.ceil(samples.shape[0] / factor))
    return np.atleast_3d(cv2.resize(samples, size, interpolation=cv2.INTER_AREA)).astype(np.uint8, copy=False)


def _upright(pixels: NDArray[np.uint8], size: tuple[int, int], orientation: Any) -> Page:
    transposed, rows, columns = ORIENTATIONS.get(orientation, (False, 1, 1))
    if transposed:
        pixels, size = pixels.swapaxes(0, 1), (size[1], size[0])
    return Page(
        np.ascontiguousarray(pixels[::rows, ::columns, 0 if pixels.shape[2] == 1 else slice(3)]), size
    )
