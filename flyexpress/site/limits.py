"""Rate limits. They are counted in Postgres, so that all processes and machines share them."""

import ipaddress
import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import connection
from django.db.models import F
from django.db.models.functions import Now
from django.http import HttpRequest

from flyexpress.site.models import Allowance

SUBSCRIBER_BITS = 64  # of an IPv6 address; whoever has one address has all that share these

_SPEND = """
    INSERT INTO site_allowance AS used VALUES (%(key)s, statement_timestamp() + %(step)s)
    ON CONFLICT (key) DO UPDATE SET whole_again = GREATEST(used.whole_again, statement_timestamp()) + %(step)s
    WHERE used.whole_again + %(step)s <= statement_timestamp() + %(period)s
"""


class LimitReached(Exception):
    def __init__(self, what: str, seconds: int) -> None:
        super().__init__(f"There have been too many {what}. Try again in {seconds} s.")
        self.seconds = seconds


@dataclass(frozen=True)
class Limit:
    """A client may use `count` at once, and they grow back evenly over `period`."""

    what: str
    count: int
    period: timedelta

    def spend(self, client: str) -> None:
        """Use one, or raise LimitReached. A refusal uses nothing."""
        key, step = self._key(client), self.period / self.count
        values: dict[str, Any] = {"key": key, "step": step, "period": self.period}
        with connection.cursor() as cursor:
            cursor.execute(_SPEND, values)
            if cursor.rowcount:
                return
        used = Allowance.objects.filter(key=key).values_list(F("whole_again") - Now(), flat=True).first()
        wait = (used or timedelta()) + step - self.period
        raise LimitReached(self.what, max(1, math.ceil(wait.total_seconds())))

    def refund(self, client: str) -> None:
        step = self.period / self.count
        Allowance.objects.filter(key=self._key(client)).update(whole_again=F("whole_again") - step)

    def _key(self, client: str) -> str:
        return f"{self.what}: {client}"


MINUTE = timedelta(minutes=1)
VISITOR_UPLOADS = Limit("uploads from this address", settings.FLYEXPRESS_UPLOADS_A_MINUTE, MINUTE)
USER_UPLOADS = Limit("uploads from this account", 4 * settings.FLYEXPRESS_UPLOADS_A_MINUTE, MINUTE)
GUESSES_AT_NAME = Limit("wrong passwords for this name", 10, 10 * MINUTE)
GUESSES = Limit("wrong passwords from this address", 200, 10 * MINUTE)
BAD_KEYS = Limit("bad tokens and sign-in links from this address", 200, 10 * MINUTE)


def sender_of(request: HttpRequest) -> User | AnonymousUser:
    """The owner of the request's token, or else of its session, for use outside REST's own views."""
    match request.headers.get("Authorization", "").split():
        case [scheme, key] if scheme.lower() == "token":
            return User.objects.filter(auth_token__key=key, is_active=True).first() or AnonymousUser()
    return request.user


def client_address(request: HttpRequest) -> str:
    """Each trusted proxy adds its client to X-Forwarded-For. What stands before those, anyone may write."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    text = hops[-1 - settings.FLYEXPRESS_PROXIES] if len(hops) > settings.FLYEXPRESS_PROXIES else hops[-1]
    try:
        address = ipaddress.ip_address(text.strip())
    except ValueError:
        return hops[-1]
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), SUBSCRIBER_BITS), strict=False))


def spend_upload(request: HttpRequest, user_id: int | None) -> None:
    if user_id is None:
        VISITOR_UPLOADS.spend(client_address(request))
    else:
        USER_UPLOADS.spend(f"user {user_id}")


def delete_whole_allowances() -> None:
    Allowance.objects.filter(whole_again__lt=Now()).delete()
