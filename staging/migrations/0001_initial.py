import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Prediction",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="prediction",
                        serialize=False,
                        to="catalog.image",
                    ),
                ),
                ("version", models.CharField(max_length=16)),
                (
                    "predicted_stage",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (3, "1-3"),
                            (4, "4"),
                            (5, "5"),
                            (6, "6"),
                            (7, "7"),
                            (8, "8"),
                            (9, "9"),
                            (10, "10"),
                            (11, "11"),
                            (12, "12"),
                            (13, "13"),
                            (14, "14"),
                            (15, "15"),
                            (16, "16"),
                            (17, "17"),
                        ],
                        null=True,
                    ),
                ),
                (
                    "runner_up",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (3, "1-3"),
                            (4, "4"),
                            (5, "5"),
                            (6, "6"),
                            (7, "7"),
                            (8, "8"),
                            (9, "9"),
                            (10, "10"),
                            (11, "11"),
                            (12, "12"),
                            (13, "13"),
                            (14, "14"),
                            (15, "15"),
                            (16, "16"),
                            (17, "17"),
                        ],
                        help_text="Set when uncertain.",
                        null=True,
                    ),
                ),
                ("confidence", models.FloatField(null=True)),
                (
                    "votes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(),
                        help_text="Shares of the weighted votes, for stages 3 to 17.",
                        size=None,
                    ),
                ),
                (
                    "suggested_flip",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("none", "none"),
                            ("ap", "left to right"),
                            ("dv", "top to bottom"),
                            ("ap_dv", "both"),
                        ],
                        max_length=5,
                    ),
                ),
                (
                    "flip_confidence",
                    models.FloatField(help_text="That the flip in force is right.", null=True),
                ),
                ("range_conflict", models.BooleanField(default=False)),
                (
                    "doubtful_view",
                    models.BooleanField(default=False, help_text="Staged, but probably not lateral."),
                ),
                ("reason", models.TextField(blank=True, help_text="Why there is no predicted stage.")),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("confidence__range", (0, 1))), name="confidence_is_a_probability"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("predicted_stage__isnull", False),
                            models.Q(("reason", ""), _negated=True),
                            _connector="OR",
                        ),
                        name="stage_or_reason",
                    ),
                ],
            },
        ),
    ]
