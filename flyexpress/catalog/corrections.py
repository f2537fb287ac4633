"""Changing an image's curated values: checked, recorded, and in effect in search at once."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from flyexpress.catalog import genes, storage, terms
from flyexpress.catalog.models import Change, Collection, Image, Job
from flyexpress.catalog.photographs import Field
from flyexpress.catalog.pipeline import derive_and_save
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.threads import batches
from flyexpress.errors import ConflictError, InputError

SHARED_BY_CHANNELS = ("curated_stage", "stage_range", "curated_view", "curated_flip")

# Values are JSON, as the history keeps them. Besides Image's curated fields there are `collection`
# (an id), `genes` (a list of [name, identifier]) and `terms` (the names for its genes and range).
Edit = Mapping[str, Any]


def current_value(image: Image, field: str) -> Any:
    if field == "genes":
        return sorted([label.text, label.identifier] for label in image.labels.all())
    if field == "terms":
        pairs = [(label.pk, image.term_range) for label in image.labels.all()]
        found = terms.curated_terms(pairs, collection=image.collection)
        return sorted({name for names in found.values() for name in names})
    return image.collection_id if field == "collection" else getattr(image, field)


def correct_image(image_id: int, edit: Edit, *, user: User, revision: int | None) -> None:
    """`revision` is the one that the curator was looking at, so that nobody's change is lost unseen."""
    with transaction.atomic():
        image = _lock([image_id]).get(image_id)
        if image is None:
            raise ConflictError("someone has deleted this image")
        if revision is not None and revision != image.revision:
            raise _conflict(image.changes.first())
        correct_images({image_id: edit}, user=user)


@transaction.atomic
def revert(change: Change, *, user: User) -> None:
    image = _lock([change.image_id])[change.image_id]
    if current_value(image, change.field) != change.after:
        raise _conflict(image.changes.filter(field=change.field).first())
    correct_images({image.pk: {change.field: change.before}}, user=user)


def _conflict(last: Change | None) -> ConflictError:
    what = f"{last.user or 'an import'} changed the {last}" if last else "someone changed this image"
    return ConflictError(f"{what} in the meantime, so nothing was saved. Reload it and decide again")


def _lock(ids: list[int]) -> dict[int, Image]:
    """Lock the images and all others from the same files, in one order for everyone."""
    files = Image.objects.filter(pk__in=ids).values("file")
    rows = Image.objects.filter(file__in=files).with_genes().select_for_update(of=["self"]).order_by("pk")
    return {image.pk: image for image in rows}


@transaction.atomic
def correct_images(edits: Mapping[int, Edit], *, user: User | None) -> int:
    """Apply each image's edit, and return how many images changed. `user` is None for an import."""
    if not edits:
        return 0
    images = _lock(list(edits))
    channels = defaultdict(list)
    for image in images.values():
        channels[image.collection_id, image.file_id, image.embryo].append(image)
    planned = {pk: dict(edit) for pk, edit in edits.items() if pk in images}
    for group in channels.values():
        shared = {
            name: value
            for image in group
            for name, value in edits.get(image.pk, {}).items()
            if name in SHARED_BY_CHANNELS
        }
        for image in group:
            planned[image.pk] = planned.get(image.pk, {}) | shared
    changes = [change for pk, edit in planned.items() for change in _apply(images[pk], edit, user)]
    changed = list({change.image_id: change.image for change in changes}.values())
    for image in changed:
        image.revision += 1
    _refuse_twins(list(images.values()))
    derive_and_save(changed)
    Change.objects.bulk_create(changes)
    return len(changed)


def _apply(image: Image, edit: Edit, user: User | None) -> list[Change]:
    changes = []
    for field in sorted(edit, key=lambda name: name == "terms"):  # terms belong to the new gene and range
        before = current_value(image, field)
        if edit[field] != before:
            _set(image, field, edit[field])
            if (after := current_value(image, field)) != before:
                changes.append(Change(image=image, field=field, before=before, after=after, user=user))
    if any(change.field in ("embryo", "plane") for change in changes):
        found = Field.of(storage.read(image.file.content.name), image.plane)
        embryo = found.choose(image.embryo)[image.embryo]
        image.frame = storage.store_frame(embryo.frame)
        image.problem, image.framed, image.fluorescent = (
            embryo.problem,
            embryo.framed,
            found.photo.fluorescent,
        )
    return changes


def _set(image: Image, field: str, value: Any) -> None:
    if field == "genes":
        image.labels.set(genes.labels_for([(text, identifier) for text, identifier in value]).values())
    elif field == "terms":
        if not (image.labels.all() and image.term_range):
            raise InputError(f"terms describe a gene in a stage range, so {image} needs both first")
        before = set(current_value(image, "terms"))
        for label in image.labels.all():  # each gene keeps those of its own terms that were not removed
            own = terms.curated_terms([(label.pk, image.term_range)], collection=image.collection)
            kept = [
                name
                for name in value
                if name not in before or name in own.get((label.pk, image.term_range), [])
            ]
            terms.set_terms(label, image.term_range, kept, collection=image.collection)
    elif field == "collection":
        collection = Collection.objects.filter(pk=value).first()
        if collection is None:
            raise InputError("that collection no longer exists")
        labels = {label.pk: label for label in image.labels.all()}
        own = terms.curated_terms([(pk, image.term_range) for pk in labels], collection=image.collection)
        rows = [(labels[pk], stage_range, name) for (pk, stage_range), names in own.items() for name in names]
        terms.annotate(rows, collection=collection)
        image.collection = collection
    else:
        setattr(image, field, value)


def _refuse_twins(images: list[Image]) -> None:
    seen = set()
    for image in images:
        key = (image.collection_id, image.file_id, image.embryo, image.plane)
        if key in seen:
            raise InputError(f'"{image.collection}" already holds this embryo and plane of {image.name}')
        seen.add(key)


def correct_in_background(job: Job, progress: Progress) -> Report:
    report = Report()
    ids, edit = job.parameters["images"], job.parameters["edit"]
    done = 0
    for batch in batches(ids):
        report.counts["images changed"] += correct_images(dict.fromkeys(batch, edit), user=job.user)
        done += len(batch)
        progress(done, len(ids))
    return report
