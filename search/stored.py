"""A stored image as a query, in one statement."""

import json

from flyexpress.catalog.models import Image
from flyexpress.catalog.models.collections import Viewer
from search.filters import is_visible
from search.models import Pattern
from search.queries import Query
from search.sql import fetch, loaded, sql
from staging.models import Prediction

# All that `Query.of_image` reads.
IMAGE = ("id", "frame", "flip", "threshold", "view", "stage", "curated_stage", "stage_range", "problem")
PREDICTION = ("image_id", "doubtful_view", "runner_up")
VECTORS = ("description", "eigen", "wavelet")
PATTERN = ("image_id", "version", "masks", "description_version", "eigen_version", "eigen_key", *VECTORS)
TABLES = {"image": IMAGE, "prediction": PREDICTION, "pattern": PATTERN}
STORED = f"""
    SELECT {", ".join(f"{table}.{name}" for table, names in TABLES.items() for name in names)}
    FROM catalog_image image
    JOIN staging_prediction prediction ON prediction.image_id = image.id
    JOIN search_pattern pattern ON pattern.image_id = image.id
    WHERE image.id = {{}}::bigint AND {{}}
"""


def stored_query(pk: int, viewer: Viewer) -> Query | None:
    """None if the viewer sees no such image."""
    rows = fetch(sql(STORED, pk, is_visible(viewer, "image.collection_id")), same_plan=True)
    if not rows:
        return None
    (row,) = rows
    image = loaded(Image, IMAGE, row[: len(IMAGE)])
    image.prediction = loaded(Prediction, PREDICTION, row[len(IMAGE) : -len(PATTERN)])
    vectors = [text and json.loads(text) for text in row[-len(VECTORS) :]]
    image.pattern = loaded(Pattern, PATTERN, (*row[-len(PATTERN) : -len(VECTORS)], *vectors))
    return Query.of_image(image)
