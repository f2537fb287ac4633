"""REST routes for browsing: the stages with their counts, and the anatomy tree."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from flyexpress.catalog.models import Term
from flyexpress.site import galleries
from flyexpress.site.anatomy_tree import AnatomyTree, Branch, parse_range
from flyexpress.site.api.serializers import AddressField
from search.maps.periods import FIXED_LEVELS, Level, parse_level, periods

RANGE = OpenApiParameter("range", description="Only annotations of this stage range, such as `4-6`.")
TERM = OpenApiParameter("id", int, "path", description="A term's.")


class PeriodSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="A stage filter.")
    name = serializers.CharField()
    images = serializers.IntegerField(help_text="Those known to lie within it.")


class CensusSerializer(serializers.Serializer[Any]):
    images = serializers.IntegerField(help_text="In all.")
    simulated = serializers.IntegerField(help_text="How many of them are.")
    unstaged = serializers.IntegerField(help_text="Those with neither a stage nor a range.")
    results = PeriodSerializer(many=True)


class StagesView(APIView):
    permission_classes = [AllowAny]

    @extend_schema(
        parameters=[
            OpenApiParameter("level", description="`range`, `stage` (the default) or `substage`."),
            OpenApiParameter("view", description="`lateral`, `dorsal` or `ventral`."),
            OpenApiParameter("collection", description="A collection's name."),
        ],
        responses=CensusSerializer,
    )
    def get(self, request: Request) -> Response:
        """How many images each stage has. `/images/?stage=` lists them, with those that may be of it."""
        level = parse_level(request.query_params.get("level") or Level.STAGE, FIXED_LEVELS)
        census = galleries.Census(galleries.browsable(request.query_params, request.user))
        found = {
            "images": census.sizes.total(),
            "simulated": census.simulated,
            "unstaged": census.within(None),
            "results": [
                {"id": one.id, "name": one, "images": census.within(one.span)} for one in periods(level)
            ],
        }
        return Response(CensusSerializer(found).data)


class BranchSerializer(serializers.Serializer[Branch]):
    id = serializers.IntegerField(source="term.pk")
    name = serializers.CharField(source="term.name")
    fbbt = serializers.CharField(source="term.fbbt")
    kind = serializers.CharField(source="term.kind", help_text="`anatomy` or `pattern`.")
    aliases = serializers.ListField(child=serializers.CharField(), help_text="BDGP's names for it.")
    genes = serializers.IntegerField(help_text="Annotated with it or any of its parts.")
    opens = serializers.BooleanField(help_text="Whether there are branches below it.")


@extend_schema_serializer(many=False)
class BranchesSerializer(serializers.Serializer[Any]):
    results = BranchSerializer(many=True)


class PicturedGeneSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="gene.pk")
    name = serializers.CharField(source="gene.symbol", help_text="The symbol.")
    fbgn = serializers.CharField(source="gene.fbgn")
    image = serializers.IntegerField(
        source="image.pk", allow_null=True, help_text="One from a range in which it has the term."
    )
    frame = AddressField(source="image.frame_url", allow_null=True)
    simulated = serializers.BooleanField(source="image.simulated", allow_null=True)


class AnatomyViewSet(GenericViewSet[Any]):
    """The structures in which some gene that you may see is expressed, by curated annotation."""

    permission_classes = [AllowAny]
    filter_backends = []
    lookup_url_kwarg = "id"
    lookup_value_regex = "[0-9]{1,18}"

    def _tree(self, term: Term | None = None) -> AnatomyTree:
        return AnatomyTree(self.request.user, parse_range(self.request.query_params), under=term)

    def _term(self) -> Term:
        return get_object_or_404(Term.objects.visible_to(self.request.user), pk=self.kwargs["id"])

    @extend_schema(parameters=[RANGE], responses=BranchesSerializer)
    def list(self, request: Request) -> Response:
        """The top of the tree, and then the terms outside it: all of them, when no ontology is loaded."""
        tree = self._tree()
        return Response(BranchesSerializer({"results": tree.top() + tree.outside()}).data)

    @extend_schema(parameters=[TERM, RANGE], responses=BranchesSerializer)
    @action(detail=True)
    def branches(self, request: Request, id: str) -> Response:
        """The structures next below a term, those with the most genes first."""
        term = self._term()
        return Response(BranchesSerializer({"results": self._tree(term).below(term)}).data)

    @extend_schema(parameters=[TERM, RANGE], responses=PicturedGeneSerializer(many=True))
    @action(detail=True)
    def genes(self, request: Request, id: str) -> Response:
        """The genes of a term and its parts, each with an image where it has one."""
        term = self._term()
        gallery = galleries.TermGallery(self._tree(term), term)
        page = gallery.with_images(self.paginate_queryset(gallery.genes))  # type: ignore[arg-type]
        rows = [{"gene": gene, "image": image} for gene, image in page]
        return self.get_paginated_response(
            PicturedGeneSerializer(rows, many=True, context={"request": request}).data
        )
