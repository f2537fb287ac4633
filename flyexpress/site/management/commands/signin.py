from typing import Annotated

import typer
from django.conf import settings

from flyexpress.runtime.address import served_address
from flyexpress.runtime.database import prepare_database
from flyexpress.site.curators import sign_in_path
from flyexpress.site.management.console import ProductCommand


class Command(ProductCommand):
    help = "Print a one-time link that signs you in to the running site as a curator."

    def handle(self, demo: Annotated[bool, typer.Option("--demo", help="To the demo.")] = False) -> None:
        address = settings.FLYEXPRESS_URL or served_address(settings.FLYEXPRESS_HOME)
        prepare_database()
        print(address + sign_in_path())
