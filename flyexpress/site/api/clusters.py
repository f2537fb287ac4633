"""REST routes for cluster runs and their clusters. The pages take their downloads from here too."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from clustering import exports, members
from clustering.models import Cluster, Run, Tree
from clustering.parameters import HELP
from clustering.runs import comparison, new_repeat, new_run, start
from flyexpress.catalog.moments import parse_span
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.spreadsheets import csv_lines, guard
from flyexpress.errors import InputError
from flyexpress.site.api.conventions import check_fields
from flyexpress.site.api.serializers import AddressField, EnrichedSerializer, GeneNameSerializer

CSV = {(200, "text/csv"): OpenApiTypes.STR}
LARGEST_ID = 10**18


def _text(name: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=HELP[name])


def _texts(name: str) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(), required=False, max_length=1000, help_text=HELP[name]
    )


def _number(name: str) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, allow_null=True, help_text=HELP[name])


class ClusterParametersSerializer(serializers.Serializer[Any]):
    stages = _texts("stages")
    profile = _text("profile")
    k = _number("k")
    least_genes = _number("least_genes")
    least_ranges = _number("least_ranges")
    gaps = _number("gaps")
    view = _text("view")
    genotype = _text("genotype")
    assay = _text("assay")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            "source": _text("source")
        }  # every serializer has a `source` of its own


class NewClusterRunSerializer(ClusterParametersSerializer):
    name = _text("name")
    collections = _texts("collections")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        check_fields(self.initial_data, self.fields)
        return attrs


class ClusterRunSerializer(serializers.ModelSerializer[Run]):
    name = serializers.CharField(source="__str__")
    url = serializers.HyperlinkedIdentityField("api-cluster-run-detail")
    page = AddressField(source="get_absolute_url")
    state = serializers.CharField(help_text="`waiting`, `running`, `done` or `failed`.")
    error = serializers.CharField(source="job.error", default="")
    parameters = ClusterParametersSerializer()
    collections: Any = serializers.SlugRelatedField("name", many=True, read_only=True)

    class Meta:
        model = Run
        fields = [
            *("id", "name", "url", "page", "state", "error", "job", "parameters", "collections", "repeats"),
            *("created", "finished", "versions", "digest", "images", "simulated", "notes"),
        ]


class ClusterTreeSerializer(serializers.ModelSerializer[Tree]):
    class Meta:
        model = Tree
        fields = [
            *("period", "genes", "k", "proposed_k", "image_k", "splits", "sizes", "merits", "flows"),
            *Tree.SET_ASIDE,
        ]


class ClusterRunDetailSerializer(ClusterRunSerializer):
    comparison = serializers.SerializerMethodField(help_text="With the run that it repeats.")
    trees = ClusterTreeSerializer(many=True)

    class Meta(ClusterRunSerializer.Meta):
        fields = [*ClusterRunSerializer.Meta.fields, "comparison", "trees"]

    def get_comparison(self, run: Run) -> str:
        return comparison(run)


class ClusterSerializer(serializers.ModelSerializer[Cluster]):
    name = serializers.CharField(source="__str__")
    url = serializers.HyperlinkedIdentityField("api-cluster-detail")
    page = AddressField(source="get_absolute_url")
    kind = serializers.CharField(help_text="`cluster` in one period, or `set` through time.")
    stage_ranges = serializers.ListField(child=serializers.CharField())
    simulated = serializers.BooleanField(source="run.simulated", help_text="Its run read simulated images.")

    class Meta:
        model = Cluster
        fields = [
            *("id", "name", "url", "page", "run", "kind", "period", "stage_ranges", "number", "part", "size"),
            *("likeness", "simulated"),
        ]


class SightingSerializer(serializers.Serializer[Any]):
    period = serializers.CharField()
    status = serializers.CharField(help_text="`clustered` or `no image`.")
    cluster = serializers.IntegerField(source="cluster.pk", allow_null=True)
    image = serializers.IntegerField(source="image.pk", allow_null=True, help_text="The most typical one.")


class ClusterMemberSerializer(serializers.Serializer[Any]):
    gene = GeneNameSerializer(source="member.gene")
    likeness = serializers.FloatField(source="member.likeness")
    sightings = SightingSerializer(many=True)


class ClusterPeriodSerializer(serializers.Serializer[Any]):
    period = serializers.CharField()
    mean_pattern = AddressField(help_text="A picture.")
    enriched_terms = EnrichedSerializer(many=True)


class ClusterDetailSerializer(ClusterSerializer):
    periods = ClusterPeriodSerializer(many=True, source="shown_periods")
    members = ClusterMemberSerializer(many=True, source="courses", help_text="The most typical first.")

    class Meta(ClusterSerializer.Meta):
        fields = [*ClusterSerializer.Meta.fields, "periods", "members"]


class ClusterRunViewSet(mixins.DestroyModelMixin, ReadOnlyModelViewSet[Run]):
    """Cluster runs, the newest first. One is shown to those who can see all of its collections."""

    queryset = Run.objects.all()

    def get_queryset(self) -> Any:
        return Run.objects.visible_to(self.request.user).select_related("job").prefetch_related("collections")

    def get_serializer_class(self) -> type[ClusterRunSerializer]:
        return ClusterRunDetailSerializer if self.action == "retrieve" else ClusterRunSerializer

    def _started(self, run: Run) -> Response:
        reply = self.get_serializer(self.get_queryset().get(pk=start(run).pk)).data
        return Response(reply, status.HTTP_202_ACCEPTED, headers={"Location": reply["url"]})

    @extend_schema(request=NewClusterRunSerializer, responses={202: ClusterRunSerializer})
    def create(self, request: Any) -> Response:
        """Start a run. Follow its `url` until its `state` is `done`."""
        given = NewClusterRunSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        return self._started(new_run(given.validated_data, user=request.user))

    @extend_schema(request=None, responses={202: ClusterRunSerializer})
    @action(detail=True, methods=["post"])
    def repeat(self, request: Any, pk: str) -> Response:
        """Start a run with the same parameters and collections."""
        return self._started(new_repeat(self.get_object(), user=request.user))

    @extend_schema(responses=CSV)
    @action(detail=True)
    def csv(self, request: Request, pk: str) -> HttpResponse:
        """A row for each gene of each cluster and set, and for each gene that was set aside."""
        run = self.get_object()
        return _table(run, f"run-{run.pk}.csv", exports.run_rows(run))


@extend_schema_view(
    list=extend_schema(
        parameters=[
            OpenApiParameter("run", int),
            OpenApiParameter("gene", int, description="The id of a member."),
            OpenApiParameter("kind", description="`cluster` or `set`."),
            OpenApiParameter("period", description="Such as `7-8` or `10E`."),
        ]
    )
)
class ClusterViewSet(ReadOnlyModelViewSet[Cluster]):
    """Clusters in one range or refined stage, and sets of genes that stay together through time."""

    queryset = Cluster.objects.all()

    def get_queryset(self) -> Any:
        return Cluster.objects.visible_to(self.request.user).select_related("run").defer("patterns")

    def get_serializer_class(self) -> type[ClusterSerializer]:
        return ClusterDetailSerializer if self.action == "retrieve" else ClusterSerializer

    def filter_queryset(self, clusters: Any) -> Any:
        given = self.request.query_params
        for name, field in (("run", "run"), ("gene", "genes")):
            if pk := parse_number(name, given.get(name), 1, LARGEST_ID, whole=True):
                clusters = clusters.filter(**{field: pk})
        if period := given.get("period"):
            clusters = clusters.filter(period=str(parse_span(period)))
        if (kind := given.get("kind", "")) not in ("", "cluster", "set"):
            raise InputError(f'kind "{kind}" is neither cluster nor set')
        return {"": clusters, "cluster": clusters.of_one_period(), "set": clusters.through_time()}[kind]

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """With its members, and its mean pattern and enriched terms in each of its periods."""
        cluster: Any = self.get_object()
        terms = members.terms_by_period(cluster, request.user)
        cluster.shown_periods = [
            {
                "period": period,
                "mean_pattern": cluster.pattern_url(stage_range),
                "enriched_terms": terms[period],
            }
            for period, stage_range in zip(terms, cluster.stage_ranges, strict=True)
        ]
        listed = list(cluster.members.select_related("gene"))
        cluster.courses = members.courses(cluster, listed, list(terms), request.user)
        return Response(self.get_serializer(cluster).data)

    @extend_schema(responses=CSV)
    @action(detail=True)
    def csv(self, request: Request, pk: str) -> HttpResponse:
        """Its genes as a table."""
        cluster = self.get_object()
        return _table(cluster.run, f"cluster-{cluster.pk}.csv", exports.cluster_rows(cluster))

    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    @action(detail=True)
    def genes(self, request: Request, pk: str) -> HttpResponse:
        """Its genes' symbols, one a line."""
        cluster = self.get_object()
        lines = (f"{guard(row['gene'])}\n" for row in exports.cluster_rows(cluster))
        return _download(cluster.run, f"cluster-{cluster.pk}-genes.txt", "text/plain", lines)


def _table(run: Run, name: str, rows: Iterable[dict[str, Any]]) -> HttpResponse:
    return _download(run, name, "text/csv", csv_lines(exports.COLUMNS, (list(row.values()) for row in rows)))


def _download(run: Run, name: str, kind: str, lines: Iterable[str]) -> HttpResponse:
    disposition = content_disposition_header(True, f"simulated-{name}" if run.simulated else name)
    return HttpResponse(
        "".join(lines), f"{kind}; charset=utf-8", headers={"Content-Disposition": disposition}
    )
