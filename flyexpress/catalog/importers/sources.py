"""Listing the images of a folder, a manifest, a zip or a set of uploaded files."""

import posixpath
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import IO

from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.manifests import entry_from_cells, read_manifest
from flyexpress.catalog.photographs import (
    Choice,
    check_size,
    files_in,
    is_hidden,
    is_photograph,
    printable,
    read_file,
)
from flyexpress.catalog.reports import Report
from flyexpress.catalog.tables import TABLE_SUFFIXES
from flyexpress.errors import InputError

MOST_PACKING = 200  # unpacked over packed bytes; Deflate reaches 1,000 on a file of zeros
HARMLESS_BYTES = 100 * 10**6  # so little may be packed as tightly as it likes

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)

Reader = Callable[[], bytes]
Bundle = dict[str, Reader]  # files by their relative paths


def _is_table(name: str) -> bool:
    return name.lower().endswith(tuple(TABLE_SUFFIXES))


def _folded(name: str) -> str:
    """A name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def list_path(path: Path, *, report: Report, embryo: Choice = None) -> list[Entry]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        files: Bundle = {
            printable(str(file.relative_to(path))): partial(read_file, file) for file in files_in(path)
        }
        for table in filter(_is_table, files):
            report.note(table, "passed over. If it is a manifest, import it in place of the folder")
        return _list_photographs(files, {}, report, embryo)
    if path.suffix.lower() == ".zip":
        return list_bundle(zip_members(path, path.name), report=report, embryo=embryo)
    name = printable(path.name)
    if _is_table(name):
        return read_manifest(read_file(path), name, find=_beside(path), report=report, default_embryo=embryo)
    return [Entry(where=name, name=name, read=partial(read_file, path), embryo=embryo)]


def _beside(manifest: Path) -> Callable[[str], Reader]:
    @cache
    def listing(folder: Path) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in folder.glob("*"):
            found[_folded(path.name)].append(path)
        return found

    def locate(path: Path) -> Path:
        """The path or else the only one that differs in letter case, as macOS and Windows allow."""
        if posixpath.exists(path) or path == path.parent:
            return path
        alike = listing(locate(path.parent)).get(_folded(path.name), [])
        return alike[0] if len(alike) == 1 else path

    return lambda cell: lambda: read_file(locate(manifest.parent / cell))


def zip_members(source: Path | IO[bytes], name: str, most_bytes: int | None = None) -> Bundle:
    """Nothing is unpacked to disk, so a member's name can point nowhere."""
    try:
        archive = zipfile.ZipFile(source)
    except _DAMAGE as error:
        raise InputError(f"{name} is not a whole zip file. Make it again") from error
    if most_bytes:
        _check_unpacked_size(archive, name, most_bytes)
    members = {
        posixpath.normpath(member.filename.replace("\\", "/")): member
        for member in archive.infolist()
        if member.filename and not member.is_dir()
    }
    if outside := next((path for path in members if path.startswith(("/", "../"))), None):
        raise InputError(
            f"{name} holds {outside[:200]}, which lies outside its folder. Zip the folder itself"
        )

    def read(member: zipfile.ZipInfo) -> bytes:
        check_size(member.file_size)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("is packed by an unusual method. Make the zip again with the usual one, Deflate")
        try:
            if not 0 <= member.header_offset <= archive.start_dir:
                raise zipfile.BadZipFile
            with archive.open(member) as file:
                return file.read(member.file_size + 1)  # a size that lies must not be unpacked in full
        except _DAMAGE as error:
            raise InputError("is damaged or has a password. Make the zip again") from error

    return {path: partial(read, member) for path, member in members.items()}


def _check_unpacked_size(archive: zipfile.ZipFile, name: str, most_bytes: int) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = archive.start_dir  # and not the members' sum, since they can share their bytes
    if unpacked > most_bytes:
        beyond = f"{most_bytes >> 30} GB"
    elif unpacked > max(MOST_PACKING * packed, HARMLESS_BYTES):
        beyond = f"{MOST_PACKING} times its size"
    else:
        return
    raise InputError(
        f"{name} unpacks to more than {beyond}. Send fewer files, or use flyexpress import images"
    )


def list_bundle(
    files: Bundle, *, report: Report, embryo: Choice = None, cells: Mapping[str, str] | None = None
) -> list[Entry]:
    """The rows of the bundle's manifest or, if it has none, every photograph with the same `cells`."""
    files = {name: read for name, read in files.items() if not is_hidden(PurePosixPath(name))}
    tables = [name for name in files if _is_table(name)]
    tables = [name for name in tables if not name.lower().endswith(".txt")] or [
        name for name in tables if "readme" not in name.lower()
    ]
    if not tables:
        return _list_photographs(files, cells or {}, report, embryo)
    if len(tables) > 1:
        raise InputError(f"there are several tables ({', '.join(tables[:5])}). Send one manifest")
    if cells:
        raise InputError(f"{', '.join(cells)} cannot be given beside a manifest. Put them in {tables[0]}")
    by_ending = defaultdict(list)  # browsers upload files without their folders
    for name in files:
        by_ending[_folded(posixpath.basename(name))].append(name)
    listed: dict[str, str] = {}

    def find(cell: str) -> Reader:
        name = exact = posixpath.normpath(posixpath.join(posixpath.dirname(tables[0]), cell))
        if name not in files:
            alike = by_ending.get(_folded(posixpath.basename(cell)), [])
            alike = [
                other
                for other in alike
                if _folded(other) == _folded(exact) or "/" not in other or "/" not in cell
            ]
            if not alike and "://" in cell:
                raise InputError("web addresses are not fetched. Download the image, and send it too")
            if len(alike) != 1:
                raise InputError("several files have this name" if alike else "no such file among those sent")
            name = alike[0]
        if _folded(listed.setdefault(name, exact)) != _folded(exact):
            raise InputError(
                f"the file of this name already stands for {listed[name]}. Send a zip with the folders"
            )
        return files[name]

    entries = read_manifest(files[tables[0]](), tables[0], find=find, report=report, default_embryo=embryo)
    for name in files:
        if name not in listed and is_photograph(PurePosixPath(name)):
            report.note(name, f"not imported, as no usable row of {tables[0]} lists it")
    return entries


def _list_photographs(files: Bundle, cells: Mapping[str, str], report: Report, embryo: Choice) -> list[Entry]:
    entries = []
    for name in files:
        if not is_photograph(PurePosixPath(name)):
            report.counts["other files passed over"] += 1
            continue
        try:
            entries.append(entry_from_cells(name, {**cells, "image": name}, {}, files.__getitem__, embryo))
        except InputError as error:
            report.skip(name, error)
    return entries
