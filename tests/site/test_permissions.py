"""Every route is tried, so one that is added later fails here until it is guarded or listed."""

import re
from dataclasses import replace

import pytest
from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import Permission
from django.db import connection
from django.http import HttpResponse
from django.test.utils import CaptureQueriesContext
from django.urls import path, resolve

from flyexpress import urls
from flyexpress.catalog.corrections import correct_image
from flyexpress.catalog.models import Job, Term
from tests.embryos import add_images, simulated
from tests.site.routes import all_routes

pytestmark = pytest.mark.django_db

# Anyone may POST to these, since they store nothing that others see.
OPEN = {
    "/uploads/",
    "/uploads/{}/",
    "/uploads/{}/delete/",
    "/api/v1/search/",
    "/api/v1/search/painted/",
    "/api/v1/genes/resolve/",
    "/confocal/",
    "/api/v1/age/",
    "/sequences/",
    "/api/v1/sequences/",
    "/signin/",
    "/signout/",
    "/admin/login/",
    "/admin/logout/",
}
OWN_ACCOUNT = {"/account/", "/admin/password_change/"}

urlpatterns = [
    path("careless/<int:pk>/", lambda request, pk: HttpResponse()),
    path("half-guarded/", login_required(lambda request: HttpResponse())),
    *urls.urlpatterns,
]


def is_refusal(reply):
    return reply.status_code in (401, 403, 405) or bool(
        re.match(r"/(signin|admin/login)/\?next=", reply.get("Location", ""))
    )


def methods_of(route):
    """Admin's views tell no method from another but POST, and there are hundreds."""
    return ["POST"] if route.text.startswith("/admin/") else ["POST", "PUT", "PATCH", "DELETE"]


def unguarded(client, allowed):
    return {
        route.text
        for route in all_routes()
        for method in methods_of(route)
        if not (method == "POST" and route.text in allowed)
        and not is_refusal(client.generic(method, route.address()))
    }


def writes(queries):
    return [query["sql"][:80] for query in queries if re.match(r"\s*(INSERT|UPDATE|DELETE)", query["sql"])]


@pytest.fixture
def colleague(django_user_model):
    return django_user_model.objects.create_user("colleague")


@pytest.fixture
def secret(curator):
    """A private image, whose gene, term, collection, file, job and history all have "secret" in them."""
    embryo = simulated()[33]
    add_images([embryo])
    (image,) = add_images(
        [replace(embryo, gene="secretgene", terms=("secret organ",))], collection="secretlab", public=False
    )
    image.name = "secret.png"
    image.save()
    correct_image(image.pk, {"probe": "secret probe"}, user=curator, revision=None)
    job = Job.objects.create(kind="restage", user=curator, error="secret")
    term = Term.objects.get(name="secret organ")
    return {image.pk, image.genes[0].pk, term.pk, image.collection_id, job.pk}


def test_the_walk_reaches_each_route_and_the_lists_hold_no_other():
    routes = [route for route in all_routes() if not route.text.startswith("/admin/")]
    assert [route.text for route in routes if resolve(route.address()).func is not route.view] == []
    assert {route.text for route in all_routes()} >= OPEN | OWN_ACCOUNT | {"/admin/catalog/change/{}/revert/"}


def test_a_visitor_writes_nowhere(client, settings):
    settings.ROOT_URLCONF = __name__
    assert unguarded(client, OPEN) == {"/careless/{}/"}


def test_an_account_alone_gives_no_right_to_write(client, colleague, settings):
    settings.ROOT_URLCONF = __name__
    client.force_login(colleague)
    assert unguarded(client, OPEN | OWN_ACCOUNT) == {"/careless/{}/", "/half-guarded/"}


def test_staff_who_may_only_look_change_nothing_in_admin(client, colleague, secret, rf):
    colleague.is_staff = True
    colleague.save()
    colleague.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    client.force_login(colleague)
    request = rf.get("/admin/")
    request.user, request.resolver_match = colleague, resolve("/admin/")
    for model, model_admin in admin.site._registry.items():
        for name, (action, *_) in model_admin.get_actions(request).items():
            assert getattr(action, "allowed_permissions", None), f"{model.__name__}: {name}"
        base = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        pk = model.objects.values_list("pk", flat=True).first() or 1
        for route in all_routes():
            if route.text.startswith(base) and route.text not in (base + "{}/", base + "{}/history/"):
                with CaptureQueriesContext(connection) as queries:
                    reply = client.generic("POST", route.address(pk))
                assert writes(queries) == [], route.text
                assert reply.status_code == 403 or route.text == base or not model.objects.exists(), (
                    route.text
                )


def test_no_route_shows_a_stranger_anything_private(client, curator_client, colleague, secret):
    routes = [route for route in all_routes() if not re.match("/admin/|/api/v1/(schema|maps)/", route.text)]
    addresses = {route.address(pk) for route in routes for pk in secret}

    def telling(client, addresses):
        return {url for url in addresses if b"secret" in client.get(url).getvalue()}

    assert telling(client, addresses) == set()
    client.force_login(colleague)
    assert telling(client, addresses) == set()
    assert len(telling(curator_client, [url for url in addresses if url.startswith("/api/v1/images/")])) >= 4
