"""Changing an image's curated values: checked, recorded, and in effect in search at once."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet

from flyexpress.catalog import carrying, genes, storage, terms
from flyexpress.catalog.models import Change, Collection, Gene, GeneLabel, Image, Job
from flyexpress.catalog.models.images import CYCLE_14A
from flyexpress.catalog.photographs import Field
from flyexpress.catalog.pipeline import derive_and_save
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.threads import batches
from flyexpress.errors import ConflictError, InputError

SHARED_BY_CHANNELS = ("curated_stage", "stage_range", "curated_view", "curated_flip")
AGES = ("curated_minutes", "curated_class")
# A confocal embryo is shown as a whole, so its channels also stay in one collection.
SHARED_BY_CONFOCAL_CHANNELS = (*SHARED_BY_CHANNELS, *AGES, "eve_plane", "genotype", "collection")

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
            shared = Q(field="terms", image__in=_sharing_terms(image))
            raise _conflict(Change.objects.filter(Q(image=image) | shared).first())
        correct_images({image_id: edit}, user=user)


@transaction.atomic
def revert(change: Change, *, user: User) -> None:
    image = _lock([change.image_id])[change.image_id]
    if current_value(image, change.field) != change.after:
        raise _conflict(image.changes.filter(field=change.field).first())
    correct_images({image.pk: {change.field: change.before}}, user=user, undoing=change.carried)


def _conflict(last: Change | None) -> ConflictError:
    what = f"{last.user or 'an import'} changed the {last}" if last else "someone changed this image"
    return ConflictError(f"{what} in the meantime, so nothing was saved. Reload it and decide again")


def _lock(ids: list[int]) -> dict[int, Image]:
    """Lock the images and all others from the same files, in one order for everyone."""
    files = Image.objects.filter(pk__in=ids).values("file")
    rows = Image.objects.filter(file__in=files).with_genes().select_for_update(of=["self"]).order_by("pk")
    return {image.pk: image for image in rows}


@transaction.atomic
def correct_images(
    edits: Mapping[int, Edit], *, user: User | None, undoing: carrying.Carried | None = None
) -> int:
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
            if name in (SHARED_BY_CONFOCAL_CHANNELS if image.measurements else SHARED_BY_CHANNELS)
        }
        for image in group:
            planned[image.pk] = _with_implied(image, planned.get(image.pk, {}) | shared)
    carried = {
        pk: carrying.carried_by(images[pk]) for pk, edit in planned.items() if carrying.PLACING & {*edit}
    }
    changes = [change for pk, edit in planned.items() for change in _apply(images[pk], edit, user)]
    changed = list({change.image_id: change.image for change in changes}.values())
    for image in changed:
        image.revision += 1
    _refuse_twins(list(images.values()))
    derive_and_save(changed)
    _carry_terms(changes, carried, dict.fromkeys(edits, undoing) if undoing else {})
    Change.objects.bulk_create(changes)
    for change in changes:
        if change.field == "terms":  # whoever is looking at another image with these terms must look again
            _sharing_terms(change.image).update(revision=F("revision") + 1)
    return len(changed)


def _carry_terms(
    changes: list[Change], carried: dict[int, carrying.Carried], undone: dict[int, carrying.Carried]
) -> None:
    """A revert takes back the terms that its change brought, and brings back those that the image had."""
    moves = [change for change in changes if change.field in carrying.PLACING]
    restated = {change.image_id for change in changes if change.field == "terms"}
    for image in dict.fromkeys(change.image for change in moves if change.image_id not in restated):
        if earlier := undone.get(image.pk):
            carrying.take_back(earlier)
        carried[image.pk]["added"] = carrying.deliver(image, earlier or carried[image.pk])
    for change in moves:
        change.carried = carried[change.image_id]
    if labels := {label for change in moves for label in carried[change.image_id]["labels"]}:
        carrying.drop_terms_without_images(labels)


def _sharing_terms(image: Image) -> QuerySet[Image]:
    others = Image.objects.filter(collection=image.collection, labels__in=image.labels.all()).exclude(
        pk=image.pk
    )
    return Image.objects.filter(pk__in=[other.pk for other in others if other.term_range == image.term_range])


def choose_gene(label: GeneLabel, gene: Gene, *, collection: Collection, user: User) -> None:
    """Say which gene a name means in one collection. Elsewhere, and in later imports, it may mean another."""
    old, new = [label.text, label.identifier], [label.text, gene.fbgn]
    edits = {
        image.pk: {"genes": sorted(new if one == old else one for one in current_value(image, "genes"))}
        for image in collection.images.filter(labels=label).with_genes()
    }
    if genes.labels_for([(label.text, gene.fbgn)])[label.text, gene.fbgn].gene != gene:
        edits = {
            pk: {"genes": [[gene.fbgn, ""] if one == new else one for one in edit["genes"]]}
            for pk, edit in edits.items()
        }
    correct_images(edits, user=user)


def _with_implied(image: Image, edit: Edit) -> dict[str, Any]:
    if image.measurements:
        edit = _confocal_edit(image, edit)
    if edit.get("embryo", image.embryo) != image.embryo:  # what was said of one embryo is not true of another
        edit = {"curated_stage": None, "curated_view": "", "curated_flip": "", **edit}
    return dict(edit)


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


def _confocal_edit(image: Image, edit: Edit) -> Edit:
    """The edit, with the stage that an age implies."""
    if any(edit.get(name, getattr(image, name)) != getattr(image, name) for name in ("embryo", "plane")):
        raise InputError(f"every embryo and channel of {image.name} has an image already. Correct that one")
    if all(edit.get(name, getattr(image, name)) is None for name in AGES):
        return edit
    if edit.get("curated_stage", CYCLE_14A) != CYCLE_14A:
        raise InputError(
            f"{image} has a curated age, which puts it in stage {CYCLE_14A}. Clear the age first"
        )
    return {**edit, "curated_stage": CYCLE_14A}


def _set(image: Image, field: str, value: Any) -> None:
    if field == "genes":
        image.labels.set(genes.labels_for([(text, identifier) for text, identifier in value]).values())
    elif field == "terms":
        if not (image.labels.all() and image.term_range):
            raise InputError(
                f"terms describe a gene's wild-type RNA in a stage range, and {image} lacks one of these"
            )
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
