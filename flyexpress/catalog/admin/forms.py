"""The forms in which curators add and correct images."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db import transaction

from flyexpress.catalog.corrections import correct_image, current_value
from flyexpress.catalog.importers.manifests import parse_genes, parse_terms
from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.models.images import (
    FLIP_CHOICES,
    RANGE_CHOICES,
    STAGE_CHOICES,
    THRESHOLD_CHOICES,
    VIEW_CHOICES,
)
from flyexpress.errors import InputError

KEEP, CLEAR = "", "clear"


def _lines(help_text: str, rows: int) -> forms.CharField:
    return forms.CharField(required=False, widget=forms.Textarea({"rows": rows}), help_text=help_text)


def _cell(lines: str) -> str:
    return "|".join(lines.splitlines())


class ImageForm(forms.ModelForm):
    user: User  # set by the admin, for each request

    seen_revision = forms.IntegerField(widget=forms.HiddenInput)
    link = forms.URLField(required=False, max_length=500, assume_scheme="https")
    genes = _lines("One to a line: a symbol, FBgn or CG number.", 2)
    terms = _lines("One to a line. They describe the gene in this range, so its other images share them.", 4)

    class Meta:
        model = Image
        fields = [
            *("curated_stage", "stage_range", "curated_view", "curated_flip", "threshold", "embryo", "plane"),
            *("reviewed", "collection", "genotype", "assay", "probe", "source", "link", "credit"),
        ]
        help_texts = {
            "curated_stage": "Leave it empty to use the predicted stage.",
            "curated_flip": "What turns the levelled embryo upright. Leave it empty for the model's choice.",
            "threshold": "Low takes in fainter stain; high keeps only strong stain.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.spellings = current_value(self.instance, "genes")
        self.initial = dict(self.initial) | {
            "seen_revision": self.instance.revision,
            "genes": "\n".join(text for text, _ in self.spellings),
            "terms": "\n".join(current_value(self.instance, "terms")),
        }

    def edit(self) -> dict[str, Any]:
        given = self.cleaned_data
        edit = {name: given[name] for name in self.changed_data if name in self.Meta.fields}
        if "collection" in edit:
            edit["collection"] = edit["collection"].pk
        typed = [text for text, _ in parse_genes(_cell(given["genes"]))]
        kept = [spelling for spelling in self.spellings if spelling[0] in typed]
        edit["genes"] = sorted(kept + [[text, ""] for text in typed if text not in dict(kept)])
        if "terms" in self.changed_data and given["terms"].split() != self.initial["terms"].split():
            edit["terms"] = sorted(parse_terms(_cell(given["terms"])))
        return edit

    def apply(self) -> None:
        correct_image(
            self.instance.pk, self.edit(), user=self.user, revision=self.cleaned_data["seen_revision"]
        )

    def clean(self) -> dict[str, Any] | None:
        """Try the correction and take it back, so that whatever it refuses shows in the form."""
        if not self.errors:
            try:
                with transaction.atomic():
                    self.apply()
                    transaction.set_rollback(True)
            except InputError as error:
                raise forms.ValidationError(f"Not saved: {error}.") from error
        return super().clean()


def _bulk_choice(choices: list[Any], *, clearable: bool = True) -> forms.ChoiceField:
    return forms.ChoiceField(
        required=False, choices=[(KEEP, "leave as it is"), *choices, *[(CLEAR, "clear it")] * clearable]
    )


class BulkForm(forms.Form):
    curated_stage = _bulk_choice(STAGE_CHOICES)
    stage_range = _bulk_choice(RANGE_CHOICES)
    curated_view = _bulk_choice(VIEW_CHOICES)
    curated_flip = _bulk_choice(FLIP_CHOICES)
    threshold = _bulk_choice(THRESHOLD_CHOICES, clearable=False)
    gene = forms.CharField(required=False, max_length=200, help_text="Replaces their genes.")
    genotype = forms.CharField(required=False, max_length=200)
    assay = forms.CharField(required=False, max_length=200)
    collection = forms.ModelChoiceField(
        Collection.objects.all(), required=False, empty_label="leave as it is"
    )

    def edit(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        edit = {
            name: getattr(Image(), name) if value == CLEAR else value
            for name, value in given.items()
            if name != "gene"
        }
        if edit.get("curated_stage"):
            edit["curated_stage"] = int(edit["curated_stage"])
        if "collection" in edit:
            edit["collection"] = edit["collection"].pk
        if "gene" in given:
            edit["genes"] = sorted(map(list, parse_genes(given["gene"])))
        return edit


class _ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    widget = _ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> Any:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class BatchForm(forms.Form):
    uploads = ManyFilesField(
        label="Files",
        allow_empty_file=True,
        help_text="Up to 1,000 images with or without a manifest, or zips of them: 4 GB in all.",
    )
    collection = forms.CharField(
        max_length=100,
        widget=forms.TextInput({"list": "collections"}),
        help_text="An existing one, or a new one, which stays private until you publish it.",
    )
    all_embryos = forms.BooleanField(
        required=False, help_text="Take every whole embryo, not only the central one."
    )
