"""Settings. What a user may change comes from the environment; see docs/server.md."""

from flyexpress.settings.database import *  # noqa: F403
from flyexpress.settings.deployment import *  # noqa: F403
from flyexpress.settings.folders import *  # noqa: F403
from flyexpress.settings.web import *  # noqa: F403

# What the later apps derive from each image, in order; see flyexpress.catalog.pipeline.
FLYEXPRESS_STEPS = ["staging.steps", "flyexpress.anatomy.steps", "search.steps"]
# The kinds of background job; see flyexpress.catalog.jobs.
FLYEXPRESS_JOBS = {
    "check batch": "flyexpress.catalog.batches.check_batch",
    "import batch": "flyexpress.catalog.batches.import_batch",
    "correct images": "flyexpress.catalog.corrections.correct_in_background",
    "download genes": "flyexpress.catalog.importers.public.download_genes",
    "download ontology": "flyexpress.catalog.importers.public.download_ontology",
    "download bdgp": "flyexpress.catalog.importers.public.download_bdgp",
    "train staging": "staging.versions.train_from_curators",
    "train anatomy": "flyexpress.anatomy.versions.train_from_curators",
    "train eigen": "search.versions.train_from_site",
    "cluster": "clustering.runs.run_in_background",
    "import sequences": "clustering.motifs.jobs.import_sequence_files",
    "find motifs": "clustering.motifs.jobs.find_motifs",
    "name motifs": "clustering.motifs.jobs.name_motifs",
    "scan for motifs": "clustering.motifs.jobs.scan_for_motifs",
    "import confocal": "staging.cycle14.importer.import_in_background",
    "train age": "staging.cycle14.versions.train_from_curators",
    "restage": "flyexpress.catalog.pipeline.refresh_outdated",
}
FLYEXPRESS_UPLOAD_HOURS = 24  # how long a visitor's photograph is kept

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "flyexpress.site",
    "clustering.motifs",
    "clustering",
    "search",
    "flyexpress.anatomy",
    "staging.cycle14",
    "staging",
    "flyexpress.catalog",
    "flyexpress.site.admin_site.CurationConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "rest_framework.authtoken",
]
