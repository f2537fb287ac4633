"""REST routes for genes and terms. All of them only read."""

from typing import Any

from django.db.models import Case, QuerySet, When
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from flyexpress.catalog import resolver, terms
from flyexpress.catalog.models import Gene, Term
from flyexpress.catalog.stages import StageRange
from flyexpress.errors import InputError

MOST_NAMES = 50_000  # in one request: twice the number of genes
MOST_SUGGESTIONS = 50


class GeneSerializer(serializers.ModelSerializer[Gene]):
    name = serializers.CharField(source="symbol", help_text="The symbol.")
    full_name = serializers.CharField(source="name")
    provisional = serializers.BooleanField(help_text="It stands for a name that is not resolved.")

    class Meta:
        model = Gene
        fields = ["id", "name", "symbol", "full_name", "fbgn", "cg", "provisional"]


class GeneDetailSerializer(GeneSerializer):
    other_names = serializers.SerializerMethodField(help_text="Synonyms and outdated ids.")

    class Meta(GeneSerializer.Meta):
        fields = [*GeneSerializer.Meta.fields, "other_names"]

    def get_other_names(self, gene: Gene) -> list[str]:
        return sorted(
            set(gene.names.values_list("text", flat=True)) - {gene.symbol, gene.name, gene.fbgn, gene.cg}
        )


class NamesField(serializers.ListField):
    """Names are taken as they come, so that an odd one gets an outcome and does not fail the rest."""

    child = serializers.CharField(allow_blank=True)

    def run_child_validation(self, data: list[Any]) -> list[str]:
        for position, name in enumerate(data, 1):
            if not isinstance(name, str):
                raise serializers.ValidationError(f"Name {position} is not text. Put it in quotation marks.")
        return [name.encode(errors="replace").decode() for name in data]


class NamesSerializer(serializers.Serializer[Any]):
    names = NamesField(max_length=MOST_NAMES)


class CandidateSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField(help_text="The symbol.")
    fbgn = serializers.CharField()
    matched_by = serializers.CharField()


class ResolutionSerializer(serializers.Serializer[Any]):
    query = serializers.CharField()
    outcome = serializers.ChoiceField([outcome.value for outcome in resolver.Outcome])
    gene = serializers.IntegerField(allow_null=True, help_text="The id, if the name is settled.")
    matches = CandidateSerializer(many=True)
    message = serializers.CharField()

    def to_representation(self, instance: resolver.Resolution) -> dict[str, Any]:
        """Written out, since going field by field takes longer than resolving does."""
        return {
            "query": instance.query,
            "outcome": instance.outcome.value,
            "gene": instance.gene.pk if instance.gene else None,
            "matches": [
                {
                    "id": match.gene.pk,
                    "name": match.gene.symbol,
                    "fbgn": match.gene.fbgn,
                    "matched_by": match.matched_by,
                }
                for match in instance.matches
            ],
            "message": instance.message,
        }


class ResolutionsSerializer(serializers.Serializer[Any]):
    results = ResolutionSerializer(many=True)


class TermSerializer(serializers.ModelSerializer[Term]):
    class Meta:
        model = Term
        fields = ["id", "name", "kind", "fbbt", "definition"]


class RangeTermsSerializer(serializers.Serializer[Any]):
    stage_range = serializers.CharField(help_text=f"One of {', '.join(StageRange)}.")
    terms = TermSerializer(many=True)


class GeneTermsSerializer(serializers.Serializer[Any]):
    results = RangeTermsSerializer(many=True)


class _PublicViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    permission_classes = [AllowAny]
    filter_backends = []
    lookup_value_regex = "[0-9]{1,18}"

    def list_query(self, name: str) -> str | None:
        return self.request.query_params.get(name) if self.action == "list" else None

    def page_of(self, rows: QuerySet[Any], serializer: type[serializers.ModelSerializer[Any]]) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)


@extend_schema_view(
    list=extend_schema(
        parameters=[
            OpenApiParameter("name", description="Any name or id. An ambiguous one gives each candidate."),
            OpenApiParameter("search", description=f"The beginning of a name: the best {MOST_SUGGESTIONS}."),
        ]
    )
)
class GeneViewSet(_PublicViewSet):
    """FlyBase's genes, and provisional ones for the unresolved names of images that you may see."""

    queryset = Gene.objects.none()

    def get_serializer_class(self) -> type[GeneSerializer]:
        return GeneDetailSerializer if self.action == "retrieve" else GeneSerializer

    def get_queryset(self) -> QuerySet[Gene]:
        viewer = self.request.user
        name, search = self.list_query("name"), self.list_query("search")
        if name and search:
            raise InputError("Give either name or search, not both.")
        if name:
            matches = resolver.resolve([name], viewer)[0].matches
        elif search:
            matches = resolver.suggest(search, viewer, MOST_SUGGESTIONS)
        else:
            return Gene.objects.visible_to(viewer)
        ids = [match.gene.pk for match in matches]
        order = Case(*(When(pk=pk, then=rank) for rank, pk in enumerate(ids)))
        return Gene.objects.filter(pk__in=ids).order_by(order) if ids else Gene.objects.none()

    @extend_schema(request=NamesSerializer, responses=ResolutionsSerializer)
    @action(detail=False, methods=["post"])
    def resolve(self, request: Request) -> Response:
        """An outcome for each name, in the order given."""
        given = NamesSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        resolutions = resolver.resolve(given.validated_data["names"], request.user)
        return Response(ResolutionsSerializer({"results": resolutions}).data)

    @extend_schema(responses=GeneTermsSerializer)
    @action(detail=True)
    def terms(self, request: Request, pk: str) -> Response:
        """The gene's curated terms in each stage range that has any."""
        found = terms.terms_by_range([self.get_object()], request.user)
        results = [{"stage_range": name, "terms": listed} for name, listed in found.items()]
        return Response(GeneTermsSerializer({"results": results}).data)


@extend_schema_view(
    list=extend_schema(
        parameters=[OpenApiParameter("search", description="A name, a synonym, an FBbt id or some words.")]
    )
)
class TermViewSet(_PublicViewSet):
    """Anatomy, and the words that describe a pattern."""

    queryset = Term.objects.none()
    serializer_class = TermSerializer

    def get_queryset(self) -> QuerySet[Term]:
        if search := self.list_query("search"):
            return terms.matching_terms(search, self.request.user)
        return Term.objects.visible_to(self.request.user).without_flags()

    @extend_schema(responses=TermSerializer(many=True))
    @action(detail=True)
    def parts(self, request: Request, pk: str) -> Response:
        """The term and all below it, by is-a and part-of."""
        return self.page_of(terms.parts(self.get_object()), TermSerializer)

    @extend_schema(responses=GeneSerializer(many=True))
    @action(detail=True)
    def genes(self, request: Request, pk: str) -> Response:
        """The genes that are annotated with the term or any of its parts."""
        return self.page_of(terms.genes_expressed_in(self.get_object(), request.user), GeneSerializer)
