from typing import Any

from django import template
from django.db.models import Prefetch
from django.utils.html import format_html

from clustering.models import Cluster
from clustering.motifs.models import REGION_KINDS, Motif, Region
from clustering.motifs.sequences.species import species_name
from flyexpress.site import motif_drawing
from flyexpress.site.motifs import named

SHOWN_SETS, SHOWN_MOTIFS = 6, 5

register = template.Library()
register.simple_tag(motif_drawing.site_map)
register.simple_tag(motif_drawing.histogram)
register.filter(species_name)


@register.inclusion_tag("site/motif_panel.html", takes_context=True)
def motif_panel(context: Any, cluster: Cluster) -> dict[str, Any]:
    """The way from a cluster to its sequences, and the motifs that it has so far."""
    first = Prefetch("motifs", Motif.objects.all()[:SHOWN_MOTIFS], to_attr="first")
    sets: list[Any] = list(cluster.motif_sets.select_related("job").prefetch_related(first)[:SHOWN_SETS])
    cards = named(motif for one in sets for motif in one.first)
    stored = set(
        Region.objects.filter(label__gene__clusters=cluster).order_by().values_list("kind").distinct()
    )
    return {
        "cluster": cluster,
        "sets": [(one, [card for card in cards if card.motif.set_id == one.pk]) for one in sets],
        "kinds": [(kind, name) for kind, name in REGION_KINDS if (kind,) in stored],
        "has_library": Motif.objects.known().exists(),
        "perms": context.get("perms"),
    }


@register.simple_tag
def logo(motif: Motif, axes: bool = False, reverse: bool = False) -> str:
    if motif.matrix is None:
        return format_html('<span class="help">{}</span>', "Its file gave no matrix.")
    return motif_drawing.logo(motif.matrix.reverse_complement() if reverse else motif.matrix, axes=axes)


@register.filter
def chance(value: float | None) -> str:
    """A p-value or an E-value: 0.032, or 8 × 10⁻¹⁰."""
    if value is None or value >= 1e-3 or value == 0:
        return "" if value is None else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
    digit, _, power = f"{value:.0e}".partition("e")
    return f"{digit}\xa0×\xa010{str(int(power)).translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
