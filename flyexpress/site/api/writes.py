"""What a program may send to add and correct images."""

from typing import Any

from rest_framework import serializers

from flyexpress.catalog.importers.manifests import VALUES, parse_genes, parse_terms, parse_values
from flyexpress.catalog.models import Image
from flyexpress.errors import InputError
from flyexpress.site.api.conventions import check_fields


def _cell() -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, allow_null=True)


class CellsSerializer(serializers.Serializer[Any]):
    """Values as a manifest's cells hold them. A misspelt field is an error, as its value would be lost."""

    stage = _cell()
    stage_range = _cell()
    view = _cell()
    flip = _cell()
    threshold = _cell()
    genotype = _cell()
    assay = _cell()
    probe = _cell()
    link = _cell()
    credit = _cell()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        check_fields(self.initial_data, self.fields)
        return attrs


class NewImagesSerializer(CellsSerializer):
    image = serializers.ListField(
        child=serializers.FileField(),
        allow_empty=False,
        help_text="Images or zips, and at most one manifest.",
    )
    collection = serializers.CharField(max_length=100, help_text="A new one is private.")
    gene = _cell()
    terms = serializers.CharField(required=False, allow_blank=True, help_text="Separated by `|`.")
    all_embryos = serializers.BooleanField(default=False)
    dry_run = serializers.BooleanField(default=False, help_text="Check and report, but import nothing.")

    def cells(self) -> dict[str, str]:
        """What holds for every image, checked now so that a bad value fails the request and not the job."""
        cells = {
            name: text
            for name, text in self.validated_data.items()
            if text and name in (*VALUES, "gene", "terms")
        }
        parse_values(cells), parse_genes(cells.get("gene", "")), parse_terms(cells.get("terms", ""))
        return cells


class CorrectionSerializer(CellsSerializer):
    """`null` takes a curated value away, and the predicted one returns."""

    genes = serializers.ListField(child=serializers.CharField(), required=False, max_length=100)
    terms = serializers.ListField(child=serializers.CharField(), required=False, max_length=500)
    accepted_terms = serializers.ListField(child=serializers.CharField(), required=False, max_length=500)
    rejected_terms = serializers.ListField(child=serializers.CharField(), required=False, max_length=500)
    embryo = serializers.IntegerField(min_value=1, max_value=9999, required=False)
    plane = serializers.IntegerField(min_value=1, max_value=9999, required=False)
    reviewed = serializers.BooleanField(required=False)
    revision = serializers.IntegerField(
        required=False, help_text="The one you read. If it has moved on: 409."
    )

    def edit(self) -> dict[str, Any]:
        given = dict(self.validated_data)
        edit = {name: given.pop(name) for name in ("embryo", "plane", "reviewed") if name in given}
        if "genes" in given:
            edit["genes"] = sorted(map(list, parse_genes("|".join(given["genes"]))))
        for name in given.keys() & {"terms", "accepted_terms", "rejected_terms"}:
            edit[name] = sorted(parse_terms("|".join(given.pop(name))))
        for column, (field, _) in VALUES.items():
            if column in given:
                parsed = parse_values({column: given[column] or ""})
                if given[column] and not parsed:
                    raise InputError(f'{column} "{given[column]}" is no value. Send null to clear it')
                edit[field] = parsed.get(field, getattr(Image(), field))
        return edit
