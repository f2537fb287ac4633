"""Checks on image files that state a small picture, and would make a decoder work without end."""

import math
import re
import struct
import zlib
from typing import TYPE_CHECKING

from flyexpress.errors import InputError

if TYPE_CHECKING:
    import tifffile

MOST_SCANS = 100  # of a JPEG, each a pass over the whole picture; encoders write about ten
MOST_PIECES = 1_000_000  # strips or tiles of a TIFF series
USUAL_TILE = 2048 * 2048 * 4  # samples; a small picture may lie in a tile of this size
# TIFF's numbers for none, fax, LZW, Deflate, PackBits, LZMA and Zstandard, which stop at the stated size.
BOUNDED_COMPRESSIONS = {1, 2, 3, 4, 5, 8, 32946, 32773, 34925, 50000}
JPEG_COMPRESSION = 7
OME_COUNTS = ("PlaneCount", "NumPlanes")

_JPEG_SIZE = re.compile(rb"\xff[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf](?=\0..(....))", re.DOTALL)


def check_scans(jpeg: bytes) -> None:
    if jpeg.count(b"\xff\xda\0") > MOST_SCANS:
        raise InputError(f"the JPEG has more than {MOST_SCANS} scans; export it again")


def check_png_length(png: bytes, most: int) -> None:
    """libpng unpacks all the pixel data, however little of it the picture needs."""
    unpacker, at = zlib.decompressobj(), 8
    while at + 8 <= len(png):
        length, kind = struct.unpack_from(">L4s", png, at)
        packed = png[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        for start in range(0, len(packed), 1 << 14):
            most -= 0 if unpacker.eof else len(unpacker.decompress(packed[start : start + (1 << 14)]))
            if most < 0:
                raise ValueError("more pixels than the header states")
        at += length + 12


def ome_planes(description: str) -> float:
    """The most planes that OME-XML speaks of. tifffile makes room for all before it looks for any."""
    from defusedxml.ElementTree import ParseError, fromstring

    try:
        root = fromstring(description)
    except ParseError:
        return 0  # tifffile then reads the pages without it
    images, largest = 0.0, 0.0
    for element in root.iter():
        given = element.attrib
        if element.tag.endswith("Pixels"):
            images += math.prod(abs(int(given.get(f"Size{axis}", 1))) for axis in "ZCT")
        elif "Start" in given and "End" in given:  # a further axis, as a range of labels
            steps = (float(given["End"]) - float(given["Start"])) / float(given.get("Step", 1))
            largest = max(largest, steps)
        largest = max(largest, *(int(given.get(name, 0)) for name in OME_COUNTS))
    return max(images, largest)


def check_pieces(series: "tifffile.TiffPageSeries", data: bytes) -> None:
    """A strip or tile is unpacked whole, at its own size and not at the page's."""
    page = series.keyframe
    if page.compression not in (*BOUNDED_COMPRESSIONS, JPEG_COMPRESSION):
        raise InputError(
            "the TIFF is compressed in an unusual way; export it uncompressed, or with LZW or ZIP"
        )
    pieces, piece = math.prod(page.chunked), math.prod(page.chunks)
    if pieces * len(series) > MOST_PIECES or pieces * piece > 4 * page.size + USUAL_TILE:
        raise InputError("the TIFF's tiles are far too large or too many; export it again")
    if page.compression == JPEG_COMPRESSION:
        for frame in filter(None, series):
            for start, length in set(zip(frame.dataoffsets, frame.databytecounts, strict=True)):
                _check_inner_jpeg((page.jpegtables or b"") + data[start : start + length], piece)


def _check_inner_jpeg(jpeg: bytes, samples: int) -> None:
    check_scans(jpeg)
    if any(math.prod(struct.unpack(">2H", size)) > 4 * samples for size in _JPEG_SIZE.findall(jpeg)):
        raise ValueError("a JPEG larger than its tile")
