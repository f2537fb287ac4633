from flyexpress.catalog.models.collections import Collection
from flyexpress.catalog.models.genes import Gene, GeneLabel, GeneName
from flyexpress.catalog.models.images import Change, Doubt, File, Image
from flyexpress.catalog.models.jobs import Job
from flyexpress.catalog.models.terms import Annotation, Term, TermLink
from flyexpress.catalog.models.versions import ModelVersion

__all__ = [
    "Annotation",
    "Change",
    "Collection",
    "Doubt",
    "File",
    "Gene",
    "GeneLabel",
    "GeneName",
    "Image",
    "Job",
    "ModelVersion",
    "Term",
    "TermLink",
]
