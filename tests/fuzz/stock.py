"""Simulated data for the routes that Schemathesis tries."""

import tempfile
from pathlib import Path

from django.contrib.auth.models import Group, User
from rest_framework.authtoken.models import Token

from tests.embryos import add_images, simulated


def few_images():
    add_images(simulated(12))


def some_of_everything():
    from clustering.models import Cluster
    from clustering.motifs import checks, finding, genome
    from clustering.motifs.importer import import_motifs
    from clustering.motifs.sequences.choice import of_cluster
    from clustering.motifs.sequences.importer import Options, import_sequences
    from clustering.runs import new_run, run_now
    from tests.cycle14.stored import add_file, flyex_table
    from tests.motifs import planted

    with tempfile.TemporaryDirectory() as folder:
        add_file(Path(folder), flyex_table(30))
    add_images(planted.embryos())
    import_sequences([("a.fa", planted.fasta(planted.upstream().bases))], Options())
    import_motifs(planted.LIBRARY, "library.jaspar")
    run_now(new_run({}, user=None))
    place = finding.set_for(of_cluster(Cluster.objects.through_time().first()))
    checks.check_scans(genome.scan_genome(finding.discover_motifs(place)[:1]), place)


def curator_token():
    curator = User.objects.create_user("curator")
    curator.groups.add(Group.objects.get(name="Curators"))
    return Token.objects.create(user=curator).key
