from typing import Any

from django import template

from flyexpress.catalog import stages
from flyexpress.catalog.models import Image
from flyexpress.catalog.moments import own_spans, spans_name
from flyexpress.imaging.pictures import MASK_COLOURS
from flyexpress.site.drawing import OVERLAY_COLOURS

register = template.Library()


@register.filter
def stage_name(stage: int | None) -> str:
    return "" if stage is None else stages.stage_name(stage)


@register.filter
def percent(share: float | None) -> str:
    """No prediction is certain, so none rounds up to 100%."""
    return "" if share is None else f"{min(share, 0.99):.0%}"


@register.filter
def sentence(text: object) -> str:
    """An error's message, which is written to follow a file's name, on its own."""
    text = str(text)
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith(('.', '?')) else '.'}"


@register.filter
def alternatives(staging: Any) -> str:
    """The two stages of an uncertain prediction, in order: "9 or 10"."""
    return spans_name(own_spans(staging.predicted_stage, staging.runner_up))


@register.filter
def bars(staging: Any) -> list[dict[str, Any]]:
    votes = staging.votes if staging.predicted_stage else [0.0] * len(stages.STAGES)
    tallest = max(votes) or 1
    return [
        {"stage": stage, "share": share, "height": round(100 * share / tallest, 1)}
        for stage, share in zip(stages.STAGES, votes, strict=True)
    ]


@register.simple_tag
def colours(of: str) -> list[tuple[str, str]]:
    """The legend of the `masks` or of an `overlay`."""
    return list(
        OVERLAY_COLOURS.items()
        if of == "overlay"
        else zip(("faint", "middle", "strong"), MASK_COLOURS, strict=True)
    )


@register.filter
def picture(image: Image, kind: str) -> str:
    return image.picture_url(kind)
