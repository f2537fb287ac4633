"""Confocal embryos: the age of one that is sent, and those that are stored."""

from typing import Any

import django_filters
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from flyexpress.catalog import genes
from flyexpress.catalog.corrections import correct_image
from flyexpress.catalog.models import Gene
from flyexpress.errors import InputError
from flyexpress.site.api.confocal_serializers import (
    AgeCorrectionSerializer,
    AgesSerializer,
    ConfocalFileSerializer,
    ConfocalFilesSerializer,
    EmbryoDetailSerializer,
    EmbryoSerializer,
    EmbryoTableSerializer,
    MeanProfilesSerializer,
    described,
)
from flyexpress.site.api.serializers import JobSerializer
from flyexpress.site.confocal import Clock, analyse_upload, stored_analysis, table_text
from staging.cycle14.embryos import POSITIONS
from staging.cycle14.importer import submit_files
from staging.cycle14.models import ConfocalEmbryo, EmbryoQuerySet
from staging.cycle14.services import channels_of, embryo_with, mean_profiles
from staging.cycle14.versions import AGE


class AgeView(APIView):
    permission_classes = [AllowAny]
    parser_classes = [MultiPartParser]

    @extend_schema(request=ConfocalFileSerializer, responses=AgesSerializer)
    def post(self, request: Request) -> Response:
        """The nuclei, profiles and age of each embryo in a confocal file. Nothing is stored."""
        form = ConfocalFileSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        clock = Clock.of(request.user)
        analyses = analyse_upload(model=clock.model, **form.validated_data)
        return Response(
            AgesSerializer({"clock": clock, "results": [described(one) for one in analyses]}).data
        )


class MeanProfilesView(APIView):
    permission_classes = [AllowAny]

    @extend_schema(responses=MeanProfilesSerializer)
    def get(self, request: Request, id: int) -> Response:
        """A gene's mean profile in each temporal class, over the wild-type confocal embryos."""
        gene = get_object_or_404(Gene.objects.visible_to(request.user), pk=id)
        reply = {"positions": POSITIONS, "results": mean_profiles(gene, request.user)}
        return Response(MeanProfilesSerializer(reply).data)


class EmbryoFilter(django_filters.FilterSet):
    name = django_filters.CharFilter("channel__embryo_name")
    file = django_filters.CharFilter("name", help_text="The original file's name.")
    collection = django_filters.CharFilter("collection__name")
    gene = django_filters.CharFilter(method="of_gene", help_text="Any name of the gene of any channel.")
    stage = django_filters.CharFilter(method="in_stage", help_text="`4`, `14A`, `14A-T3` or `14A-T3-T5`.")

    def of_gene(self, embryos: EmbryoQuerySet, field: str, text: str) -> EmbryoQuerySet:
        (found,) = genes.resolve([text], self.request.user)
        if found.gene is None and found.matches:
            raise InputError(found.message)
        return embryos.showing([found.gene] if found.gene else [])

    def in_stage(self, embryos: EmbryoQuerySet, field: str, text: str) -> EmbryoQuerySet:
        return embryos.in_stage(text)


class EmbryoViewSet(ReadOnlyModelViewSet[ConfocalEmbryo]):
    """Stored confocal embryos. The id of any of an embryo's images leads to it."""

    queryset = ConfocalEmbryo.objects.none()
    filterset_class = EmbryoFilter
    parser_classes = [JSONParser, MultiPartParser]
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> Any:
        return ConfocalEmbryo.objects.visible_to(self.request.user).listed().order_by("pk")

    def get_object(self) -> ConfocalEmbryo:
        if (embryo := embryo_with(int(self.kwargs["pk"]), self.request.user)) is None:
            raise NotFound("There is no such confocal embryo.")
        return embryo

    def get_serializer_class(self) -> Any:
        return EmbryoDetailSerializer if self.detail else EmbryoSerializer

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """An embryo with its nuclei and profiles, before and after background removal."""
        embryo: Any = self.get_object()
        embryo.clock, channels = Clock.of(request.user), channels_of(embryo)
        embryo.analysis = described(stored_analysis(embryo, channels, embryo.clock.model), channels)
        return Response(self.get_serializer(embryo).data)

    @extend_schema(request={"multipart/form-data": ConfocalFilesSerializer}, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Import confocal files in the background. Follow the job; its report lists the channels' images."""
        assert isinstance(request.user, User)
        form = ConfocalFilesSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        given = dict(form.validated_data)
        job = submit_files(given.pop("file"), user=request.user, **given)
        data = JobSerializer(job, context={"request": request}).data
        return Response(data, status.HTTP_202_ACCEPTED, headers={"Location": data["url"]})

    @extend_schema(request={"application/json": AgeCorrectionSerializer}, responses=EmbryoDetailSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Set a curated age. It is in the history, and in effect in search, when the reply comes."""
        assert isinstance(request.user, User)
        embryo = self.get_object()
        form = AgeCorrectionSerializer(data=request.data, partial=True)
        form.is_valid(raise_exception=True)
        edit = dict(form.validated_data)
        correct_image(embryo.pk, edit, user=request.user, revision=edit.pop("revision", None))
        return self.retrieve(request)

    @extend_schema(
        parameters=[EmbryoTableSerializer],
        responses={(200, "text/csv"): OpenApiTypes.STR, (200, "text/plain"): OpenApiTypes.STR},
    )
    @action(detail=True)
    def table(self, request: Request, pk: str) -> HttpResponse:
        """Its nuclei or, where it has none, its profiles."""
        form = EmbryoTableSerializer(data=request.query_params.dict())
        form.is_valid(raise_exception=True)
        embryo, given = self.get_object(), form.validated_data
        found = stored_analysis(embryo, channels_of(embryo), AGE.active())
        text = table_text(found, **given)
        name = f"{found.embryo.name}{'-corrected' * given['corrected']}.{'txt' if given['flyex'] else 'csv'}"
        safe = "".join(letter if letter.isprintable() and letter not in "/\\" else "_" for letter in name)
        return HttpResponse(
            text,
            f"text/{'plain' if given['flyex'] else 'csv'}; charset=utf-8",
            headers={"Content-Disposition": content_disposition_header(True, safe)},
        )
