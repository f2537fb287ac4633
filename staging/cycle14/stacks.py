"""The channels of a confocal image file, in the microscope's own units."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flyexpress.errors import InputError
from flyexpress.imaging.containers import (
    PILLOW_READERS,
    TIFF_SIGNATURES,
    VENDOR_SIGNATURES,
    open_tiff,
    read_pages,
    tiff_stack,
)
from staging.cycle14.channels import MOST_CHANNELS, numbered

if TYPE_CHECKING:
    import tifffile

PAGES_AS_CHANNELS = 5  # more pages of one channel each are taken for optical sections
SATURATED = 0.02  # the share of a picture at its top value
_NAME = re.compile(r"\w[\w ()'+-]{0,29}")  # Fiji also labels pages with their file's name and their numbers
_OME_CHANNEL = re.compile(r'<Channel\s[^>]{0,500}?\bName="([^"]*)"')


@dataclass(frozen=True)
class Stack:
    planes: NDArray[Any]  # (channels, height, width)
    channels: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def saturation(self) -> tuple[str, ...]:
        """A note for each channel whose stripes may have lost their peaks."""
        return tuple(
            f"{name} is saturated in {share:.0%} of the picture; use less gain"
            for name, plane in zip(self.channels, self.planes[:, ::4, ::4], strict=True)
            if SATURATED < (share := np.mean(plane == plane.max())) < 0.5
        )


def is_image(data: bytes) -> bool:
    binary = b"\0" in data[:4096]  # a table may begin with "BM"
    signatures = (*TIFF_SIGNATURES, *VENDOR_SIGNATURES)
    return data.startswith(signatures) or (
        binary and any(re.match(s, data, re.DOTALL) for s in PILLOW_READERS)
    )


def read_stack(data: bytes) -> Stack:
    """Optical sections are projected by their maximum."""
    pages = read_pages(data)  # it holds the limits, and names what is wrong with a file
    if data.startswith(TIFF_SIGNATURES):
        return _tiff(data)
    planes = np.moveaxis(np.atleast_3d(pages[0].pixels), 2, 0)
    return Stack(planes, numbered(len(planes)))


def _tiff(data: bytes) -> Stack:
    with open_tiff(data) as found:
        tiff = found[0].keyframe.parent
        _check_single(tiff)
        stacks = [tiff_stack(series) for series in found]
        names = _names(tiff)
    alike = [stack for stack in stacks if stack.shape[1:] == stacks[0].shape[1:]]  # no thumbnails
    sections = np.moveaxis(np.concatenate(alike), 4, 2)
    if sections.shape[2] in (2, 4) and sections[:, :, -1].min() == sections[:, :, -1].max():
        sections = sections[:, :, :-1]  # opacity
    sections = sections.reshape(len(sections), -1, *sections.shape[3:])
    notes: tuple[str, ...] = ()
    if sections.shape[1] == 1 and 1 < len(sections) <= PAGES_AS_CHANNELS:  # Fiji calls any pages slices
        sections = sections.swapaxes(0, 1)
        if "Z" in found[0].axes:
            notes += (f"its {sections.shape[1]} slices were taken for channels; if not, project them",)
    count = sections.shape[1]
    if count > MOST_CHANNELS:
        raise InputError(f"the file has {count} channels, over the limit of {MOST_CHANNELS}; export fewer")
    named = len(set(names[:count])) == count and all(map(_NAME.fullmatch, names[:count]))
    notes += (f"its {len(sections)} sections were projected by their maximum",) * (len(sections) > 1)
    return Stack(sections.max(axis=0), tuple(names[:count]) if named else numbered(count), notes)


def _check_single(tiff: "tifffile.TiffFile") -> None:
    """Only optical sections may be projected. Moments or places would blend into a pattern that never was."""
    first = tiff.series[0]
    sizes = dict(zip(first.axes, first.shape, strict=True))
    if sizes.get("T", 1) > 1:
        raise InputError(
            f"it is a time-lapse of {sizes['T']} time points, which have no one age; save each as a file of "
            "its own. If they are optical sections, mark them so (in Fiji, Image > Properties)"
        )
    scenes = sum(series.shape == first.shape for series in tiff.series) if tiff.is_ome else 1
    places = scenes * math.prod(sizes.get(axis, 1) for axis in "PMR")  # positions, mosaics and tiles
    if places > 1:
        raise InputError(f"it holds {places} positions or tiles; save each whole embryo as a file of its own")


def _names(tiff: "tifffile.TiffFile") -> list[str]:
    if tiff.ome_metadata:
        return _OME_CHANNEL.findall(tiff.ome_metadata)
    labels = (tiff.imagej_metadata or {}).get("Labels", [])
    return [labels] if isinstance(labels, str) else list(map(str, labels))
