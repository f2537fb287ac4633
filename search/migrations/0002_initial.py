import django.db.models.deletion
import pgvector.django.bit
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("search", "0001_pgvector"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pattern",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pattern",
                        serialize=False,
                        to="catalog.image",
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                (
                    "expression",
                    models.CharField(
                        choices=[
                            ("none", "no pattern"),
                            ("ubiquitous", "ubiquitous"),
                            ("patterned", "patterned"),
                        ],
                        max_length=10,
                    ),
                ),
                ("view", models.CharField(blank=True, max_length=7)),
                ("first_moment", models.PositiveSmallIntegerField(null=True)),
                ("last_moment", models.PositiveSmallIntegerField(null=True)),
                ("masks", pgvector.django.bit.BitField(length=7680, null=True)),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.collection"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["first_moment", "last_moment"],
                        include=("view", "collection", "version", "image"),
                        name="pattern_filters",
                    )
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("expression", "none"), ("masks", None)),
                            models.Q(
                                models.Q(("expression", "none"), _negated=True), ("masks__isnull", False)
                            ),
                            _connector="OR",
                        ),
                        name="masks_only_where_stained",
                    )
                ],
            },
        ),
    ]
