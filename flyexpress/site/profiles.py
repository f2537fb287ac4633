"""An image's three profiles, as pictures and as numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image as Pillow

from flyexpress.catalog.models import Image
from flyexpress.imaging.frames import Frame
from flyexpress.imaging.stain import Threshold, extract_stain
from search.bits import to_masks, unpack_blobs
from search.blobs import BLOB_FIELDS
from search.eigen import EIGEN_SIZE
from search.profile_pictures import blob_picture, eigen_picture, wavelet_picture

# By the name in a picture's address: its caption, and how to draw it from the image and its upright frame.
PROFILE_PICTURES: dict[str, tuple[str, Callable[[Image, Frame], Pillow.Image]]] = {
    "blobs": ("Blobs", lambda image, frame: blob_picture(frame, unpack_blobs(image.profile.blobs))),
    "weighted-blobs": (
        "Blobs, weighted by intensity",
        lambda image, frame: blob_picture(frame, unpack_blobs(image.profile.weighted_blobs)),
    ),
    "eigen": (
        "Eigen-profile of the pattern",
        lambda image, frame: eigen_picture(np.array(image.pattern.eigen or [0.0] * EIGEN_SIZE)),
    ),
    "image-eigen": (
        "Eigen-profile of the image",
        lambda image, frame: eigen_picture(np.array(image.profile.image_eigen)),
    ),
    "wavelet": (
        "Level-2 Haar wavelets",
        lambda image, frame: wavelet_picture(extract_stain(frame, Threshold(image.threshold))),
    ),
}


def profile_values(image: Image) -> dict[str, Any]:
    """An unstained image has empty profiles, but for that of the grey frame."""
    pattern, profile = image.pattern, image.profile

    def blobs(data: bytes | memoryview) -> list[dict[str, float]]:
        return [dict(zip(BLOB_FIELDS, blob, strict=True)) for blob in unpack_blobs(data).tolist()]

    return {
        "stain_version": pattern.version,
        "masks": to_masks(pattern.masks).astype(int).tolist(),
        "blob_version": profile.blob_version,
        "blobs": blobs(profile.blobs),
        "weighted_blobs": blobs(profile.weighted_blobs),
        "eigen_version": pattern.eigen_version,
        "eigen_basis": pattern.eigen_key or "all",
        "pattern_eigen": pattern.eigen or [],
        "image_eigen": profile.image_eigen,
        "wavelet": pattern.wavelet or [],
    }
