from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("site", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Allowance",
            fields=[
                ("key", models.CharField(max_length=200, primary_key=True, serialize=False)),
                (
                    "whole_again",
                    models.DateTimeField(help_text="When all that was used will have grown back."),
                ),
            ],
        ),
        # Counting then waits for no disk, and a crash loses nothing that matters.
        migrations.RunSQL("ALTER TABLE site_allowance SET UNLOGGED", migrations.RunSQL.noop),
        migrations.AddField(
            model_name="upload",
            name="size",
            field=models.BigIntegerField(default=0, help_text="The bytes that are kept of it."),
        ),
    ]
