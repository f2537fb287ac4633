from itertools import groupby
from typing import Any

from django import template

from flyexpress.catalog.models import Gene
from flyexpress.catalog.moments import temporal_class_name
from flyexpress.catalog.stages import stage_name
from flyexpress.site.confocal_figures import mean_chart
from staging.cycle14.services import mean_profiles

register = template.Library()
register.filter("class_name", temporal_class_name)


@register.inclusion_tag("site/confocal_profiles.html", takes_context=True)
def confocal_profiles(context: template.Context, gene: Gene) -> dict[str, Any]:
    """A gene's mean profile in each temporal class, or nothing if it has no confocal embryos."""
    panels = []
    means = mean_profiles(gene, context["request"].user)
    for (stage, number), group in groupby(means, lambda one: (one.stage, one.temporal_class)):
        own, name = list(group), temporal_class_name(number)
        title = name or f"Stage {stage_name(stage)}"
        curated = sum(one.curated for one in own)
        panels.append(
            {
                "chart": mean_chart(title, own),
                "filter": name or stage,
                "curated": curated,
                "predicted": sum(one.embryos for one in own) - curated if name else 0,
                "simulated": any(one.simulated for one in own),
            }
        )
    return {"gene": gene, "panels": panels}
