"""REST routes for the comparison of genes, and the overlay that its page shows."""

import re
from typing import Any

from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.cache import patch_cache_control
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flyexpress.errors import InputError
from flyexpress.site import comparison
from flyexpress.site.api.maps import KIND, STAIN
from flyexpress.site.api.serializers import AddressField, GeneNameSerializer
from flyexpress.site.comparison import COLOURS, MOST_GENES, Cell, Overlap, Row
from flyexpress.site.drawing import encode
from search.maps.periods import FIXED_LEVELS, Level, parse_level
from search.maps.selections import Selection, parse_strength


class CellSerializer(serializers.Serializer[Cell]):
    gene = serializers.CharField(help_text="The symbol.")
    images = serializers.ListField(child=serializers.IntegerField(), help_text="Ids, the most typical first.")
    image = serializers.IntegerField(source="image.pk", allow_null=True, help_text="The one in the overlay.")
    frame = AddressField(source="image.frame_url", allow_null=True)
    stage_source = serializers.CharField(source="image.stage_source", allow_null=True)
    simulated = serializers.BooleanField(source="image.simulated", allow_null=True)


class OverlapSerializer(serializers.Serializer[Overlap]):
    first = serializers.CharField()
    second = serializers.CharField()
    jaccard = serializers.FloatField(help_text="The area that both stain, over the area that either does.")


class RowSerializer(serializers.Serializer[Row]):
    id = serializers.CharField(
        source="period.id", allow_null=True, help_text="Null for images with no stage."
    )
    name = serializers.CharField(source="period", allow_null=True)
    level = serializers.CharField(
        source="period.level",
        allow_null=True,
        help_text="Coarser than asked for, if the images are known so.",
    )
    cells = CellSerializer(many=True, help_text="One for each gene.")
    overlaps = OverlapSerializer(many=True)
    overlay = serializers.SerializerMethodField(help_text="The address of a picture.")

    def get_overlay(self, row: Row) -> str | None:
        query = row.overlay_query(self.context["stain"])
        return f"{self.context['overlay']}?{query}" if query else None


class ComparisonSerializer(serializers.Serializer[Any]):
    genes = GeneNameSerializer(many=True)
    colours = serializers.ListField(child=serializers.CharField(), help_text="Of each gene in the overlays.")
    shared_colour = serializers.CharField(help_text="Where two or more are stained.")
    messages = serializers.ListField(child=serializers.CharField(), help_text="On how names were read.")
    results = RowSerializer(many=True)


class CompareView(APIView):
    permission_classes = [AllowAny]

    @extend_schema(
        parameters=[
            OpenApiParameter(
                "gene", many=True, required=True, description=f"Up to {MOST_GENES} ids or names."
            ),
            OpenApiParameter("level", description="`range`, `stage` (the default) or `substage`."),
            OpenApiParameter("collection", many=True, description="Names. By default, all that you may see."),
            *KIND,
            OpenApiParameter("show", int, many=True, description="Images to take in place of typical ones."),
        ],
        responses=ComparisonSerializer,
    )
    def get(self, request: Request) -> Response:
        """Several genes' images, aligned by stage."""
        given = request.query_params
        genes, remarks = comparison.find_genes(given.getlist("gene"), request.user)
        if unresolved := [one.message for one in remarks if one.gene is None]:
            raise InputError(" ".join(unresolved))
        if not genes:
            raise InputError("name the genes to compare, as in ?gene=sna&gene=twi")
        selection = Selection.parse(given, request.user, private_too=True)
        level = parse_level(given.get("level") or Level.STAGE, FIXED_LEVELS)
        found = {
            "genes": genes,
            "colours": COLOURS[: len(genes)],
            "shared_colour": comparison.SHARED_COLOUR,
            "messages": [one.message for one in remarks],
            "results": comparison.compare_genes(
                genes, selection, level, comparison.ids_in(given.getlist("show"))
            ),
        }
        overlay = request.build_absolute_uri(reverse("api-overlay"))
        context = {"request": request, "stain": selection.stain, "overlay": overlay}
        return Response(ComparisonSerializer(found, context=context).data)


class OverlayView(APIView):
    permission_classes = [AllowAny]

    @extend_schema(
        parameters=[
            OpenApiParameter("images", required=True, description="Ids, as `7,,9`: a gap skips a colour."),
            STAIN,
        ],
        responses={(200, "image/png"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> HttpResponse:
        """Some images' patterns on one embryo, each in a colour, and dark where two or more meet."""
        texts = request.query_params.get("images", "").split(",")
        if (
            len(texts) > MOST_GENES
            or not any(texts)
            or not all(re.fullmatch("[0-9]{0,18}", text) for text in texts)
        ):
            raise InputError(f"images takes 1 to {MOST_GENES} ids, separated by commas")
        stain = parse_strength(request.query_params.get("stain", ""))
        picture = comparison.overlay([int(text or 0) for text in texts], stain, request.user)
        if picture is None:
            raise Http404("One of these images does not exist, or is private.")
        response = HttpResponse(encode(picture, "png"), "image/png")
        if "v" in request.query_params:
            patch_cache_control(response, private=True, max_age=24 * 3600)
        return response
