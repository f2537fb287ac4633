from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("motifs", "0002_tested_words")]

    operations = [
        migrations.AddField(
            model_name="region",
            name="kind_guessed",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Nothing but the form of its name told the kind."
            ),
        ),
    ]
