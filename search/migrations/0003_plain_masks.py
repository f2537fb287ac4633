from django.db import migrations


class Migration(migrations.Migration):
    """Postgres would compress the masks in their index, and unpack every one in every scan."""

    dependencies = [("search", "0002_initial")]
    operations = [
        migrations.RunSQL(
            "ALTER TABLE search_pattern ALTER COLUMN masks SET STORAGE PLAIN", migrations.RunSQL.noop
        )
    ]
