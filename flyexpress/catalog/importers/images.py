"""Importing images. Each batch is one transaction, from the file's row to its searchable pattern."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db import connection, transaction

from flyexpress.catalog import genes, storage, terms
from flyexpress.catalog.corrections import SHARED_BY_CHANNELS, correct_images, current_value
from flyexpress.catalog.importers.entries import Entry, Spelling
from flyexpress.catalog.importers.sources import list_path
from flyexpress.catalog.models import Change, Collection, File, GeneLabel, Image
from flyexpress.catalog.photographs import Field, printable
from flyexpress.catalog.pipeline import derive_and_save
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.stages import StageRange
from flyexpress.catalog.threads import batches, in_threads
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from flyexpress.runtime.database import exclusive

ANALYZE_FROM = 1000  # new images; after this many, scans need fresh statistics and a fresh visibility map

Key = tuple[str, int, int]  # within a collection, an image is its file's hash, its embryo and its plane


def import_path(
    path: Path,
    *,
    collection: str = "",
    public: bool = False,
    all_embryos: bool = False,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> Report:
    report = Report()
    entries = list_path(path, report=report, embryo="all" if all_embryos else None)
    if not entries and not report.problems:
        raise InputError(f"{path} holds no images")
    default = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
    target = collection_named(collection or printable(default)[:100] or "images", public=public)
    # Two folders may share a name. Only a user who names the collection may publish by joining it.
    closed = not collection and target.public and not public
    _Import(target, report, dry_run, closed=closed).run(entries, progress)
    if public and not target.public and not dry_run:
        if collection or report.images >= set(target.images.values_list("pk", flat=True)):
            Collection.objects.filter(pk=target.pk).update(public=True)
        else:
            report.problems.append(
                f'publishing "{target}", which holds other private images too. '
                "To publish them all, name it with --collection"
            )
    return report


def collection_named(name: str, *, public: bool) -> Collection:
    """The collection of that name, or an unsaved one, which an import saves with its first image."""
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise InputError("a collection's name must have 1 to 100 characters")
    return Collection.objects.filter(name=name).first() or Collection(name=name, public=public)


def import_entries(
    entries: Sequence[Entry],
    *,
    collection: Collection,
    report: Report,
    progress: Progress = no_progress,
    dry_run: bool = False,
    downloads: bool = True,
) -> None:
    """Add the entries' images.

    With `downloads`, a link names one file, so an entry whose link is stored is not fetched again.
    A manifest's link may be a whole page's, and proves nothing.
    """
    _Import(collection, report, dry_run, downloads=downloads).run(entries, progress)


@dataclass
class _Prepared:
    """The images that an entry stands for, and the makings of those that may be new."""

    keys: list[Key]
    file: File | None = None
    makings: dict[Key, tuple[Image, Frame]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


@dataclass
class _Import:
    collection: Collection
    report: Report
    dry_run: bool
    closed: bool = False  # no new image may join
    downloads: bool = False
    stored: dict[str, list[Key]] = field(default_factory=lambda: defaultdict(list))  # by hash, and by link
    given: dict[Key, dict[str, Any]] = field(default_factory=dict)  # the values of this run's earlier rows
    explained: set[Spelling] = field(default_factory=set)

    def run(self, entries: Sequence[Entry], progress: Progress) -> None:
        rows = Image.objects.filter(collection__name=self.collection.name).order_by("embryo", "pk")
        for link, digest, embryo, plane in rows.values_list("link", "file__sha256", "embryo", "plane"):
            self.stored[digest].append((digest, embryo, plane))
            if link:
                self.stored[link].append((digest, embryo, plane))
        done = 0
        progress(done, len(entries))
        for batch in batches(in_threads(self._prepare, entries)):
            ready = []
            for entry, prepared in batch:
                if isinstance(prepared, InputError):
                    self.report.skip(entry.where, prepared)
                else:
                    ready.append((entry, prepared))
            if ready:
                with exclusive("import images"), transaction.atomic():
                    self._apply(ready)
                    transaction.set_rollback(self.dry_run)
            done += len(batch)
            progress(done, len(entries))
        if self.report.counts["images added"] >= ANALYZE_FROM and not self.dry_run:
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE" if connection.in_atomic_block else "VACUUM (ANALYZE, SKIP_LOCKED)")

    def _already_stored(self, entry: Entry, hash_or_link: str) -> _Prepared | None:
        if entry.embryo == "all":
            return None
        for key in self.stored.get(hash_or_link, []):
            if entry.embryo in (None, key[1]) and entry.plane in (None, key[2]):
                return _Prepared([key])
        return None

    def _prepare(self, entry: Entry) -> _Prepared:
        """Runs in a thread, and so stays away from the database."""
        if self.downloads and (known := self._already_stored(entry, entry.values.get("link", ""))):
            return known
        data = entry.read()
        digest = storage.sha256(data)
        if known := self._already_stored(entry, digest):
            return known
        found = Field.of(data, entry.plane)
        width, height = found.photo.size
        file = File(sha256=digest, size=len(data), width=width, height=height)
        prepared = _Prepared([], file, remarks=list(found.remarks(entry.embryo, entry.plane)))
        for number, embryo in found.choose(entry.embryo).items():
            key = (digest, number, found.plane)
            prepared.keys.append(key)
            if key in self.stored.get(digest, []):
                continue
            if self.closed:
                raise InputError(
                    f'the collection "{self.collection}" is public. Add --public to publish this image, '
                    "or name another with --collection"
                )
            image = Image(
                name=entry.name, embryo=number, plane=found.plane, fluorescent=found.photo.fluorescent
            )
            image.framed, image.problem = embryo.framed, embryo.problem
            if not self.dry_run:
                file.content = storage.store("originals", data, digest)
                image.frame = storage.store_frame(embryo.frame)
            prepared.makings[key] = (image, embryo.frame)
        return prepared

    def _apply(self, ready: list[tuple[Entry, _Prepared]]) -> None:
        labels = genes.labels_for({spelling for entry, _ in ready for spelling in entry.genes})
        collection, _ = Collection.objects.get_or_create(
            name=self.collection.name, defaults={"public": self.collection.public}
        )
        if not self.dry_run:
            self.collection.pk = collection.pk
        digests = {prepared.keys[0][0] for _, prepared in ready}
        files = [prepared.file for _, prepared in ready if prepared.file and prepared.makings]
        File.objects.bulk_create(files, ignore_conflicts=True)
        file_ids = dict(File.objects.filter(sha256__in=digests).values_list("sha256", "pk"))
        known = collection.images.filter(file__in=file_ids.values()).select_related("file").with_genes()
        images: dict[Key, Image] = {(image.file.sha256, image.embryo, image.plane): image for image in known}
        curated = set(
            Change.objects.filter(image__in=images.values()).exclude(user=None).values_list("image", "field")
        )
        new: dict[Key, tuple[Image, Frame]] = {}
        new_genes: dict[Key, set[Spelling]] = defaultdict(set)
        edits: dict[int, dict[str, Any]] = defaultdict(dict)
        annotations = []
        for entry, prepared in ready:
            values, annotated = self._place_terms(entry)
            annotations += [
                (labels[gene], annotated, term) for gene in entry.genes for term in entry.terms if annotated
            ]
            self._explain_genes(entry, labels)
            stage, stage_range = values.get("curated_stage"), values.get("stage_range")
            if (
                stage
                and stage_range
                and min(abs(stage - other) for other in StageRange(stage_range).stages) > 1
            ):
                self.report.note(
                    entry.where, f"stage {stage} is far outside the range {stage_range}. Both are kept"
                )
            for key in prepared.keys:
                repeated = key in self.given
                fresh = self._not_given_before(entry, key, values)
                if key in images:
                    changed = self._plan_edit(entry, images[key], fresh, curated, edits[images[key].pk])
                    outcome = "images updated" if changed else "images already there"
                elif key in new or (key in prepared.makings and not repeated):
                    image, _ = new.setdefault(key, prepared.makings[key])
                    image.collection, image.file_id = collection, file_ids[key[0]]
                    for name, value in fresh.items():
                        setattr(image, name, value)
                    new_genes[key].update(entry.genes)
                    outcome = "images added"
                    for remark in filter(None, (*prepared.remarks, image.problem)):
                        self.report.note(entry.where, remark)
                else:  # a dry run has rolled its first row back, or a curator has just deleted it
                    outcome = "images already there"
                self.report.counts["rows that repeat an image" if repeated else outcome] += 1
        self.report.counts["annotations added"] += terms.annotate(
            annotations, collection=collection, of_images=True
        )
        if self.dry_run:
            return
        _share_between_channels({**images, **{key: image for key, (image, _) in new.items()}}, edits)
        derive_and_save([image for image, _ in new.values()], [frame for _, frame in new.values()])
        Image.labels.through.objects.bulk_create(
            Image.labels.through(image=new[key][0], genelabel=labels[gene])
            for key, spellings in new_genes.items()
            for gene in spellings
        )
        correct_images({pk: values for pk, values in edits.items() if values}, user=None)
        images |= {key: image for key, (image, _) in new.items()}
        self.report.images.update(
            images[key].pk for _, prepared in ready for key in prepared.keys if key in images
        )

    def _place_terms(self, entry: Entry) -> tuple[dict[str, Any], str]:
        """The entry's values, and the range that its terms annotate: "" if they can only be kept as text."""
        stage_range = Image(**entry.values).term_range if entry.terms else ""
        if not entry.terms or (entry.genes and stage_range):
            return entry.values, stage_range
        self.report.note(
            entry.where,
            "terms need a gene, a range and a wild-type RNA in situ, so these are kept as metadata",
        )
        metadata = {**entry.values.get("metadata", {}), "terms": "|".join(entry.terms)}
        return {**entry.values, "metadata": metadata}, ""

    def _explain_genes(self, entry: Entry, labels: dict[Spelling, GeneLabel]) -> None:
        for spelling in set(entry.genes) - self.explained:
            self.explained.add(spelling)
            if labels[spelling].status == GeneLabel.Status.CURATED:
                self.report.note(
                    entry.where, f'"{spelling[0]}" is read as {labels[spelling].gene}, as a curator chose'
                )
            elif labels[spelling].status in GeneLabel.WAITING:
                self.report.note(
                    entry.where, f"{genes.explain(labels[spelling]).message} It waits for a curator."
                )

    def _not_given_before(self, entry: Entry, key: Key, values: dict[str, Any]) -> dict[str, Any]:
        """Where two rows describe one image, the first wins, so that a second run changes nothing."""
        given = self.given.setdefault(key, {})
        for name, value in values.items():
            if given.get(name, value) != value and name not in ("metadata", "probe", "link"):
                what = name.removeprefix("curated_")
                self.report.note(
                    entry.where, f'an earlier row gave this image the {what} "{given[name]}", which stays'
                )
        fresh = {name: value for name, value in values.items() if name not in given}
        given |= fresh
        return fresh

    def _plan_edit(
        self,
        entry: Entry,
        image: Image,
        values: dict[str, Any],
        curated: set[tuple[int, str]],
        edit: dict[str, Any],
    ) -> bool:
        """Add to `edit` what the entry says anew about a stored image, unless a curator has set it."""
        spellings = edit.get("genes", current_value(image, "genes"))
        for text, identifier in entry.genes:  # a name that gains its identifier takes the bare name's place
            if all(text != known for known, _ in spellings) or (
                identifier and [text, identifier] not in spellings
            ):
                spellings = [*(one for one in spellings if one != [text, ""]), [text, identifier]]
        wanted = {**values, "genes": spellings}
        if "metadata" in values:
            wanted["metadata"] = image.metadata | values["metadata"]
        changed = False
        for name, value in wanted.items():
            if value == edit.get(name, current_value(image, name)):
                continue
            if (image.pk, name) in curated:
                self.report.note(entry.where, f"kept the {name.removeprefix('curated_')} that a curator set")
            else:
                edit[name], changed = value, True
        return changed


def _share_between_channels(images: dict[Key, Image], edits: dict[int, dict[str, Any]]) -> None:
    """Give all channels of one embryo the stage, view and flip of the first that has them."""
    channels = defaultdict(list)
    for (digest, embryo, _), image in images.items():
        channels[digest, embryo].append(image)
    for group in (group for group in channels.values() if len(group) > 1):
        for name in SHARED_BY_CHANNELS:
            if value := next((getattr(image, name) for image in group if getattr(image, name)), None):
                for image in group:
                    if image.pk is None:
                        setattr(image, name, value)
                    elif not getattr(image, name):
                        edits[image.pk].setdefault(name, value)
