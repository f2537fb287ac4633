"""From the bytes of an image file to the one plane of it that is analysed."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.errors import InputError
from flyexpress.imaging.aperture import aperture, corners
from flyexpress.imaging.containers import MAX_BYTES, MAX_PIXELS, MAX_PLANES, Page, read_pages
from flyexpress.imaging.shapes import fill, rescale

__all__ = ["IMAGE_SUFFIXES", "MAX_BYTES", "MAX_PIXELS", "MAX_PLANES", "VENDOR_SUFFIXES", "Photo", "decode"]

IMAGE_SUFFIXES = frozenset({".bmp", ".jpe", ".jpeg", ".jfif", ".jpg", ".png", ".tif", ".tiff", ".webp"})
VENDOR_SUFFIXES = frozenset({".czi", ".lif", ".nd2"})

COLOURS = ("red", "green", "blue")
RGB_AS_CHANNELS = ["channel 1", "channel 2", "channel 3"]  # how ImageJ saves 16-bit colour
GLANCE_SIDE = 64  # pixels along each side of the copy that planes are judged on
DARK_FIELD = 100  # grey level; the dimmest brightfield background among BDGP's thumbnails is near 120
BRIGHT_FIELD = 150
LEAST_SIGNAL = 8  # grey levels above the field; a channel with less is empty, and is not amplified


@dataclass(frozen=True)
class Photo:
    """One plane of a photograph, upright, in 8 bits."""

    pixels: NDArray[np.uint8]  # (h, w) or (h, w, 3); a reduced copy where the photograph is large
    size: tuple[int, int]  # the photograph's true width and height
    plane: int = 0
    planes: tuple[str, ...] = ()  # a label for each choice of plane; empty when there is no choice
    fluorescent: bool = False  # bright on dark
    tissue: NDArray[np.uint8] | None = None  # (h, w): all fluorescent planes in one, to find embryos in


def decode(data: bytes, plane: int | None = None) -> Photo:
    """Read an image file, taking the plane of that index, or else the one with most pattern in it."""
    pages = [channel for page in read_pages(data) for channel in _channels(page)]
    dark = [_is_dark_field(page.pixels) for page in pages]
    if any(dark):  # a channel with nothing in it shows only the camera's offset, at any level
        dark = [
            d or bool(np.ptp(_glance(p.pixels)) < 2 * LEAST_SIGNAL) for p, d in zip(pages, dark, strict=True)
        ]
    elif [page.label for page in pages if page.pixels.ndim == 2] == RGB_AS_CHANNELS:
        pages, dark = [Page(np.dstack([page.pixels for page in pages]), pages[0].size)], [False]
    if plane is None:
        plane = _most_informative(pages, dark) if len(pages) > 1 else 0
    elif not 0 <= plane < len(pages):
        raise InputError(f"there is no plane {plane + 1}, as the file has {len(pages)}; choose one of those")
    chosen = pages[plane]
    glowing = [p.pixels for p, d in zip(pages, dark, strict=True) if d and p.size == chosen.size]
    return Photo(
        pixels=chosen.pixels,
        size=chosen.size,
        plane=plane,
        planes=tuple(page.label for page in pages) if len(pages) > 1 else (),
        fluorescent=dark[plane],
        tissue=_merge(glowing) if glowing else None,
    )


def _glance(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A small grey copy, in which a colour counts as its brightest channel."""
    step = max(1, min(pixels.shape[:2]) // (2 * GLANCE_SIDE))
    sample = pixels[::step, ::step]
    if sample.ndim == 3:
        sample = np.maximum(np.maximum(sample[..., 0], sample[..., 1]), sample[..., 2])
    return np.asarray(cv2.resize(sample, (GLANCE_SIDE, GLANCE_SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _is_dark_field(pixels: NDArray[np.uint8]) -> bool:
    """Whether the rim of the field of view is dark, and what lies within it is brighter."""
    if np.sort(corners(pixels).max(axis=1))[1] >= BRIGHT_FIELD and pixels[::8, ::8].mean() > DARK_FIELD:
        return False
    glance = _glance(pixels)
    view = rescale(aperture(pixels), pixels.shape[1::-1], glance.shape)
    seen = fill(view, (GLANCE_SIDE, GLANCE_SIDE))
    within = cv2.erode(seen, np.ones((7, 7), np.uint8), borderValue=0)
    field = float(np.median(glance[seen > within]))
    darkest, brightest = np.quantile(glance[within > 0] if within.any() else glance, [0.005, 0.995])
    # A camera's offset can lift a dark field to the level of a dim bright one, so the signal decides.
    glows = brightest - field >= max(field - darkest, field * (0.4 if field < DARK_FIELD else 0.6))
    return bool(field < 2 * LEAST_SIGNAL or (field < BRIGHT_FIELD and glows))


def _channels(page: Page) -> list[Page]:
    """A fluorescent colour picture is up to three separate stains; any other picture is one."""
    if page.pixels.ndim == 2 or not _is_dark_field(page.pixels):
        return [page]
    channels = [np.ascontiguousarray(page.pixels[..., index]) for index in range(3)]
    if all(np.array_equal(channels[0], other) for other in channels[1:]):
        return [Page(channels[0], page.size, page.label)]
    return [
        Page(channel, page.size, f"{page.label}, {colour}" if page.label else colour)
        for channel, colour in zip(channels, COLOURS, strict=True)
    ]


def _merge(channels: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """The mean of fluorescent planes, stretched so that a dim exposure fills the range."""
    total = np.zeros(channels[0].shape, np.float32)
    for channel in channels:
        total += channel
    top = max(float(np.quantile(total[::4, ::4], 0.999)), LEAST_SIGNAL)
    return np.asarray(cv2.convertScaleAbs(total, alpha=255 / top), np.uint8)


def _most_informative(pages: list[Page], dark: list[bool]) -> int:
    """The plane that varies most within the specimen: a stain, not a counterstain or a blank."""
    largest = max(page.size[0] * page.size[1] for page in pages)
    glances = [_glance(page.pixels) for page in pages]
    inside = np.ones((GLANCE_SIDE, GLANCE_SIDE), np.uint8)
    if any(dark):
        merged = _merge([glance for glance, is_dark in zip(glances, dark, strict=True) if is_dark])
        field = float(np.quantile(merged, 0.1))
        lit = cv2.erode((merged > field + 0.1 * (255 - field)).astype(np.uint8), np.ones((3, 3)))
        inside = np.asarray(lit, np.uint8) if lit.any() else inside

    def information(index: int) -> tuple[bool, float]:
        values = glances[index][inside > 0]
        width, height = pages[index].size
        return 4 * width * height > largest, float(values.std() / (values.mean() + 2 * LEAST_SIGNAL))

    return max(range(len(pages)), key=information)
