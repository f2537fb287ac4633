"""Storing confocal embryos. Each batch is one transaction, from its files' rows to searchable channels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from django.db import transaction

from flyexpress.catalog import genes, storage
from flyexpress.catalog.corrections import SHARED_BY_CONFOCAL_CHANNELS, correct_images, current_value
from flyexpress.catalog.importers.manifests import parse_values
from flyexpress.catalog.importers.sources import Reader
from flyexpress.catalog.models import Change, Collection, File, GeneLabel, Image
from flyexpress.catalog.models.images import CYCLE_14A, LONGEST_CYCLE
from flyexpress.catalog.pipeline import derive_and_save
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.threads import BATCH, batches, in_threads
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from flyexpress.runtime.database import exclusive
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.channels import is_unnamed
from staging.cycle14.embryos import Embryo
from staging.cycle14.frames import draw_frames
from staging.cycle14.model import AgeModel
from staging.cycle14.models import drop_measurements_if_unused
from staging.cycle14.options import ASSAY, PROFILE_ONLY, Options
from staging.cycle14.services import stage_of_cycle
from staging.cycle14.stored import read_measurements, store_measurements

NO_GENE = re.compile(r"-|dapi|hoechst.*|draq ?5|to-?pro.*|sytox.*|dna|nuclei|nuclear|histones?|dic", re.I)
MOST_EMBRYOS = 32_767  # in one file

Source = tuple[str, Reader]  # a file's relative path, and its bytes


def without_name(error: InputError, name: str) -> str:
    """The cause alone. A reader's errors begin with the file's name, and others do not."""
    return re.sub(f"^{re.escape(name)}[:,]? ", "", str(error))


@dataclass(frozen=True)
class _Found:
    """One embryo of a file."""

    where: str
    file_name: str
    file: File
    number: int
    embryo: Embryo
    options: dict[str, Any]  # the curated fields that the user gave


@dataclass
class Import:
    collection: Collection
    options: Options
    model: AgeModel
    report: Report
    dry_run: bool
    closed: bool = False  # no new file may join
    stored: set[str] = field(default_factory=set)  # the hashes of the collection's confocal files

    def run(self, sources: Sequence[Source], progress: Progress) -> None:
        images = Image.objects.filter(collection__name=self.collection.name, channel__isnull=False)
        self.stored = set(images.values_list("file__sha256", flat=True))
        done, total = 0, len(sources)  # a file counts as one embryo until it has been read
        progress(done, total)

        def embryos() -> Iterator[_Found]:
            nonlocal total
            seen = set()
            for (where, _), found in in_threads(self._read, sources):
                total -= 1
                if isinstance(found, InputError):
                    self.report.skip(where, without_name(found, PurePosixPath(where).name))
                elif found[0].file.sha256 in seen:
                    self.report.counts["files that repeat another"] += 1
                else:
                    seen.add(found[0].file.sha256)
                    total += len(found)
                    for remark in dict.fromkeys(remark for one in found for remark in one.embryo.notes):
                        self.report.note(where, remark)
                    yield from found

        for batch in batches(embryos(), BATCH // 3):
            with exclusive("import images"), transaction.atomic():
                self._apply(batch)
                transaction.set_rollback(self.dry_run)
            done += len(batch)
            progress(done, total)
        progress(done, done)

    def _read(self, source: Source) -> list[_Found]:
        """Runs in a thread, and so stays away from the database."""
        where, read = source
        data, name = read(), PurePosixPath(where).name[:255]
        file = File(sha256=storage.sha256(data), size=len(data), width=0, height=0)
        if self.closed and file.sha256 not in self.stored:
            raise InputError(
                f'the collection "{self.collection}" is public. Add --public to publish this file, '
                "or name another with --collection"
            )
        embryos = read_embryos(data, name, channels=self.options.channels)
        if len(embryos) > MOST_EMBRYOS:
            raise InputError(f"holds more than {MOST_EMBRYOS:,} embryos. Split it")
        if not _planes(embryos[0]):
            raise InputError("none of its channels shows a gene")
        options = dict(self.options.values)
        if self.options.eve:
            options["eve_plane"] = (analyse(embryos[0], self.model, eve=self.options.eve).eve or 0) + 1
        if "assay" in options and embryos[0].nuclei is None:
            options["assay"] += PROFILE_ONLY
        for embryo in embryos:
            parse_values({"genotype": embryo.genotype})
            for channel in embryo.channels:
                genes.check_spelling((channel, ""))
        if not self.dry_run:
            file.content = storage.store("originals", data, file.sha256)
        return [
            _Found(
                f"{where}, {embryo.name}" if len(embryos) > 1 else where, name, file, number, embryo, options
            )
            for number, embryo in enumerate(embryos, 1)
        ]

    def _apply(self, batch: list[_Found]) -> None:
        rows = Image.objects.filter(
            collection__name=self.collection.name,
            file__sha256__in={found.file.sha256 for found in batch},
            embryo__in={found.number for found in batch},
        )
        known: dict[tuple[str, int], list[Image]] = defaultdict(list)
        for image in rows.select_related("file").with_genes():
            known[image.file.sha256, image.embryo].append(image)
        pairs = []
        for found in batch:
            images = known[found.file.sha256, found.number]
            if not all(image.measurements for image in images):
                self.report.skip(
                    found.where, "this collection holds it as a photograph. Name another collection"
                )
                continue
            stored = read_measurements(images[0].measurements.name) if images else found.embryo
            if not self.options.channels:  # the channels that an earlier import named stay
                kept = {name: getattr(stored, name) for name in ("channels", "nuclei", "profiles")}
                pairs.append((replace(found, embryo=replace(found.embryo, **kept)), images))
            elif _extends(found.embryo, stored):
                pairs.append((found, images))
            else:
                self.report.skip(
                    found.where,
                    f"it is stored with other columns as channels: {', '.join(stored.channels)}. "
                    "Delete it first, or name another collection",
                )
        if not pairs:
            return
        labels = self._labels([found for found, _ in pairs])
        collection, _ = Collection.objects.get_or_create(
            name=self.collection.name, defaults={"public": self.collection.public}
        )
        if not self.dry_run:
            self.collection.pk = collection.pk
        new: list[tuple[Image, Frame, str]] = []
        for found, images in pairs:
            changed = self._update(found, images)
            added = self._new_channels(found, images, collection)
            outcome = "updated" if changed or added else "already there"
            self.report.counts[f"embryos {outcome if images else 'added'}"] += 1
            self.report.counts["images added"] += len(added)
            self.report.images.update(image.pk for image in images if not self.dry_run)
            new += added
        if self.dry_run:
            return
        derive_and_save([image for image, _, _ in new], [frame for _, frame, _ in new])
        Image.labels.through.objects.bulk_create(
            Image.labels.through(image=image, genelabel=labels[gene, ""]) for image, _, gene in new if gene
        )
        self.report.images.update(image.pk for image, _, _ in new)

    def _labels(self, batch: list[_Found]) -> dict[tuple[str, str], GeneLabel]:
        where = {
            gene: found.file_name for found in reversed(batch) for gene in _planes(found.embryo).values()
        }
        remarks = {}
        if unnamed := where.pop("", None):
            remarks[unnamed] = "its channels have no names, and so no genes. Import it again with their names"
        labels = genes.labels_for((gene, "") for gene in where)
        for (gene, _), label in labels.items():
            if label.status in GeneLabel.WAITING:
                remarks[f"Channel {gene}"] = f"{genes.explain(label).message} It waits for a curator."
            elif label.gene:
                remarks[f"Channel {gene}"] = f"taken for the gene {label.gene.symbol}" + (
                    f" ({label.gene.name})" if label.gene.name else ""
                )
        notes = (f"{subject}: {remark}" for subject, remark in sorted(remarks.items()))
        # They come first, since a long list of notes is cut short.
        self.report.notes[:0] = [note for note in notes if note not in self.report.notes]
        return labels

    def _update(self, found: _Found, images: list[Image]) -> bool:
        """Apply this run's options to the stored channels, but leave what a curator has set."""
        if not images or not (found.options or self.options.channels):
            return False
        curated = set(
            Change.objects.filter(image__in=images).exclude(user=None).values_list("image", "field")
        )
        edits: dict[int, dict[str, Any]] = defaultdict(dict)
        for image in images:
            wanted = dict(found.options)
            if self.options.channels:
                gene = _planes(found.embryo).get(image.plane)
                wanted["genes"] = [[gene, ""]] if gene else []
            for name, value in wanted.items():
                if value == current_value(image, name):
                    continue
                if (image.pk, name) in curated:
                    what = f"{name.replace('_', ' ')} of channel {image.plane}"
                    self.report.note(found.where, f"kept the {what} that a curator set")
                else:
                    edits[image.pk][name] = value
        before = str(images[0].measurements.name)
        renamed = read_measurements(before).channels != found.embryo.channels
        if not self.dry_run and (edits or renamed):
            correct_images(edits, user=None)
            rows = Image.objects.filter(pk__in=[image.pk for image in images]).order_by("pk")
            images[:] = rows.select_for_update()
            if renamed:
                for image in images:
                    image.measurements = store_measurements(found.embryo)
                derive_and_save(images)
                transaction.on_commit(partial(drop_measurements_if_unused, before))
        return bool(edits) or renamed

    def _new_channels(
        self, found: _Found, images: list[Image], collection: Collection
    ) -> list[tuple[Image, Frame, str]]:
        """The unsaved image, the frame and the gene of each channel that is not stored yet."""
        embryo, planes = found.embryo, _planes(found.embryo)
        missing = sorted(planes.keys() - {image.plane for image in images})
        if not missing:
            return []
        values = self._stated(found) | found.options
        if images:
            values |= {name: getattr(images[0], name) for name in SHARED_BY_CONFOCAL_CHANNELS}
        values |= {"collection": collection, "name": found.file_name, "embryo": found.number}
        analysis = analyse(embryo, self.model, eve=str(values.get("eve_plane") or ""))
        if analysis.reason and not images:
            self.report.note(found.where, f"no age was predicted: {analysis.reason}")
        frames = draw_frames(analysis)
        if not self.dry_run:
            described = {name: getattr(found.file, name) for name in ("content", "size", "width", "height")}
            values["file"] = File.objects.get_or_create(sha256=found.file.sha256, defaults=described)[0]
            values["measurements"] = store_measurements(embryo)
        new = []
        for plane in missing:
            frame = frames[plane - 1]
            stored = "" if self.dry_run else storage.store_frame(frame)
            image = Image(plane=plane, frame=stored, framed=True, fluorescent=True, **values)
            new.append((image, frame, planes[plane]))
        return new

    def _stated(self, found: _Found) -> dict[str, Any]:
        """The curated values that the file gives."""
        embryo = found.embryo
        values: dict[str, Any] = {
            "assay": ASSAY + PROFILE_ONLY * (embryo.nuclei is None),
            "curated_stage": stage_of_cycle(embryo.cycle),
            "metadata": {} if embryo.furrow_um is None else {"furrow_um": f"{embryo.furrow_um:g}"},
            **parse_values({"genotype": embryo.genotype}),
        }
        if embryo.minutes is None and embryo.temporal_class is None:
            return values
        if (
            values["curated_stage"] not in (None, CYCLE_14A)
            or not 0 <= (embryo.minutes or 0) <= LONGEST_CYCLE
        ):
            self.report.note(
                found.where, "the age that the file states is not in cycle 14A, and was left out"
            )
            return values
        age = {"curated_minutes": embryo.minutes, "curated_class": embryo.temporal_class}
        return values | age | {"curated_stage": CYCLE_14A}


def _extends(embryo: Embryo, stored: Embryo) -> bool:
    """Whether the stored channels are still the first ones, as their images need."""
    now, before = (one.nuclei or one.profiles for one in (embryo, stored))
    if now is None or before is None or len(embryo.channels) == len(stored.channels):
        return True
    return np.array_equal(now.intensities[:, : len(stored.channels)], before.intensities, equal_nan=True)


def _planes(embryo: Embryo) -> dict[int, str]:
    """The channels that become images, counted from 1, each with its gene or ""."""
    return {
        plane: "" if is_unnamed(name) else name
        for plane, name in enumerate(embryo.channels, 1)
        if not NO_GENE.fullmatch(name)
    }
