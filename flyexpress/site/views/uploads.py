"""A visitor's photograph: taking it in, and its page with one-click corrections."""

import secrets
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods, require_POST

from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.photographs import check_size
from flyexpress.catalog.storage import decode_frame
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip
from flyexpress.imaging.pictures import pattern_picture
from flyexpress.imaging.stain import Threshold
from flyexpress.site import uploads
from flyexpress.site.analysis import Specimen, analyse, parse_corrections
from flyexpress.site.drawing import data_url, frame_picture
from flyexpress.site.limits import spend_upload
from flyexpress.site.models import Upload
from flyexpress.site.views.catalog import home
from flyexpress.site.views.errors import refusal
from flyexpress.site.views.results import render_with_results
from flyexpress.site.views.terms import terms_context
from staging.versions import STAGING


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    file = request.FILES.get("image")
    if file is None:
        return home(request, "choose a photograph first")
    try:
        check_size(file.size or 0)
        visitor = request.session.setdefault("visitor", secrets.token_hex(16))
        return redirect(uploads.add_upload(file.read(), name=str(file.name), visitor=visitor))
    except InputError as error:
        return home(request, f"“{file.name}”: {error}")


def _own(request: HttpRequest, pk: UUID) -> QuerySet[Upload]:
    return uploads.live_uploads().filter(pk=pk, visitor=request.session.get("visitor", ""))


@require_POST
def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    uploads.delete_uploads(_own(request, pk))
    return redirect("home")


@require_http_methods(["GET", "HEAD", "POST"])
@cache_control(private=True, no_cache=True)
def upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    shown = _own(request, pk).first()
    if shown is None and request.method != "POST":
        shown = uploads.live_uploads().filter(pk=pk, shared=True).first()
    if shown is None:
        message = (
            "This upload has been deleted, or was made in another browser. Drop the photograph in again."
        )
        return refusal(request, message, 404)
    try:
        if "share" in request.POST:
            _own(request, pk).update(shared=request.POST["share"] == "yes")
            return redirect(request.get_full_path())
        if request.method == "POST":
            spend_upload(request, request.user.pk)  # the file is read all over again
            uploads.choose_plane(
                shown, _choice("plane", request.POST.get("plane"), len(shown.sketch["planes"]))
            )
            return redirect(shown)
        return _show(request, shown)
    except InputError as error:
        return refusal(request, str(error), 400)


def _choice(name: str, given: str | None, count: int) -> int:
    return int(parse_number(name, given, 1, count, whole=True) or 1)


def _show(request: HttpRequest, shown: Upload) -> HttpResponse:
    number = _choice("embryo", request.GET.get("embryo"), len(shown.frames))
    embryo = shown.sketch["embryos"][number - 1]
    specimen = Specimen(
        decode_frame(bytes(shown.frames[number - 1])),
        embryo["framed"],
        embryo["problem"],
        shown.sketch["fluorescent"],
        **parse_corrections(request.GET),
    )
    (found,) = analyse(STAGING.active(), [specimen])
    query = found.query
    context = {
        **terms_context(request, found.probabilities, query.source, found.stages),
        "lateral": found.lateral,
        "own": shown.visitor == request.session.get("visitor"),
        "upload": shown,
        "sketch": shown.sketch,
        "chosen": number,
        "analysis": found,
        "frame_url": data_url(frame_picture(found.upright), "jpeg"),
        "pattern_url": data_url(pattern_picture(found.upright, found.stain.masks), "png"),
        "flip_ap": found.staging.flip.then(Flip.AP),
        "flip_dv": found.staging.flip.then(Flip.DV),
        "thresholds": list(Threshold),
    }
    return render_with_results(
        request, "site/upload.html", context, query, (found.substage, found.fine_stage)
    )
