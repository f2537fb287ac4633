"""The review queue: one doubtful image at a time, worked from the keyboard."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from flyexpress.anatomy.services import verdict_edit
from flyexpress.catalog import genes
from flyexpress.catalog.corrections import choose_gene, correct_image
from flyexpress.catalog.models import Doubt, Gene, GeneLabel, Image
from flyexpress.catalog.models.images import FLIP_CHOICES, STAGE_CHOICES, VIEW_CHOICES
from flyexpress.catalog.stages import View
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip
from flyexpress.site.drawing import stage_pictures
from flyexpress.site.views.images import DERIVED
from flyexpress.site.views.terms import image_terms_context
from search.queries import Query
from staging.versions import STAGING

curators_only = permission_required(["catalog.view_image", "catalog.change_image"])


class Place(forms.Form):
    """Where the curator is: which kind of doubt, and at or after which image."""

    doubt = forms.ChoiceField(choices=Doubt.choices, required=False)
    image = forms.IntegerField(required=False)
    after = forms.IntegerField(required=False)  # with `urgency`, the place of the last image skipped
    urgency = forms.FloatField(required=False)


class Decision(forms.Form):
    revision = forms.IntegerField()
    stage = forms.TypedChoiceField(choices=STAGE_CHOICES, coerce=int, required=False, empty_value=None)
    flip = forms.ChoiceField(choices=FLIP_CHOICES, required=False)
    view = forms.ChoiceField(choices=VIEW_CHOICES, required=False)
    gene = forms.RegexField(
        r"^[0-9]{1,18}:[0-9]{1,18}$", required=False
    )  # a label, and the gene chosen for it
    accept_term = forms.CharField(required=False, max_length=200)
    reject_term = forms.CharField(required=False, max_length=200)
    verdict = forms.ChoiceField(choices=[("accept", "accept"), ("dismiss", "dismiss")], required=False)


def _place(request: HttpRequest) -> dict[str, Any]:
    form = Place(request.GET)
    form.is_valid()
    return {name: value for name, value in form.cleaned_data.items() if value not in (None, "")}


@require_safe
@never_cache
@curators_only
def queue(request: HttpRequest) -> HttpResponse:
    place = _place(request)
    ahead = waiting = Image.objects.in_doubt(place.get("doubt", ""))
    if "after" in place and "urgency" in place:
        ahead = waiting.filter(
            Q(urgency__lt=place["urgency"]) | Q(urgency=place["urgency"], pk__gt=place["after"])
        )
    pk = place.get("image") or ahead.values_list("pk", flat=True).first() or 0
    image = Image.objects.with_genes().select_related(*DERIVED).filter(pk=pk).first()
    context: dict[str, Any] = {
        "image": image,
        "waiting": waiting.count(),
        "doubts": Doubt.choices,
        "doubt": place.get("doubt", ""),
    }
    if image:
        flip = Flip(image.flip or Flip.NONE)
        labels = [label for label in image.labels.all() if label.status in GeneLabel.WAITING]
        context |= {
            "reasons": [Doubt(doubt).label for doubt in image.doubts] + [Doubt.GENE.label] * bool(labels),
            "names": [(label, genes.explain(label)) for label in labels],
            **image_terms_context(request, image, Query.of_image(image)),
            "pictures": stage_pictures(STAGING.active()),
            "flip_ap": flip.then(Flip.AP),
            "flip_dv": flip.then(Flip.DV),
            "views": zip(View, "ldb", strict=True),
        }
    return render(request, "site/review.html", context)


@require_POST
@curators_only
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    assert isinstance(request.user, User)
    image = get_object_or_404(Image, pk=pk)
    form = Decision(request.POST)
    place = _place(request) | {"image": pk}
    try:
        if not form.is_valid():
            raise InputError("that decision was not understood")
        chosen = form.cleaned_data
        if chosen["gene"]:
            label, gene = chosen["gene"].split(":")
            named = get_object_or_404(image.labels, pk=label)
            meant = get_object_or_404(Gene.objects.of_flybase(), pk=gene)
            choose_gene(named, meant, collection=image.collection, user=request.user)
        else:
            correct_image(pk, _edit(image, chosen), user=request.user, revision=chosen["revision"])
        finished = place.get("doubt") == Doubt.TERMS and not Image.objects.in_doubt(Doubt.TERMS).filter(pk=pk)
        if chosen["verdict"] or finished:
            del place["image"]
    except InputError as error:
        messages.error(request, str(error))
    return redirect(f"{reverse('review')}?{urlencode(place)}")


def _edit(image: Image, chosen: dict[str, Any]) -> dict[str, Any]:
    if chosen["verdict"] == "accept":
        confirmed = {"curated_stage": chosen["stage"], "curated_flip": image.flip}
        return {"reviewed": True, **{name: value for name, value in confirmed.items() if value}}
    if chosen["verdict"] == "dismiss":
        return {"reviewed": True}
    if term := chosen["accept_term"] or chosen["reject_term"]:
        return verdict_edit(image, term, accepted=bool(chosen["accept_term"]))
    return {f"curated_{name}": chosen[name] for name in ("flip", "view") if chosen[name]}
