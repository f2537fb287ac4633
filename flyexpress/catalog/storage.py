"""Originals and frames, kept by content hash through Django's storage API."""

import hashlib
import io
from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image as Pillow

from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from flyexpress.runtime.database import exclusive
from flyexpress.runtime.stores import DELETING, stored_files


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def store(folder: str, data: bytes, digest: str | None = None) -> str:
    """Keep `data` and return its name. A copy that is short is written again."""
    digest = digest or sha256(data)
    name = f"{folder}/{digest[:2]}/{digest}"
    with suppress(FileNotFoundError):
        if default_storage.size(name) == len(data):
            return name
    default_storage.save(name, ContentFile(data))
    return name


def read(name: str | None) -> bytes:
    with default_storage.open(str(name)) as file:
        return file.read()


def discard(names: Iterable[str]) -> None:
    """Delete files that no committed row names any more. It waits while a backup takes its last files."""
    with exclusive(DELETING):
        for name in names:
            default_storage.delete(name)


def check_store() -> None:
    """Fail early on a machine that was given the site's database but not its files."""
    from flyexpress.catalog.models import File

    next(stored_files("models"), None)  # any listing proves that the store answers
    names = File.objects.order_by("-pk").values_list("content", flat=True)[:10]
    if names and not any(map(default_storage.exists, names)):
        raise InputError(
            "the database names files that are not in this machine's store. "
            "Give every machine the same FLYEXPRESS_S3_BUCKET"
        )


def encode_frame(frame: Frame) -> bytes:
    """As PNG. Pillow's encoder would take a quarter of an import's time."""
    return cv2.imencode(".png", frame if frame.ndim == 2 else frame[..., ::-1])[1].tobytes()


def decode_frame(data: bytes) -> Frame:
    return np.asarray(Pillow.open(io.BytesIO(data), formats=["PNG"]))


def store_frame(frame: Frame) -> str:
    return store("frames", encode_frame(frame))


def read_frame(name: str | None) -> Frame:
    return decode_frame(read(name))
