"""Fetching files from public servers: few at a time, patiently, and never taking an error for data."""

import email.utils
import random
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import httpx

from flyexpress.catalog.tables import MOST_BYTES
from flyexpress.errors import InputError

USER_AGENT = "FlyExpress (imports public fly data for a lab's own search)"
GAVE_UP = "not tried, because the site has stopped answering"

_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|!--|\?xml|html|head|body|title|h1)", re.IGNORECASE)
_BUSY = (408, 429, 502, 503, 504)


@dataclass(frozen=True)
class Manners:
    connections: int = 2
    attempts: int = 4
    first_wait: float = 1.0  # seconds; it doubles with each attempt
    longest_wait: float = 900.0  # a server that asks for more is left alone until the next run
    silence: float = 30.0  # seconds without a byte
    deadline: float = 900.0  # seconds for one file, however steadily it trickles
    outage: int = 8  # files in a row that could not be reached, after which no more are tried


MANNERS = Manners()


class _Retry(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, *, outage: bool = False, wait: float | None = None) -> None:
        super().__init__(cause)
        self.outage = outage  # it speaks of the site, and not of this file
        self.wait = wait


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


class Downloader:
    """One site's downloads. Any number of threads may share it."""

    def __init__(self, manners: Manners | None = None) -> None:
        self._manners = manners or MANNERS
        self._client = httpx.Client(
            headers={"User-Agent": USER_AGENT}, timeout=self._manners.silence, follow_redirects=True
        )
        self._slots = threading.Semaphore(self._manners.connections)
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._not_before = 0.0
        self._failures = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self._client.close()

    def stop(self) -> None:
        """Make every fetch under way, or yet to come, fail at once."""
        self._stopped.set()

    @contextmanager
    def stopped_by_ctrl_c(self) -> Iterator[None]:
        """For a command, which would otherwise wait for its threads to sit out their retries."""

        def interrupt(*received: object) -> None:
            self.stop()
            raise KeyboardInterrupt

        previous = signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def fetch(self, url: str, *, check: Callable[[bytes], object] | None = None, page: bool = False) -> bytes:
        """The file, or InputError. `check` raises InputError for a body that is worth fetching again.

        A web page is taken for an error page, unless `page` says that one is expected.
        """
        with self._slots:  # held while backing off, so that failures never raise the rate of requests
            for attempt in range(self._manners.attempts):
                try:
                    return self._attempt(url, check, page)
                except _Retry as retry:
                    failure = retry
                if failure.wait is not None:
                    self._hold_back(url, failure.wait)
                elif attempt + 1 < self._manners.attempts:
                    self._stopped.wait(self._manners.first_wait * 2**attempt * random.uniform(1, 1.25))
            self._count(failed=failure.outage)
        raise InputError(f"{url}: {failure}, in each of {self._manners.attempts} attempts")

    def _hold_back(self, url: str, seconds: float) -> None:
        """Retry-After speaks to all of our connections."""
        if seconds > self._manners.longest_wait:
            self.stop()
            raise InputError(f"{url}: the server asks us to come back in {seconds / 60:,.0f} minutes")
        with self._lock:
            wait = max(seconds, self._manners.first_wait)
            self._not_before = max(self._not_before, time.monotonic() + wait)

    def _count(self, *, failed: bool) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failed else 0
            if self._failures >= self._manners.outage:
                self.stop()

    def _attempt(self, url: str, check: Callable[[bytes], object] | None, page: bool) -> bytes:
        while not self._stopped.is_set() and (wait := self._not_before - time.monotonic()) > 0:
            self._stopped.wait(wait)
        if self._stopped.is_set():
            raise InputError(GAVE_UP)
        data = self._get(url)
        if not data:
            raise _Retry("the server sent an empty file")
        if not page and _HTML.match(data):
            raise _Retry("the server sent a web page in place of the file")
        try:
            if check:
                check(data)
        except InputError as error:
            raise _Retry(str(error)) from None
        self._count(failed=False)
        return data

    def _get(self, url: str) -> bytes:
        try:
            with self._client.stream("GET", url) as response:
                _check_status(url, response)
                return self._body(url, response)
        except httpx.TimeoutException:
            raise _Retry(f"no answer for {self._manners.silence:g} s", outage=True) from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise _Retry(f"no connection ({error})", outage=True) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
            raise InputError(f"{url}: {error}") from None
        except httpx.RequestError:
            raise _Retry("the download was cut off") from None

    def _body(self, url: str, response: httpx.Response) -> bytes:
        body, deadline = bytearray(), time.monotonic() + self._manners.deadline
        for chunk in response.iter_bytes():
            body += chunk
            if self._stopped.is_set():
                raise InputError(GAVE_UP)
            if len(body) > MOST_BYTES:
                raise InputError(f"{url}: the file is larger than {MOST_BYTES // 10**6} MB")
            if time.monotonic() > deadline:
                raise _Retry(f"it took more than {self._manners.deadline:g} s", outage=True)
        return bytes(body)


def _check_status(url: str, response: httpx.Response) -> None:
    code = response.status_code
    answer = f"the server answered {code} {httpx.codes.get_reason_phrase(code)}".strip()
    if code in _BUSY or response.is_server_error:
        raise _Retry(answer, outage=code in _BUSY, wait=_retry_after(response.headers.get("Retry-After", "")))
    if code != httpx.codes.OK:
        raise InputError(f"{url}: {answer}")


def _retry_after(header: str) -> float | None:
    """The header holds seconds or a date."""
    if re.fullmatch(r"[0-9]{1,12}", header.strip()):
        return float(header)
    try:
        return email.utils.parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
