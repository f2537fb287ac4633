import django.contrib.postgres.fields
import django.db.models.deletion
import pgvector.django.bit
import pgvector.django.halfvec
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("search", "0001_pgvector"),
    ]

    operations = [
        migrations.CreateModel(
            name="MapNotice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_moment", models.PositiveSmallIntegerField()),
                ("last_moment", models.PositiveSmallIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="profile",
                        serialize=False,
                        to="catalog.image",
                    ),
                ),
                ("eigen_version", models.CharField(max_length=16)),
                (
                    "image_eigen",
                    pgvector.django.halfvec.HalfVectorField(
                        dimensions=64, help_text="Of the grey frame, where Pattern's is of the stain."
                    ),
                ),
                ("blob_version", models.PositiveSmallIntegerField()),
                ("blobs", models.BinaryField()),
                ("weighted_blobs", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Map",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "selection",
                    models.CharField(help_text="A digest of the next six, which may be long.", max_length=32),
                ),
                ("version", models.PositiveSmallIntegerField(help_text="Of the way in which maps are made.")),
                (
                    "collections",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        help_text="Only those who see them all see the map.",
                        size=None,
                    ),
                ),
                ("view", models.CharField(max_length=7)),
                ("genotype", models.CharField(blank=True, help_text="Empty for wild type.")),
                ("assay", models.CharField(blank=True, help_text="Empty for RNA in situs.")),
                ("stain", models.CharField(help_text="Which of the three masks counts.", max_length=6)),
                (
                    "level",
                    models.CharField(
                        choices=[
                            ("range", "range"),
                            ("stage", "stage"),
                            ("substage", "sub-stage"),
                            ("eighth", "eighth of a stage"),
                        ],
                        max_length=8,
                    ),
                ),
                ("period", models.CharField(max_length=10)),
                ("first_moment", models.PositiveSmallIntegerField()),
                ("last_moment", models.PositiveSmallIntegerField()),
                ("built", models.DateTimeField(auto_now_add=True)),
                ("images", models.PositiveIntegerField()),
                ("simulated", models.PositiveIntegerField(help_text="How many of the images are simulated.")),
                (
                    "unnamed",
                    models.PositiveIntegerField(
                        help_text="Images that were left out, since they have no gene."
                    ),
                ),
                (
                    "genes",
                    models.PositiveIntegerField(
                        help_text="All that the images show, whether stained or not."
                    ),
                ),
                ("peak", models.PositiveIntegerField(help_text="The greatest of the counts.")),
                ("counts", models.BinaryField(help_text="The genes expressed at each pixel.")),
                ("members", models.BinaryField(help_text="Pairs of a gene and an image, sorted.")),
                (
                    "gene_masks",
                    models.BinaryField(help_text="Where each gene is expressed, in the same order."),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("selection", "level", "period"), name="one_map_for_a_selection_and_period"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("peak__lte", models.F("genes"))), name="map_counts_a_gene_once"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="MapBasis",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "last_label",
                    models.BigIntegerField(default=0, help_text="No stored map knows of a later label."),
                ),
                (
                    "labels",
                    models.BigIntegerField(
                        default=0, help_text="Of the genes that labels stand for, up to that."
                    ),
                ),
                (
                    "unstained",
                    models.BigIntegerField(default=0, help_text="Of the annotations that say `no staining`."),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="maps_have_one_basis")
                ],
            },
        ),
        migrations.CreateModel(
            name="Pattern",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pattern",
                        serialize=False,
                        to="catalog.image",
                    ),
                ),
                ("first_moment", models.PositiveSmallIntegerField(null=True)),
                ("last_moment", models.PositiveSmallIntegerField(null=True)),
                ("view", models.CharField(blank=True, max_length=7)),
                ("stage_score", models.FloatField(null=True)),
                ("stage_range", models.CharField(blank=True, help_text="The one in force.", max_length=5)),
                ("genotype", models.CharField(help_text="In lower case, like the assay.")),
                ("assay", models.CharField()),
                (
                    "version",
                    models.PositiveSmallIntegerField(
                        help_text="Of the stain's extraction, which all vectors follow."
                    ),
                ),
                (
                    "expression",
                    models.CharField(
                        choices=[
                            ("none", "no pattern"),
                            ("ubiquitous", "ubiquitous"),
                            ("patterned", "patterned"),
                        ],
                        max_length=10,
                    ),
                ),
                ("description_version", models.CharField(max_length=16)),
                ("eigen_version", models.CharField(max_length=16)),
                (
                    "eigen_key",
                    models.CharField(
                        blank=True, help_text="The stage range whose basis was used.", max_length=5
                    ),
                ),
                (
                    "masks",
                    pgvector.django.bit.BitField(
                        help_text="Faint, middle and strong, one after another.", length=7680, null=True
                    ),
                ),
                ("description", pgvector.django.halfvec.HalfVectorField(dimensions=128, null=True)),
                ("eigen", pgvector.django.halfvec.HalfVectorField(dimensions=64, null=True)),
                ("wavelet", pgvector.django.halfvec.HalfVectorField(dimensions=160, null=True)),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.collection"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["first_moment", "last_moment", "view", "collection"],
                        name="count_patterns",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["version"],
                        name="by_version",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["description_version"],
                        name="by_description_version",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["eigen_version"],
                        name="by_eigen_version",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["first_moment", "last_moment"],
                        include=("image", "collection", "version", "view", "masks"),
                        name="scan_masks",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["first_moment", "last_moment"],
                        include=(
                            "image",
                            "collection",
                            "version",
                            "view",
                            "description_version",
                            "description",
                        ),
                        name="scan_description",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["first_moment", "last_moment"],
                        include=(
                            "image",
                            "collection",
                            "version",
                            "view",
                            "eigen_version",
                            "eigen_key",
                            "eigen",
                        ),
                        name="scan_eigen",
                    ),
                    models.Index(
                        condition=models.Q(("expression", "none"), _negated=True),
                        fields=["first_moment", "last_moment"],
                        include=("image", "collection", "version", "view", "wavelet"),
                        name="scan_wavelet",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("expression", "none"), ("masks", None)),
                            models.Q(
                                models.Q(("expression", "none"), _negated=True), ("masks__isnull", False)
                            ),
                            _connector="OR",
                        ),
                        name="masks_only_where_stained",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("expression", "none"), ("description", None)),
                            models.Q(
                                models.Q(("expression", "none"), _negated=True),
                                ("description__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="description_only_where_stained",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("expression", "none"), ("eigen", None)),
                            models.Q(
                                models.Q(("expression", "none"), _negated=True), ("eigen__isnull", False)
                            ),
                            _connector="OR",
                        ),
                        name="eigen_only_where_stained",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("expression", "none"), ("wavelet", None)),
                            models.Q(
                                models.Q(("expression", "none"), _negated=True), ("wavelet__isnull", False)
                            ),
                            _connector="OR",
                        ),
                        name="wavelet_only_where_stained",
                    ),
                ],
            },
        ),
    ]
