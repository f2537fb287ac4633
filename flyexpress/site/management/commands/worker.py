from typing import Annotated

import typer
from django.conf import settings

from flyexpress.catalog.jobs import Resumer
from flyexpress.catalog.storage import check_store
from flyexpress.runtime import supervisor
from flyexpress.runtime.database import prepare_broker, prepare_database
from flyexpress.runtime.upkeep import start_upkeep
from flyexpress.site.management.console import ProductCommand


class Command(ProductCommand):
    help = "Run background jobs for a site whose database, broker and files this machine can reach."

    def handle(
        self, processes: Annotated[int, typer.Option(min=1, help="How many jobs may run at once.")] = 2
    ) -> None:
        prepare_database()
        prepare_broker()
        check_store()

        def announce() -> None:
            start_upkeep(Resumer())
            print(f"The worker {settings.FLYEXPRESS_WORKER_NAME} has started. Ctrl-C stops it.", flush=True)

        supervisor.supervise([supervisor.worker(processes)], on_start=announce)
