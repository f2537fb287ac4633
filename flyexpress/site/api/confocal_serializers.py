"""The shapes of requests and replies about confocal embryos."""

from collections.abc import Sequence
from typing import Any

from rest_framework import serializers

from flyexpress.catalog.models import Image
from flyexpress.catalog.models.images import LONGEST_CYCLE
from flyexpress.catalog.moments import TemporalClasses, temporal_class_name
from flyexpress.site.api.conventions import check_fields
from flyexpress.site.api.serializers import AddressField
from flyexpress.site.confocal import numbers
from staging.cycle14.embryos import POSITIONS, Analysis
from staging.cycle14.models import ConfocalEmbryo


class NumbersField(serializers.ListField):
    child = serializers.FloatField(allow_null=True)

    def to_representation(self, data: Any) -> list[Any]:
        return numbers(data)


class ClassField(serializers.CharField):
    def to_representation(self, value: Any) -> Any:
        return temporal_class_name(value)

    def to_internal_value(self, data: Any) -> Any:
        text = super().to_internal_value(data)
        classes = TemporalClasses.parse(text)
        if classes is None or classes.first != classes.last:
            raise serializers.ValidationError("Give one class, from 14A-T1 to 14A-T8.")
        return classes.first


class _Request(serializers.Serializer[Any]):
    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        check_fields(self.initial_data, self.fields)
        return attrs


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, help_text=help_text)


class ConfocalFileSerializer(_Request):
    file: Any = serializers.FileField(help_text="A TIFF, a FlyEx table, or a table of nuclei or profiles.")
    channels = _text("Their names in order, such as `DAPI,eve,hb`, in place of the file's.")
    eve = _text("The channel that gives the age, by name or number, if none is named eve.")


class ConfocalFilesSerializer(ConfocalFileSerializer):
    file = serializers.ListField(
        child=serializers.FileField(), allow_empty=False, help_text="TIFFs, tables, or zips of them."
    )
    collection = serializers.CharField(max_length=100, help_text="A new one is private.")
    genotype = _text("By default the file's, or wild type.")
    assay = _text("By default, immunofluorescence.")
    credit = _text("Who made the embryos.")
    dry_run = serializers.BooleanField(default=False, help_text="Check and report, but import nothing.")


class AgeCorrectionSerializer(_Request):
    """`null` takes a curated value away, and the predicted one returns."""

    minutes = serializers.FloatField(
        source="curated_minutes", allow_null=True, min_value=0, max_value=LONGEST_CYCLE
    )
    temporal_class = ClassField(source="curated_class", allow_null=True, help_text="Such as `14A-T3`.")
    eve = serializers.IntegerField(
        source="eve_plane", allow_null=True, min_value=1, max_value=999, help_text="A channel's number."
    )
    revision = serializers.IntegerField(help_text="The one you read. If it has moved on: 409.")


class EmbryoTableSerializer(serializers.Serializer[Any]):
    corrected = serializers.BooleanField(default=False, help_text="Without the background.")
    flyex = serializers.BooleanField(default=False, help_text="In FlyEx's format, in place of CSV.")


class ClockSerializer(serializers.Serializer[Any]):
    version = serializers.CharField(source="model.version")
    description = serializers.CharField(source="model.card.clock", help_text="Whose minutes these are.")
    cycle_minutes = serializers.FloatField(source="model.cycle_minutes")
    training_minutes = serializers.ListField(
        child=serializers.FloatField(), help_text="Of a model trained on this site, only curators see them."
    )


class NucleiSerializer(serializers.Serializer[Any]):
    numbers = serializers.ListField(child=serializers.IntegerField())
    ap = NumbersField(help_text="Percent of egg length.")
    dv = NumbersField(help_text="Percent of egg width.")


class ConfocalChannelSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    image = serializers.IntegerField(allow_null=True, help_text="The id of its searchable image, if stored.")
    profile = NumbersField(help_text="At `positions`, as measured.")
    corrected_profile = NumbersField(help_text="Without the background.")
    intensities = NumbersField(allow_null=True, help_text="Of each nucleus, as measured.")
    corrected_intensities = NumbersField(allow_null=True)


