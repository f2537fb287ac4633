"""A stored image's page, and its pictures."""

from django.contrib.auth.decorators import permission_required
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from flyexpress.catalog import storage, terms
from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.photographs import Field
from flyexpress.imaging.frames import Flip, turn
from flyexpress.imaging.pictures import pattern_picture
from flyexpress.site.drawing import encode, frame_picture, sketch
from flyexpress.site.views.results import results_context
from search.bits import to_masks
from search.queries import Query

kept_by_the_browser = cache_control(private=True, max_age=24 * 3600)


@require_safe
def image(request: HttpRequest, pk: int) -> HttpResponse:
    images = Image.objects.visible_to(request.user).with_genes().select_related("prediction", "pattern")
    shown = get_object_or_404(images, pk=pk)
    context = results_context(
        request,
        Query.of_image(shown),
        stage=shown.stage,
        substage=shown.substage,
        fine_stage=shown.fine_stage,
    )
    context |= {
        "image": shown,
        "terms": terms.terms_by_range(shown.genes, request.user).get(shown.term_range, []),
    }
    return render(request, "site/image.html", context, status=400 if "filter_error" in context else 200)


def _visible(request: HttpRequest, pk: int, *related: str) -> Image:
    """A page asks for dozens of pictures, so a public one is served without looking up the user."""
    found = Image.objects.select_related("collection", *related).filter(pk=pk).first()
    if found and (
        found.collection.public or Collection.objects.visible_to(request.user).contains(found.collection)
    ):
        return found
    raise Http404


@require_safe
@kept_by_the_browser
def picture(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    shown = _visible(request, pk, *(["pattern"] if kind == "pattern" else []))
    frame = turn(storage.read_frame(shown.frame.name), Flip(shown.flip or Flip.NONE))
    if kind == "pattern":
        return HttpResponse(encode(pattern_picture(frame, to_masks(shown.pattern.masks)), "png"), "image/png")
    return HttpResponse(encode(frame_picture(frame), "jpeg"), "image/jpeg")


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
    found = Field.of(storage.read(shown.file.content.name), shown.plane)
    context = {"sketch": sketch(found), "chosen": shown.embryo}
    return render(request, "site/photograph.svg", context, content_type="image/svg+xml")
