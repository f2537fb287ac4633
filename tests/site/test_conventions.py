"""What holds for REST as a whole, and the headers of every reply."""

import errno
import html
import re

import pytest
from django.db import OperationalError, connection
from django.test import Client

from flyexpress.catalog.models import Collection, Gene
from flyexpress.runtime.stores import StoreError
from tests.embryos import add_images, simulated
from tests.site.routes import all_routes

pytestmark = pytest.mark.django_db
JSON = "application/json"
PAINTED = "/api/v1/search/painted/"


def error_of(reply):
    body = reply.json()
    assert body.keys() <= {"detail", "fields"}
    assert isinstance(body["detail"], str)
    return reply.status_code, body["detail"]


def failing(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize(
    ("method", "url", "body", "more", "status", "words"),
    [
        ("GET", "/api/", "", {}, 404, "nothing at this address"),
        ("GET", "/api/v1/embryos/", "", {"HTTP_ACCEPT": "text/html"}, 404, "nothing at this address"),
        ("GET", "/api/v1/images/7/", "", {"HTTP_ACCEPT": "text/html"}, 404, "Image"),
        ("GET", "/api/v1/images/", "", {"HTTP_HOST": "elsewhere.example"}, 400, "host"),
        ("GET", "/api/v1/images/?" + "a&" * 1001, "", {}, 400, "1,000"),
        ("GET", "/api/v1/jobs/", "", {}, 401, "credentials"),
        ("GET", "/api/v1/search/", "", {}, 405, "GET"),
        ("POST", "/api/v1/", "", {}, 405, "POST"),
        ("POST", "/api/v1/schema/", "", {}, 405, "POST"),
        ("POST", PAINTED, "{", {}, 400, "JSON"),
        ("POST", PAINTED, "[" * 100_000, {}, 400, "nested"),
        ("POST", PAINTED, "", {"HTTP_TRANSFER_ENCODING": "chunked"}, 411, "Content-Length"),
        ("POST", PAINTED, "{}", {"CONTENT_LENGTH": "6000000"}, 413, "5 MB"),
        ("POST", PAINTED, "{}", {"CONTENT_LENGTH": "9" * 5000}, 400, "Content-Length"),
        ("POST", "/api/v1/search/", "{}", {}, 415, JSON),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_have_one_shape(client, method, url, body, more, status, words):
    code, detail = error_of(client.generic(method, url, body, JSON, **more))
    assert (code, words in detail) == (status, True)


def test_a_session_needs_its_csrf_token(curator):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(curator)
    code, detail = error_of(browser.post("/api/v1/images/"))
    assert (code, "CSRF" in detail) == (403, True)
    assert "The form has expired" in browser.post("/account/").text


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (OperationalError("secret"), 503, "database is not available"),
        (OSError(errno.ENOSPC, "secret"), 503, "disk is full"),
        (StoreError("secret"), 503, "file store is full"),
        (ValueError("secret"), 500, "log has the cause"),
    ],
)
def test_a_fault_is_told_without_the_database_and_without_its_details(curator_client, error, status, words):
    curator_client.raise_request_exception = False
    with connection.execute_wrapper(failing(error)):
        rest, page = curator_client.get("/api/v1/images/"), curator_client.get("/")
    assert error_of(rest)[0] == page.status_code == status
    for reply in (rest, page):
        assert (words in reply.text, "secret" in reply.text) == (True, False)
        assert reply.has_header("Retry-After") == (status == 503)


def test_health_names_the_part_that_is_down(client, monkeypatch):
    assert client.get("/api/v1/health/").json() == {"status": "ok"}
    with connection.execute_wrapper(failing(OperationalError())):
        assert error_of(client.get("/api/v1/health/"))[1].startswith("The database")
    monkeypatch.setattr("django.core.files.storage.FileSystemStorage.exists", failing(OSError()))
    code, detail = error_of(client.get("/api/v1/health/"))
    assert (code, detail.startswith("The file store")) == (503, True)


def test_every_route_names_a_parameter_that_it_does_not_know(admin_client):
    routes = [route for route in all_routes() if re.match("/api/v1/(?!schema/|$)", route.text)]
    assert len(routes) > 30
    for route in routes:
        reply = admin_client.get(f"{route.address()}?colour=red")
        if reply.status_code == 405:
            reply = admin_client.post(f"{route.address()}?colour=red")
        assert (reply.status_code, list(reply.json().get("fields", ()))) == (400, ["colour"]), route.text


def test_a_misplaced_or_misspelt_parameter_gets_a_hint(client, program):
    assert error_of(client.get("/api/v1/images/?Stage=5"))[1].endswith("Did you mean stage?")
    assert error_of(client.get("/api/v1/images/1/?stage=5"))[1].endswith("takes none.")
    assert list(program.post("/api/v1/images/?gene=sna").json()["fields"]) == ["gene"]
    assert list(client.post("/api/v1/search/?limit=5").json()["fields"]) == ["image"]
    assert client.get("/api/v1/images/?format=json&limit=5").status_code == 200


def test_pages_are_capped_and_lead_through_every_row(client):
    Gene.objects.bulk_create(Gene(symbol=f"g{n}", fbgn=f"FBgn{n:07}") for n in range(1001))
    assert len(client.get("/api/v1/genes/").json()["results"]) == 100
    first = client.get("/api/v1/genes/?limit=5000").json()
    second = client.get(first["next"]).json()
    assert (len(first["results"]), second["next"]) == (1000, None)
    assert len({row["id"] for row in first["results"] + second["results"]}) == 1001
    for query in ("limit=ten", "limit=0", "offset=-1", f"offset={10**30}"):
        code, detail = error_of(client.get(f"/api/v1/genes/?{query}"))
        assert (code, detail.startswith(query.partition("=")[0])) == (400, True)


def test_a_post_that_lacks_the_last_slash_stays_a_post(client):
    reply = client.post("/api/v1/genes/resolve", {"names": ["sna"]}, JSON, follow=True)
    assert reply.json()["results"][0]["query"] == "sna"


def test_pictures_are_kept_by_the_browser_alone_and_checked_again_before_a_304(client):
    (image,) = add_images(simulated()[33:34])
    overlay = f"/api/v1/compare/overlay/?images={image.pk}"
    tags = {}
    for url in (image.frame_url, image.pattern_url, overlay, "/api/v1/maps/13/figure/"):
        reply = client.get(url, headers={"Accept": "image/*"})
        assert (reply.status_code, "private" in reply["Cache-Control"]) == (200, True)
        tags[url] = {"If-None-Match": reply["ETag"]}
        assert client.get(url, headers=tags[url]).status_code == 304
    assert "max-age=" in client.get(image.frame_url)["Cache-Control"]
    Collection.objects.update(public=False)
    for url in (image.frame_url, image.pattern_url, overlay):
        reply = client.get(url, headers=tags[url])
        assert (reply.status_code, reply["Cache-Control"]) == (404, "private, no-cache")


def test_what_pages_link_to_in_rest_is_accepted(client):
    add_images(simulated()[33:41])
    kind = "level=range&stain=faint&view=lateral&genotype=any&collection=lab"
    pages = [
        f"/maps/?{kind}&scale=own&stage=13-16&x=50&y=50",
        f"/compare/?{kind}&gene=sim-gut-1&gene=sim-cord-1",
    ]
    for page in pages:
        links = set(re.findall(r'"(?:http://testserver)?(/api/v1/[^"]+)"', client.get(page).text))
        assert links
        for link in {link.partition("?")[0].split("/")[-2]: html.unescape(link) for link in links}.values():
            assert client.get(link, headers={"Referer": f"http://testserver{page}"}).status_code == 200, link


def test_the_content_security_policy_denies_by_default(client):
    for url in ("/", "/admin/login/", "/nowhere/", "/api/v1/images/", "/api/v1/"):
        policy = dict(part.split(" ", 1) for part in client.get(url)["Content-Security-Policy"].split("; "))
        assert {policy[name] for name in ("default-src", "base-uri", "frame-ancestors")} == {"'none'"}
        assert policy["script-src"] == policy["connect-src"] == policy["form-action"] == "'self'"
        assert ("unsafe" in str(policy)) == (url == "/api/v1/")  # Swagger UI sets styles in line


def test_the_schema_gives_every_route_the_error_shape(client):
    paths = client.get("/api/v1/schema/?format=json").json()["paths"]
    operations = [operation for route in paths.values() for operation in route.values()]
    assert len(operations) > 30
    assert all("schemas/Error" in str(operation["responses"]["4XX"]) for operation in operations)
