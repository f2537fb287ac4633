"""Keeping an embryo's nuclei or profiles, so that a new model need not read its original again."""

import io
import json
from typing import Any

import numpy as np

from flyexpress.catalog import storage
from staging.cycle14.embryos import Embryo, Nuclei, Profiles

STATED = ("name", "channels", "cycle", "notes")  # what curators may correct is kept with the images


def store_measurements(embryo: Embryo) -> str:
    stated = json.dumps({name: getattr(embryo, name) for name in STATED})
    arrays: dict[str, Any] = vars(embryo.profiles if embryo.nuclei is None else embryo.nuclei)
    packed = io.BytesIO()
    np.savez(packed, stated=stated, **arrays)
    return storage.store("measurements", packed.getvalue())


def read_measurements(name: str | None) -> Embryo:
    arrays = dict(np.load(io.BytesIO(storage.read(name))))
    stated: dict[str, Any] = {
        field: tuple(value) if isinstance(value, list) else value
        for field, value in json.loads(arrays.pop("stated").item()).items()
    }
    if "dv" in arrays:
        return Embryo(**stated, nuclei=Nuclei(**arrays))
    return Embryo(**stated, profiles=Profiles(**arrays))
