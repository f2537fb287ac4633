import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="TermPrediction",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="term_prediction",
                        serialize=False,
                        to="catalog.image",
                    ),
                ),
                ("version", models.CharField(max_length=16)),
                ("probabilities", models.JSONField(help_text="By the term's name.")),
                (
                    "likely",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        help_text="The keys of the probable and the accepted terms, less the rejected.",
                        size=None,
                    ),
                ),
            ],
            options={
                "indexes": [django.contrib.postgres.indexes.GinIndex(fields=["likely"], name="likely_terms")],
            },
        ),
    ]
