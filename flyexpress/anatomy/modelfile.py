"""An anatomy model's `.npz` file: its arrays under dotted names, and a header with the card."""

import json
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from flyexpress.anatomy.embedding import Embedding
from flyexpress.anatomy.evidence import Maps
from flyexpress.anatomy.features import Encoder
from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE
from staging.features import Floats
from staging.modelfile import checksum, flatten

KIND = "flyexpress anatomy model"
FORMAT = 1  # raise it when the arrays change their meaning, or embedding.py the vector that it makes
PROBE_TOLERANCE = 0.01  # of the features' length; far above what two processors differ by
WAY_OUT = "Copy it again, or rebuild it with `flyexpress train anatomy`"


@dataclass(frozen=True)
class Parameters:
    """Everything that training learns. The last feature is the constant 1."""

    terms: NDArray[np.str_]
    encoder: Encoder
    probe: Floats  # what `probe` gave at training
    range_weights: Floats  # (features + 1, ranges), giving log probabilities
    term_weights: Floats  # (ranges, features + 1, terms), giving log odds
    exists: NDArray[np.bool_]  # (ranges, terms)
    territories: Maps  # (ranges, terms, 16, 40)
    embedding: Embedding


def probe(encoder: Encoder) -> Floats:
    """The features of an invented embryo. They change whenever the code that makes them does."""
    across, down = np.meshgrid(*(np.linspace(-1, 1, side) for side in SMALL_SIZE))
    grey = 170 + 40 * np.sin(12 * across + 5 * down**2) + 30 * np.cos(7 * down * across + 1)
    return encoder.encode([np.where(np.hypot(across, down) < 1, grey, 255).astype(np.uint8)])[0]


def write(target: Path | BinaryIO, parameters: Parameters, card: dict[str, Any]) -> None:
    """A path is replaced only once the whole file is written."""
    header = {"kind": KIND, "format": FORMAT, "version": checksum(parameters), "card": card}
    arrays: dict[str, Any] = {"header": json.dumps(header), **flatten(parameters)}
    if not isinstance(target, Path):
        return np.savez_compressed(target, **arrays)
    partial = target.with_name(f"{target.name}.partial.npz")
    try:
        np.savez_compressed(partial, **arrays)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def read(source: Path | BinaryIO) -> tuple[Parameters, dict[str, Any]]:
    name = source.name if isinstance(source, Path) else Path(str(getattr(source, "name", "the file"))).name
    stale = f"{name} was trained by another version of FlyExpress, on other features. Train it again"
    try:
        with ZipFile(source) as archive:
            arrays = {
                member.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
                for member in archive.namelist()
            }
        header = json.loads(str(arrays["header"]))
        if header["kind"] != KIND:
            raise InputError(f"{name} is not an anatomy model. Use a file from `flyexpress train anatomy`")
        if header["format"] != FORMAT:
            raise InputError(stale)
        parameters, card = _assemble(arrays), dict(header["card"])
        if checksum(parameters) != header["version"]:
            raise InputError(f"{name} is damaged: its arrays do not match its checksum. {WAY_OUT}")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}. Check the path") from error
    except (
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
        BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{name} is damaged, or is not an anatomy model. {WAY_OUT}") from error
    if not _same_features(parameters):
        raise InputError(stale)
    return parameters, card


def _assemble(arrays: dict[str, Any]) -> Parameters:
    parts: dict[str, Any] = {
        name: kind(*(arrays[f"{name}.{field.name}"] for field in fields(kind)))
        for name, kind in (("encoder", Encoder), ("embedding", Embedding))
    }
    return Parameters(*((arrays | parts)[field.name] for field in fields(Parameters)))


def _same_features(parameters: Parameters) -> bool:
    try:
        return bool(np.linalg.norm(probe(parameters.encoder) - parameters.probe) <= PROBE_TOLERANCE)
    except ValueError:  # even their number has changed
        return False