class AnalysisSerializer(serializers.Serializer[Any]):
    embryo = serializers.CharField()
    minutes = serializers.FloatField(allow_null=True, help_text="Predicted, into cleavage cycle 14.")
    low = serializers.FloatField(allow_null=True, help_text="Of the 95% interval, like `high`.")
    high = serializers.FloatField(allow_null=True)
    temporal_class = ClassField(allow_null=True)
    reason = serializers.CharField(help_text="Why there is no age.")
    notes = serializers.ListField(child=serializers.CharField())
    eve = serializers.IntegerField(allow_null=True, help_text="The channel taken for eve, counted from 1.")
    reversed = serializers.BooleanField(help_text="The file had the anterior on the right.")
    positions = NumbersField(help_text="Percent of egg length.")
    nuclei = NucleiSerializer(allow_null=True)
    channels = ConfocalChannelSerializer(many=True)


def described(analysis: Analysis, images: Sequence[Image] = ()) -> dict[str, Any]:
    """What AnalysisSerializer reads."""
    embryo, ids = analysis.embryo, {image.plane: image.pk for image in images}
    parts = {
        "profile": analysis.profiles,
        "corrected_profile": analysis.corrected_profiles,
        "intensities": embryo.nuclei,
        "corrected_intensities": analysis.corrected,
    }
    channels = [
        {"name": name, "image": ids.get(index + 1)}
        | {key: None if part is None else part.intensities[:, index] for key, part in parts.items()}
        for index, name in enumerate(embryo.channels)
    ]
    return {
        "embryo": embryo.name,
        **(vars(analysis.age) if analysis.age else {}),
        "reason": analysis.reason,
        "notes": embryo.notes,
        "eve": None if analysis.eve is None else analysis.eve + 1,
        "reversed": analysis.reversed,
        "positions": POSITIONS,
        "nuclei": embryo.nuclei,
        "channels": channels,
    }


class AgesSerializer(serializers.Serializer[Any]):
    clock = ClockSerializer()
    results = AnalysisSerializer(many=True)


class PredictedAgeSerializer(serializers.Serializer[Any]):
    version = serializers.CharField()
    minutes = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(allow_null=True, help_text="Of the 95% interval, like `high`.")
    high = serializers.FloatField(allow_null=True)
    temporal_class = ClassField(allow_null=True)
    reason = serializers.CharField(help_text="Why there is no predicted age.")


class EmbryoSerializer(serializers.Serializer[ConfocalEmbryo]):
    id = serializers.IntegerField(help_text="That of its first channel's image.")
    name = serializers.CharField(source="channel.embryo_name")
    file = serializers.CharField(source="name")
    collection = serializers.CharField()
    genes = serializers.ListField(source="symbols", child=serializers.CharField())
    genotype = serializers.CharField()
    simulated = serializers.BooleanField()
    nuclei = serializers.IntegerField(source="channel.nuclei", allow_null=True, help_text="How many.")
    stage = serializers.IntegerField(allow_null=True)
    minutes = serializers.FloatField(allow_null=True, help_text="In force, like the class.")
    temporal_class = ClassField(allow_null=True)
    age_source = serializers.CharField(allow_null=True, help_text="`curated` or `predicted`.")
    prediction = PredictedAgeSerializer(source="channel")
    revision = serializers.IntegerField()
    page = AddressField(source="get_absolute_url")


class EmbryoDetailSerializer(EmbryoSerializer):
    clock = ClockSerializer()
    analysis = AnalysisSerializer()


class MeanProfileSerializer(serializers.Serializer[Any]):
    stage = serializers.IntegerField()
    temporal_class = ClassField(allow_null=True)
    from_nuclei = serializers.BooleanField(help_text="Otherwise from tables of profiles.")
    embryos = serializers.IntegerField()
    curated = serializers.IntegerField(help_text="How many of them have a curated age.")
    simulated = serializers.BooleanField(help_text="Whether any of them is.")
    mean = NumbersField(help_text="Without background, and with each embryo's peak as 1.")
    deviation = NumbersField()


class MeanProfilesSerializer(serializers.Serializer[Any]):
    positions = NumbersField(help_text="Percent of egg length.")
    results = MeanProfileSerializer(many=True)
