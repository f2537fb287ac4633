import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.urls import reverse

from clustering.models import Cluster
from clustering.motifs.sequences.fasta import KIND_NAMES, Kind
from clustering.motifs.sequences.species import REFERENCE
from flyexpress.catalog.bulk import repoint
from flyexpress.catalog.models import Collection, Gene, GeneLabel, Job
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.models.genes import genes_replaced

if TYPE_CHECKING:
    from clustering.motifs import matrices

REGION_KINDS = [(kind.value, name) for kind, name in KIND_NAMES.items()]
LONGEST_HANDLE = 19  # with "_Dmel", the 24 characters of a name that MEME's text output keeps


def region_handle(pk: int, name: str) -> str:
    """A region's name in exports: short, and safe as a file's name and in every motif tool."""
    if len(name) <= LONGEST_HANDLE and re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return name
    ending = f".r{pk}"
    return re.sub(r"\W", "_", name, flags=re.ASCII)[: LONGEST_HANDLE - len(ending)] + ending


class RegionQuerySet(models.QuerySet["Region"]):
    def strays(self) -> Self:
        """Taken for upstream regions by their names, which are no gene's. Loading gene tables may tell so."""
        no_gene = Q(label=None) | Q(label__status=GeneLabel.Status.UNKNOWN)
        return self.filter(no_gene, kind=Kind.UPSTREAM, kind_guessed=True)


class Region(models.Model):
    """An upstream region or an enhancer, with a sequence in each of some species. Regions are public."""

    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=8, choices=REGION_KINDS)
    label = models.ForeignKey(
        GeneLabel, null=True, blank=True, on_delete=models.PROTECT, related_name="regions"
    )
    kind_guessed = models.BooleanField(
        default=False, db_default=False, help_text="Nothing but the form of its name told the kind."
    )

    objects = RegionQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="one_region_for_a_name", fields=["name", "kind"])]

    def __str__(self) -> str:
        return self.name

    @property
    def gene(self) -> Gene | None:
        return self.label.gene if self.label else None

    @property
    def title(self) -> str:
        """An upstream region goes by its gene's symbol."""
        return self.gene.symbol if self.gene and self.kind == Kind.UPSTREAM else self.name

    @property
    def handle(self) -> str:
        return region_handle(self.pk, self.name)


class SequenceQuerySet(models.QuerySet["Sequence"]):
    def of_genome(self) -> Self:
        """What the genome scan reads."""
        upstream = self.filter(species=REFERENCE, region__kind=Kind.UPSTREAM)
        return upstream.exclude(region__in=Region.objects.strays())


class Sequence(models.Model):
    """Its bases never change: new ones get a new row, so that stored positions keep their meaning."""

    region = models.ForeignKey(Region, on_delete=models.CASCADE, related_name="sequences", db_index=False)
    species = models.CharField(max_length=4)
    bases = models.TextField(help_text="In capitals, with an alignment's gaps.")
    length = models.PositiveIntegerField(help_text="Without gaps, like every position of a site.")
    assembly = models.CharField(max_length=20, blank=True)
    contig = models.CharField(max_length=100, blank=True)
    start = models.PositiveIntegerField(null=True, blank=True, help_text="In the contig, from 0.")
    strand = models.CharField(max_length=1, blank=True)

    objects = SequenceQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_sequence_for_a_species", fields=["region", "species"]),
            models.CheckConstraint(name="sequence_has_bases", condition=Q(length__gt=0)),
        ]

    def __str__(self) -> str:
        return f"{self.region.handle}_{self.species}"

    @property
    def ungapped(self) -> str:
        return self.bases.replace("-", "")


class RegionSet(models.Model):
    """Regions that go together under a name, such as the enhancers that are active in one tissue."""

    name = models.CharField(max_length=200, unique=True)
    regions = models.ManyToManyField(Region, related_name="sets")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


def _shown_to(viewer: Viewer, path: str = "") -> Q:
    """A set of motifs is as private as its cluster."""
    if sees_everything(viewer):
        return Q()
    return Q(**{f"{path}cluster": None}) | Q(**{f"{path}cluster__in": Cluster.objects.visible_to(viewer)})


class MotifSetQuerySet(models.QuerySet["MotifSet"]):
    def visible_to(self, viewer: Viewer) -> Self:
        return self.filter(_shown_to(viewer))


