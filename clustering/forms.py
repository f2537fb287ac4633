"""Admin's form for a new run."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from clustering.parameters import HELP, LIMITS, Parameters, Profile, Source
from clustering.runs import LONGEST_NAME
from flyexpress.catalog.stages import View
from search.maps.selections import pictured_collections


def _choice(name: str, choices: type[Profile | Source | View]) -> forms.ChoiceField:
    options = [(choice.value, choice.value) for choice in choices]
    return forms.ChoiceField(choices=options, required=False, help_text=HELP[name])


def _number(name: str, label: str | None = None) -> forms.IntegerField:
    least, most = LIMITS[name]
    return forms.IntegerField(
        label=label,
        min_value=least,
        max_value=most,
        initial=getattr(Parameters, name),
        required=False,
        help_text=HELP[name],
    )


class RunForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text=HELP["name"])
    collections = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, required=False, help_text=HELP["collections"]
    )
    stages = forms.CharField(required=False, help_text=HELP["stages"])
    profile = _choice("profile", Profile)
    source = _choice("source", Source)
    k = _number("k", "K")
    least_genes = _number("least_genes")
    least_ranges = _number("least_ranges")
    gaps = _number("gaps")
    view = _choice("view", View)
    genotype = forms.CharField(required=False, help_text=HELP["genotype"])
    assay = forms.CharField(required=False, help_text=HELP["assay"])

    def __init__(self, data: Any, user: User) -> None:
        collections = pictured_collections(user)
        super().__init__(data, initial={"collections": [one.name for one in collections if one.public]})
        field: Any = self.fields["collections"]
        field.choices = [(one.name, one.name if one.public else f"{one} (private)") for one in collections]
