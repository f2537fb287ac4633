"""The backup's format: a zip that any tool opens, with a checksum for every member.

- `flyexpress-backup.json`: the format's version, the release, its migrations, and each table's columns;
- `tables/NAME`: the rows, as the text of Postgres's COPY, which every major version reads;
- `files/NAME`: the file store;
- `SHA256SUMS`: as `sha256sum --check` reads it.
"""

import hashlib
import json
import stat
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from flyexpress.errors import InputError

FORMAT = 1
CONTENTS, CHECKSUMS, TABLES, FILES = "flyexpress-backup.json", "SHA256SUMS", "tables/", "files/"
CHUNK_BYTES = 8 << 20
MOST_CONTENTS_BYTES = 10 << 20  # it grows with the number of tables, by about 300 bytes each
LONGEST_NAME = 1024

Progress = Callable[[int, int], None]  # megabytes done, and in all


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    counters: dict[str, int]  # the last id that was handed out, by column, so that none is used twice


@dataclass(frozen=True)
class Contents:
    release: str
    created: str
    migrations: list[tuple[str, str]]
    tables: list[Table]


def is_safe_name(name: str) -> bool:
    """Whether it stays within the folder that it is joined to."""
    return (
        len(name) <= LONGEST_NAME
        and name.isprintable()
        and "\\" not in name
        and not {"", ".", ".."} & set(name.split("/"))
    )


def megabytes(size: int) -> int:
    return -(-size // 10**6)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK_BYTES), b"")


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.checksums: dict[str, str] = {}

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        info = zipfile.ZipInfo(name, time.gmtime()[:6])
        info.external_attr = (stat.S_IFREG | 0o600) << 16
        if not name.startswith(FILES):  # photographs and models are packed already
            info.compress_type, info._compresslevel = zipfile.ZIP_DEFLATED, 1  # type: ignore[attr-defined]
        checksum = hashlib.sha256()
        with self.archive.open(info, "w", force_zip64=True) as member:
            for chunk in chunks:
                checksum.update(chunk)
                member.write(chunk)
        self.checksums[name] = checksum.hexdigest()

    def finish(self, contents: Contents) -> None:
        self.add(CONTENTS, [json.dumps({"format": FORMAT, **asdict(contents)}, indent=1).encode()])
        self.add(CHECKSUMS, (f"{digest}  {name}\n".encode() for name, digest in self.checksums.items()))


class Reader:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self.archive, self.path = archive, path
        self.members = {info.filename: info for info in archive.infolist()}
        if CONTENTS not in self.members:
            raise InputError(f"{path} is not a FlyExpress backup")
        with self._damage_explained():
            with archive.open(CONTENTS) as member:
                self.contents = self._parse(json.loads(member.read(MOST_CONTENTS_BYTES)))
            self._check_members()

    @property
    def files(self) -> dict[str, int]:
        """The size of each stored file, by its name in the store."""
        return {
            name.removeprefix(FILES): info.file_size
            for name, info in self.members.items()
            if name.startswith(FILES)
        }

    def verify(self, progress: Progress) -> None:
        """Read all of it."""
        unchecked = self.members.keys() - {CHECKSUMS}
        done, total = 0, sum(self.members[name].file_size for name in unchecked)
        with self._damage_explained(), self.archive.open(CHECKSUMS) as lines:
            while line := lines.readline(5 * LONGEST_NAME):
                expected, _, name = line.decode().removesuffix("\n").partition("  ")
                if name not in unchecked:
                    raise ValueError(f"{name[:100]} is missing")
                with self.archive.open(name) as member:
                    if hashlib.file_digest(member, "sha256").hexdigest() != expected:  # type: ignore[call-overload]
                        raise ValueError(f"{name} does not match its checksum")
                unchecked.remove(name)
                done += self.members[name].file_size
                progress(megabytes(done), megabytes(total))
            if unchecked:
                raise ValueError(f"{min(unchecked)} has no checksum")

    def _parse(self, given: dict[str, Any]) -> Contents:
        if given["format"] != FORMAT:
            raise InputError(
                f"{self.path} has format {str(given['format'])[:20]}, and this release reads format "
                f"{FORMAT}. Upgrade FlyExpress"
            )
        tables = [
            Table(
                str(table["name"]),
                [str(column) for column in table["columns"]],
                {column: int(last) for column, last in table["counters"].items()},
            )
            for table in given["tables"]
        ]
        migrations = [(str(app), str(name)) for app, name in given["migrations"]]
        return Contents(str(given["release"]), str(given["created"]), migrations, tables)

    def _check_members(self) -> None:
        expected = {CONTENTS, CHECKSUMS, *(TABLES + table.name for table in self.contents.tables)}
        if missing := expected - self.members.keys():
            raise ValueError(f"{min(missing)} is missing")
        for name, info in self.members.items():
            if not (is_safe_name(name) and (name in expected or name.startswith(FILES))):
                raise ValueError(f"{name[:100]} does not belong in a backup")
            if name.startswith(FILES) and info.compress_type != zipfile.ZIP_STORED:
                raise ValueError(f"{name} has been packed again")  # and could unpack to any size

    @contextmanager
    def _damage_explained(self) -> Iterator[None]:
        try:
            yield
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
            *(ValueError, KeyError, TypeError, AttributeError, OverflowError),
        ) as error:
            raise InputError(f"{self.path} is damaged ({error}). Use another copy") from error


@contextmanager
def opened(path: Path) -> Iterator[Reader]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is not a FlyExpress backup, or was cut off") from error
    with archive:
        yield Reader(archive, path)
