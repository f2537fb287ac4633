"""The Curators group, and the owner's one-time sign-in link."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission, User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse

CURATORS = "Curators"
CURATED_APPS = ("catalog", "staging", "cycle14", "anatomy", "search", "clustering", "motifs")
OWNER = "owner"


def grant_permissions(app_config: AppConfig, **signal: Any) -> None:
    """Curators may do anything to the data, and nothing to accounts or to visitors' uploads."""
    if app_config.label in CURATED_APPS:
        create_permissions(app_config, verbosity=0)
        group, _ = Group.objects.get_or_create(name=CURATORS)
        group.permissions.add(*Permission.objects.filter(content_type__app_label=app_config.label))


def admit_to_admin(instance: User | Group, action: str, pk_set: set[int], **signal: Any) -> None:
    """Joining the group is all that it takes to become a curator."""
    if action == "post_add":
        joined = [instance.pk] if isinstance(instance, User) else pk_set
        if User.objects.filter(pk__in=joined, groups__name=CURATORS).update(is_staff=True) and isinstance(
            instance, User
        ):
            instance.is_staff = True


class _SignInTokens(PasswordResetTokenGenerator):
    """A token lasts three days and is made from the time of the last sign-in, so using it ends it."""

    key_salt = "flyexpress.signin"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)}{user.last_login}"  # to the microsecond


sign_in_tokens = _SignInTokens()


def sign_in_path() -> str:
    """The owner has no password: whoever can read the data folder can make a link."""
    owner = User.objects.filter(username=OWNER).first() or User.objects.create_superuser(OWNER)
    return reverse("sign-in", args=[sign_in_tokens.make_token(owner)])
