"""A stored image's page, and its pictures."""

from django.contrib.auth.decorators import permission_required
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from flyexpress.catalog import storage, terms
from flyexpress.catalog.examples import upright_frame
from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.photographs import Field
from flyexpress.errors import InputError
from flyexpress.imaging.pictures import pattern_picture
from flyexpress.site.drawing import encode, frame_picture, overlay_picture, sketch
from flyexpress.site.limits import sender_of
from flyexpress.site.profiles import PROFILE_PICTURES
from flyexpress.site.views.results import render_with_results
from flyexpress.site.views.terms import image_terms_context
from search.bits import to_masks, unpack_mask
from search.queries import Query

DERIVED = ("prediction", "pattern", "term_prediction")
kept_by_the_browser = cache_control(private=True, max_age=24 * 3600)


@require_safe
def image(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(
        Image.objects.visible_to(request.user).with_genes().select_related(*DERIVED), pk=pk
    )
    query = Query.of_image(shown)
    context = {
        "image": shown,
        "terms": terms.terms_by_range(shown.genes, request.user).get(shown.range_in_force, []),
        "frame_url": shown.frame_url,
        "profiles": {kind: caption for kind, (caption, _) in PROFILE_PICTURES.items()},
        **image_terms_context(request, shown, query),
    }
    return render_with_results(request, "site/image.html", context, query, (shown.substage, shown.fine_stage))


def _visible(request: HttpRequest, pk: int, *related: str) -> Image:
    """A page asks for dozens of pictures, so a public one is served without looking up the user."""
    found = Image.objects.select_related("collection", *related).filter(pk=pk).first()
    if found and (
        found.collection.public
        or Collection.objects.visible_to(sender_of(request)).contains(found.collection)
    ):
        return found
    raise Http404


@require_safe
@kept_by_the_browser
def picture(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    shown = _visible(request, pk, *([] if kind == "frame" else ["pattern"]))
    frame = upright_frame(shown)
    if kind == "frame":
        return HttpResponse(encode(frame_picture(frame), "jpeg"), "image/jpeg")
    if kind == "pattern":
        drawn = pattern_picture(frame, to_masks(shown.pattern.masks))
    elif kind == "overlay":
        try:
            drawn = overlay_picture(
                frame, unpack_mask("on", request.GET.get("on", "")), to_masks(shown.pattern.masks)[1]
            )
        except InputError as error:
            raise Http404 from error
    elif kind in PROFILE_PICTURES:
        drawn = PROFILE_PICTURES[kind][1](shown, frame)
    else:
        raise Http404
    return HttpResponse(encode(drawn, "png"), "image/png")


@require_safe
@kept_by_the_browser
def original(request: HttpRequest, pk: int) -> FileResponse:
    shown = _visible(request, pk, "file")
    file = default_storage.open(str(shown.file.content.name))
    return FileResponse(
        file, as_attachment=True, filename=shown.name, content_type="application/octet-stream"
    )


@require_safe
@permission_required("catalog.view_image")
@kept_by_the_browser
def photograph(request: HttpRequest, pk: int) -> HttpResponse:
    """The original with its embryos outlined and numbered, for a curator to check and choose from."""
    shown = _visible(request, pk, "file")
    if shown.measurements:
        raise Http404
    found = Field.of(storage.read(shown.file.content.name), shown.plane)
    context = {"sketch": sketch(found), "chosen": shown.embryo}
    return render(request, "site/photograph.svg", context, content_type="image/svg+xml")
