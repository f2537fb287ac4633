"""Importing images. Each batch is one transaction, from the file's row to its searchable pattern."""

import logging
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db import DataError, connection, transaction

from flyexpress.catalog import genes, terms
from flyexpress.catalog.corrections import SHARED_BY_CHANNELS, correct_images, current_value
from flyexpress.catalog.importers.cutting import Cut, Cutter, Key
from flyexpress.catalog.importers.destinations import Destination
from flyexpress.catalog.importers.entries import Entry, Spelling
from flyexpress.catalog.importers.sources import list_path
from flyexpress.catalog.models import Change, Collection, File, GeneLabel, Image
from flyexpress.catalog.pipeline import derive_and_save
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.stages import StageRange
from flyexpress.catalog.threads import batches
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from flyexpress.runtime.database import exclusive

ANALYZE_FROM = 1000  # new images; after this many, scans need fresh statistics and a fresh visibility map

logger = logging.getLogger(__name__)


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
    target = Destination.of(path, collection, public=public)
    cutter = Cutter(target.collection.name, dry_run=dry_run, closed=target.closed)
    Import(target.collection, report, dry_run).run(entries, cutter.cut(entries), progress)
    if not dry_run:
        target.publish(report)
    return report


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
    A manifest's link may be a whole page's, and proves nothing. Downloads also come a few genes at a time,
    so they only ever add to an image's genes.
    """
    cutter = Cutter(collection.name, dry_run=dry_run, downloads=downloads)
    Import(collection, report, dry_run, adds_genes=downloads).run(entries, cutter.cut(entries), progress)


@dataclass
class _Listed:
    """What a run's rows say of the genes of an image that was there before it."""

    where: str
    image: int
    name: str
    had: list[list[str]]
    curated: bool
    updated: bool
    genes: set[Spelling] = field(default_factory=set)

    @property
    def dropped(self) -> list[list[str]]:
        """A bare name stands for the same name with any identifier, and is replaced by one with its own."""
        names = {text for text, _ in self.genes}
        return [
            [text, identifier]
            for text, identifier in self.had
            if self.genes
            and not {(text, identifier), (text, "")} & self.genes
            and (identifier or text not in names)
        ]


