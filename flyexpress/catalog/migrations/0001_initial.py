import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.expressions
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="File",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("content", models.FileField(upload_to="")),
                ("size", models.PositiveBigIntegerField(help_text="In bytes.")),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Gene",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("symbol", models.CharField(db_index=True, max_length=200)),
                ("fbgn", models.CharField(blank=True, max_length=11, verbose_name="FBgn")),
                ("name", models.CharField(blank=True, max_length=300, verbose_name="full name")),
            ],
            options={
                "ordering": ["symbol", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "public",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise only curators, and the users and groups below, see it.",
                    ),
                ),
                (
                    "simulated",
                    models.BooleanField(
                        default=False, help_text="Its images are marked so wherever they show."
                    ),
                ),
                ("groups", models.ManyToManyField(blank=True, related_name="collections", to="auth.group")),
                (
                    "users",
                    models.ManyToManyField(
                        blank=True, related_name="collections", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="GeneLabel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=200)),
                (
                    "identifier",
                    models.CharField(
                        blank=True, help_text="An FBgn or CG number on the same row.", max_length=40
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("unchecked", "no gene table is loaded"),
                            ("resolved", "resolved"),
                            ("curated", "chosen by a curator"),
                            ("ambiguous", "ambiguous"),
                            ("unknown", "unknown"),
                        ],
                        default="unchecked",
                        max_length=10,
                    ),
                ),
                (
                    "gene",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="labels",
                        to="catalog.gene",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(db_index=True, help_text="The original file's name.", max_length=255),
                ),
                (
                    "embryo",
                    models.PositiveSmallIntegerField(
                        default=1, help_text="Which of the photograph's embryos."
                    ),
                ),
                (
                    "plane",
                    models.PositiveSmallIntegerField(
                        default=1, help_text="Which page or channel of the file."
                    ),
                ),
                ("frame", models.FileField(help_text="Levelled, and not yet flipped.", upload_to="")),
                (
                    "framed",
                    models.BooleanField(default=False, help_text="The file arrived as a standardized frame."),
                ),
                ("fluorescent", models.BooleanField(default=False)),
                ("problem", models.TextField(blank=True, help_text="Why no whole embryo was found.")),
                ("added", models.DateTimeField(auto_now_add=True)),
                (
                    "curated_stage",
                    models.PositiveSmallIntegerField(
                        blank=True,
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
                    "stage_range",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("1-3", "1-3"),
                            ("4-6", "4-6"),
                            ("7-8", "7-8"),
                            ("9-10", "9-10"),
                            ("11-12", "11-12"),
                            ("13-16", "13-16"),
                        ],
                        max_length=5,
                    ),
                ),
                (
                    "curated_view",
                    models.CharField(
                        blank=True,
                        choices=[("lateral", "lateral"), ("dorsal", "dorsal"), ("ventral", "ventral")],
                        max_length=7,
                    ),
                ),
                (
                    "curated_flip",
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
                    "threshold",
                    models.CharField(
                        choices=[("low", "low"), ("normal", "normal"), ("high", "high")],
                        default="normal",
                        max_length=6,
                    ),
                ),
                ("genotype", models.CharField(default="wild type", max_length=200)),
                ("assay", models.CharField(default="RNA in situ", max_length=200)),
                ("probe", models.CharField(blank=True, max_length=200)),
                ("source", models.CharField(blank=True, max_length=200)),
                ("link", models.URLField(blank=True, db_index=True, max_length=500)),
                ("credit", models.CharField(blank=True, max_length=500)),
                (
                    "metadata",
                    models.JSONField(blank=True, default=dict, help_text="The manifest's other columns."),
                ),
                (
                    "reviewed",
                    models.BooleanField(default=False, help_text="Takes the image out of the review queue."),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(default=0, help_text="Counts the changes to curated values."),
                ),
                (
                    "flip",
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
                    "view",
                    models.CharField(
                        blank=True,
                        choices=[("lateral", "lateral"), ("dorsal", "dorsal"), ("ventral", "ventral")],
                        max_length=7,
                    ),
                ),
                (
                    "stage",
                    models.PositiveSmallIntegerField(
                        blank=True,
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
                ("stage_score", models.FloatField(blank=True, null=True)),
                ("first_moment", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("last_moment", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "doubts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("segmentation", "Failed segmentation"),
                                ("range", "Range conflict"),
                                ("flip", "Uncertain flip"),
                                ("stage", "Low confidence"),
                                ("gene", "Unresolved gene"),
                            ],
                            max_length=12,
                        ),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                ("urgency", models.FloatField(default=0, help_text="The sum of the doubts' weights.")),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="images",
                        to="catalog.collection",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="images", to="catalog.file"
                    ),
                ),
                ("labels", models.ManyToManyField(blank=True, related_name="images", to="catalog.genelabel")),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field", models.CharField(max_length=20)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                ("time", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Empty for an import.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="catalog.image",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("parameters", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=7,
                    ),
                ),
                ("done", models.PositiveBigIntegerField(default=0)),
                ("total", models.PositiveBigIntegerField(default=0)),
                ("report", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Starts since it last got further."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("finished", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Annotation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stage_range",
                    models.CharField(
                        choices=[
                            ("1-3", "1-3"),
                            ("4-6", "4-6"),
                            ("7-8", "7-8"),
                            ("9-10", "9-10"),
                            ("11-12", "11-12"),
                            ("13-16", "13-16"),
                        ],
                        max_length=5,
                    ),
                ),
                (
                    "withdrawn",
                    models.BooleanField(default=False, help_text="Kept, so that no import brings it back."),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="annotations",
                        to="catalog.collection",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="annotations",
                        to="catalog.genelabel",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="annotations",
                        to="catalog.term",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="collection",
            constraint=models.CheckConstraint(
                condition=models.Q(("name", ""), _negated=True), name="collection_has_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="genelabel",
            constraint=models.UniqueConstraint(
                fields=("text", "identifier"), name="one_label_for_a_spelling"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("reviewed", False)), fields=["-urgency", "id"], name="review_order"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(fields=["stage"], name="image_stage"),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(
                fields=("collection", "file", "embryo", "plane"), name="one_image_for_an_embryo_and_plane"
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.CheckConstraint(
                condition=models.Q(("stage__range", (3, 17))), name="stage_exists"
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("curated_stage", None),
                    models.Q(("stage", models.F("curated_stage")), ("stage__isnull", False)),
                    _connector="OR",
                ),
                name="curated_stage_wins",
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.CheckConstraint(
                condition=models.Q(("curated_flip", ""), ("flip", models.F("curated_flip")), _connector="OR"),
                name="curated_flip_wins",
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.CheckConstraint(
                condition=models.Q(("curated_view", ""), ("view", models.F("curated_view")), _connector="OR"),
                name="curated_view_wins",
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "stage_score__gte",
                        django.db.models.expressions.CombinedExpression(
                            models.F("stage"), "-", models.Value(0.5)
                        ),
                    ),
                    (
                        "stage_score__lte",
                        django.db.models.expressions.CombinedExpression(
                            models.F("stage"), "+", models.Value(0.5)
                        ),
                    ),
                ),
                name="score_stays_within_its_stage",
            ),
        ),
    ]
