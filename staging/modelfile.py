"""Nested dataclasses of arrays, kept in an `.npz` file under dotted names, with a card and a checksum."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from flyexpress.errors import InputError

KIND = "flyexpress staging model"
FORMAT = 1  # raise it when the arrays, or the features that they apply to, change their meaning

Record = TypeVar("Record")


def flatten(record: Any) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= {f"{field.name}.{name}": array for name, array in flatten(value).items()}
        else:
            arrays[field.name] = np.asarray(value)
    return arrays


def checksum(record: Any) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(flatten(record).items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def write(target: Path | BinaryIO, record: Any, card: dict[str, Any]) -> None:
    """A path is replaced only once the whole file is written."""
    if isinstance(target, Path):
        partial = target.with_name(f"{target.name}.partial")
        try:
            with partial.open("wb") as file:
                write(file, record, card)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        return
    header = {"kind": KIND, "format": FORMAT, "version": checksum(record), "card": card}
    np.savez_compressed(target, header=np.array(json.dumps(header)), **flatten(record))  # type: ignore[arg-type]


def read(source: Path | BinaryIO, kind: type[Record]) -> tuple[Record, dict[str, Any]]:
    """The record and its card."""
    name = Path(str(source if isinstance(source, Path) else getattr(source, "name", "the file"))).name
    way_out = "Copy it again, or rebuild it with `flyexpress train staging`"
    try:
        with zipfile.ZipFile(source) as archive:
            header = (
                json.loads(str(_member(archive, "header"))) if "header.npy" in archive.namelist() else None
            )
            if not isinstance(header, dict) or header.get("kind") != KIND:
                raise InputError(f"{name} is not a staging model. Use a file from `flyexpress train staging`")
            if header["format"] != FORMAT:
                raise InputError(
                    f"{name} is a staging model of format {header['format']}, and this FlyExpress reads "
                    f"format {FORMAT}. Upgrade FlyExpress, or train the model again"
                )
            record = _assemble(kind, archive)
        if checksum(record) != header["version"]:
            raise InputError(f"{name} is damaged: its arrays do not match its checksum. {way_out}")
        return record, dict(header["card"])
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}. Check the path") from error
    except (
        OSError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{name} is damaged, or is not a staging model. {way_out}") from error


def _member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _assemble(kind: Any, archive: zipfile.ZipFile, prefix: str = "") -> Any:
    values = {}
    for field in fields(kind):
        if is_dataclass(field.type):
            values[field.name] = _assemble(field.type, archive, f"{prefix}{field.name}.")
        else:
            array = _member(archive, prefix + field.name)
            values[field.name] = array if array.ndim else array.item()
    return kind(**values)
