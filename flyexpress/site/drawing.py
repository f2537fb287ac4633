"""Pictures for pages."""

import base64
import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from flyexpress.catalog.photographs import Field
from flyexpress.catalog.stages import STAGES
from flyexpress.imaging.frames import FRAME_SIZE, Frame
from flyexpress.imaging.pictures import pattern_picture, preview
from staging.stager import Stager

REGION_COLOUR = (230, 97, 1)  # orange: never mistaken for stain, and safe for colour-blind readers
OVERLAY_COLOURS = {"only the query": "#e69f00", "only the hit": "#56b4e9", "shared": "#1b1f3b"}


def encode(picture: Pillow.Image, form: str) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, form, quality=90, compress_level=2)
    return encoded.getvalue()


def data_url(picture: Pillow.Image, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(encode(picture, form)).decode()}"


def frame_picture(frame: Frame) -> Pillow.Image:
    return Pillow.fromarray(frame).resize(FRAME_SIZE, Pillow.Resampling.BICUBIC)


def sketch(found: Field) -> dict[str, Any]:
    """A photograph with its embryos' outlines and its planes, as `site/photograph.svg` draws it."""
    width, height = found.photo.size
    embryos = [
        {
            "points": " ".join(f"{x:.1f},{y:.1f}" for x, y in embryo.outline),
            "centre": [round(float(value)) for value in embryo.outline.mean(axis=0)],
            "problem": embryo.problem,
            "framed": embryo.framed,
        }
        for embryo in found.embryos
    ]
    return {
        "preview": data_url(preview(found.photo), "jpeg"),
        "width": width,
        "height": height,
        "type_size": max(width // 32, 1),
        "embryos": embryos,
        "plane": found.plane,
        "planes": list(found.photo.planes),
        "fluorescent": found.photo.fluorescent,
    }


@lru_cache(maxsize=2)
def stage_pictures(stager: Stager) -> list[dict[str, Any]]:
    """Each stage's reference embryo, plain and with the regions that the group lasso weighs."""
    pictures = []
    for stage, reference, weights in zip(STAGES, stager.references, stager.region_weights, strict=True):
        plain = frame_picture(reference)
        regions = _tinted(plain, weights / max(weights.max(), 1e-12), Pillow.Resampling.NEAREST)
        pictures.append(
            {"stage": stage, "reference": data_url(plain, "jpeg"), "regions": data_url(regions, "jpeg")}
        )
    return pictures


def overlay_picture(frame: Frame, query: NDArray[np.bool_], hit: NDArray[np.bool_]) -> Pillow.Image:
    """Two middle masks on the hit's silhouette."""
    return pattern_picture(frame, np.stack([query, hit, query & hit]), tuple(OVERLAY_COLOURS.values()))


def evidence_picture(frame: Frame, evidence: NDArray[np.floating]) -> Pillow.Image:
    return _tinted(frame_picture(frame).convert("L"), evidence, Pillow.Resampling.BICUBIC)


def _tinted(
    picture: Pillow.Image, strength: NDArray[np.floating], resample: Pillow.Resampling
) -> Pillow.Image:
    opacity = Pillow.fromarray((220 * strength).astype(np.uint8)).resize(FRAME_SIZE, resample)
    return Pillow.composite(Pillow.new("RGB", FRAME_SIZE, REGION_COLOUR), picture.convert("RGB"), opacity)
