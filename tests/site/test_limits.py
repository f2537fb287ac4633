"""Rate limits and limits of size."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F
from django.test import Client
from rest_framework.authtoken.models import Token

from flyexpress.site import limits, uploads
from flyexpress.site.curators import sign_in_path
from flyexpress.site.limits import Limit, LimitReached, client_address
from flyexpress.site.models import Allowance, Upload
from flyexpress.site.tasks import delete_old_uploads

pytestmark = pytest.mark.django_db
LOGINS = ["/signin/", "/admin/login/"]
ELSEWHERE = {"REMOTE_ADDR": "192.0.2.7"}
HOUR = timedelta(hours=1)


def let_pass(seconds):
    Allowance.objects.update(whole_again=F("whole_again") - timedelta(seconds=seconds))


def tighten(monkeypatch, where, count):
    """The same limit, reached sooner and growing back too slowly for a busy machine to matter."""
    name = where.rpartition(".")[2]
    monkeypatch.setattr(f"flyexpress.site.{where}", Limit(getattr(limits, name).what, count, HOUR))


def sign_in(client, password, name="curator", url="/signin/", **where):
    form = urlencode({"username": name, "password": password})
    return client.post(url, form, "application/x-www-form-urlencoded", **where)


def send_file(client, url="/api/v1/search/", **where):
    return client.post(url, {"image": SimpleUploadedFile("a.png", b"junk")}, **where)


@pytest.fixture
def curator(curator):
    curator.set_password("right")
    curator.save()
    return curator


def test_an_allowance_grows_back_evenly_and_a_refusal_costs_nothing():
    limit = Limit("tries", 4, HOUR)
    for _ in range(4):
        limit.spend("me")
    for _ in range(3):
        with pytest.raises(LimitReached) as refused:
            limit.spend("me")
    assert 880 < refused.value.seconds <= 900
    limit.spend("you")
    let_pass(refused.value.seconds)
    limit.spend("me")
    with pytest.raises(LimitReached):
        limit.spend("me")
    delete_old_uploads()
    assert [str(row) for row in Allowance.objects.all()] == ["tries: me"]


def test_connections_that_race_share_one_count():
    limit = Limit("races", 10, HOUR)

    def in_own_connection(work):
        try:
            return work()
        finally:
            connection.close()

    def tries():
        passed = 0
        for _ in range(10):
            try:
                limit.spend("all")
                passed += 1
            except LimitReached:
                pass
        return passed

    with ThreadPoolExecutor(4) as pool:
        passed = sum(pool.map(in_own_connection, [tries] * 4))
        pool.submit(in_own_connection, Allowance.objects.all().delete).result()
    assert passed == 10


@pytest.mark.parametrize("url", LOGINS)
def test_guessing_stops_even_the_right_password_until_the_stated_time(client, curator, url):
    names = ["curator", " curator ", "ｃurator"] * 4  # the form reads them alike
    assert {sign_in(client, "wrong", name, url).status_code for name in names[:10]} == {200}
    refused = sign_in(client, "right", url=LOGINS[url == LOGINS[0]])
    assert (refused.status_code, "too many wrong passwords" in refused.text) == (429, True)
    assert "curator" not in str(Allowance.objects.all())
    let_pass(int(refused["Retry-After"]))
    assert sign_in(client, "right", url=url).status_code == 302


def test_a_stranger_cannot_lock_a_curator_out(curator, monkeypatch):
    tighten(monkeypatch, "views.accounts.GUESSES", 12)
    own_browser, stranger = Client(), Client()
    sign_in(own_browser, "right")
    own_browser.post("/signout/")
    for name in ["curator"] * 11 + ["a", "b"]:
        sign_in(stranger, "wrong", name)
    assert [sign_in(stranger, "right", name).status_code for name in ("curator", "c")] == [429, 429]
    assert sign_in(own_browser, "wrong", "d").status_code == 429
    assert sign_in(own_browser, "right").status_code == 302
    assert sign_in(Client(), "right", **ELSEWHERE).status_code == 302


def test_a_class_of_thirty_behind_one_address_meets_no_limit(client, django_user_model):
    for number in range(30):
        name = django_user_model.objects.create_user(f"student{number}", password="right").username
        client.cookies.clear()
        typed = [sign_in(client, password, name).status_code for password in ("rihgt", "Right", "right")]
        assert typed == [200, 200, 302]
    client.cookies.clear()
    assert {send_file(client, "/api/v1/health/").status_code for _ in range(30 * 10)} == {405}


def test_bad_tokens_and_links_are_slowed_and_good_ones_still_work(client, program, monkeypatch):
    for module in ("views.accounts", "api.conventions"):
        tighten(monkeypatch, f"{module}.BAD_KEYS", 2)
    tries = [
        lambda: client.get("/api/v1/images/", headers={"Authorization": "Token wrong"}),
        lambda: client.get("/signin/wrong/"),
    ]
    replies = [attempt() for attempt in tries * 2]
    assert [reply.status_code for reply in replies] == [401, 403, 429, 429]
    assert all(int(reply["Retry-After"]) > 0 for reply in replies[2:])
    assert program.get("/api/v1/jobs/").status_code == 200
    assert client.get(sign_in_path()).status_code == 302


def test_every_request_with_a_file_counts_whatever_its_route(client, program, curator_client, monkeypatch):
    tighten(monkeypatch, "limits.VISITOR_UPLOADS", 3)
    tighten(monkeypatch, "limits.USER_UPLOADS", 2)
    routes = ["/uploads/", "/api/v1/search/", "/a/route/of/the/future/"]
    assert [send_file(client, url).status_code for url in routes * 2] == [400, 400, 404, 429, 429, 429]
    assert send_file(client, headers={"X-Forwarded-For": "192.0.2.9"}).status_code == 429
    assert send_file(client, headers={"Authorization": "Token wrong"}).status_code == 429
    assert send_file(client, **ELSEWHERE).status_code == 400
    assert [send_file(one).status_code for one in (program, curator_client, program)] == [400, 400, 429]
    assert client.get("/api/v1/images/").status_code == 200


def test_reading_costs_no_query(client, django_assert_num_queries):
    with django_assert_num_queries(1):  # the view's own
        client.get("/api/v1/health/")


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "198.51.100.5, 192.0.2.1", "192.0.2.1"),
        (2, "198.51.100.5, 192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::/64"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
    ],
)
def test_only_trusted_proxies_name_the_client(rf, settings, proxies, forwarded, expected):
    settings.FLYEXPRESS_PROXIES = proxies
    assert client_address(rf.get("/", headers={"X-Forwarded-For": forwarded})) == expected


class Unreadable:
    def read(self, size=-1):
        raise AssertionError("the body was read")

    readline = read


@pytest.mark.parametrize(
    ("who", "kind", "megabytes", "refused"),
    [
        ("visitor", "multipart/form-data", 299, False),
        ("visitor", "multipart/form-data", 302, True),
        ("user", "multipart/form-data", 999, False),
        ("user", "multipart/form-data", 1002, True),
        ("closed account", "multipart/form-data", 302, True),
        ("curator", "multipart/form-data", 4000, False),
        ("curator", "multipart/form-data", 4300, True),
        ("curator", "application/json", 6, True),
    ],
)
def test_a_large_body_is_refused_unread(client, curator, who, kind, megabytes, refused):
    if who == "user":
        curator.groups.clear()
    curator.is_active = who != "closed account"
    curator.save()
    token = {} if who == "visitor" else {"Authorization": f"Token {Token.objects.create(user=curator)}"}
    body = {"CONTENT_TYPE": kind, "CONTENT_LENGTH": str(megabytes * 10**6), "wsgi.input": Unreadable()}
    reply = client.generic("POST", "/api/v1/health/", headers=token, **body)
    assert reply.status_code == (413 if refused else 405)


def test_visitors_together_keep_only_so_much(gut_photograph, monkeypatch):
    first = uploads.add_upload(gut_photograph, name="0.jpg", visitor="0")
    monkeypatch.setattr(uploads, "KEPT_BYTES", 2.5 * first.size)
    for visitor in "12":
        uploads.add_upload(gut_photograph, name=f"{visitor}.jpg", visitor=visitor)
    assert sorted(Upload.objects.values_list("visitor", flat=True)) == ["1", "2"]
