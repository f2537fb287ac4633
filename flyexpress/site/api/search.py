"""Search by an uploaded photograph. Nothing of it is stored."""

from dataclasses import dataclass
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flyexpress.catalog.photographs import Field, check_size
from flyexpress.errors import InputError
from flyexpress.site.analysis import Analysis, Specimen, analyse, parse_corrections
from flyexpress.site.api.serializers import ResultsSerializer
from search.queries import DEFAULT_LIMIT, MAX_LIMIT, Options
from search.services import similar_images
from staging.versions import active_stager


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


class OptionsSerializer(serializers.Serializer[Any]):
    """Documents the options. `Options.parse` reads them, for pages and commands too."""

    stage = _text("`7`, `10E`, `10E-a`, a span such as `9-11`, `any`, or `auto`: the query's own.")
    view = _text("`lateral`, `dorsal`, `ventral` or `any`. By default the query's own.")
    method = _text("`best` or `overlap`.")
    limit = serializers.IntegerField(
        required=False, help_text=f"1 to {MAX_LIMIT}; {DEFAULT_LIMIT} by default."
    )
    all_images = serializers.BooleanField(required=False, help_text="Do not stop at one hit for each gene.")


class PhotographSerializer(OptionsSerializer):
    image = serializers.FileField()
    embryo = serializers.IntegerField(min_value=1, default=1, help_text="1 is the central one.")
    plane = serializers.IntegerField(min_value=1, required=False, help_text="A page or channel, from 1.")
    flip = _text("`none`, `ap`, `dv` or `ap_dv`, in place of the automatic choice.")
    own_stage = _text("The embryo's stage, in place of the predicted one.")
    threshold = _text("`low`, `normal` or `high`.")


@dataclass(frozen=True)
class _Query:
    name: str
    found: Field
    analysis: Analysis


class QuerySerializer(serializers.Serializer[_Query]):
    name = serializers.CharField()
    stage = serializers.IntegerField(source="analysis.staging.stage", allow_null=True)
    stage_source = serializers.CharField(source="analysis.stage_source", allow_null=True)
    substage = serializers.CharField(source="analysis.substage", allow_null=True)
    fine_stage = serializers.CharField(source="analysis.fine_stage", allow_null=True)
    stage_score = serializers.FloatField(source="analysis.staging.score", allow_null=True)
    predicted_stage = serializers.IntegerField(source="analysis.staging.predicted_stage", allow_null=True)
    confidence = serializers.FloatField(source="analysis.staging.confidence", allow_null=True)
    runner_up = serializers.IntegerField(source="analysis.staging.runner_up", allow_null=True)
    votes = serializers.ListField(source="analysis.staging.votes", child=serializers.FloatField())
    flip = serializers.CharField(source="analysis.staging.flip")
    reason = serializers.CharField(source="analysis.staging.reason", help_text="Why there is no stage.")
    expression = serializers.CharField(source="analysis.stain.expression")
    embryos = serializers.SerializerMethodField(help_text="How many the photograph holds.")
    plane = serializers.IntegerField(source="found.plane")
    planes = serializers.ListField(source="found.photo.planes", child=serializers.CharField())

    def get_embryos(self, query: _Query) -> int:
        return len(query.found.embryos)


class PhotographResultsSerializer(ResultsSerializer):
    query = QuerySerializer(required=False)


class SearchView(APIView):
    permission_classes = [AllowAny]
    parser_classes = [MultiPartParser]

    @extend_schema(request=PhotographSerializer, responses=PhotographResultsSerializer)
    def post(self, request: Request) -> Response:
        """Stage a photograph and find the nearest patterns. Options may also go in the query string."""
        given = request.query_params.dict() | request.data.dict()  # type: ignore[attr-defined]
        form = PhotographSerializer(data=given)
        form.is_valid(raise_exception=True)
        options, corrections = Options.parse(form.validated_data), parse_corrections(given)
        file = form.validated_data["image"]
        try:
            check_size(file.size)
            found = Field.of(file.read(), form.validated_data.get("plane"))
            specimen = Specimen.of(found, form.validated_data["embryo"], **corrections)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from error
        (analysis,) = analyse(active_stager(), [specimen])
        results = similar_images(query=analysis.query, options=options, viewer=request.user)
        query = QuerySerializer(_Query(file.name, found, analysis)).data
        return Response({"query": query, **ResultsSerializer(results, context={"request": request}).data})