class MotifSet(models.Model):
    """The motifs of one file, or those that were looked for here in one group of regions."""

    class Origin(models.TextChoices):
        DISCOVERY = "discovery", "found here"
        FILE = "file", "imported"
        LIBRARY = "library", "known motifs"

    name = models.CharField(max_length=255)
    origin = models.CharField(max_length=9, choices=Origin)
    cluster = models.ForeignKey(
        Cluster, null=True, blank=True, on_delete=models.CASCADE, related_name="motif_sets"
    )
    regions = models.ManyToManyField(Region, blank=True, related_name="+")
    digest = models.CharField(max_length=64, help_text="Of the file's content, or of the regions' ids.")
    format = models.CharField(blank=True, help_text="The file's.")
    background = models.CharField(blank=True, help_text="What discovery compared with, once it has run.")
    words_tried = models.PositiveIntegerField(default=0)
    known_tried = models.PositiveIntegerField(default=0, help_text="In the last test of enrichment.")
    notes = ArrayField(models.TextField(), default=list, blank=True)
    user = models.ForeignKey(User, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    job = models.ForeignKey(
        Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+", help_text="The latest."
    )
    created = models.DateTimeField(auto_now_add=True)

    objects = MotifSetQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                name="a_cluster_has_a_motif_set_once", fields=["cluster", "digest"], nulls_distinct=False
            ),
            models.CheckConstraint(
                name="a_library_has_no_cluster", condition=~Q(origin="library") | Q(cluster=None)
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("motif-set", args=[self.pk])


class MotifQuerySet(models.QuerySet["Motif"]):
    def visible_to(self, viewer: Viewer) -> Self:
        return self.filter(_shown_to(viewer, "set__"))

    def with_matrix(self) -> Self:
        return self.exclude(probabilities=[])

    def known(self) -> Self:
        return self.with_matrix().filter(set__origin=MotifSet.Origin.LIBRARY)


class Motif(models.Model):
    set = models.ForeignKey(MotifSet, on_delete=models.CASCADE, related_name="motifs", db_index=False)
    name = models.CharField(max_length=300)
    factor = models.CharField(max_length=300, blank=True, help_text="As its file wrote it.")
    probabilities = ArrayField(
        models.FloatField(),
        default=list,
        blank=True,
        help_text="A, C, G and T at each position in turn. Empty where a file gave only sites.",
    )
    site_count = models.PositiveBigIntegerField(null=True, blank=True, help_text="Behind the matrix.")
    e_value = models.FloatField("E-value", null=True, blank=True)

    # From discovery.
    word = models.CharField(blank=True, help_text="The pattern that was tested, in IUPAC letters.")
    copies = models.PositiveSmallIntegerField(null=True, blank=True, help_text="That a gene must have.")
    mismatches = models.PositiveSmallIntegerField(null=True, blank=True, help_text="That a copy may have.")
    p_value = models.FloatField(null=True, blank=True, help_text="Corrected for every word tried.")
    genes = models.PositiveIntegerField(null=True, blank=True, help_text="In the set, with the word.")
    expected = models.FloatField(null=True, blank=True)
    species = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="A gene counts if it has the word in this many."
    )

    objects = MotifQuerySet.as_manager()

    class Meta:
        ordering = ["p_value", "pk"]
        constraints = [models.UniqueConstraint(name="one_motif_for_a_name", fields=["set", "name"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("motif", args=[self.pk])

    @cached_property
    def matrix(self) -> "matrices.Motif | None":
        import numpy as np

        from clustering.motifs import matrices

        if not self.probabilities:
            return None
        rows = np.reshape(self.probabilities, (-1, 4))
        return matrices.Motif(self.name, rows, self.factor, self.site_count, self.e_value)

    @property
    def consensus(self) -> str:
        return self.matrix.degenerate_consensus if self.matrix else ""


class Site(models.Model):
    """A hit that a motif file reported. Positions are 0-based and half-open, on the forward strand."""

    motif = models.ForeignKey(Motif, on_delete=models.CASCADE, related_name="sites")
    sequence_name = models.CharField(help_text="As the file wrote it.")
    sequence = models.ForeignKey(Sequence, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    gene = models.ForeignKey(Gene, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    start = models.PositiveBigIntegerField(null=True, blank=True)
    end = models.PositiveBigIntegerField(null=True, blank=True)
    strand = models.CharField(max_length=1)
    score = models.FloatField(null=True, blank=True)
    p_value = models.FloatField(null=True, blank=True)
    q_value = models.FloatField(null=True, blank=True)
    text = models.CharField(blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(name="site_ends_after_its_start", condition=Q(end__gt=F("start")))
        ]

    def __str__(self) -> str:
        return f"{self.motif} in {self.sequence_name}"


class Resemblance(models.Model):
    """One of the known motifs that are nearest to a motif."""

    motif = models.ForeignKey(Motif, on_delete=models.CASCADE, related_name="resemblances")
    known = models.ForeignKey(Motif, on_delete=models.CASCADE, related_name="+")
    similarity = models.FloatField()
    e_value = models.FloatField("E-value")
    significant = models.BooleanField()
    reverse = models.BooleanField(help_text="It is the known motif's other strand that matches.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.motif} resembles {self.known}"


class Enrichment(models.Model):
    """How often a set's genes have a known motif."""

    set = models.ForeignKey(MotifSet, on_delete=models.CASCADE, related_name="enrichments")
    known = models.ForeignKey(Motif, on_delete=models.CASCADE, related_name="+")
    genes = models.PositiveIntegerField()
    expected = models.FloatField()
    species = models.PositiveSmallIntegerField(help_text="A gene counts if it has a site in this many.")
    copies = models.PositiveSmallIntegerField(default=1, help_text="The sites that it must have in each.")
    p_value = models.FloatField()
    corrected = models.FloatField(help_text="The p-value, allowing for all the motifs tried.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.known} in {self.set}"


class Scan(models.Model):
    """A motif's hits in all upstream regions. They are only ever read whole, so they are one value."""

    motif = models.OneToOneField(Motif, primary_key=True, on_delete=models.CASCADE, related_name="scan")
    p_value = models.FloatField(help_text="The threshold for a site.")
    regions = models.PositiveIntegerField(help_text="How many were scanned.")
    last_sequence = models.BigIntegerField(help_text="With the count, it tells whether they have changed.")
    hits = models.PositiveIntegerField()
    genes = models.PositiveIntegerField(help_text="With a hit.")
    packed_hits = models.BinaryField()
    packed_ranking = models.BinaryField()
    created = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Scan for {self.motif}"


class CheckQuerySet(models.QuerySet["PatternCheck"]):
    def visible_to(self, viewer: Viewer) -> Self:
        if sees_everything(viewer):
            return self
        used = PatternCheck.collections.through.objects.filter(patterncheck=OuterRef("pk"))
        hidden = Exists(used.exclude(collection__in=Collection.objects.visible_to(viewer)))
        return self.filter(~hidden, _shown_to(viewer, "set__"), _shown_to(viewer, "scan__motif__set__"))


class PatternCheck(models.Model):
    """Whether the genes that a scan retrieved are closer to a set's own genes than random genes are."""

    class Measure(models.TextChoices):
        PATTERNS = "patterns"
        TERMS = "terms"

    scan = models.ForeignKey(Scan, on_delete=models.CASCADE, related_name="checks", db_index=False)
    set = models.ForeignKey(MotifSet, on_delete=models.CASCADE, related_name="checks")
    measure = models.CharField(max_length=8, choices=Measure)
    collections = models.ManyToManyField(
        Collection, related_name="+", help_text="Only those who see them all see the check."
    )
    stage_ranges = ArrayField(models.CharField(max_length=5), default=list)
    own = ArrayField(models.BigIntegerField(), default=list, help_text="The set's genes that had data.")
    candidates = models.PositiveIntegerField(help_text="The other genes with data and an upstream region.")
    retrieved = ArrayField(models.BigIntegerField(), default=list, help_text="Genes, in the scan's order.")
    ranks = ArrayField(models.PositiveIntegerField(), default=list, help_text="Theirs in the whole scan.")
    closeness = ArrayField(models.FloatField(), default=list, help_text="Theirs to the set's genes.")
    observed = models.FloatField(null=True, help_text="The retrieved genes' mean closeness.")
    expected = models.FloatField(null=True, help_text="That of random genes.")
    p_value = models.FloatField(null=True, help_text="Empty where there was too little to compare.")
    histogram = models.JSONField(default=dict, help_text="Of the random draws: `edges` and `counts`.")
    images = models.JSONField(default=dict, help_text="By gene and range, the most typical one's id.")

    objects = CheckQuerySet.as_manager()

    class Meta:
        ordering = ["set", "measure"]
        constraints = [models.UniqueConstraint(name="one_check_of_a_kind", fields=["scan", "set", "measure"])]

    def __str__(self) -> str:
        return f"Check of {self.measure} in {self.set}"


@receiver(pre_delete, sender=Collection)
def delete_checks_of_collection(instance: Collection, **signal: Any) -> None:
    """A check that merely forgot a private collection would be shown to everyone."""
    PatternCheck.objects.filter(collections=instance).delete()


@receiver(genes_replaced)
def follow_genes_in_motifs(successors: dict[int, int], **signal: Any) -> None:
    repoint(Site, "gene_id", successors)
    former = list(successors)
    for check in PatternCheck.objects.filter(Q(own__overlap=former) | Q(retrieved__overlap=former)):
        check.own = list(dict.fromkeys(successors.get(gene, gene) for gene in check.own))
        heirs = [successors.get(gene, gene) for gene in check.retrieved]
        firsts = [heirs.index(gene) for gene in dict.fromkeys(heirs)]
        check.retrieved, check.ranks, check.closeness = (
            [column[at] for at in firsts] for column in (heirs, check.ranks, check.closeness)
        )
        check.images = {str(successors.get(int(gene), gene)): ids for gene, ids in check.images.items()}
        check.save()
