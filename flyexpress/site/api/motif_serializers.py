"""What the routes for sequences and motifs take and give."""

from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from clustering.motifs.checks import MOST_RETRIEVED, TOP
from clustering.motifs.models import MotifSet, RegionSet
from clustering.motifs.scanning import P_VALUE
from clustering.motifs.sequences.choice import Choice, choose, find_cluster
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.thresholds import LOOSEST
from flyexpress.catalog.models.collections import Viewer
from flyexpress.site.api.conventions import check_fields
from flyexpress.site.api.serializers import JobSerializer
from flyexpress.site.motifs import optional_choice

Plain = serializers.Serializer[Any]


def _id(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=1, max_value=10**18, help_text=help_text)


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


def _names(help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(allow_blank=True), required=False, help_text=help_text
    )


class StrictSerializer(Plain):
    """A misspelt field is an error, as its value would be lost."""

    @classmethod
    def read(cls, data: Any) -> dict[str, Any]:
        form = cls(data=data)
        form.is_valid(raise_exception=True)
        check_fields(data, form.fields, *["format", "limit", "offset"] * isinstance(data, QueryDict))
        return form.validated_data


class RegionChoiceSerializer(StrictSerializer):
    cluster = _id("Give one of `cluster`, `set` and `genes`.")
    set = _text("The name of a set of regions.")
    genes = _names("By any name. Each may be a list between commas or lines.")
    kind = _text("`upstream` or `enhancer`. By default upstream regions, or enhancers if there are none.")

    @staticmethod
    def choice(given: dict[str, Any], viewer: Viewer) -> Choice:
        return choose(
            cluster=find_cluster(given.get("cluster"), viewer),
            set_name=given.get("set", ""),
            genes=given.get("genes", []),
            kind=optional_choice(given, "kind", Kind),
            viewer=viewer,
        )


class SequenceExportSerializer(RegionChoiceSerializer):
    species = _names("Up to eight, such as `Dmel`. By default the paper's eight.")
    tool = _text("`meme`, `phyme`, `phylocon` or `aligned`, for a file in place of JSON.")


class FindMotifsSerializer(RegionChoiceSerializer):
    new = serializers.BooleanField(default=True, help_text="Discover motifs.")
    known = serializers.BooleanField(default=False, help_text="Test the known ones.")


class MotifFileSerializer(StrictSerializer):
    file = serializers.FileField(allow_empty_file=True)
    cluster = _id("With none, the motifs are public.")
    known = serializers.BooleanField(
        default=None, allow_null=True, help_text="Whether they name other motifs. By default a database's do."
    )
    species = _names("For PhyME: those that were exported, if not the usual eight.")
    dry_run = serializers.BooleanField(default=False)


class StartScanSerializer(StrictSerializer):
    set = _id("The set of motifs whose genes the retrieved ones are checked against. By default its own.")
    cluster = _id("Or a cluster to check against.")
    stage_ranges = _names("To compare in, such as `4-6`. By default the cluster's, or all six.")
    p_value = serializers.FloatField(default=P_VALUE, min_value=0, max_value=LOOSEST, help_text="Of a site.")
    top = serializers.IntegerField(
        default=TOP, min_value=3, max_value=MOST_RETRIEVED, help_text="Genes retrieved."
    )


class HitsQuerySerializer(StrictSerializer):
    source = _text("`scan` or `file`. By default the scan, if there is one.")  # type: ignore[assignment]
    layout = _text("`csv` (the default), `bed`, or `genome-bed` for positions in the genome.")


class StoredSequenceSerializer(Plain):
    id = serializers.IntegerField()
    name = serializers.CharField(help_text="As the exports name it.")
    region = serializers.CharField()
    gene = serializers.CharField(allow_null=True)
    species = serializers.CharField()
    bases = serializers.CharField(help_text="With an alignment's gaps.")


class SequencesSerializer(Plain):
    results = StoredSequenceSerializer(many=True)
    missing = serializers.DictField(child=_names(""), help_text="By species, the regions that lack it.")
    without = _names("Genes with no region of this kind.")
    unknown = _names("Why each name that is no gene's was left out.")
    read_as = _names("The gene that each synonym or outdated name was taken for.")


class RegionSetSerializer(serializers.ModelSerializer[RegionSet]):
    size = serializers.IntegerField()

    class Meta:
        model = RegionSet
        fields = ["id", "name", "size"]


