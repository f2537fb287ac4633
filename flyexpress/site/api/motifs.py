"""Sequences, sets of motifs, and motifs with their genome scans."""

from typing import Any, cast

import django_filters
from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import AllowAny, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from clustering.motifs import jobs
from clustering.motifs.factors import with_factor
from clustering.motifs.finding import regions_of, set_for
from clustering.motifs.genome import check_current
from clustering.motifs.hits import Layout, Source, hit_lines, hits_for, meme_text, ranked_genes
from clustering.motifs.models import Motif, MotifSet, PatternCheck, RegionSet, Scan
from clustering.motifs.sequences.choice import find_cluster, of_cluster
from clustering.motifs.sequences.export import Export, Tool
from clustering.motifs.sequences.species import parse_species_list
from clustering.motifs.tracks import MOST_MAPPED, conservation_in
from flyexpress.catalog.models import Job
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.errors import InputError
from flyexpress.site.api import motif_serializers as shapes
from flyexpress.site.motifs import (
    RANKING_COLUMNS,
    attachment,
    check_row,
    enrichment_rows,
    named,
    optional_choice,
    ranking_row,
    sequence_file,
)

TEXT = {(200, "text/plain"): OpenApiTypes.STR}
CSV = "text/csv; charset=utf-8"
SEQUENCES = {
    (200, "application/json"): shapes.SequencesSerializer,
    (200, "application/zip"): OpenApiTypes.BINARY,
    **TEXT,
}


