import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.expressions
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import flyexpress.catalog.spelling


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
            name="Gene",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("symbol", models.CharField(db_index=True)),
                ("fbgn", models.CharField(blank=True, max_length=11, verbose_name="FBgn")),
                ("cg", models.CharField(blank=True, max_length=40, verbose_name="CG number")),
                ("name", models.CharField(blank=True, verbose_name="full name")),
            ],
            options={
                "ordering": ["symbol", "pk"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("fbgn", ""), _negated=True),
                        fields=("fbgn",),
                        name="one_gene_for_an_fbgn",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("fbgn", "")),
                        fields=("symbol",),
                        name="one_provisional_gene_for_a_name",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("fbgn__regex", "^(FBgn[0-9]{7})?$")), name="fbgn_is_well_formed"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("symbol", ""), _negated=True), name="gene_has_a_symbol"
                    ),
                ],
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
                (
                    "text",
                    models.CharField(max_length=200, validators=[flyexpress.catalog.spelling.validate_name]),
                ),
                (
                    "identifier",
                    models.CharField(
                        blank=True,
                        help_text="An FBgn or CG number on the same row.",
                        max_length=40,
                        validators=[flyexpress.catalog.spelling.validate_name],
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
            name="GeneName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField()),
                ("key", models.CharField(db_collation="C", help_text="The text without regard to case.")),
                (
                    "kind",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "FBgn"),
                            (2, "CG number"),
                            (3, "symbol"),
                            (4, "old FBgn"),
                            (5, "old CG number"),
                            (6, "full name"),
                            (7, "synonym"),
                            (8, "provisional name"),
                        ]
                    ),
                ),
                (
                    "source",
                    models.PositiveSmallIntegerField(choices=[(1, "FlyBase"), (2, "NCBI"), (3, "this site")]),
                ),
                (
                    "gene",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="names",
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
                ("added", models.DateTimeField(default=django.utils.timezone.now)),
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
                ("simulated", models.BooleanField(default=False, help_text="Marked so wherever it shows.")),
                (
                    "accepted_terms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        blank=True,
                        default=list,
                        help_text="Of the predicted ones.",
                        size=None,
                    ),
                ),
                (
                    "rejected_terms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), blank=True, default=list, size=None
                    ),
                ),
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
                                ("view", "Uncertain view"),
                                ("stage", "Low confidence"),
                                ("gene", "Unresolved gene"),
                                ("terms", "Predicted terms"),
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
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=20)),
                ("version", models.CharField(max_length=16)),
                ("file", models.FileField(upload_to="")),
                ("card", models.JSONField()),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("activated", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("kind", "version"), name="one_row_for_a_version")
                ],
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
                ("name", models.CharField(validators=[flyexpress.catalog.spelling.validate_name])),
                (
                    "key",
                    models.CharField(
                        db_collation="C", help_text="The name without regard to case and underscores."
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("anatomy", "anatomy"), ("pattern", "pattern"), ("flag", "curators' flag")],
                        default="anatomy",
                        max_length=7,
                    ),
                ),
                ("fbbt", models.CharField(blank=True, db_default="", verbose_name="FBbt id")),
                ("definition", models.TextField(blank=True, db_default="")),
                (
                    "synonyms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        blank=True,
                        db_default=[],
                        help_text="Written as keys.",
                        size=None,
                    ),
                ),
                (
                    "old_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), blank=True, db_default=[], size=None
                    ),
                ),
                (
                    "mapped_to",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        blank=True,
                        db_default=[],
                        help_text="The ids that the map from BDGP gives it.",
                        size=None,
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "constraints": [
                    models.UniqueConstraint(fields=("key",), name="one_term_for_a_name"),
                    models.UniqueConstraint(
                        condition=models.Q(("fbbt", ""), _negated=True),
                        fields=("fbbt",),
                        name="one_term_for_an_id",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("key", ""), _negated=True), name="term_has_a_name"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("kind", "anatomy"), models.Q(("fbbt", ""), ("mapped_to", [])), _connector="OR"
                        ),
                        name="only_anatomy_is_in_the_tree",
                    ),
                ],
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
                    models.BooleanField(
                        db_default=False, default=False, help_text="Kept, so that no import brings it back."
                    ),
                ),
                (
                    "of_images",
                    models.BooleanField(
                        db_default=False,
                        default=False,
                        editable=False,
                        help_text="It came with images, and goes with them.",
                    ),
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
                        db_index=False,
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
        migrations.CreateModel(
            name="TermLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "relation",
                    models.CharField(
                        choices=[
                            ("is_a", "is a"),
                            ("part_of", "is part of"),
                            ("same_as", "is BDGP's name for"),
                            ("filed_under", "is filed under"),
                        ],
                        max_length=11,
                    ),
                ),
                (
                    "child",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links_up",
                        to="catalog.term",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links_down",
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
        migrations.AddConstraint(
            model_name="genelabel",
            constraint=models.CheckConstraint(
                condition=models.Q(("gene__isnull", False), ("status", "unknown"), _connector="OR"),
                name="only_an_unknown_label_lacks_a_gene",
            ),
        ),
        migrations.AddIndex(
            model_name="genename",
            index=models.Index(fields=["key"], name="gene_name_key"),
        ),
        migrations.AddIndex(
            model_name="genename",
            index=models.Index(
                condition=models.Q(("kind__in", (3, 6, 8))), fields=["key"], name="leading_gene_name_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="genename",
            constraint=models.UniqueConstraint(
                fields=("gene", "source", "text"), name="a_source_gives_a_name_once"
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
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                fields=["first_moment", "last_moment", "view", "collection"],
                include=("stage_score", "simulated", "id"),
                name="image_moments",
            ),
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
        migrations.AddIndex(
            model_name="annotation",
            index=models.Index(
                condition=models.Q(("withdrawn", False)),
                fields=["term"],
                include=("label", "stage_range", "collection"),
                name="annotations_of_a_term",
            ),
        ),
        migrations.AddConstraint(
            model_name="annotation",
            constraint=models.UniqueConstraint(
                fields=("label", "stage_range", "term", "collection"), name="a_collection_says_it_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="annotation",
            constraint=models.CheckConstraint(
                condition=models.Q(("stage_range__in", ["1-3", "4-6", "7-8", "9-10", "11-12", "13-16"])),
                name="annotated_range_exists",
            ),
        ),
        migrations.AddConstraint(
            model_name="termlink",
            constraint=models.UniqueConstraint(
                fields=("child", "relation", "parent"), name="one_link_of_a_kind"
            ),
        ),
        migrations.AddConstraint(
            model_name="termlink",
            constraint=models.CheckConstraint(
                condition=models.Q(("child", models.F("parent")), _negated=True),
                name="no_term_is_its_own_parent",
            ),
        ),
    ]
