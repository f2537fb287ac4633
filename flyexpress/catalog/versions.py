"""Which trained model of a kind is in use: adding a version, activating it, and going back."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Generic, Protocol, TypeVar

from django.db import transaction
from django.utils import timezone

from flyexpress.catalog import storage
from flyexpress.catalog.models import ModelVersion
from flyexpress.catalog.reports import Report
from flyexpress.errors import InputError


class Trained(Protocol):
    @property
    def version(self) -> str: ...

    @property
    def card(self) -> dict[str, Any]: ...

    def save(self, target: Path | BinaryIO) -> None: ...


Model = TypeVar("Model", bound=Trained)


@dataclass(frozen=True)
class Family(Generic[Model]):
    """One kind of model. Images that another version derived are outdated; see `pipeline.start_refresh`."""

    kind: str
    shipped_file: Path
    load: Callable[[Path | BinaryIO], Model]

    @cached_property
    def shipped(self) -> Model:
        """Needs no database."""
        return self.load(self.shipped_file)

    def active_version(self) -> ModelVersion | None:
        activated = ModelVersion.objects.filter(kind=self.kind, activated__isnull=False)
        return activated.order_by("-activated").first()

    def active(self) -> Model:
        version = self.active_version()
        return self.shipped if version is None else _stored(self, version.file.name)

    def add(self, model: Model) -> ModelVersion:
        packed = io.BytesIO()
        model.save(packed)
        values = {"file": storage.store("models", packed.getvalue()), "card": model.card}
        return ModelVersion.objects.update_or_create(kind=self.kind, version=model.version, defaults=values)[
            0
        ]

    def add_and_report(self, model: Model) -> Report:
        report = Report()
        report.counts["images learned from"] = model.card["images"]
        report.note(f"Version {self.add(model)}", "read its card under Model versions, then activate it")
        return report

    @transaction.atomic
    def activate(self, version: ModelVersion | None) -> None:
        """Put a version, or the shipped model, in use."""
        if version is None:
            ModelVersion.objects.filter(kind=self.kind).update(activated=None)
        else:
            ModelVersion.objects.filter(pk=version.pk).update(activated=timezone.now())
        self._prove_active()

    @transaction.atomic
    def undo(self) -> None:
        """Go back to the version that was in use before the present one."""
        version = self.active_version()
        if version is None:
            raise InputError("the shipped model is in use, so there is nothing to undo")
        ModelVersion.objects.filter(pk=version.pk).update(activated=None)
        self._prove_active()

    def _prove_active(self) -> None:
        """Read the file afresh, so that a damaged one rolls the activation back."""
        _stored.cache_clear()
        self.active()


@lru_cache(maxsize=4)
def _stored(family: Family[Any], name: str) -> Any:
    try:
        return family.load(io.BytesIO(storage.read(name)))
    except FileNotFoundError as error:
        raise InputError(f"the model's file, {name}, is missing from the data folder") from error
