from typing import Any, Self

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.urls import reverse

from flyexpress.catalog.bulk import any_of, repoint
from flyexpress.catalog.models import Collection, Gene, Image, Job
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.models.genes import genes_replaced
from flyexpress.catalog.models.images import RANGE_CHOICES


def _uses_hidden_images(run: str, viewer: Viewer) -> Exists:
    used = Run.collections.through.objects.filter(run=OuterRef(run))
    return Exists(used.exclude(collection__in=Collection.objects.visible_to(viewer)))


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, viewer: Viewer) -> Self:
        return self if sees_everything(viewer) else self.exclude(_uses_hidden_images("pk", viewer))


class Run(models.Model):
    """One clustering of some collections' genes. Its results are stored together, when it finishes."""

    name = models.CharField(max_length=100, blank=True)
    parameters = models.JSONField(default=dict, help_text="As clustering.parameters reads them.")
    collections = models.ManyToManyField(
        Collection, related_name="cluster_runs", help_text="Only those who see them all see the run."
    )
    user = models.ForeignKey(User, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    job = models.OneToOneField(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    repeats = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    finished = models.DateTimeField(null=True, blank=True)

    versions = models.JSONField(default=dict, help_text="Of the method, and of the profiles that it read.")
    digest = models.CharField(max_length=32, blank=True, help_text="Equal where two runs found the same.")
    images = models.PositiveIntegerField(default=0)
    simulated = models.PositiveIntegerField(default=0, help_text="How many of the images are simulated.")
    notes = ArrayField(models.TextField(), default=list, blank=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        verbose_name = "cluster run"

    def __str__(self) -> str:
        return f"Run {self.pk}: {self.name}" if self.name else f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("cluster-run", args=[self.pk])

    @property
    def state(self) -> str:
        if self.finished:
            return Job.State.DONE.value
        return self.job.state if self.job else Job.State.RUNNING.value


class Tree(models.Model):
    """A run's spanning tree in one range or refined stage: how it was cut, and what was set aside."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="trees", db_index=False)
    period = models.CharField(max_length=20, help_text="As a stage filter: `7-8`, `10` or `10E`.")
    stage_range = models.CharField(max_length=5, choices=RANGE_CHOICES)
    genes = models.PositiveIntegerField(help_text="Those with a pattern.")
    k = models.PositiveSmallIntegerField("K")
    proposed_k = models.PositiveSmallIntegerField("proposed K")
    image_k = models.PositiveSmallIntegerField(
        "K of the images", null=True, blank=True, help_text="Where their tree was combined with this one."
    )
    splits = models.JSONField(
        default=list, help_text="For each cut in order: the part that it split, and its gain."
    )
    sizes = ArrayField(models.PositiveIntegerField(), default=list, help_text="Of the K parts, from part 0.")
    merits = ArrayField(models.FloatField(), default=list, help_text="What K was proposed by, from K = 1.")
    flows = models.JSONField(
        default=list,
        help_text="From the tree before: two clusters' numbers and their shared genes, most first.",
    )
    unstained = ArrayField(models.BigIntegerField(), default=list, help_text="Genes that were set aside.")
    ubiquitous = ArrayField(models.BigIntegerField(), default=list)
    unplaced = ArrayField(models.BigIntegerField(), default=list, help_text="Genes with too few companions.")

    SET_ASIDE = ("unstained", "ubiquitous", "unplaced")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="one_tree_for_a_period", fields=["run", "period"])]

    def __str__(self) -> str:
        return f"Tree of run {self.run_id} at {self.period}"


class ClusterQuerySet(models.QuerySet["Cluster"]):
    def visible_to(self, viewer: Viewer) -> Self:
        return self if sees_everything(viewer) else self.exclude(_uses_hidden_images("run", viewer))

    def through_time(self) -> Self:
        return self.filter(period="")

    def of_one_period(self) -> Self:
        return self.exclude(period="")


class Cluster(models.Model):
    """Genes that share a pattern in one period or, with no period, stay together over several ranges."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="clusters")
    period = models.CharField(
        max_length=20, blank=True, help_text="Its tree's. Empty for a set through time."
    )
    stage_ranges = ArrayField(
        models.CharField(max_length=5, choices=RANGE_CHOICES),
        help_text="Consecutive. Of a refined stage, the range that it lies in.",
    )
    number = models.PositiveIntegerField(default=1, help_text="Within its period, or among the run's sets.")
    part = models.PositiveSmallIntegerField(
        default=0, help_text="The part of its period's tree that it lies in."
    )
    genes = models.ManyToManyField(Gene, through="Member", related_name="clusters")
    size = models.PositiveIntegerField(default=0, help_text="How many genes it had when it was found.")
    likeness = models.FloatField(default=0, help_text="The mean cosine between two members' profiles.")
    patterns = models.BinaryField(default=b"", help_text="The mean stain in each range, at 80×32.")

    objects = ClusterQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.CheckConstraint(name="cluster_has_a_range", condition=~Q(stage_ranges=[]))]

    def __str__(self) -> str:
        if self.period:
            return f"Cluster {self.number} at stage {self.period}"
        return f"Co-expressed set {self.number}, stages {self.stages}"

    def get_absolute_url(self) -> str:
        return reverse("cluster", args=[self.pk])

    def pattern_url(self, stage_range: str = "") -> str:
        """Of the picture of its mean pattern, by default in its first range."""
        return (
            f"/clusters/{self.pk}/pattern/{stage_range or self.stage_ranges[0]}"  # `reverse` is slow for 100
        )

    @property
    def kind(self) -> str:
        return "cluster" if self.period else "set"

    @property
    def stages(self) -> str:
        """Its period or, through time, the span of its ranges: `4-10` for 4-6, 7-8 and 9-10."""
        first, last = self.stage_ranges[0], self.stage_ranges[-1]
        return self.period or f"{first.partition('-')[0]}-{last.partition('-')[2]}"


class Member(models.Model):
    """A gene in a cluster. Members are stored with the most typical first."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="members", db_index=False)
    gene = models.ForeignKey(Gene, on_delete=models.CASCADE, related_name="+")
    likeness = models.FloatField(default=0, help_text="The mean cosine of its profile with the others'.")
    image = models.ForeignKey(
        Image,
        null=True,
        blank=True,
        on_delete=models.SET_NULL,
        related_name="+",
        help_text="The gene's most typical one in the period. A set through time has none of its own.",
    )

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="a_gene_is_a_member_once", fields=["cluster", "gene"])]

    def __str__(self) -> str:
        return f"{self.gene} in {self.cluster}"


@receiver(pre_delete, sender=Collection)
def delete_runs_of_collection(instance: Collection, **signal: Any) -> None:
    """A run that merely forgot a private collection would be shown to everyone."""
    Run.objects.filter(collections=instance).delete()


@receiver(genes_replaced)
def follow_genes_in_runs(successors: dict[int, int], **signal: Any) -> None:
    """Where two members of a cluster prove to be one gene, the more typical stays."""
    concerned = Member.objects.filter(gene__in=any_of([*successors, *successors.values()], "bigint"))
    rows = concerned.order_by("-pk").values_list("pk", "cluster", "gene")
    kept = {(cluster, successors.get(gene, gene)): pk for pk, cluster, gene in rows}
    concerned.exclude(pk__in=any_of(kept.values(), "bigint")).delete()
    repoint(Member, "gene_id", successors)
    for tree in Tree.objects.only("run", "period", *Tree.SET_ASIDE):
        members = Member.objects.filter(cluster__run=tree.run_id, cluster__period=tree.period)
        listed = set(members.values_list("gene", flat=True))
        for reason in Tree.SET_ASIDE:
            genes = dict.fromkeys(successors.get(gene, gene) for gene in getattr(tree, reason))
            setattr(tree, reason, [gene for gene in genes if gene not in listed])
            listed.update(genes)
        tree.save(update_fields=Tree.SET_ASIDE)
