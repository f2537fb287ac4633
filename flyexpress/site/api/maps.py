"""REST routes for expression maps. The page of maps takes its pictures and downloads from here too."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from django.utils.cache import patch_cache_control
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.errors import InputError
from flyexpress.site.api.serializers import AddressField
from flyexpress.site.drawing import encode
from search.maps import arrays, films, pictures
from search.maps.films import Still
from search.maps.models import Map
from search.maps.periods import Level, Period, parse_level, parse_period
from search.maps.selections import Selection, selection_query
from search.maps.spots import Spot, SpotGene, SpotGenes
from search.maps.store import get_maps

SHEET_COLUMNS = {Level.RANGE: 3, Level.STAGE: 3, Level.SUBSTAGE: 4, Level.EIGHTH: 8}
NPZ = "application/octet-stream"
PROMPT = ("list", "retrieve", "genes", "picture")  # a download waits for the current map

STAIN = OpenApiParameter(
    "stain", description="The least that counts: `faint`, `middle` (default) or `strong`."
)
KIND = [
    OpenApiParameter("view", description="`lateral` (the default), `dorsal` or `ventral`."),
    OpenApiParameter("genotype", description="In place of wild type; or `any`."),
    OpenApiParameter("assay", description="In place of RNA in situs; or `any`."),
    STAIN,
]
SELECTION = [
    OpenApiParameter("collection", many=True, description="Names; by default the public ones."),
    *KIND,
]
LEVEL = OpenApiParameter("level", description="`range`, `stage` (the default), `substage` or `eighth`.")
FILM = [
    *SELECTION,
    LEVEL,
    OpenApiParameter("scale", description="Of the colours: `shared` (the default), or each map's `own`."),
]
ONE = [
    OpenApiParameter("id", str, "path", description="`9-10`, `10`, `10E` or `10-3of8`."),
    *SELECTION,
    OpenApiParameter("level", description="Take this level's map in which the period begins."),
]
STILL = [
    *ONE,
    OpenApiParameter("top", int, description="The percentage of genes that takes the last colour."),
]
SPOT = [
    *ONE,
    OpenApiParameter("x", float, required=True, description="Percent of the length, from the anterior pole."),
    OpenApiParameter("y", float, required=True, description="Percent of the height, from the top."),
]


def picture_address(still: Still, query: str, base: str) -> str:
    """`base` is the list's address. A map that is made anew gets another, so browsers may keep these."""
    own = f"level={still.period.level}&top={still.top}&v={still.map.pk}"
    return f"{base}{still.period.id}/picture/?{own}{'&' if query else ''}{query}"


class MapSerializer(serializers.Serializer[Still]):
    id = serializers.CharField(source="period.id")
    name = serializers.CharField(source="period")
    level = serializers.CharField(source="period.level")
    genes = serializers.IntegerField(
        source="map.genes", help_text="All that its images show, stained or not."
    )
    images = serializers.IntegerField(source="map.images")
    simulated = serializers.IntegerField(source="map.simulated", help_text="How many of its images are.")
    unnamed = serializers.IntegerField(source="map.unnamed", help_text="Images left out for lack of a gene.")
    peak = serializers.IntegerField(source="map.peak", help_text="The most genes at one pixel.")
    top = serializers.IntegerField(help_text="The percentage of genes that takes the picture's last colour.")
    lagging = serializers.BooleanField(
        source="map.lagging",
        help_text="Its images have just changed, and it has yet to follow.",
    )
    picture = serializers.SerializerMethodField()

    def get_picture(self, still: Still) -> str:
        return picture_address(still, self.context["query"], self.context["base"])


class MapDetailSerializer(MapSerializer):
    counts = serializers.SerializerMethodField(help_text="The genes expressed at each pixel: 32 rows of 80.")

    def get_counts(self, still: Still) -> list[list[int]]:
        return still.counts.tolist()


@extend_schema_serializer(many=False)
class FilmSerializer(serializers.Serializer[Any]):
    description = serializers.CharField(source="selection.description")
    collections = serializers.ListField(source="selection.collections", child=serializers.CharField())
    results = MapSerializer(many=True)


class SpotGeneSerializer(serializers.Serializer[SpotGene]):
    id = serializers.IntegerField(source="gene.pk")
    name = serializers.CharField(source="gene.symbol", help_text="The symbol.")
    fbgn = serializers.CharField(source="gene.fbgn")
    focus = serializers.FloatField(help_text="How nearly it is confined to the spot, from 0 to 1.")
    images = serializers.IntegerField(help_text="Its images in the map.")
    stained = serializers.IntegerField(help_text="Those of them that are stained at the spot.")
    image = serializers.IntegerField(source="image.pk", help_text="The one that shows it best.")
    frame = AddressField(source="image.frame_url")
    simulated = serializers.BooleanField(source="image.simulated")


