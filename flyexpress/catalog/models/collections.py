from typing import Self

from django.contrib.auth.models import AnonymousUser, Group, User
from django.db import models
from django.db.models import Q

from flyexpress.errors import InputError

Viewer = User | AnonymousUser | None  # None is a command, which sees everything


def sees_everything(viewer: Viewer) -> bool:
    return viewer is None or viewer.has_perm("catalog.view_image")


class CollectionQuerySet(models.QuerySet["Collection"]):
    def visible_to(self, viewer: Viewer) -> Self:
        if viewer is None or sees_everything(viewer):
            return self
        if isinstance(viewer, AnonymousUser):
            return self.filter(public=True)
        named = Collection.objects.filter(Q(users=viewer) | Q(groups__user=viewer))
        return self.filter(Q(public=True) | Q(pk__in=named))

    def named(self, *names: str) -> tuple["Collection", ...]:
        """Among the visible ones, the refusal does not tell whether a private one exists."""
        found = tuple(self.filter(name__in=names))
        if missing := sorted(set(names) - {collection.name for collection in found}):
            raise InputError(
                f'there is no collection "{missing[0]}", or it is private and you need to sign in'
            )
        return found


class Collection(models.Model):
    name = models.CharField(max_length=100, unique=True)
    public = models.BooleanField(
        default=False, help_text="Otherwise only curators, and the users and groups below, see it."
    )
    users = models.ManyToManyField(User, blank=True, related_name="collections")
    groups = models.ManyToManyField(Group, blank=True, related_name="collections")

    objects = CollectionQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.CheckConstraint(name="collection_has_a_name", condition=~Q(name=""))]

    def __str__(self) -> str:
        return self.name
