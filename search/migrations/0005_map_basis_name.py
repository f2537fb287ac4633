from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0004_woven_masks"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="mapbasis",
            options={"verbose_name_plural": "map basis"},
        ),
    ]
