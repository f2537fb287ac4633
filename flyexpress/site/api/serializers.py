"""The shapes of images and hits in replies."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from flyexpress.catalog import terms
from flyexpress.catalog.corrections import current_value
from flyexpress.catalog.models import Change, Image, Job
from flyexpress.catalog.moments import temporal_class_name
from flyexpress.site.hit_tables import hit_fields
from search.hits import Hit
from search.services import Results
from staging.models import Prediction


class AddressField(serializers.URLField):
    def to_representation(self, value: str) -> str:
        return self.context["request"].build_absolute_uri(value)


class GeneNameSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    symbol = serializers.CharField()
    fbgn = serializers.CharField(help_text="Empty while the name is unresolved.")


class ImageSerializer(serializers.ModelSerializer[Image]):
    collection = serializers.CharField()
    gene = serializers.SerializerMethodField(help_text="The symbol of its first gene.")
    genes = GeneNameSerializer(many=True)
    stage = serializers.IntegerField(allow_null=True, help_text="3 to 17; 3 stands for stages 1-3.")
    stage_source = serializers.CharField(allow_null=True, help_text="`curated` or `predicted`.")
    temporal_class = serializers.SerializerMethodField(help_text="Of a confocal embryo: `14A-T3`.")
    age_source = serializers.CharField(allow_null=True, help_text="Of that: `curated` or `predicted`.")
    frame = AddressField(source="frame_url")
    pattern = AddressField(source="pattern_url")
    page = AddressField(source="get_absolute_url")

    class Meta:
        model = Image
        fields = [
            *("id", "name", "embryo", "plane", "collection", "gene", "genes"),
            *("stage", "stage_source", "substage", "fine_stage", "temporal_class", "stage_score"),
            *("stage_range", "view", "view_source", "flip", "flip_source", "genotype", "assay", "probe"),
            *("age_source", "simulated", "revision", "frame", "pattern", "page"),
        ]

    def get_gene(self, image: Image) -> str | None:
        return next((gene.symbol for gene in image.genes), None)

    def get_temporal_class(self, image: Image) -> str | None:
        return temporal_class_name(image.temporal_class)


class PredictionSerializer(serializers.ModelSerializer[Prediction]):
    class Meta:
        model = Prediction
        fields = [
            *("version", "predicted_stage", "runner_up", "confidence", "votes"),
            *("suggested_flip", "flip_confidence", "range_conflict", "doubtful_view", "reason"),
        ]


class ImageDetailSerializer(ImageSerializer):
    prediction = PredictionSerializer()
    expression = serializers.CharField(
        source="pattern.expression", help_text="`none`, `ubiquitous` or `patterned`."
    )
    terms = serializers.SerializerMethodField(help_text="Its own collection's, for its genes in its range.")
    gene_terms = serializers.SerializerMethodField(help_text="The same from all collections that you see.")

    class Meta(ImageSerializer.Meta):
        fields = [
            *ImageSerializer.Meta.fields,
            *("prediction", "expression", "terms", "gene_terms", "threshold", "fluorescent", "problem"),
            *("source", "link", "credit", "metadata", "reviewed", "accepted_terms", "rejected_terms"),
        ]

    def get_terms(self, image: Image) -> list[str]:
        return current_value(image, "terms")

    def get_gene_terms(self, image: Image) -> list[str]:
        found = terms.terms_by_range(image.genes, self.context["request"].user)
        return [term.name for term in found.get(image.range_in_force, [])]


class HitSerializer(serializers.Serializer[Hit]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    gene = serializers.CharField(allow_null=True)
    fbgn = serializers.CharField(allow_null=True)
    other_genes = serializers.ListField(child=serializers.CharField(), help_text="Of an image with several.")
    stage = serializers.IntegerField(allow_null=True)
    stage_source = serializers.CharField(allow_null=True)
    substage = serializers.CharField(allow_null=True)
    temporal_class = serializers.CharField(allow_null=True, help_text="Of a confocal embryo: `14A-T3`.")
    age_source = serializers.CharField(allow_null=True, help_text="Of that: `curated` or `predicted`.")
    stage_score = serializers.FloatField(allow_null=True)
    stage_range = serializers.CharField()
    view = serializers.CharField()
    genotype = serializers.CharField()
    assay = serializers.CharField()
    similarity = serializers.FloatField(help_text="From 0 to 1.")
    simulated = serializers.BooleanField()
    frame = serializers.URLField()
    pattern = serializers.URLField()

    def to_representation(self, hit: Hit) -> dict[str, Any]:
        return _hits([hit], self.context["request"])[0]


def _hits(hits: list[Hit], request: Request) -> list[dict[str, Any]]:
    site = request.build_absolute_uri("/")[:-1]
    return [
        hit_fields(hit) | {"frame": site + hit.image.frame_url, "pattern": site + hit.image.pattern_url}
        for hit in hits
    ]


class EnrichedSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="term.pk")
    name = serializers.CharField(source="term.name")
    count = serializers.IntegerField()
    of = serializers.IntegerField(help_text="The hits that have any anatomy term.")
    expected = serializers.FloatField()
    false_discovery_rate = serializers.FloatField()


class ResultsSerializer(serializers.Serializer[Any]):
    stage_filter = serializers.CharField(help_text="The stages that were searched.")
    view_filter = serializers.CharField()
    method = serializers.CharField(
        help_text="A painting, a region and a complement are compared by `overlap`."
    )
    searched = serializers.IntegerField(allow_null=True, help_text="How many images were compared.")
    enriched_terms = EnrichedSerializer(many=True, required=False)
    message = serializers.CharField()
    results = HitSerializer(many=True)

    @staticmethod
    def reply(results: Results, request: Request) -> dict[str, Any]:
        """In one step: field by field, 50 hits take longer to write than to find."""
        names = ("stage_filter", "view_filter", "method", "searched", "message")
        return {name: getattr(results, name) for name in names} | {"results": _hits(results.hits, request)}


class ChangeSerializer(serializers.ModelSerializer[Change]):
    user = serializers.CharField(allow_null=True)

    class Meta:
        model = Change
        fields = ["id", "field", "before", "after", "user", "time"]


class JobSerializer(serializers.ModelSerializer[Job]):
    name = serializers.CharField(source="kind")
    url = serializers.HyperlinkedIdentityField("api-job-detail")

    class Meta:
        model = Job
        fields = ["id", "name", "url", "state", "done", "total", "report", "error", "created", "finished"]


class PredictedTermSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="term.pk", allow_null=True)
    name = serializers.CharField()
    probability = serializers.FloatField()
    verdict = serializers.CharField(help_text="A curator's: `accepted`, `rejected` or empty.")


class EvidentTermSerializer(PredictedTermSerializer):
    evidence = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()),
        required=False,
        help_text="32 rows of 80.",
    )


class PredictedTermsSerializer(serializers.Serializer[Any]):
    version = serializers.CharField()
    results = EvidentTermSerializer(many=True)


def _numbers(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(), **options)


class ProfilesSerializer(serializers.Serializer[Any]):
    stain_version = serializers.IntegerField()
    masks = serializers.ListField(help_text="Faint, middle and strong, each 32 rows of 80.")
    blob_version = serializers.IntegerField()
    blobs = serializers.ListField(child=serializers.DictField(child=serializers.FloatField()))
    weighted_blobs = serializers.ListField(child=serializers.DictField(child=serializers.FloatField()))
    eigen_version = serializers.CharField()
    eigen_basis = serializers.CharField(help_text="The stage range whose basis was used, or `all`.")
    pattern_eigen = _numbers()
    image_eigen = _numbers()
    wavelet = _numbers(help_text="The 8×20 approximation band, of unit length.")


class MomentSerializer(serializers.Serializer[Any]):
    stages = serializers.CharField(source="span")
    image = serializers.IntegerField(source="image.pk")


class FollowerSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="gene.pk")
    name = serializers.CharField(source="gene.symbol")
    score = serializers.FloatField()
    hits = serializers.ListField(child=HitSerializer(allow_null=True), help_text="One for each moment.")


class TimelineSerializer(serializers.Serializer[Any]):
    message = serializers.CharField()
    moments = MomentSerializer(many=True)
    enriched_terms = EnrichedSerializer(many=True, required=False)
    results = FollowerSerializer(many=True, source="followers")


class TermNameSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()


class SuggestionsSerializer(serializers.Serializer[Any]):
    genes = GeneNameSerializer(many=True)
    terms = TermNameSerializer(many=True)
