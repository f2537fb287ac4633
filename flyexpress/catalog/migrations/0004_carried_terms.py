from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0003_confocal_embryos"),
    ]

    operations = [
        migrations.AddField(
            model_name="change",
            name="carried",
            field=models.JSONField(
                editable=False, help_text="The terms that went with the image.", null=True
            ),
        ),
    ]
