import uuid

import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("visitor", models.CharField(db_index=True, max_length=64)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "shared",
                    models.BooleanField(
                        default=False, help_text="Its owner lets anyone with the link see it."
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "original",
                    models.FileField(
                        blank=True, help_text="Kept only when there is another plane to choose.", upload_to=""
                    ),
                ),
                ("sketch", models.JSONField()),
                (
                    "frames",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BinaryField(), size=None),
                ),
            ],
        ),
    ]
