"""Originals and frames, kept by content hash through Django's storage API."""

import hashlib
import io

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image as Pillow

from flyexpress.imaging.frames import Frame


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def store(folder: str, data: bytes, digest: str | None = None) -> str:
    """Keep `data` and return its name. A copy that an interrupted run left short is written again."""
    digest = digest or sha256(data)
    name = f"{folder}/{digest[:2]}/{digest}"
    if not (default_storage.exists(name) and default_storage.size(name) == len(data)):
        default_storage.save(name, ContentFile(data))
    return name


def read(name: str | None) -> bytes:
    with default_storage.open(str(name)) as file:
        return file.read()


def encode_frame(frame: Frame) -> bytes:
    """As PNG. Pillow's encoder would take a quarter of an import's time."""
    return cv2.imencode(".png", frame if frame.ndim == 2 else frame[..., ::-1])[1].tobytes()


def decode_frame(data: bytes) -> Frame:
    return np.asarray(Pillow.open(io.BytesIO(data), formats=["PNG"]))


def store_frame(frame: Frame) -> str:
    return store("frames", encode_frame(frame))


def read_frame(name: str | None) -> Frame:
    return decode_frame(read(name))
