"""The collection that a path is imported into, and when an import may publish it."""

from dataclasses import dataclass
from pathlib import Path

from flyexpress.catalog.models import Collection
from flyexpress.catalog.photographs import printable
from flyexpress.catalog.reports import Report
from flyexpress.errors import InputError


def collection_named(name: str, *, public: bool) -> Collection:
    """The collection of that name, or an unsaved one, which an import saves with its first image."""
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise InputError("a collection's name must have 1 to 100 characters")
    return Collection.objects.filter(name=name).first() or Collection(name=name, public=public)


@dataclass(frozen=True)
class Destination:
    """Two folders may share a name, so only a user who names a collection may publish by joining it."""

    collection: Collection
    named: bool
    public: bool  # as asked for

    @classmethod
    def of(cls, path: Path, name: str, *, public: bool) -> "Destination":
        default = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
        return cls(
            collection_named(name or printable(default)[:100] or "images", public=public), bool(name), public
        )

    @property
    def closed(self) -> bool:
        """Whether new images would become public unasked."""
        return self.collection.public and not (self.named or self.public)

    def publish(self, report: Report) -> None:
        """After the import that `report` describes."""
        collection = self.collection
        if not self.public or collection.public:
            return
        if self.named or report.images >= set(collection.images.values_list("pk", flat=True)):
            Collection.objects.filter(pk=collection.pk).update(public=True)
        else:
            report.problems.append(
                f'publishing "{collection}", which holds other private images too. '
                "To publish them all, name it with --collection"
            )
