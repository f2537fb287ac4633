"""Nested dataclasses of arrays, kept in an `.npz` file under dotted names, with a card and a checksum."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Generic, Self, TypeVar

import numpy as np

from flyexpress.errors import InputError

DAMAGE = (OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)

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


@dataclass(frozen=True)
class ModelFile(Generic[Record]):
    """The file format of one kind of model."""

    kind: str  # as in `flyexpress train KIND`
    format: int  # raise it when the arrays, or the features that they apply to, change their meaning
    record: type[Record]
    fits: Callable[[Record], bool] = lambda record: True  # whether this release can apply the arrays

    def write(self, target: Path | BinaryIO, record: Record, card: dict[str, Any]) -> None:
        """A path is replaced only once the whole file is written."""
        if isinstance(target, Path):
            partial = target.with_name(f"{target.name}.partial")
            try:
                with partial.open("wb") as file:
                    self.write(file, record, card)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
            return
        header = {"kind": self._label, "format": self.format, "version": checksum(record), "card": card}
        arrays: dict[str, Any] = {"header": json.dumps(header), **flatten(record)}
        np.savez_compressed(target, **arrays)

    def read(self, source: Path | BinaryIO) -> tuple[Record, dict[str, Any]]:
        """The record and its card."""
        name = Path(str(getattr(source, "name", "the file"))).name
        way_out = f"Copy it again, or rebuild it with `flyexpress train {self.kind}`"
        foreign = InputError(f"{name} is damaged, or holds no {self.kind} model. {way_out}")
        try:
            with zipfile.ZipFile(source) as archive:
                header = json.loads(str(_member(archive, "header")))
                if header["kind"] != self._label:
                    raise foreign
                if header["format"] != self.format:
                    raise InputError(
                        f"{name} is of format {header['format']}, and this FlyExpress reads format "
                        f"{self.format}. Upgrade FlyExpress, or train the model again"
                    )
                record, card = _assemble(self.record, archive), dict(header["card"])
            if checksum(record) != header["version"]:
                raise InputError(f"{name} is damaged: its arrays do not match its checksum. {way_out}")
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise InputError(f"{name} cannot be opened: {error.strerror}. Check the path") from error
        except DAMAGE as error:
            raise foreign from error
        if not self.fits(record):
            raise InputError(f"{name} is damaged, or was trained on other features. {way_out}")
        return record, card

    @property
    def _label(self) -> str:
        return f"flyexpress {self.kind} model"


class TrainedModel(Generic[Record]):
    """Learned arrays with their card. Read-only once made, so threads may share one."""

    file: ClassVar[ModelFile[Any]]

    def __init__(self, parameters: Record, card: dict[str, Any]) -> None:
        self.parameters = parameters
        self.card = card

    @classmethod
    def load(cls, source: Path | BinaryIO) -> Self:
        return cls(*cls.file.read(source))

    def save(self, target: Path | BinaryIO) -> None:
        self.file.write(target, self.parameters, self.card)

    @cached_property
    def version(self) -> str:
        """A hash of the learned arrays. The card is no part of it."""
        return checksum(self.parameters)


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
