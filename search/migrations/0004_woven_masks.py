import pgvector.django.bit
from django.db import migrations, models


def thread(level: int) -> str:
    turn = "".join("01"[(row + column) % 3 == level] for row in range(32) for column in range(80))
    return f"(substring(masks, {level * len(turn) + 1}, {len(turn)}) & B'{turn}')"


# Postgres would otherwise pack the mask, and move a vector out of the longer row.
FILL = f"""
    ALTER TABLE search_pattern ALTER COLUMN woven SET STORAGE PLAIN, SET (toast_tuple_target = 4000);
    UPDATE search_pattern SET woven = {" | ".join(map(thread, range(3)))} WHERE masks IS NOT NULL;
    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0002_temporal_class"),
        ("search", "0003_plain_masks"),
    ]

    operations = [
        migrations.AddField(
            model_name="pattern",
            name="temporal_class",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="pattern",
            name="woven",
            field=pgvector.django.bit.BitField(
                help_text="The three masks in one, for `overlap`.", length=2560, null=True
            ),
        ),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
        migrations.AddIndex(
            model_name="pattern",
            index=models.Index(
                condition=models.Q(("temporal_class__isnull", False)),
                fields=["temporal_class"],
                name="by_temporal_class",
            ),
        ),
        migrations.AddIndex(
            model_name="pattern",
            index=models.Index(
                condition=models.Q(("expression", "none"), _negated=True),
                fields=["first_moment", "last_moment"],
                include=("image", "collection", "version", "view", "woven"),
                name="scan_woven",
            ),
        ),
        migrations.AddIndex(
            model_name="pattern",
            index=models.Index(
                condition=models.Q(("expression", "none"), _negated=True),
                fields=["first_moment", "last_moment"],
                include=(
                    "image",
                    "collection",
                    "version",
                    "view",
                    "stage_score",
                    "stage_range",
                    "genotype",
                    "assay",
                ),
                name="scan_facts",
            ),
        ),
        migrations.AddConstraint(
            model_name="pattern",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("expression", "none"), ("woven", None)),
                    models.Q(models.Q(("expression", "none"), _negated=True), ("woven__isnull", False)),
                    _connector="OR",
                ),
                name="woven_only_where_stained",
            ),
        ),
    ]
