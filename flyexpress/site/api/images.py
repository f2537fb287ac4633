from typing import Any

import django_filters
from django.contrib.auth.models import User
from django.db.models.expressions import RawSQL
from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.permissions import AllowAny, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from flyexpress.anatomy.services import Selection, possible_stages, predicted_terms
from flyexpress.catalog import exports, genes
from flyexpress.catalog.batches import submit_batch
from flyexpress.catalog.corrections import correct_image
from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.models.images import RANGE_IN_FORCE, ImageQuerySet
from flyexpress.catalog.moments import TemporalClasses, parse_span
from flyexpress.catalog.stages import parse_stage_range, parse_view
from flyexpress.errors import InputError
from flyexpress.site.api.parameters import OptionsSerializer, SelectionSerializer
from flyexpress.site.api.search import search_reply
from flyexpress.site.api.serializers import (
    ChangeSerializer,
    ImageDetailSerializer,
    ImageSerializer,
    JobSerializer,
    PredictedTermsSerializer,
    ProfilesSerializer,
    ResultsSerializer,
)
from flyexpress.site.api.writes import CorrectionSerializer, NewImagesSerializer
from flyexpress.site.profiles import profile_values
from flyexpress.site.searching import evidence_for
from search.filters import has_term, listed_genes
from search.options import ANY, parse_genes, parse_switch
from search.queries import Query
from search.sql import sql
from search.stored import stored_query