class MayScan(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.user.has_perm("motifs.add_scan")


def _accepted(job: Job, request: Request) -> Response:
    data = shapes.MotifJobSerializer(job, context={"request": request}).data
    return Response(data, status.HTTP_202_ACCEPTED, headers={"Location": data["url"]})


def _start_scan(request: Request, motifs: list[Motif], own: MotifSet) -> Response:
    given, user = shapes.StartScanSerializer.read(request.data), cast(User, request.user)
    if "set" in given and "cluster" in given:
        raise InputError("give a set or a cluster to check against, and not both")
    against = own
    if cluster := find_cluster(given.get("cluster"), user):
        against = own if own.cluster == cluster else set_for(of_cluster(cluster), user=user)
    elif "set" in given:
        against = get_object_or_404(MotifSet.objects.visible_to(user), pk=given["set"])
    job = jobs.start_scan(
        motifs,
        against,
        user=user,
        p_value=given["p_value"],
        top=given["top"],
        ranges=given.get("stage_ranges", []),
    )
    return _accepted(job, request)


class SequencesView(APIView):
    """The sequences of a cluster, a named set or some genes, and those that are missing."""

    permission_classes = [AllowAny]

    @extend_schema(
        operation_id="sequences_get", parameters=[shapes.SequenceExportSerializer], responses=SEQUENCES
    )
    def get(self, request: Request) -> HttpResponse:
        return self._reply(request, request.query_params)

    @extend_schema(
        operation_id="sequences_post", request=shapes.SequenceExportSerializer, responses=SEQUENCES
    )
    def post(self, request: Request) -> HttpResponse:
        """The same, for a list too long for an address."""
        return self._reply(request, request.data)

    def _reply(self, request: Request, data: Any) -> HttpResponse:
        given = shapes.SequenceExportSerializer.read(data)
        choice = shapes.RegionChoiceSerializer.choice(given, request.user)
        export = Export.of(choice, parse_species_list(given.get("species", [])))
        if tool := optional_choice(given, "tool", Tool):
            return sequence_file(export, tool)
        results = [
            {
                "id": one.pk,
                "name": f"{region.handle}_{one.species}",
                "region": region.name,
                "gene": region.gene and region.gene.symbol,
                "species": one.species,
                "bases": one.bases,
            }
            for region, sequences in export.groups()
            for one in sequences
        ]
        missing = {code: [region.title for region in regions] for code, regions in export.missing().items()}
        remarks = {"without": choice.without, "unknown": choice.unknown, "read_as": choice.read_as}
        return Response({"results": results, "missing": missing, **remarks})


class RegionSetsView(ListAPIView[RegionSet]):
    """The named sets of regions."""

    queryset = RegionSet.objects.annotate(size=Count("regions")).order_by("name")
    serializer_class = shapes.RegionSetSerializer


class MotifSetFilter(django_filters.FilterSet):
    cluster = django_filters.NumberFilter()
    origin = django_filters.ChoiceFilter(choices=MotifSet.Origin.choices)


class MotifSetViewSet(ReadOnlyModelViewSet[MotifSet]):
    """The motifs of one file, or those that were looked for in one group of regions."""

    queryset = MotifSet.objects.none()
    serializer_class = shapes.MotifSetSerializer
    filterset_class = MotifSetFilter
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> Any:
        return MotifSet.objects.visible_to(self.request.user).annotate(count=Count("motifs")).order_by("-pk")

    @extend_schema(request=shapes.FindMotifsSerializer, responses={202: shapes.MotifJobSerializer})
    def create(self, request: Request) -> Response:
        """Look for motifs in the background."""
        given, user = shapes.FindMotifsSerializer.read(request.data), cast(User, request.user)
        place = set_for(shapes.RegionChoiceSerializer.choice(given, user), user=user)
        return _accepted(
            jobs.start_finding(place, user=user, new=given["new"], known=given["known"]), request
        )

    @extend_schema(
        request=shapes.MotifFileSerializer,
        responses={200: shapes.ImportedMotifsSerializer, 201: shapes.ImportedMotifsSerializer},
    )
    @action(detail=False, methods=["post"], url_path="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request) -> Response:
        """Store a motif tool's output or a library of known motifs. A refused file stores nothing."""
        given = shapes.MotifFileSerializer.read(request.data)
        imported = jobs.import_upload(
            given["file"],
            cluster=find_cluster(given.get("cluster"), request.user),
            known=given["known"],
            species=parse_species_list(given.get("species", [])),
            dry_run=given["dry_run"],
            user=cast(User, request.user),
        )
        created = imported.added and not given["dry_run"]
        return Response(imported.summary(), status.HTTP_201_CREATED if created else status.HTTP_200_OK)

    @extend_schema(responses=TEXT)
    @action(detail=True)
    def meme(self, request: Request, pk: str) -> HttpResponse:
        """Its motifs in MEME's minimal format."""
        return attachment(meme_text(self.get_object().motifs.all()), f"motifs-{pk}.meme")

    @extend_schema(responses=shapes.KnownMotifSerializer(many=True), filters=False)
    @action(detail=True)
    def known(self, request: Request, pk: str) -> Response:
        """The known motifs in its genes, the most enriched first."""
        tested: Any = self.get_object().enrichments.select_related("known")
        return self.get_paginated_response(enrichment_rows(cast(Any, self.paginate_queryset(tested))))

    @extend_schema(request=shapes.StartScanSerializer, responses={202: shapes.MotifJobSerializer})
    @action(detail=True, methods=["post"], permission_classes=[MayScan])
    def scan(self, request: Request, pk: str) -> Response:
        """Scan the genome for each of its motifs, and check the retrieved genes."""
        motif_set = self.get_object()
        return _start_scan(request, list(motif_set.motifs.with_matrix()), motif_set)


class MotifFilter(django_filters.FilterSet):
    set = django_filters.NumberFilter()
    cluster = django_filters.NumberFilter("set__cluster")
    q = django_filters.CharFilter(
        method="of_factor", help_text="A factor by any name, or part of a motif's name."
    )

    def of_factor(self, motifs: QuerySet[Motif], field: str, text: str) -> QuerySet[Motif]:
        return with_factor(motifs, text)


class MotifViewSet(ReadOnlyModelViewSet[Motif]):
    """A motif that was found here, imported, or is known."""

    queryset = Motif.objects.none()
    serializer_class = shapes.MotifSerializer
    filterset_class = MotifFilter
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> Any:
        return Motif.objects.visible_to(self.request.user).order_by("set_id", "p_value", "pk")

    def list(self, request: Request) -> Response:
        page: Any = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response([one.row() for one in named(page)])

    @extend_schema(responses=shapes.MotifDetailSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        motif = self.get_object()
        matrix, checks = motif.matrix, PatternCheck.objects.visible_to(request.user).filter(scan=motif.pk)
        conserved = conservation_in(matrix, regions_of(motif.set)[:MOST_MAPPED]) if matrix else []
        details = {
            "probabilities": matrix.probabilities.round(6).tolist() if matrix else [],
            "hits": motif.sites.count(),
            "conservation": [row._asdict() for row in conserved],
            "scan": Scan.objects.filter(motif=motif).values("p_value", "regions", "hits", "genes").first(),
            "checks": [check_row(check) | {"genes": check.retrieved} for check in checks],
        }
        return Response(named([motif])[0].row() | details)

    @extend_schema(responses=TEXT)
    @action(detail=True)
    def meme(self, request: Request, pk: str) -> HttpResponse:
        """In MEME's minimal format."""
        return attachment(meme_text([self.get_object()]), f"motif-{pk}.meme")

    @extend_schema(
        parameters=[shapes.HitsQuerySerializer], responses={**TEXT, (200, "text/csv"): OpenApiTypes.STR}
    )
    @action(detail=True)
    def hits(self, request: Request, pk: str) -> HttpResponse:
        """Its sites as CSV or BED. Positions are 0-based and half-open, on the forward strand."""
        given = shapes.HitsQuerySerializer.read(request.query_params)
        layout = optional_choice(given, "layout", Layout) or Layout.CSV
        source = optional_choice(given, "source", Source)
        text = "".join(hit_lines(hits_for(self.get_object(), source), layout))
        if layout is Layout.CSV:
            return attachment(text, f"motif-{pk}-hits.csv", CSV)
        return attachment(text, f"motif-{pk}-hits.bed")

    @extend_schema(
        parameters=[OpenApiParameter("export", str, enum=["csv"], description="All of them, as a file.")],
        responses={
            (200, "application/json"): shapes.RankedGeneSerializer(many=True),
            (200, "text/csv"): OpenApiTypes.STR,
        },
        filters=False,
    )
    @action(detail=True)
    def genes(self, request: Request, pk: str) -> HttpResponse:
        """The genes of its genome scan, the most abundant first."""
        if not (scan := Scan.objects.filter(motif=self.get_object()).defer("packed_hits").first()):
            raise NotFound("The genome has not been scanned for this motif.")
        check_current(scan)
        if request.query_params.get("export") == "csv":
            rows = (ranking_row(one).values() for one in ranked_genes(scan))
            return attachment(
                "".join(csv_lines(RANKING_COLUMNS, map(tuple, rows))), f"motif-{pk}-genes.csv", CSV
            )
        ranks: Any = self.paginate_queryset(cast(Any, range(scan.genes)))
        ranked = ranked_genes(scan, ranks[0], ranks[-1] + 1) if ranks else []
        return self.get_paginated_response([ranking_row(one) for one in ranked])

    @extend_schema(request=shapes.StartScanSerializer, responses={202: shapes.MotifJobSerializer})
    @action(detail=True, methods=["post"], permission_classes=[MayScan])
    def scan(self, request: Request, pk: str) -> Response:
        """Scan the genome, and check the retrieved genes."""
        motif = self.get_object()
        return _start_scan(request, [motif], motif.set)