@dataclass
class Import:
    """The half of an import that takes the entries in order, whoever has cut them."""

    collection: Collection
    report: Report
    dry_run: bool
    adds_genes: bool = False  # the source may list only some of an image's genes, so none is dropped
    resumed: datetime | None = None  # the images that were added since then count as this run's
    given: dict[Key, dict[str, Any]] = field(default_factory=dict)  # the values of this run's earlier rows
    explained: set[Spelling] = field(default_factory=set)
    listed: dict[Key, _Listed] = field(default_factory=dict)

    def run(self, entries: Sequence[Entry], cuts: Generator[Cut, None, None], progress: Progress) -> None:
        done = 0
        progress(done, len(entries))
        with closing(cuts):
            for batch in batches(zip(entries, cuts, strict=True)):
                for entry, cut in batch:
                    if cut.problem:
                        self.report.skip(entry.where, cut.problem)
                if ready := [(entry, cut) for entry, cut in batch if not cut.problem]:
                    self._commit(ready)
                done += len(batch)
                progress(done, len(entries))
        self._drop_genes()
        if self.report.counts["images added"] >= ANALYZE_FROM and not self.dry_run:
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE" if connection.in_atomic_block else "VACUUM (ANALYZE, SKIP_LOCKED)")

    def _commit(self, ready: list[tuple[Entry, Cut]]) -> None:
        """If an image trips a model, halve the batch until that image stands alone, and skip it."""
        keys = {key for _, cut in ready for key in cut.keys}
        given = {key: dict(self.given[key]) for key in keys if key in self.given}
        counts, notes, explained = self.report.counts.copy(), len(self.report.notes), set(self.explained)
        try:
            with exclusive("import images"), transaction.atomic():
                self._apply(ready)
                transaction.set_rollback(self.dry_run)
        except (ArithmeticError, DataError, LookupError, ValueError) as error:
            self.given = {key: self.given[key] for key in self.given.keys() - keys} | given
            self.report.counts, self.explained = counts, explained
            del self.report.notes[notes:]
            if half := len(ready) // 2:
                self._commit(ready[:half])
                self._commit(ready[half:])
            else:
                logger.exception("%s could not be analysed", ready[0][0].where)
                cause = f"could not be analysed ({type(error).__name__}; the log has more)"
                self.report.skip(ready[0][0].where, cause)

    def _apply(self, ready: list[tuple[Entry, Cut]]) -> None:
        ready = self._not_moved_away(ready)
        labels = genes.labels_for({spelling for entry, _ in ready for spelling in entry.genes})
        collection, _ = Collection.objects.get_or_create(
            name=self.collection.name, defaults={"public": self.collection.public}
        )
        File.objects.bulk_create([File(**cut.file) for _, cut in ready if cut.images], ignore_conflicts=True)
        digests = {cut.digest for _, cut in ready}
        file_ids = dict(File.objects.filter(sha256__in=digests).values_list("sha256", "pk"))
        known = collection.images.filter(file__in=file_ids.values()).select_related("file").with_genes()
        images: dict[Key, Image] = {(image.file.sha256, image.embryo, image.plane): image for image in known}
        curated = set(
            Change.objects.filter(image__in=images.values()).exclude(user=None).values_list("image", "field")
        )
        new: dict[Key, Image] = {}
        frames: dict[Key, Frame] = {}
        new_genes: dict[Key, set[Spelling]] = defaultdict(set)
        edits: dict[int, dict[str, Any]] = defaultdict(dict)
        annotations = []
        for entry, cut in ready:
            values, annotated = self._place_terms(entry)
            annotations += [
                (labels[gene], annotated, term) for gene in entry.genes for term in entry.terms if annotated
            ]
            self._explain_genes(entry, labels)
            self._check_range(entry)
            for key in cut.keys:
                repeated = key in self.given
                fresh = self._not_given_before(entry, key, values)
                if image := images.get(key):
                    outcome = self._revisit(entry, key, image, fresh, curated, edits[image.pk], repeated)
                elif key in new or ((makings := cut.makings(key)) and not repeated):
                    if key not in new:
                        new[key] = Image(**makings or {}, collection=collection, file_id=file_ids[cut.digest])
                    if key[1] in cut.frames:
                        frames[key] = cut.frames[key[1]]
                    image = new[key]
                    for name, value in fresh.items():
                        setattr(image, name, value)
                    new_genes[key].update(entry.genes)
                    outcome = "images added"
                else:  # a dry run has rolled its first row back, or a curator has just deleted it
                    outcome = "images already there"
                if image and outcome == "images added":
                    for remark in filter(None, (*cut.remarks, image.problem)):
                        self.report.note(entry.where, remark)
                self.report.counts["rows that repeat an image" if repeated else outcome] += 1
        self.report.counts["annotations added"] += terms.annotate(
            annotations, collection=collection, of_images=True
        )
        if self.dry_run:
            return
        images |= new
        _share_between_channels(images, edits)
        derive_and_save(list(new.values()), [frames[key] for key in new] if frames else None)
        Image.labels.through.objects.bulk_create(
            Image.labels.through(image=new[key], genelabel=labels[gene])
            for key, spellings in new_genes.items()
            for gene in sorted(spellings)
        )
        correct_images({pk: values for pk, values in edits.items() if values}, user=None)
        self.collection.pk = collection.pk
        self.report.images.update(images[key].pk for _, cut in ready for key in cut.keys if key in images)

    def _not_moved_away(self, ready: list[tuple[Entry, Cut]]) -> list[tuple[Entry, Cut]]:
        """A curator may have moved an image to withdraw it from the public."""
        if self.collection.pk is None:
            return ready
        moves = Change.objects.filter(
            field="collection",
            before=self.collection.pk,
            image__file__sha256__in={c.digest for _, c in ready},
        ).exclude(image__collection=self.collection.pk)
        moved = set(moves.values_list("image__file__sha256", "image__embryo", "image__plane"))
        staying = []
        for entry, cut in ready:
            embryos = [key[1] for key in cut.keys if key not in moved or not cut.makings(key)]
            if len(embryos) < len(cut.embryos):
                self.report.note(entry.where, "passed over, as a curator has moved it to another collection")
            if embryos:
                staying.append((entry, replace(cut, embryos=embryos)))
        return staying

    def _revisit(
        self,
        entry: Entry,
        key: Key,
        image: Image,
        values: dict[str, Any],
        curated: set[tuple[int, str]],
        edit: dict[str, Any],
        repeated: bool,
    ) -> str:
        """Plan what the entry changes of a stored image, and say how to count it."""
        changed = self._plan_edit(entry, image, values, curated, edit)
        if self.resumed and image.added >= self.resumed and not repeated:
            return "images added"
        if not repeated and not self.adds_genes:
            by_hand = not curated.isdisjoint({(image.pk, "genes"), (image.pk, "terms")})
            had = current_value(image, "genes")
            self.listed[key] = _Listed(entry.where, image.pk, entry.name, had, by_hand, changed)
        if key in self.listed:
            self.listed[key].genes.update(entry.genes)
        return "images updated" if changed else "images already there"

    def _drop_genes(self) -> None:
        """Take from each image the genes that its rows no longer name. Only the last row settles that."""
        dropped = {}
        for listed in self.listed.values():
            if not (spellings := listed.dropped):
                continue
            names = ", ".join(f'"{" ".join(spelling).strip()}"' for spelling in spellings)
            if listed.curated:
                self.report.note(listed.where, f"kept {names}, as a curator has set its genes or terms")
            elif any(listed.name in problem for problem in self.report.problems):
                self.report.note(listed.where, f"kept {names}, which a skipped row may name")
            else:
                dropped[listed.image] = spellings
                self.report.note(listed.where, f"took {names} from this image, as no row names it any more")
                if not listed.updated:
                    self.report.counts.update({"images updated": 1, "images already there": -1})
        for batch in batches(() if self.dry_run else dropped):
            with exclusive("import images"):
                edits = {
                    image.pk: {
                        "genes": [
                            one for one in current_value(image, "genes") if one not in dropped[image.pk]
                        ]
                    }
                    for image in Image.objects.filter(pk__in=batch).with_genes()
                }
                correct_images(edits, user=None)

    def _check_range(self, entry: Entry) -> None:
        stage, stage_range = entry.values.get("curated_stage"), entry.values.get("stage_range")
        if stage and stage_range and min(abs(stage - other) for other in StageRange(stage_range).stages) > 1:
            self.report.note(
                entry.where, f"stage {stage} is far outside the range {stage_range}. Both are kept"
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
