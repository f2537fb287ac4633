"""What every trainer needs of its images, from a manifest or from the catalog."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flyexpress.catalog.models import Image
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.stages import StageRange, View
from flyexpress.catalog.storage import read_frame
from flyexpress.imaging.frames import Flip, Frame, turn

MOST_CREDITS = 20


@dataclass(frozen=True)
class Labelled:
    """An upright frame with its curated values. Images of one group never part between folds."""

    frame: Frame
    group: str
    gene: str = ""
    stage: int | None = None
    stage_range: StageRange | None = None
    view: View | None = None
    terms: tuple[str, ...] = ()
    fold: int | None = None


@dataclass(frozen=True)
class Labels:
    images: list[Labelled]
    data: str  # what they are, and
    credit: str  # who made them, for a model's card


def learnable() -> ImageQuerySet:
    """The real, whole, brightfield embryos."""
    return Image.objects.filter(problem="", fluorescent=False, simulated=False)


def upright_frame(image: Image) -> Frame:
    return turn(read_frame(image.frame.name), Flip(image.flip or Flip.NONE))


def credit_for(images: ImageQuerySet) -> str:
    credits = images.exclude(credit="").order_by("credit").values_list("credit", flat=True).distinct()
    return "; ".join(["This site's curators and manifests", *credits[:MOST_CREDITS]])


def _groups(images: Sequence[Image]) -> list[str]:
    """One name for all images that are joined by a gene, a photograph or a manifest's `group`."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while parents.setdefault(name, name) != name:
            parents[name] = name = parents[parents[name]]
        return name

    for image in images:
        names = [f"gene {gene.pk}" for gene in image.genes]
        if "group" in image.metadata:
            names.append(f"group {image.collection_id} {image.metadata['group']}")
        for name in names:
            parents[root(name)] = root(f"file {image.file_id}")
    return [root(f"file {image.file_id}") for image in images]


def labels_of(images: ImageQuerySet, terms: Callable[[Image], tuple[str, ...]] = lambda image: ()) -> Labels:
    """An embryo that is in several collections counts once, as it was most corrected."""
    once = sorted(
        images.with_genes().order_by("frame", "-revision").distinct("frame"), key=lambda image: image.pk
    )
    labelled = [
        Labelled(
            frame=upright_frame(image),
            group=group,
            gene=next((gene.symbol for gene in image.genes), ""),
            stage=image.curated_stage,
            stage_range=StageRange(image.stage_range) if image.stage_range else None,
            view=View(image.curated_view) if image.curated_view else None,
            terms=terms(image),
        )
        for image, group in zip(once, _groups(once), strict=True)
    ]
    return Labels(labelled, "This site's curated images", credit_for(images))