class MotifSetSerializer(serializers.ModelSerializer[MotifSet]):
    origin = serializers.CharField(help_text="`discovery`, `file` or `library`.")
    motifs = serializers.IntegerField(source="count", help_text="How many.")

    class Meta:
        model = MotifSet
        fields = [
            *("id", "name", "origin", "cluster", "format", "motifs"),
            *("background", "words_tried", "known_tried", "notes", "created"),
        ]


class MotifJobSerializer(JobSerializer):
    set = serializers.IntegerField(source="parameters.set", help_text="The set of motifs that it works on.")

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "set"]


class ImportedMotifsSerializer(Plain):
    file = serializers.CharField()
    format = serializers.CharField()
    set = serializers.IntegerField(allow_null=True, help_text="Empty in a dry run.")
    kind = serializers.CharField(help_text="`file` or `library`.")
    motifs = serializers.IntegerField()
    hits = serializers.IntegerField()
    unmatched = _names("Sequence names that match no gene. Their hits are kept.")
    added = serializers.BooleanField(help_text="False if the file was there already.")
    notes = _names("")


def _number(help_text: str = "") -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, help_text=help_text)


class MotifSerializer(Plain):
    id = serializers.IntegerField()
    name = serializers.CharField()
    set = serializers.IntegerField()
    consensus = serializers.CharField(help_text="Empty where its file gave no matrix.")
    factor = serializers.CharField(allow_null=True, help_text="Its own, or that of the nearest known motif.")
    known = serializers.CharField(
        allow_null=True, help_text="The nearest known motif, if significantly near."
    )
    known_e_value = _number()
    p_value = _number("Of discovery, corrected for every word tried.")
    e_value = _number("From its file.")
    genes = serializers.IntegerField(allow_null=True, help_text="In the set, with the word.")
    expected = _number()
    species = serializers.IntegerField(allow_null=True, help_text="A gene counts with the word in this many.")
    word = serializers.CharField(allow_null=True, help_text="The pattern that was tested.")
    copies = serializers.IntegerField(allow_null=True, help_text="That a gene must have in each species.")
    mismatches = serializers.IntegerField(allow_null=True, help_text="That a copy may have.")


class ConservationSerializer(Plain):
    species = serializers.CharField()
    genes = serializers.IntegerField()
    with_site = serializers.IntegerField()
    sites = serializers.IntegerField()
    shared = serializers.IntegerField(help_text="Genes with a site here and in D. melanogaster.")
    comparable = serializers.IntegerField(
        help_text="Genes with a sequence here and a site in D. melanogaster."
    )


class GenomeScanSerializer(Plain):
    p_value = serializers.FloatField()
    regions = serializers.IntegerField()
    hits = serializers.IntegerField()
    genes = serializers.IntegerField()


class PatternCheckSerializer(Plain):
    motif = serializers.IntegerField()
    set = serializers.IntegerField(help_text="Whose genes the retrieved ones were compared with.")
    measure = serializers.CharField(help_text="`patterns` or `terms`.")
    own = serializers.IntegerField(help_text="The set's genes that had data.")
    candidates = serializers.IntegerField(help_text="The other genes that had.")
    retrieved = serializers.IntegerField()
    genes = serializers.ListField(child=serializers.IntegerField(), help_text="The retrieved ones' ids.")
    closeness = _number()
    random = _number()
    p_value = _number("Empty where there were too few genes.")


class MotifDetailSerializer(MotifSerializer):
    probabilities = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()),
        help_text="A, C, G and T at each position.",
    )
    hits = serializers.IntegerField(help_text="In its file.")
    conservation = ConservationSerializer(many=True)
    scan = GenomeScanSerializer(allow_null=True)
    checks = PatternCheckSerializer(many=True)


class KnownMotifSerializer(Plain):
    id = serializers.IntegerField()
    name = serializers.CharField()
    factor = serializers.CharField()
    consensus = serializers.CharField()
    genes = serializers.IntegerField()
    expected = serializers.FloatField()
    species = serializers.IntegerField()
    copies = serializers.IntegerField()
    p_value = serializers.FloatField()
    corrected = serializers.FloatField(help_text="For all the motifs tried.")


class RankedGeneSerializer(Plain):
    rank = serializers.IntegerField()
    id = serializers.IntegerField(allow_null=True, help_text="The gene's.")
    name = serializers.CharField()
    fbgn = serializers.CharField()
    sites = serializers.IntegerField()
    expected = serializers.FloatField()
    p_value = serializers.FloatField(help_text="Of so many sites; a score, not corrected.")
