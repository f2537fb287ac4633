"""From a file's bytes to the embryos that a user asked for. Needs no database."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from flyexpress.errors import InputError
from flyexpress.imaging.decode import IMAGE_SUFFIXES, MAX_BYTES, VENDOR_SUFFIXES, Photo, decode
from flyexpress.imaging.standardize import Embryo, find_embryos

Choice = int | Literal["all"] | None  # which embryo, counted from 1; None is the central one


@dataclass(frozen=True)
class Field:
    """A photograph and all the embryos in it."""

    photo: Photo
    embryos: list[Embryo]

    @classmethod
    def of(cls, data: bytes, plane: int | None = None) -> "Field":
        """`plane` is counted from 1. Without it, the most informative one is used."""
        photo = decode(data, None if plane is None else plane - 1)
        return cls(photo, find_embryos(photo))

    @property
    def plane(self) -> int:
        return self.photo.plane + 1

    def choose(self, choice: Choice) -> dict[int, Embryo]:
        if choice == "all":
            return dict(enumerate(self.embryos, 1))
        number = choice or 1
        if number > len(self.embryos):
            raise InputError(f"there is no embryo {number}: the photograph holds {len(self.embryos)}")
        return {number: self.embryos[number - 1]}

    def remarks(self, choice: Choice, plane: int | None) -> Iterator[str]:
        """The choices that were made for a user who made none."""
        if choice is None and len(self.embryos) > 1:
            yield f"took the central one of {len(self.embryos)} embryos; ask for all embryos to get the rest"
        if plane is None and len(self.photo.planes) > 1:
            label = self.photo.planes[self.photo.plane]
            yield f"used plane {self.plane} of {len(self.photo.planes)} ({label}); you can choose another"


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_BYTES >> 20:,} MB. Save a smaller copy")


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError("no such file")
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from error


def printable(name: str) -> str:
    """A file's name with any bytes that are not text replaced, so that it can be stored and shown."""
    return os.fsencode(name).decode(errors="replace")


def is_hidden(path: PurePath) -> bool:
    """What systems leave in folders: `._name.jpg`, `.DS_Store`, `__MACOSX`, Excel's lock files."""
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in path.parts)


def is_photograph(path: PurePath) -> bool:
    return path.suffix.lower() in (*IMAGE_SUFFIXES, *VENDOR_SUFFIXES)


def files_in(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.rglob("*") if not is_hidden(path.relative_to(folder)) and not path.is_dir()
    )
