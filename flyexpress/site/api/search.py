"""Searches whose query comes with the request. Nothing of it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flyexpress.anatomy.services import Selection, predicted_terms
from flyexpress.catalog import genes, terms
from flyexpress.catalog.models import Gene
from flyexpress.catalog.photographs import Field, check_size
from flyexpress.catalog.stages import parse_stage
from flyexpress.errors import InputError
from flyexpress.site.analysis import Analysis, Specimen, analyse, parse_corrections
from flyexpress.site.api.conventions import check_fields
from flyexpress.site.api.parameters import (
    FiltersSerializer,
    PaintingSerializer,
    PhotographSerializer,
    StepSerializer,
)
from flyexpress.site.api.serializers import (
    EnrichedSerializer,
    PredictedTermSerializer,
    ResultsSerializer,
    SuggestionsSerializer,
    TimelineSerializer,
)
from flyexpress.site.hit_tables import exported
from flyexpress.site.searching import reshaped
from search.across_time import Step, genes_across_time
from search.enrichment import enriched_terms
from search.hits import Hit
from search.options import Options, parse_choice, parse_switch
from search.queries import Query
from search.services import similar_images
from staging.versions import STAGING


def search_reply(request: Request, query: Query, given: Mapping[str, Any], /, **beside: Any) -> HttpResponse:
    results = similar_images(query=reshaped(query, given), options=Options.parse(given), viewer=request.user)
    return exported(results, given) or _enriched(
        request, beside | ResultsSerializer.reply(results, request), results.hits, given
    )


def _enriched(request: Request, reply: dict[str, Any], hits: list[Hit], given: Mapping[str, Any]) -> Response:
    if parse_switch("enriched", given.get("enriched")):
        found = enriched_terms([hit.image.pk for hit in hits], request.user)
        reply["enriched_terms"] = EnrichedSerializer(found, many=True).data
    return Response(reply)


@dataclass(frozen=True)
class _Photograph:
    name: str
    found: Field
    analysis: Analysis
    predicted_terms: list[Any]

    @property
    def embryos(self) -> int:
        return len(self.found.embryos)


class QuerySerializer(serializers.Serializer[_Photograph]):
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
    doubtful_view = serializers.BooleanField(source="analysis.staging.doubtful_view")
    flip = serializers.CharField(source="analysis.staging.flip")
    reason = serializers.CharField(source="analysis.staging.reason", help_text="Why there is no stage.")
    expression = serializers.CharField(source="analysis.stain.expression")
    predicted_terms = PredictedTermSerializer(many=True)
    embryos = serializers.IntegerField(help_text="How many the photograph holds.")
    plane = serializers.IntegerField(source="found.plane")
    planes = serializers.ListField(source="found.photo.planes", child=serializers.CharField())


class PhotographResultsSerializer(ResultsSerializer):
    query = QuerySerializer()


class _OpenView(APIView):
    permission_classes = [AllowAny]

    def checked(self, serializer: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        """The body's fields, over those of the query string."""
        body = self.request.data
        if not isinstance(body, Mapping):
            raise InputError("the body must be a JSON object")
        given = self.request.query_params.dict() | {name: body[name] for name in body}
        if isinstance(given.get("genes"), list):
            given["genes"] = "\n".join(map(str, given["genes"]))
        form = serializer(data=given)
        check_fields(body, form.fields)
        form.is_valid(raise_exception=True)
        return form.validated_data


class SearchView(_OpenView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=PhotographSerializer, responses=PhotographResultsSerializer)
    def post(self, request: Request) -> HttpResponse:
        """Stage a photograph, predict its terms and find the nearest patterns."""
        given = self.checked(PhotographSerializer)
        corrections, selection = parse_corrections(given), Selection.parse(given, request.user)
        file = given["image"]
        try:
            check_size(file.size)
            found = Field.of(file.read(), given.get("plane"))
            specimen = Specimen.of(found, given["embryo"], **corrections)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from error
        (analysis,) = analyse(STAGING.active(), [specimen])
        predicted = predicted_terms(analysis.probabilities, selection, request.user)
        query = QuerySerializer(_Photograph(file.name, found, analysis, predicted)).data
        return search_reply(request, analysis.query, given, query=query)


class PaintedSearchView(_OpenView):
    parser_classes = [JSONParser]

    @extend_schema(request=PaintingSerializer, responses=ResultsSerializer)
    def post(self, request: Request) -> HttpResponse:
        """Find the patterns nearest to a drawing."""
        given = self.checked(PaintingSerializer)
        painted = np.array(given["paint"], bool)
        avoid = np.array(given["avoid"], bool) if "avoid" in given else np.zeros_like(painted)
        return search_reply(
            request, Query.of_painting(painted, avoid, stage=parse_stage(given["own_stage"])), given
        )


class AcrossTimeView(_OpenView):
    @extend_schema(parameters=[FiltersSerializer, StepSerializer], responses=TimelineSerializer)
    def get(self, request: Request, id: int) -> HttpResponse:
        """The genes that match this one in several stages or ranges."""
        gene = get_object_or_404(Gene.objects.visible_to(request.user), pk=id)
        given = request.query_params
        step = parse_choice("step", given.get("step", ""), Step)
        timeline = genes_across_time(gene=gene, step=step, options=Options.parse(given), viewer=request.user)
        reply = dict(TimelineSerializer(timeline, context={"request": request}).data)
        return exported(timeline, given) or _enriched(request, reply, timeline.hits, given)


class _TypedSerializer(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=300, help_text="The beginning of a gene's name, or words of a term.")


class SuggestView(_OpenView):
    @extend_schema(parameters=[_TypedSerializer], responses=SuggestionsSerializer)
    def get(self, request: Request) -> Response:
        """Genes and terms for a name that is being typed."""
        text = self.checked(_TypedSerializer)["q"]
        found = {
            "genes": [match.gene for match in genes.suggest(text, request.user)],
            "terms": terms.find_terms(text, request.user),
        }
        return Response(SuggestionsSerializer(found).data)