class MapViewSet(GenericViewSet[Any]):
    """Genome-wide expression maps: how many genes are expressed at each spot of the embryo."""

    permission_classes = [AllowAny]
    filter_backends = []
    lookup_url_kwarg = "id"
    lookup_value_regex = "[0-9][0-9A-Za-z-]{0,15}"

    @cached_property
    def selection(self) -> Selection:
        return Selection.parse(self.request.query_params, self.request.user, may_lag=self.action in PROMPT)

    @cached_property
    def level(self) -> Level | None:
        text = self.request.query_params.get("level")
        return parse_level(text) if text else None

    @cached_property
    def period(self) -> Period:
        return parse_period(self.kwargs["id"], self.level)

    def get_serializer_context(self) -> dict[str, Any]:
        return {
            "request": self.request,
            "base": self.request.build_absolute_uri(reverse("api-map-list")),
            "query": selection_query(self.request.query_params),
        }

    def _film(self, *, counts: bool = True) -> list[Still]:
        shared = films.parse_scale(self.request.query_params)
        return films.film(self.selection, self.level or Level.STAGE, shared_scale=shared, counts=counts)

    def _still(self) -> Still:
        top = parse_number("top", self.request.query_params.get("top"), 1, 100, whole=True)
        return Still.of(self.selection, self.period, int(top or 0))

    def _spot_genes(self) -> SpotGenes:
        return SpotGenes(self.selection, self.period, Spot.parse(self.request.query_params))

    def _file(self, data: bytes | str, kind: str, name: str, maps: Iterable[Map]) -> HttpResponse:
        mark = "simulated-" if any(one.simulated for one in maps) else ""
        disposition = content_disposition_header(True, f"{mark}{self.selection.view}-{name}")
        return HttpResponse(data, kind, headers={"Content-Disposition": disposition})

    def _film_file(self, data: bytes, kind: str, extension: str, stills: Sequence[Still]) -> HttpResponse:
        name = f"maps-by-{stills[0].period.level}.{extension}"
        return self._file(data, kind, name, (still.map for still in stills))

    @extend_schema(parameters=FILM, responses=FilmSerializer)
    def list(self, request: Request) -> Response:
        """Every map of one level, in the order of development."""
        found = {"selection": self.selection, "results": self._film(counts=False)}
        return Response(FilmSerializer(found, context=self.get_serializer_context()).data)

    @extend_schema(parameters=STILL, responses=MapDetailSerializer)
    def retrieve(self, request: Request, id: str) -> Response:
        """One map, with its counts."""
        return Response(MapDetailSerializer(self._still(), context=self.get_serializer_context()).data)

    @extend_schema(parameters=SPOT, responses=SpotGeneSerializer(many=True))
    @action(detail=True)
    def genes(self, request: Request, id: str) -> Response:
        """The genes that the map counts at a spot, those most confined to it first."""
        page: Any = self.paginate_queryset(self._spot_genes())  # type: ignore[arg-type]
        return self.get_paginated_response(
            SpotGeneSerializer(page, many=True, context={"request": request}).data
        )

    @extend_schema(parameters=SPOT, responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True)
    def csv(self, request: Request, id: str) -> HttpResponse:
        """All the genes at a spot, as a table."""
        found = self._spot_genes()
        columns = ("gene", "fbgn", "focus", "images", "stained", "image", "simulated")
        rows = (
            (
                one.gene.symbol,
                one.gene.fbgn,
                round(one.focus, 4),
                one.images,
                one.stained,
                one.image.name,
                one.image.simulated,
            )
            for one in found[:]
        )
        name = f"genes-{self.period.id}-at-{found.spot.x:g}-{found.spot.y:g}.csv"
        return self._file("".join(csv_lines(columns, rows)), "text/csv; charset=utf-8", name, [found.map])

    @extend_schema(parameters=STILL, responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
    @action(detail=True)
    def picture(self, request: Request, id: str) -> HttpResponse:
        """The map alone, for a page that states its scale and counts."""
        still = self._still()
        response = HttpResponse(encode(pictures.map_picture(still.panel), "jpeg"), "image/jpeg")
        if request.query_params.get("v") == str(still.map.pk):
            patch_cache_control(response, private=True, max_age=24 * 3600)
        return response

    @extend_schema(parameters=STILL, responses={(200, "image/png"): OpenApiTypes.BINARY})
    @action(detail=True)
    def figure(self, request: Request, id: str) -> HttpResponse:
        """The map with its title, counts and colour scale."""
        still = self._still()
        drawn = pictures.figure(still.panel, self.selection.description)
        return self._file(encode(drawn, "png"), "image/png", f"map-{self.period.id}.png", [still.map])

    @extend_schema(parameters=ONE, responses={(200, NPZ): OpenApiTypes.BINARY})
    @action(detail=True)
    def masks(self, request: Request, id: str) -> HttpResponse:
        """An `.npz` of its genes: `symbols`, `fbgns`, `images`, and `masks`, which sum to its counts."""
        (found,) = get_maps(self.selection, [self.period], "members", "gene_masks")
        return self._file(
            arrays.gene_arrays(self.selection, found), NPZ, f"masks-{self.period.id}.npz", [found]
        )

    @extend_schema(parameters=FILM, responses={(200, "image/png"): OpenApiTypes.BINARY})
    @action(detail=False)
    def sheet(self, request: Request) -> HttpResponse:
        """Every map of one level, in one picture."""
        stills = self._film()
        columns = SHEET_COLUMNS[stills[0].period.level]
        drawn = pictures.sheet([still.panel for still in stills], self.selection.description, columns)
        return self._film_file(encode(drawn, "png"), "image/png", "png", stills)

    @extend_schema(parameters=FILM, responses={(200, "image/gif"): OpenApiTypes.BINARY})
    @action(detail=False)
    def film(self, request: Request) -> HttpResponse:
        """The maps of one level as an animation, without those that have no image."""
        stills = [still for still in self._film() if still.map.images]
        if not stills:
            raise InputError("none of these maps has an image, so there is no film")
        pace = films.FRAME_MILLISECONDS[stills[0].period.level]
        drawn = pictures.animation([still.panel for still in stills], self.selection.description, pace)
        return self._film_file(drawn, "image/gif", "gif", stills)

    @extend_schema(parameters=[*SELECTION, LEVEL], responses={(200, NPZ): OpenApiTypes.BINARY})
    @action(detail=False)
    def arrays(self, request: Request) -> HttpResponse:
        """An `.npz` of one level: `periods`, `counts` (maps, 32, 80), `genes`, `images` and `simulated`."""
        stills = self._film()
        return self._film_file(arrays.film_arrays(self.selection, stills), NPZ, "npz", stills)
