"""The half of an import that any worker can do for any file: read it, cut its embryos out, and store them."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from flyexpress.catalog import storage
from flyexpress.catalog.crashes import GuardedReader
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.models import Image
from flyexpress.catalog.threads import in_threads
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame

Key = tuple[str, int, int]  # within a collection, an image is its file's hash, its embryo and its plane


@dataclass
class Cut:
    """The images that an entry stands for, and the makings of those that may be new."""

    problem: str = ""  # why there are none
    digest: str = ""
    plane: int = 1
    embryos: list[int] = field(default_factory=list)
    file: dict[str, Any] = field(default_factory=dict)  # the fields of its File
    images: list[dict[str, Any]] = field(default_factory=list)  # and of each Image that may be new
    remarks: list[str] = field(default_factory=list)
    frames: dict[int, Frame] = field(default_factory=dict)  # by embryo; another worker reads the stored ones

    @property
    def keys(self) -> list[Key]:
        return [(self.digest, embryo, self.plane) for embryo in self.embryos]

    def makings(self, key: Key) -> dict[str, Any] | None:
        return next((fields for fields in self.images if fields["embryo"] == key[1]), None)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "frames"}


class Cutter:
    def __init__(
        self,
        collection: str,
        *,
        dry_run: bool,
        closed: bool = False,
        downloads: bool = False,
        as_of: datetime | None = None,
    ) -> None:
        """No new image may join a `closed` collection. For `downloads`, see `import_entries`.

        Cutters with one `as_of` see the same stored images, and so cut alike whenever they start.
        """
        self.collection, self.dry_run, self.closed, self.downloads = collection, dry_run, closed, downloads
        self.reader = GuardedReader()
        self.stored: dict[str, list[Key]] = defaultdict(list)  # by hash, and by link
        rows = Image.objects.filter(collection__name=collection).order_by("embryo", "pk")
        if as_of:
            rows = rows.filter(added__lt=as_of)
        for link, digest, embryo, plane in rows.values_list("link", "file__sha256", "embryo", "plane"):
            self.stored[digest].append((digest, embryo, plane))
            if link:
                self.stored[link].append((digest, embryo, plane))

    def cut(self, entries: Iterable[Entry]) -> Generator[Cut, None, None]:
        with closing(self.reader), closing(in_threads(self._cut, entries)) as outcomes:
            for _, cut in outcomes:
                yield Cut(problem=str(cut)) if isinstance(cut, InputError) else cut

    def _already_stored(self, entry: Entry, hash_or_link: str) -> Cut | None:
        if entry.embryo == "all":
            return None
        for digest, embryo, plane in self.stored.get(hash_or_link, []):
            if entry.embryo in (None, embryo) and entry.plane in (None, plane):
                return Cut(digest=digest, plane=plane, embryos=[embryo])
        return None

    def _cut(self, entry: Entry) -> Cut:
        """Runs in a thread, and so stays away from the database."""
        if self.downloads and (known := self._already_stored(entry, entry.values.get("link", ""))):
            return known
        data = entry.read()
        digest = storage.sha256(data)
        if known := self._already_stored(entry, digest):
            if not self.dry_run:
                storage.store("originals", data, digest)  # in case the store has lost it
            return known
        found = self.reader.read(data, digest, entry.plane)
        width, height = map(int, found.photo.size)
        cut = Cut(digest=digest, plane=int(found.plane), remarks=[*found.remarks(entry.embryo, entry.plane)])
        cut.file = {"sha256": digest, "size": len(data), "width": width, "height": height}
        for number, embryo in found.choose(entry.embryo).items():
            cut.embryos.append(number)
            if cut.keys[-1] in self.stored.get(digest, []):
                continue
            if self.closed:
                raise InputError(
                    f'the collection "{self.collection}" is public. Add --public to publish this image, '
                    "or name another with --collection"
                )
            fields = {
                "name": entry.name,
                "embryo": number,
                "plane": cut.plane,
                "fluorescent": bool(found.photo.fluorescent),
                "framed": bool(embryo.framed),
                "problem": embryo.problem,
            }
            if not self.dry_run:
                cut.file["content"] = storage.store("originals", data, digest)
                fields["frame"] = storage.store_frame(embryo.frame)
            cut.images.append(fields)
            cut.frames[number] = embryo.frame
        return cut
