"""The work on sequences and motifs that pages, the admin and REST hand to the worker."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from clustering.motifs import checks, finding, genome
from clustering.motifs.importer import Imported, import_motifs
from clustering.motifs.models import Motif, MotifSet
from clustering.motifs.scanning import P_VALUE
from clustering.motifs.sequences.fasta import Kind
from clustering.motifs.sequences.importer import Options, import_sequences
from clustering.motifs.sequences.public import fetch_genome
from flyexpress.catalog import storage
from flyexpress.catalog.batches import keep_uploads
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.stages import parse_stage_range
from flyexpress.catalog.tables import MOST_BYTES
from flyexpress.errors import InputError


def start_sequence_import(uploads: Sequence[UploadedFile], options: Options, *, user: User) -> Job:
    """With no files, the public genome is downloaded."""
    if large := [upload.name for upload in uploads if (upload.size or 0) > MOST_BYTES]:
        raise InputError(f"{large[0]} holds more than {MOST_BYTES // 10**6} MB. Split it into smaller files")
    return start_job("import sequences", user=user, files=keep_uploads(uploads), options=asdict(options))


def import_sequence_files(job: Job, progress: Progress) -> Report:
    kept, given = job.parameters["files"], job.parameters["options"]
    options = Options(**given | {"kind": given["kind"] and Kind(given["kind"])})
    if not all(default_storage.exists(stored) for _, stored in kept):
        raise InputError("the uploaded files are no longer kept. Upload them again")
    try:
        files = [(name, storage.read(stored)) for name, stored in kept] or fetch_genome(progress)
        return import_sequences(files, options, progress=progress)
    finally:
        for _, stored in kept:
            default_storage.delete(stored)


def start_finding(motif_set: MotifSet, *, user: User, new: bool = True, known: bool = False) -> Job:
    """Look for `new` motifs, test the `known` ones, or both."""
    if known and not Motif.objects.known().exists():
        raise InputError(finding.NO_LIBRARY)
    return _start("find motifs", motif_set, user, new=new, known=known)


def find_motifs(job: Job, progress: Progress) -> Report:
    motif_set, report = _set_of(job), Report()
    if job.parameters["new"]:
        report.counts["motifs found"] = len(finding.discover_motifs(motif_set))
    if job.parameters["known"]:
        report.counts["known motifs tested"] = len(finding.enrich_known(motif_set))
    return report


def import_upload(upload: UploadedFile, *, user: User, **options: Any) -> Imported:
    """The file is stored or refused at once. Only the search for the nearest known motifs takes time."""
    imported = import_motifs(upload.read(MOST_BYTES + 1), str(upload.name), user=user, **options)
    if imported.kept and (imported.added or imported.lent) and Motif.objects.known().exists():
        _start("name motifs", imported.set, user)
    return imported


def name_motifs(job: Job, progress: Progress) -> Report:
    report = Report()
    report.counts["motifs compared with the known ones"] = finding.name_motifs(_set_of(job), progress)
    return report


def start_scan(
    motifs: Sequence[Motif],
    against: MotifSet,
    *,
    user: User,
    p_value: float = P_VALUE,
    top: int = checks.TOP,
    ranges: Sequence[str] = (),
) -> Job:
    """Scan the genome and, if the set has genes, check what is retrieved against them."""
    genome.check_scannable(motifs, p_value)
    checks.check_top(top)
    ids = [motif.pk for motif in motifs]
    named = [parse_stage_range(text).value for text in ranges if text]
    return _start("scan for motifs", against, user, motifs=ids, p_value=p_value, top=top, ranges=named)


def scan_for_motifs(job: Job, progress: Progress) -> Report:
    against, given, report = _set_of(job), job.parameters, Report()
    motifs = list(Motif.objects.filter(pk__in=given["motifs"]))
    scans = genome.scan_genome(motifs, p_value=given["p_value"], progress=progress)
    report.counts.update({"motifs scanned for": len(scans), "hits": sum(scan.hits for scan in scans)})
    if checks.own_genes(against):
        checked = checks.check_scans(scans, against, top=given["top"], ranges=given["ranges"])
        report.counts["checks"] = len(checked)
    return report


@transaction.atomic
def _start(kind: str, motif_set: MotifSet, user: User, **parameters: Any) -> Job:
    """Asking again for what is under way follows that job."""
    parameters["set"] = motif_set.pk
    same = Job.objects.filter(kind=kind, parameters=parameters, state__in=Job.UNFINISHED)
    motif_set.job = job = same.first() or start_job(kind, user=user, **parameters)
    motif_set.save(update_fields=["job"])
    return job


def _set_of(job: Job) -> MotifSet:
    if motif_set := MotifSet.objects.filter(pk=job.parameters["set"]).first():
        return motif_set
    raise InputError("the set of motifs has been deleted")