class ImageFilter(django_filters.FilterSet):
    name = django_filters.CharFilter(help_text="The original file's name.")
    collection = django_filters.CharFilter(method="in_collection", help_text="A collection's name.")
    gene = django_filters.CharFilter(
        method="of_gene", help_text="A symbol, FBgn, CG number, synonym or full name."
    )
    genes = django_filters.CharFilter(method="of_genes", help_text="Several, separated by commas.")
    term = django_filters.CharFilter(
        method="with_term", help_text="A curated term, or a part of it, of the image's gene in its range."
    )
    stage = django_filters.CharFilter(
        method="in_stage", help_text="`7`, `10E`, `10E-a`, `14A-T3` or a span such as `9-11`."
    )
    stage_range = django_filters.CharFilter(
        method="in_range", help_text="The curated range or, where there is none, that of the stage."
    )
    genotype = django_filters.CharFilter(method="of_sample", help_text="In any letter case.")
    assay = django_filters.CharFilter(method="of_sample", help_text="In any letter case.")
    view = django_filters.CharFilter(method="in_view", help_text="`lateral`, `dorsal` or `ventral`.")

    def in_collection(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        return images.filter(collection__in=Collection.objects.visible_to(self.request.user).named(text))

    def in_range(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        return images.alias(in_force=RANGE_IN_FORCE).filter(in_force=parse_stage_range(text).value)

    def of_sample(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        return images if text.lower() == ANY else images.filter(**{f"{field}__iexact": text})

    def in_view(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        return images if text.lower() == ANY else images.filter(view=parse_view(text))

    def of_gene(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        (found,) = genes.resolve([text], self.request.user)
        if found.gene is None:
            raise InputError(found.message)
        return images.of_genes([found.gene])

    def of_genes(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        ids, left_out = listed_genes(parse_genes(text), self.request.user)
        if left_out:
            raise InputError(f"these genes are unknown or ambiguous: {left_out}")
        return images.of_genes(ids)

    def with_term(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        patterns = sql("SELECT image_id FROM search_pattern WHERE {}", has_term(text, self.request.user))
        return images.filter(pk__in=RawSQL(*patterns))

    def in_stage(self, images: ImageQuerySet, field: str, text: str) -> ImageQuerySet:
        if classes := TemporalClasses.parse(text):
            return images.filter(temporal_class__range=classes)
        return images if text.lower() == ANY else images.overlapping(parse_span(text))


class ImageViewSet(ReadOnlyModelViewSet[Image]):
    """An image is one embryo's frame in one channel."""

    queryset = Image.objects.none()
    filterset_class = ImageFilter
    parser_classes = [JSONParser, MultiPartParser]
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> Any:
        images = Image.objects.visible_to(self.request.user).order_by("pk")
        if self.action in ("list", "retrieve", "partial_update"):
            images = images.with_genes()
        return images.select_related("prediction", "pattern") if self.detail else images

    def filter_queryset(self, queryset: Any) -> Any:
        return (
            queryset if self.detail else super().filter_queryset(queryset)
        )  # `stage` filters the hits there

    def get_serializer_class(self) -> Any:
        return ImageDetailSerializer if self.detail else ImageSerializer

    @extend_schema(request={"multipart/form-data": NewImagesSerializer}, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Add images in the background. Follow the job; its report lists their ids."""
        assert isinstance(request.user, User)
        form = NewImagesSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        given = form.validated_data
        job = submit_batch(
            given["image"],
            collection=given["collection"],
            user=request.user,
            check_only=given["dry_run"],
            all_embryos=given["all_embryos"],
            cells=form.cells(),
        )
        data = JobSerializer(job, context={"request": request}).data
        return Response(data, status.HTTP_202_ACCEPTED, headers={"Location": data["url"]})

    @extend_schema(request=CorrectionSerializer, responses=ImageDetailSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Set curated values. They are in the history, and in effect in search, when the reply comes."""
        assert isinstance(request.user, User)
        image = self.get_object()
        form = CorrectionSerializer(data=request.data, partial=True)
        form.is_valid(raise_exception=True)
        correct_image(image.pk, form.edit(), user=request.user, revision=form.validated_data.get("revision"))
        return self.retrieve(request)

    @extend_schema(parameters=[OptionsSerializer], responses=ResultsSerializer)
    @action(detail=True, permission_classes=[AllowAny])
    def similar(self, request: Request, pk: str) -> HttpResponse:
        """The nearest patterns to this image's."""
        query = stored_query(int(pk), request.user)
        if query is None:
            raise NotFound("No Image matches the given query.")
        return search_reply(request, query, request.query_params)

    @extend_schema(responses=ProfilesSerializer)
    @action(detail=True)
    def profiles(self, request: Request, pk: str) -> Response:
        """Its masks, blobs, eigen-profiles and wavelet profile, with their versions."""
        return Response(profile_values(self.get_object()))

    @extend_schema(
        parameters=[SelectionSerializer, OpenApiParameter("evidence", bool)],
        responses=PredictedTermsSerializer,
    )
    @action(detail=True, url_path="predicted-terms")
    def predicted_terms(self, request: Request, pk: str) -> Response:
        """The anatomy that the model sees stained, most probable first."""
        image = self.get_object()
        selection = Selection.parse(request.query_params, request.user)
        found = [
            vars(one)
            for one in predicted_terms(image.term_prediction.probabilities, selection, request.user, image)
        ]
        if parse_switch("evidence", request.query_params.get("evidence")):
            maps = evidence_for(
                [one["name"] for one in found], Query.of_image(image).source, possible_stages(image)
            )
            found = [
                one | {"evidence": maps[one["name"]].round(2).tolist()} if one["name"] in maps else one
                for one in found
            ]
        return Response(
            PredictedTermsSerializer({"version": image.term_prediction.version, "results": found}).data
        )

    @extend_schema(responses=ChangeSerializer(many=True), filters=False)
    @action(detail=True, permission_classes=[IsAuthenticated])
    def history(self, request: Request, pk: str) -> Response:
        """Who changed what, newest first. For curators."""
        if not request.user.has_perm("catalog.view_change"):
            raise PermissionDenied
        changes: Any = self.get_object().changes.select_related("user")
        page: Any = self.paginate_queryset(changes)
        return self.get_paginated_response(ChangeSerializer(page, many=True).data)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR}, filters=True)
    @action(detail=False, pagination_class=None)
    def csv(self, request: Request) -> StreamingHttpResponse:
        """The filtered images as a table."""
        return exports.table_response(self._selection())

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY}, filters=True)
    @action(detail=False, pagination_class=None, permission_classes=[IsAuthenticated])
    def zip(self, request: Request) -> StreamingHttpResponse:
        """The filtered images' originals, with a manifest that imports again."""
        return exports.zip_response(self._selection())

    def _selection(self) -> ImageQuerySet:
        return self.filter_queryset(Image.objects.visible_to(self.request.user))
