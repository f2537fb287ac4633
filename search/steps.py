"""The pipeline's last step: each image's pattern and profiles."""

from collections.abc import Sequence

from django.db.models import Q

from flyexpress.catalog.pipeline import Sample
from flyexpress.imaging.stain import STAIN_VERSION, Expression
from search.bits import bit_text, pack_blobs, weave
from search.blobs import BLOB_VERSION, fit_blobs
from search.eigen import EigenBases
from search.models import Pattern, Profile
from search.versions import EIGEN
from search.wavelet_profiles import wavelet_profile

FAMILY = EIGEN


def current(bases: EigenBases) -> Q:
    return Q(
        pattern__version=STAIN_VERSION,
        pattern__eigen_version=bases.version,
        profile__blob_version=BLOB_VERSION,
    )


def derive(bases: EigenBases, samples: Sequence[Sample]) -> list[Pattern | Profile]:
    stains = [sample.stain for sample in samples]
    keys = [str(sample.image.span.stage_range) if sample.image.span else "" for sample in samples]
    of_patterns = bases.pattern_profiles(stains, keys)
    of_images = bases.image_profiles([sample.grey for sample in samples], keys)
    blobs, weighted_blobs = fit_blobs(stains), fit_blobs(stains, weighted=True)
    rows: list[Pattern | Profile] = []
    for index, (sample, stain) in enumerate(zip(samples, stains, strict=True)):
        image = sample.image
        description_version, description = sample.found["description"]
        pattern = Pattern(
            image=image,
            collection_id=image.collection_id,
            first_moment=image.first_moment,
            last_moment=image.last_moment,
            view=image.view,
            stage_score=image.stage_score,
            stage_range=image.range_in_force,
            temporal_class=image.temporal_class,
            genotype=image.genotype.casefold(),
            assay=image.assay.casefold(),
            version=STAIN_VERSION,
            expression=stain.expression,
            description_version=description_version,
            eigen_version=bases.version,
            eigen_key=keys[index],
        )
        if stain.expression is not Expression.NONE:
            pattern.masks, pattern.description = bit_text(stain.masks), description
            pattern.woven = bit_text(weave(stain.masks))
            pattern.eigen, pattern.wavelet = of_patterns[index], wavelet_profile(stain)
        profile = Profile(
            image=image,
            eigen_version=bases.version,
            image_eigen=of_images[index],
            blob_version=BLOB_VERSION,
            blobs=pack_blobs(blobs[index]),
            weighted_blobs=pack_blobs(weighted_blobs[index]),
        )
        rows += [pattern, profile]
    return rows
