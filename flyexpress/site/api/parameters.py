"""The parameters of searches, for the schema. The services read them, for pages and commands too."""

from typing import Any

from rest_framework import serializers

from flyexpress.anatomy.services import DEFAULT_PROBABILITY
from flyexpress.imaging.frames import SMALL_SIZE
from search.options import DEFAULT_LIMIT, MAX_LIMIT


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


def _switch(help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(required=False, help_text=help_text)


def _mask(help_text: str, **options: Any) -> serializers.ListField:
    width, height = SMALL_SIZE
    row = serializers.ListField(child=serializers.BooleanField(), min_length=width, max_length=width)
    return serializers.ListField(
        child=row, min_length=height, max_length=height, help_text=help_text, **options
    )


class FiltersSerializer(serializers.Serializer[Any]):
    stage = _text("`7`, `10E`, `10E-a`, a span such as `9-11`, `any`, or `auto`: the query's own.")
    view = _text("`lateral`, `dorsal`, `ventral` or `any`. By default the query's own.")
    method = _text("`best`, `overlap`, `eigen`, `wavelet` or `blobs`.")
    mask = _text("For `overlap`: `all`, `faint`, `middle` or `strong`.")
    limit = serializers.IntegerField(
        required=False, help_text=f"1 to {MAX_LIMIT}; {DEFAULT_LIMIT} by default."
    )
    stage_range = _text("The curated range or, where there is none, that of the stage.")
    min_score = serializers.FloatField(required=False, help_text="The least stage score.")
    max_score = serializers.FloatField(required=False)
    genotype = _text("In any letter case.")
    assay = _text("In any letter case.")
    collection = _text("A collection's name.")
    term = _text("Only genes curated with this term, or a part of it, in the image's range.")
    genes = _text("Only these genes, separated by commas or lines.")
    enriched = _switch("Add the curated terms that are enriched among the hits.")
    export = _text("`csv` or `genes`, for a file in place of JSON.")


class OptionsSerializer(FiltersSerializer):
    all_images = _switch("Do not stop at one hit for each gene.")
    complement = _switch("Search for stain where the query has none.")
    region = _text("Compare only here: 32 rows of 80 bits, packed, in URL-safe base64 without padding.")


class SelectionSerializer(serializers.Serializer[Any]):
    min_probability = serializers.FloatField(
        required=False, help_text=f"{DEFAULT_PROBABILITY}, or 0 with `top`."
    )
    top = serializers.IntegerField(required=False, help_text="Only this many terms.")
    branch = _text("Only parts of this term, such as `nervous system`.")


class StepSerializer(serializers.Serializer[Any]):
    step = _text("`range` or `stage`.")


class PhotographSerializer(OptionsSerializer, SelectionSerializer):
    image = serializers.FileField()
    embryo = serializers.IntegerField(min_value=1, default=1, help_text="1 is the central one.")
    plane = serializers.IntegerField(min_value=1, required=False, help_text="A page or channel, from 1.")
    flip = _text("`none`, `ap`, `dv` or `ap_dv`, in place of the automatic choice.")
    own_stage = _text("The embryo's stage, in place of the predicted one.")
    threshold = _text("`low`, `normal` or `high`.")


class PaintingSerializer(OptionsSerializer):
    paint = _mask("Expressed here: 32 rows of 80 zeros and ones, anterior left and dorsal up.")
    avoid = _mask("Not here.", required=False)
    own_stage = serializers.CharField(help_text="The stage that is painted.")
