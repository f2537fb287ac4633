import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0005_map_basis_name"),
    ]

    operations = [
        migrations.AddField(
            model_name="mapnotice",
            name="created",
            field=models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
        ),
    ]
