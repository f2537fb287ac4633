"""The entry point of `flyexpress` and `manage.py`."""

import atexit
import gc
import os
import sys

OVERVIEW = """\
Usage: flyexpress COMMAND [OPTIONS]

Search gene expression in fly embryos at the exact developmental stage.

  serve        Run the site: database, worker and web server. Try --demo
  import       Add images, genes, ontology, annotations, bdgp, sequences, motifs or confocal
  export       Write a collection as a table, or as a zip that imports again

  standardize  Cut the embryo out of each photograph and level it
  stage        Give each photograph its stage
  annotate     Predict the anatomy that is stained in each photograph
  search       Find the stored patterns nearest to each photograph
  age          Give each confocal embryo its age in cycle 14A, from the eve pattern
  genes        Resolve gene names
  cluster      Group co-expressed genes, in each stage range and through time
  motifs       Find the motifs that genes share, and scan the genome for them

  train        Train a model
  evaluate     Measure a model by fold
  signin       Print a one-time link that signs you in as a curator
  worker       Run background jobs, on one of several machines
  backup       Write the database, files and trained models to one file
  restore      Load such a file

`flyexpress COMMAND --help` explains one. `flyexpress help` also lists Django's commands.
Data is kept in FLYEXPRESS_HOME, by default your user's data directory.
"""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["--help"], ["-h"]):
        sys.stdout.write(OVERVIEW)
        return
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(version("flyexpress"))
        return
    # The settings choose the data folder, and load before any command has parsed its options.
    if arguments[0] in ("serve", "signin") and "--demo" in arguments:
        os.environ["FLYEXPRESS_DEMO"] = "1"
    # Looking for cycles would take a tenth of a short command, as it starts and again as it ends.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "flyexpress.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line(["flyexpress", *arguments])
