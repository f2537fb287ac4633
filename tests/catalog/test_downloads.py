import email.utils
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from flyexpress.catalog import downloads
from flyexpress.catalog.downloads import GAVE_UP, Downloader
from flyexpress.errors import InputError
from tests.catalog import servers
from tests.catalog.servers import BRISK, status

BODY = b"the whole file"


@pytest.fixture
def site(monkeypatch):
    with servers.serving(monkeypatch) as site:
        site.files |= {"/a": BODY, "/b": BODY}
        yield site


def fetch(site, manners=BRISK):
    with Downloader(manners) as downloader:
        return downloader.fetch(f"{site.url}/a")


def trickle(handler):
    handler.reply(200, headers={})
    while not handler.server.closing.wait(0.01):
        handler.wfile.write(b".")


FAULTS = {
    "no answer for": servers.silence,
    "cut off": servers.cut_off,
    "a web page": servers.error_page,
    "an empty file": status(200),
    "500 Internal Server Error": status(500),
    "took more than": trickle,
}


@pytest.mark.parametrize(("cause", "fault"), FAULTS.items(), ids=list(FAULTS))
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(site, cause, fault):
    site.faults["/a"] = [fault] * 2
    with pytest.raises(InputError, match=f"/a: .*{cause}"):
        fetch(site, replace(BRISK, attempts=1, deadline=0.3))
    assert fetch(site, replace(BRISK, deadline=0.3)) == BODY


@pytest.mark.parametrize("code", [403, 404])
def test_a_refusal_is_not_retried(site, code):
    site.faults["/a"] = [status(code)]
    with pytest.raises(InputError, match=str(code)):
        fetch(site)
    assert len(site.requests) == 1


def test_a_redirect_is_followed(site):
    site.faults["/a"] = [status(302, Location="/b")]
    assert fetch(site) == BODY


def test_the_waits_double(site):
    site.faults["/a"] = [status(503)] * 2
    fetch(site, replace(BRISK, first_wait=0.1))
    first, second, third = site.hits("/a")
    assert second - first >= 0.1
    assert third - second >= 0.2


def test_retry_after_holds_back_every_connection(site):
    site.faults["/a"] = [status(429, Retry_After="1")]
    with Downloader() as downloader, ThreadPoolExecutor(1) as pool:
        refused = pool.submit(downloader.fetch, f"{site.url}/a")
        time.sleep(0.5)
        assert downloader.fetch(f"{site.url}/b") == refused.result() == BODY
    first, second = site.hits("/a")
    assert min(second, *site.hits("/b")) - first >= 1


def test_a_server_that_asks_for_hours_is_left_alone(site):
    site.faults["/a"] = [status(503, Retry_After=email.utils.formatdate(time.time() + 7200, usegmt=True))]
    with Downloader() as downloader:
        for path, cause in (("a", "come back in 120 minutes"), ("b", GAVE_UP)):
            with pytest.raises(InputError, match=cause):
                downloader.fetch(f"{site.url}/{path}")
    assert len(site.requests) == 1


def test_ctrl_c_ends_the_waiting(site):
    site.faults["/a"] = [status(503, Retry_After="20")]
    with Downloader() as downloader, downloader.stopped_by_ctrl_c(), ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(downloader.fetch, f"{site.url}/a")
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        assert GAVE_UP in str(waiting.exception(timeout=5))


def test_many_threads_share_two_connections(site):
    lock, busy, peaks = threading.Lock(), [], []

    def slow(handler):
        with lock:
            busy.append(handler)
            peaks.append(len(busy))
        time.sleep(0.1)
        busy.remove(handler)
        handler.reply(200, BODY)

    site.faults["/a"] = [slow] * 6
    with Downloader() as downloader, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(downloader.fetch, [f"{site.url}/a"] * 6)) == [BODY] * 6
    assert max(peaks) == 2


def test_an_endless_file_is_cut_short(site, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_BYTES", 5)
    site.faults["/a"] = [trickle]
    with pytest.raises(InputError, match="larger than"):
        fetch(site)
